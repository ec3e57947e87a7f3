//! Defers the flushes of directories.

use std::fs::File;
use std::sync::{Arc, Mutex, PoisonError};

use super::Dir;
use crate::Result;
use crate::fs::flush::flush_together;

/// The directories whose flush was deferred by [`Dir::flushed_by`], so that each is flushed once
/// for many changes.
#[derive(Debug, Clone, Default)]
pub struct LateFlush(Arc<Mutex<Vec<Dir>>>);

impl LateFlush {
    pub(super) fn add(&self, dir: Dir) {
        let mut dirs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !dirs.iter().any(|known| known.path() == dir.path()) {
            dirs.push(dir);
        }
    }

    /// How many directories are waiting. Each holds a descriptor.
    pub fn count(&self) -> usize {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).len()
    }

    /// Makes the changes durable. It tries every directory, and gives the first failure.
    pub fn finish(&self) -> Result<()> {
        let dirs = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        let opened = dirs.iter().map(Dir::reopen).collect::<Result<Vec<File>>>()?;
        dirs.iter().zip(flush_together(&opened)).try_for_each(|(dir, result)| dir.flushed(result))
    }
}
