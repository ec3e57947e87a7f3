//! Waits a limited time for a lock on an open file, which `flock` cannot do by itself.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

const RETRY: Duration = Duration::from_millis(10);

pub(crate) fn lock_within(file: &File, timeout: Duration) -> Result<(), TryLockError> {
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if started.elapsed() < timeout => {
                std::thread::sleep(RETRY);
            }
            result => return result,
        }
    }
}
