//! Locking that cannot panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic elsewhere must not keep processes from being stopped, so poisoning is ignored.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
