//! Hashes that keep the order in which their keys were written.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::{FixedState, RandomState};
use indexmap::{Equivalent, IndexMap};

use super::Value;

/// Keys are values, so each has its own position and taint. Most are text.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Map(IndexMap<Value, Value, RandomState>);

#[derive(Hash)]
struct Text<'a>(&'a str);

impl Equivalent<Value> for Text<'_> {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self.0)
    }
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(capacity: usize) -> Self {
        Self(IndexMap::with_capacity_and_hasher(capacity, RandomState::default()))
    }

    pub(super) fn unshared(&self) -> Self {
        let mut copy = self.clone();
        for item in copy.0.values_mut().filter(|item| item.depth() > 0) {
            *item = item.unshared();
        }
        copy
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.get_entry(key).map(|(_, value)| value)
    }

    /// The key as it was written, and its value.
    pub fn get_entry(&self, key: &str) -> Option<(&Value, &Value)> {
        self.0.get_key_value(&Text(key))
    }

    /// As [`Self::get_entry`], for a key of any kind.
    pub fn find(&self, key: &Value) -> Option<(&Value, &Value)> {
        self.0.get_key_value(key)
    }

    pub fn get_index(&self, index: usize) -> Option<(&Value, &Value)> {
        self.0.get_index(index)
    }

    /// A key that is already there keeps its place in the order, and takes the new key's position.
    pub fn insert(&mut self, key: impl Into<Value>, value: Value) -> Option<Value> {
        use indexmap::map::MutableKeys;
        let key = key.into();
        match self.0.get_full_mut2(&key) {
            Some((_, old_key, old_value)) => {
                *old_key = key.secret_if(old_key.is_secret());
                Some(std::mem::replace(old_value, value))
            }
            None => self.0.insert(key, value),
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.0.shift_remove(&Text(key))
    }

    pub fn iter(&self) -> indexmap::map::Iter<'_, Value, Value> {
        self.0.iter()
    }

    pub fn keys(&self) -> indexmap::map::Keys<'_, Value, Value> {
        self.0.keys()
    }

    pub fn values(&self) -> indexmap::map::Values<'_, Value, Value> {
        self.0.values()
    }
}

/// Like equality, this ignores the order of the keys.
impl Hash for Map {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let entries = self.iter().map(|entry| FixedState::default().hash_one(entry));
        entries.fold(0, u64::wrapping_add).hash(state);
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = indexmap::map::Iter<'a, Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<K: Into<Value>> Extend<(K, Value)> for Map {
    fn extend<I: IntoIterator<Item = (K, Value)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<K: Into<Value>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let mut map = Self::with_capacity(entries.size_hint().0);
        map.extend(entries);
        map
    }
}
