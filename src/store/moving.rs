//! Moves a store's folder while other processes have its database open.
//!
//! A rename keeps their locks and the write-ahead log valid. All that must not happen is a rename in
//! the middle of a call, which would open half the files at a path that is gone, or make them anew.
//! So each call pins the folder.

use std::fs::{self, File};
use std::path::Path;

use super::Lock;

const PIN: &str = "pin.lock";

/// Keeps `folder` where it is, unless it has just gone. A folder that can't be written needs no pin.
pub fn pin(folder: &Path) -> Option<File> {
    let file = Lock::open(&folder.join(PIN)).ok()?;
    file.lock_shared().ok().map(|()| file)
}

/// Does nothing if it is pinned or the system refuses. The store then works on where it is.
pub fn try_move(folder: &Path, to: &Path) {
    let Ok(Some(lock)) = Lock::try_take(&folder.join(PIN)) else { return };
    let _ = fs::create_dir_all(to.parent().unwrap_or(to));
    if fs::rename(folder, to).is_err() {
        // Windows moves no folder with an open file, not even the lock, and so needs none.
        drop(lock);
        let _ = fs::rename(folder, to);
    }
}
