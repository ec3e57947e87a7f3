//! Flushes many files or directories at once.
//!
//! A flush mostly waits for the disk, and the kernel serves all that wait together with one
//! commit. `syncfs` would be one call, but it also writes out what every other program has pending.

use std::fs::File;
use std::{io, thread};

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
