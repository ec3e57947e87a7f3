//! The patterns that this process has read, as most are built again in each compile.
//!
//! Invariant: the cache is bounded by weight. When it is full it starts afresh, and a pattern that
//! parsed code holds lives on there.

use std::sync::{LazyLock, PoisonError, RwLock};

use foldhash::HashMap;

use super::options::Options;

/// Roughly the bytes that the cached patterns and their engines may take.
const MOST_BYTES: usize = 48 << 20;

pub(super) struct Cache<T>(LazyLock<RwLock<Entries<T>>>);

struct Entries<T> {
    by_source: HashMap<Box<str>, Vec<(Options, T)>>,
    bytes: usize,
}

impl<T: Clone> Cache<T> {
    pub const fn new() -> Self {
        Self(LazyLock::new(|| RwLock::new(Entries { by_source: HashMap::default(), bytes: 0 })))
    }

    pub fn get(&self, source: &str, options: Options) -> Option<T> {
        let entries = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let variants = entries.by_source.get(source)?;
        variants.iter().find(|(known, _)| *known == options).map(|(_, found)| found.clone())
    }

    pub fn insert(&self, source: &str, options: Options, pattern: T, bytes: usize) {
        // One huge pattern must not push out all the others.
        if bytes > MOST_BYTES / 8 {
            return;
        }
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if entries.bytes + bytes > MOST_BYTES {
            entries.by_source.clear();
            entries.bytes = 0;
        }
        entries.bytes += bytes;
        entries.by_source.entry(source.into()).or_default().push((options, pattern));
    }
}
