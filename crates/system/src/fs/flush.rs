//! Flushes many files or directories at once.
//!
//! A flush mostly waits for the disk, and the kernel serves all that wait together with one
//! commit. `syncfs` would be one call, but it also writes out what every other program has pending.

use std::fs::File;
use std::sync::{Arc, Mutex, PoisonError};
use std::{io, thread};

use super::Dir;
use crate::Result;

/// A thread that only makes one system call needs next to no stack.
const STACK_BYTES: usize = 64 * 1024;

/// Returns a result for each file, in order. Each file but the first gets a thread, so callers keep
/// the list short.
pub(super) fn flush_together(files: &[File]) -> Vec<io::Result<()>> {
    let Some((first, others)) = files.split_first() else { return Vec::new() };
    thread::scope(|scope| {
        let start = |file| {
            thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, move || File::sync_all(file))
        };
        let threads: Vec<_> = others.iter().map(start).collect();
        let mut results = vec![first.sync_all()];
        for (file, thread) in others.iter().zip(threads) {
            results.push(match thread.map(thread::ScopedJoinHandle::join) {
                Ok(Ok(result)) => result,
                // A process that is at its limit of threads can still flush one file at a time.
                _ => file.sync_all(),
            });
        }
        results
    })
}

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
