//! An exclusive lock that the kernel holds: it ends with its process, however that ends, and
//! commands that the process runs do not inherit it.

use std::fs::{File, TryLockError};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use nix::fcntl::{OFlag, openat};
use nix::sys::stat::Mode;

use crate::fs::{Dir, lock_within};
use crate::{Error, Result};

/// The lock is held until this is dropped. The file stays, since removing it would let two holders
/// in.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Gives `None` at once if somebody holds the lock, even another thread of this process.
    pub fn try_acquire(path: impl AsRef<Path>) -> Result<Option<Self>> {
        Self::acquire_within(path, Duration::ZERO)
    }

    /// Gives `None` if somebody still holds the lock after `timeout`.
    pub fn acquire_within(path: impl AsRef<Path>, timeout: Duration) -> Result<Option<Self>> {
        let (dir, name) = Dir::holding(path.as_ref())?;
        let flags = OFlag::O_RDWR | OFlag::O_CREAT | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
        let file = openat(&dir, name, flags, Mode::S_IRUSR | Mode::S_IWUSR)
            .map(File::from)
            .map_err(|errno| Error::new("lock", &path, errno))?;
        match lock_within(&file, timeout) {
            Ok(()) => {
                // The process id is only for messages, so a full disk need not stop the holder.
                file.write_all_at(format!("{:<10}\n", std::process::id()).as_bytes(), 0).ok();
                Ok(Some(Self(file)))
            }
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::new("lock", path, error)),
        }
    }

    /// The process that took the lock last, to name in a message. It decides nothing.
    pub fn holder(path: impl AsRef<Path>) -> Option<u32> {
        std::fs::read_to_string(path).ok()?.trim().parse().ok()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A child between fork and exec shares the descriptor, so closing ours is not enough.
        self.0.unlock().ok();
    }
}

#[cfg(test)]
mod tests {
    use super::Lock;

    #[test]
    fn one_holder_at_a_time() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("lock");
        let held = Lock::try_acquire(&path).unwrap().unwrap();
        assert!(Lock::try_acquire(&path).unwrap().is_none());
        assert_eq!(Lock::holder(&path), Some(std::process::id()));
        drop(held);
        assert!(Lock::try_acquire(&path).unwrap().is_some());
    }
}
