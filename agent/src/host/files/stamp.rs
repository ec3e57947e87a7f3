//! A cheap sign of whether a file has changed, for files that are costly to parse again.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// A file's inode, size and change time. A write in place can go unnoticed within one tick of the
/// file system's clock.
#[derive(Debug, PartialEq)]
pub struct Stamp {
    inode: (u64, u64),
    size: u64,
    changed: (i64, i64),
}

impl Stamp {
    /// Gives `None` for a missing file.
    pub fn of(path: &Path) -> Option<Self> {
        let found = path.metadata().ok()?;
        Some(Self {
            inode: (found.dev(), found.ino()),
            size: found.size(),
            changed: (found.ctime(), found.ctime_nsec()),
        })
    }
}
