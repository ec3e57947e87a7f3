//! Notes each fact where code reads it.
//!
//! A language that steps into a hash of the facts calls [`FactLog::member`]. Any other use of a
//! fact, such as printing it or looping over it, must call [`FactLog::read_whole`].

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::FactsRead;

/// A hash of which more keys are asked for counts as read whole, which bounds the log.
const KEYS: usize = 64;

/// A path into the facts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FactId(usize);

impl FactId {
    pub const ALL_FACTS: Self = Self(0);
}

pub struct FactLog {
    paths: RefCell<Vec<Path>>,
    /// The paths that lookups have read.
    looked_up: RefCell<BTreeSet<Vec<String>>>,
}

#[derive(Default)]
struct Path {
    keys: Vec<String>,
    members: Vec<(Box<str>, FactId)>,
    is_read_whole: bool,
}

impl Default for FactLog {
    fn default() -> Self {
        Self { paths: vec![Path::default()].into(), looked_up: RefCell::default() }
    }
}

impl FactLog {
    /// Notes that the code has asked the hash `parent` for `key`. If the log has no room for that,
    /// it gives `None`, and the caller must read the whole hash.
    pub fn member(&self, parent: FactId, key: &str) -> Option<FactId> {
        let mut paths = self.paths.borrow_mut();
        let (new, parent) = (FactId(paths.len()), paths.get_mut(parent.0)?);
        if let Some((_, known)) = parent.members.iter().find(|(own, _)| **own == *key) {
            return Some(*known);
        }
        if parent.members.len() == KEYS {
            return None;
        }
        parent.members.push((key.into(), new));
        let keys = parent.keys.iter().cloned().chain([key.to_owned()]).collect();
        paths.push(Path { keys, ..Path::default() });
        Some(new)
    }

    pub fn read_whole(&self, fact: FactId) {
        if let Some(path) = self.paths.borrow_mut().get_mut(fact.0) {
            path.is_read_whole = true;
        }
    }

    pub fn keys(&self, fact: FactId) -> Vec<String> {
        self.paths.borrow().get(fact.0).map(|path| path.keys.clone()).unwrap_or_default()
    }

    pub(crate) fn add_lookups(&self, paths: &BTreeSet<Vec<String>>) {
        self.looked_up.borrow_mut().extend(paths.iter().cloned());
    }

    pub(crate) fn finish(&self) -> FactsRead {
        let mut read = FactsRead { whole: self.looked_up.take(), hashes: BTreeSet::new() };
        for Path { keys, members, is_read_whole } in self.paths.take() {
            if is_read_whole {
                read.whole.insert(keys);
            } else if members.is_empty() && !keys.is_empty() {
                read.hashes.insert(keys);
            }
        }
        read
    }
}
