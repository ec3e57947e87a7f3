//! The entries of a hash or a set.

use std::sync::Arc;

use cm_value::Value;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::modules::ClassId;
use super::object::{Id, Object};
use crate::class::Class;

/// A copy of all that `eql?` compares in an object, so that a table needs no heap to find it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Nil,
    Bool(bool),
    Int(i64),
    Float(u64),
    Text(Arc<str>),
    Symbol(Arc<str>),
    /// An object that these bytes tell from the others of its class.
    Bytes(Class, Box<[u8]>),
    /// An object that is made of other objects.
    Parts(Class, Box<[Key]>),
    Rich(Box<Value>),
    Class(ClassId),
    Identity(Id),
}

#[derive(Clone)]
pub struct Table {
    entries: IndexMap<Key, (Object, Object), RandomState>,
    pub fallback: Fallback,
    /// How often an entry was set or removed, so that a loop can tell that its copy is stale.
    pub changes: usize,
    /// How often an entry was added, which Ruby forbids during a loop.
    pub additions: usize,
}

/// What a hash gives for a key that it lacks.
#[derive(Clone, Copy)]
pub enum Fallback {
    Value(Object),
    Proc(Object),
}

impl Default for Table {
    fn default() -> Self {
        let fallback = Fallback::Value(Object::Nil);
        Self { entries: IndexMap::default(), fallback, changes: 0, additions: 0 }
    }
}

impl Table {
    /// Roughly the bytes that one entry takes.
    pub const ENTRY_BYTES: usize = 80;

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&self, key: &Key) -> Option<Object> {
        self.entries.get(key).map(|(_, value)| *value)
    }

    /// A key that is there already keeps its place and its object.
    pub fn insert(&mut self, key: Key, key_object: Object, value: Object) {
        let before = self.len();
        self.entries.entry(key).or_insert((key_object, value)).1 = value;
        self.changes += 1;
        self.additions += self.len() - before;
    }

    pub fn remove(&mut self, key: &Key) -> Option<Object> {
        self.changes += 1;
        self.entries.shift_remove(key).map(|(_, value)| value)
    }

    /// Takes the entries of `other`, and keeps its own fallback.
    pub fn replace_entries(&mut self, other: Self) {
        self.changes += 1;
        self.entries = other.entries;
    }

    pub fn entries(&self) -> impl Iterator<Item = (Object, Object)> {
        self.entries.values().copied()
    }
}
