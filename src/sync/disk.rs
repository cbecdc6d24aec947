//! The tasks folder's files: noticing that one changed, and replacing one whole.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::outflow::FILES;
use crate::error::{Error, Result};
use crate::project::places::real_task_file;
use crate::project::read_bytes;

const MAX_BYTES: u64 = 1 << 30;
pub const TEMPORARY: &str = ".taskrig.tmp";

/// Size and time of change, or empty if there is no such file.
pub fn stamp(path: &Path) -> String {
    let Ok(metadata) = fs::metadata(path) else { return String::new() };
    let changed =
        metadata.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    format!("{} {}", metadata.len(), changed.unwrap_or_default().as_nanos())
}

/// Whether the file could change again and keep its stamp, since file times are coarse.
pub fn is_fresh(path: &Path) -> bool {
    let changed = fs::metadata(path).and_then(|metadata| metadata.modified());
    changed.is_ok_and(|time| time.elapsed().unwrap_or_default() < Duration::from_secs(2))
}

/// A missing file is empty.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_bytes(path, MAX_BYTES).map(Option::unwrap_or_default)
}

pub fn hash(bytes: &[u8]) -> i64 {
    xxhash_rust::xxh3::xxh3_64(bytes) as i64
}

/// Replaces `folder/name` in one step, unless `may_replace` says no at the last moment. Gives the new
/// stamp. Only the holder of the folder's lock may call this.
pub fn replace(
    folder: &Path,
    name: &str,
    content: &[u8],
    may_replace: impl FnOnce() -> bool,
) -> Result<Option<String>> {
    let (mut path, mut temporary) = (folder.join(name), folder.join(TEMPORARY));
    if FILES.contains(&name) && path.is_symlink() {
        path = real_task_file(&path);
        // The target may be on another disk, and other folders may link to it too.
        let own = hash(folder.as_os_str().as_encoded_bytes());
        temporary = path.with_file_name(format!(".{own:x}{TEMPORARY}"));
    }
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let _ = fs::remove_file(&temporary);
        let mut file = File::create_new(&temporary)?;
        if let Ok(old) = fs::metadata(&path) {
            let _ = file.set_permissions(old.permissions());
        }
        file.write_all(content)?;
        file.sync_data()?;
        let stamp = stamp(&temporary);
        may_replace().then(|| fs::rename(&temporary, &path).map(|()| stamp)).transpose()
    };
    let written = write();
    let _ = fs::remove_file(&temporary);
    written.map_err(|cause: std::io::Error| Error::io("write", &path, cause))
}

pub fn remove_temporary(folder: &Path) {
    let _ = fs::remove_file(folder.join(TEMPORARY));
}
