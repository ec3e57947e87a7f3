//! Notes each fact where code reads it.
//!
//! A language that steps into a hash of the facts calls [`FactLog::member`]. Any other use of a
//! fact, such as printing it or looping over it, must call [`FactLog::read_whole`].

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use super::FactsRead;

/// A hash below the top of which more keys are asked for counts as read whole.
const KEYS: usize = 64;

/// The memory of all paths. A node can choose keys, and the server remembers each node's paths.
const BYTES: usize = 32 << 10;

/// A path into the facts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FactId(usize);

impl FactId {
    pub const ALL_FACTS: Self = Self(0);
}

/// The log's size is limited, so its indexes are small.
impl From<FactId> for u32 {
    fn from(fact: FactId) -> Self {
        fact.0 as Self
    }
}

impl From<u32> for FactId {
    fn from(index: u32) -> Self {
        Self(index as usize)
    }
}

pub struct FactLog {
    paths: RefCell<Vec<Path>>,
    bytes: Cell<usize>,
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
        Self {
            paths: vec![Path::default()].into(),
            bytes: Cell::new(0),
            looked_up: RefCell::default(),
        }
    }
}

impl FactLog {
    /// Notes that the code has asked the hash `parent` for `key`. If the log has no room or no use
    /// for that, it gives `None`, and the caller must read the whole hash.
    pub fn member(&self, parent: FactId, key: &str) -> Option<FactId> {
        let mut paths = self.paths.borrow_mut();
        let (new, hash) = (FactId(paths.len()), paths.get_mut(parent.0)?);
        if let Some((_, known)) = hash.members.iter().find(|(own, _)| **own == *key) {
            return Some(*known);
        }
        let keys = hash.keys.iter().map(String::as_str).chain([key]);
        let bytes = self.bytes.get()
            + keys.clone().map(|key| size_of::<String>() + key.len()).sum::<usize>();
        // A loop over a hash has read it whole, and its keys would only fill the log.
        let is_covered = hash.is_read_whole && parent != FactId::ALL_FACTS;
        // In Puppet's language, any name that is set or missed in the top scope asks for a fact.
        let is_full = hash.members.len() == KEYS && parent != FactId::ALL_FACTS;
        if is_covered || is_full || bytes > BYTES {
            return None;
        }
        self.bytes.set(bytes);
        let path = Path { keys: keys.map(str::to_owned).collect(), ..Path::default() };
        hash.members.push((key.into(), new));
        paths.push(path);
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
        let (paths, mut pending) = (self.paths.take(), vec![FactId::ALL_FACTS]);
        while let Some(Path { keys, members, is_read_whole }) =
            pending.pop().and_then(|id| paths.get(id.0))
        {
            if *is_read_whole {
                read.whole.insert(keys.clone());
            } else if members.is_empty() && !keys.is_empty() {
                read.hashes.insert(keys.clone());
            } else {
                pending.extend(members.iter().map(|(_, member)| member));
            }
        }
        read
    }
}
