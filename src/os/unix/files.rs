//! What the system knows of a file beyond its content.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

/// Numbers of which one changes when the file does, and the time since 1970 of its last change.
/// No program can set `ctime` back, as `touch` and `cp -p` do with `mtime`.
pub fn file_stamp(file: &Metadata) -> ([u64; 4], Duration) {
    let time = |seconds: i64, nanos: i64| Duration::new(seconds.max(0) as u64, nanos as u32);
    let (written, changed) =
        (time(file.mtime(), file.mtime_nsec()), time(file.ctime(), file.ctime_nsec()));
    let stamp = [file.size(), file.ino(), written.as_nanos() as u64, changed.as_nanos() as u64];
    (stamp, written.max(changed))
}

/// As git has it: by the owner's bit.
pub fn is_executable(file: &Metadata) -> bool {
    file.mode() & 0o100 != 0
}

/// A path as git prints it.
pub fn path_from_bytes(bytes: &[u8]) -> Cow<'_, Path> {
    Path::new(OsStr::from_bytes(bytes)).into()
}
