//! What Windows knows of a file beyond its content.

use std::borrow::Cow;
use std::fs::Metadata;
use std::os::windows::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

/// Numbers of which one changes when the file does, and the time since 1970 of its last change.
pub fn file_stamp(file: &Metadata) -> ([u64; 4], Duration) {
    let stamp = [file.len(), file.creation_time(), file.last_write_time(), 0];
    let written = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    (stamp, written.unwrap_or(Duration::MAX))
}

pub fn is_executable(_file: &Metadata) -> bool {
    false
}

/// A path as git prints it.
pub fn path_from_bytes(bytes: &[u8]) -> Cow<'_, Path> {
    PathBuf::from(String::from_utf8_lossy(bytes).into_owned()).into()
}
