//! Reads the files that people edit, as their editors save them.

use std::borrow::Cow;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::{Error, Result, TOO_LARGE};

/// The file's content, or `None` if there is no such file.
pub fn read_bytes(path: &Path, max_bytes: u64) -> Result<Option<Vec<u8>>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    let cannot = |cause| Error::io("read", path, cause);
    let metadata = match fs::metadata(path) {
        Err(e) if matches!(e.kind(), NotFound | NotADirectory) => return Ok(None),
        other => other.map_err(cannot)?,
    };
    // Opening a named pipe would wait for ever.
    if !metadata.is_file() {
        return Err(Error::io("read", path, "it is not a regular file"));
    }
    if metadata.len() > max_bytes {
        let limit = max_bytes >> 20;
        return Err(TOO_LARGE.error(format!("{} is over the limit of {limit} MiB", path.display())));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    File::open(path)
        .and_then(|file| file.take(max_bytes).read_to_end(&mut bytes))
        .map_err(cannot)?;
    Ok(Some(bytes))
}

/// UTF-8, or the UTF-16 that a byte order mark announces. Bytes that are neither become U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub fn read_text(path: &Path, max_bytes: u64) -> Result<Option<String>> {
    Ok(read_bytes(path, max_bytes)?.map(|bytes| decode(&bytes).into_owned()))
}

/// Renaming over a link would replace the link. Its target need not exist.
pub fn behind_links(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let next = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last().unwrap_or_default()
}

/// Makes processes that are about to create or edit a project's files take turns, until the result is
/// dropped. It leaves no file. Where a folder cannot be locked, or not in time, the caller goes ahead.
pub fn take_turn(root: &Path) -> Option<File> {
    const PATIENCE: Duration = Duration::from_secs(10);
    let (folder, start) = (File::open(root).ok()?, Instant::now());
    while matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(5));
    }
    Some(folder)
}
