//! A lock between processes, which the system releases however its holder ends.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use super::STORE_BUSY;
use crate::error::{Error, Result};

pub struct Lock(pub File);

impl Lock {
    pub(super) fn open(path: &Path) -> std::io::Result<File> {
        File::options().create(true).truncate(false).read(true).write(true).open(path)
    }

    /// `None` if someone else holds it.
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        let cannot = |cause| Error::io("lock", path, cause);
        let file = Self::open(path).map_err(cannot)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cannot(cause)),
        }
    }

    /// Waits up to `patience`, sleeping at most `poll` between tries.
    pub fn take(path: &Path, patience: Duration, poll: Duration) -> Result<Self> {
        let start = Instant::now();
        loop {
            if let Some(lock) = Self::try_take(path)? {
                return Ok(lock);
            }
            let waited = start.elapsed();
            if waited >= patience {
                let (path, limit) = (path.display(), patience.as_millis());
                return Err(STORE_BUSY
                    .error(format!("Another process held {path} for over {limit} ms"))
                    .hint("Nothing was changed. Try again."));
            }
            let pause = Duration::from_micros(fastrand::u64(500..10_000));
            std::thread::sleep(pause.min(poll));
        }
    }
}
