use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Whether anyone may put files there, as in `/tmp`.
pub fn is_shared_folder(folder: &Path) -> bool {
    const STICKY_AND_WORLD_WRITABLE: u32 = 0o1002;
    folder.metadata().is_ok_and(|metadata| {
        metadata.permissions().mode() & STICKY_AND_WORLD_WRITABLE == STICKY_AND_WORLD_WRITABLE
    })
}
