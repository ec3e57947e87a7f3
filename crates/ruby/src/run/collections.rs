//! Reads and changes arrays, hashes and sets, whether they are the host's or the run's own.
//!
//! A host's array is opened at its first use. A host's hash is read in place until it changes.

use super::Ruby;
use super::invocation::Block;
use crate::heap::{Cell, Content, Fallback, Id, Items, Object, Source, Table, View};
use crate::host::Given;
use crate::stop::{Result, Stop};

pub type Entries = Vec<(Object, Object)>;

/// The key for a step into one of the host's hashes.
#[derive(Clone, Copy)]
pub enum TextKey<'a> {
    Literal(&'a str),
    String(Object),
}

impl Ruby<'_> {
    #[inline]
    pub(super) fn items(&mut self, array: Object) -> Result<&[Object]> {
        self.open_array(array)?;
        Ok(if let Content::Array(items) = self.heap.content(array) { items } else { &[] })
    }

    /// A copy of an array's items.
    pub(super) fn list(&mut self, array: Object) -> Result<Vec<Object>> {
        Ok(self.items(array)?.to_vec())
    }

    pub(super) fn items_mut(&mut self, array: Object) -> Result<&mut Items> {
        self.open_array(array)?;
        let id = self.change(array)?;
        match self.heap.cell_mut(id) {
            Some(Cell { content: Content::Array(items), .. }) => Ok(items),
            _ => Err(Stop::foreign_object()),
        }
    }

    /// Replaces an array's items, and gives the array.
    pub(super) fn set_items(&mut self, array: Object, items: Vec<Object>) -> Result {
        self.count_bytes(size_of_val(items.as_slice()));
        *self.items_mut(array)? = items.into();
        Ok(array)
    }

    #[inline]
    fn open_array(&mut self, array: Object) -> Result<()> {
        let Object::Array(id) = array else { return Err(self.type_error(array, "Array")) };
        if let Content::Shared(value) = &self.heap.cell(id).content {
            let (value, is_frozen) = (value.clone(), self.use_whole(id));
            let members = value.as_array().unwrap_or_default();
            self.weigh(members.len() * size_of::<Cell>())?;
            let items = members.iter().map(|item| self.import_member(item.clone(), is_frozen));
            let items = items.collect();
            self.heap.convert(id, Content::Array(items));
        }
        Ok(())
    }

    /// Notes that all of a host's array or hash is read, and gives whether its members are frozen.
    pub(super) fn use_whole(&mut self, id: Id) -> bool {
        self.heap.note_read_of(id);
        let Some(cell) = self.heap.cell_mut(id) else { return false };
        if let Source::Watched(watch) = cell.source {
            cell.source = Source::Frozen;
            self.host.read_whole(watch);
        }
        cell.source == Source::Frozen
    }

    /// The value for a key of a hash, without its default. A set gives nil for a member.
    pub(super) fn lookup(&mut self, hash: Object, key: Object) -> Result<Option<Object>> {
        if let (Object::Hash(id), Content::Shared(value)) = (hash, self.heap.content(hash)) {
            if self.heap.content(key).view().and_then(View::as_str).is_some() {
                return Ok(self.shared_member(id, TextKey::String(key)));
            }
            if !value.has_non_text_key() {
                return Ok(None);
            }
        }
        let key = self.key(key)?;
        Ok(self.table(hash)?.get(&key))
    }

    /// Steps into a hash that is still the host's.
    pub(super) fn shared_member(&mut self, id: Id, key: TextKey) -> Option<Object> {
        let (text, is_secret) = match key {
            TextKey::Literal(text) => (text, false),
            TextKey::String(key) => (self.heap.content(key).view()?.as_str()?, self.is_secret(key)),
        };
        let Cell { content: Content::Shared(hash), source, .. } = self.heap.cell(id) else {
            return None;
        };
        let member = hash.get(text).cloned();
        let is_frozen = match *source {
            Source::Watched(parent) => {
                // The host keeps the paths that were read, and so must not learn a secret key.
                let watch = if is_secret { None } else { self.host.member(parent, text) };
                match (watch, member) {
                    (Some(watch), None) => {
                        self.host.read_whole(watch);
                        return None;
                    }
                    (Some(_), Some(value)) => return Some(self.import(Given { value, watch })),
                    (None, member) => {
                        self.use_whole(id);
                        return Some(self.import_member(member?, true));
                    }
                }
            }
            source => source == Source::Frozen,
        };
        Some(self.import_member(member?, is_frozen))
    }

    /// `hash[key]`.
    pub(super) fn lookup_or_default(&mut self, hash: Object, key: Object) -> Result {
        match (self.lookup(hash, key)?, self.fallback(hash)) {
            (Some(value), _) | (None, Fallback::Value(value)) => Ok(value),
            (None, Fallback::Proc(proc)) => self.call_block(Block::Object(proc), &[hash, key]),
        }
    }

    pub(super) fn fallback(&self, hash: Object) -> Fallback {
        match self.heap.content(hash) {
            Content::Hash(table) => table.fallback,
            _ => Fallback::Value(Object::Nil),
        }
    }

    /// A copy of the entries of a hash or a set.
    pub(super) fn entries(&mut self, hash: Object) -> Result<Entries> {
        match (hash, self.heap.content(hash)) {
            (_, Content::Hash(table) | Content::Set(table)) => Ok(table.entries().collect()),
            (Object::Hash(id), Content::Shared(value)) => {
                let (value, is_frozen) = (value.clone(), self.use_whole(id));
                let length = value.as_hash().map_or(0, |map| map.len());
                self.weigh(length * 3 * size_of::<Cell>())?;
                // Each entry needs a cell for its key and its value, and often one for the pair.
                self.heap.reserve(length * 3);
                let mut entries = Vec::with_capacity(length);
                for (key, item) in value.as_hash().into_iter().flatten() {
                    let key = self.import_member(key.clone(), true);
                    entries.push((key, self.import_member(item.clone(), is_frozen)));
                }
                Ok(entries)
            }
            _ => Err(self.type_error(hash, "Hash")),
        }
    }

    pub(super) fn entry_count(&mut self, hash: Object) -> Result<usize> {
        if let (Object::Hash(id), Content::Shared(value)) = (hash, self.heap.content(hash)) {
            let count = value.as_hash().map_or(0, |map| map.len());
            self.use_whole(id);
            return Ok(count);
        }
        Ok(self.table(hash)?.len())
    }

    pub(super) fn table(&mut self, hash: Object) -> Result<&Table> {
        if let (Object::Hash(id), Content::Shared(_)) = (hash, self.heap.content(hash)) {
            let entries = self.entries(hash)?;
            let table = self.table_of(entries)?;
            self.heap.convert(id, Content::Hash(Box::new(table)));
        }
        match self.heap.content(hash) {
            Content::Hash(table) | Content::Set(table) => Ok(table),
            _ => Err(self.type_error(hash, "Hash")),
        }
    }

    pub(super) fn table_mut(&mut self, hash: Object) -> Result<&mut Table> {
        self.table(hash)?;
        let id = self.change(hash)?;
        match self.heap.cell_mut(id) {
            Some(Cell { content: Content::Hash(table) | Content::Set(table), .. }) => Ok(table),
            _ => Err(Stop::foreign_object()),
        }
    }

    pub(super) fn table_of(&mut self, entries: Entries) -> Result<Table> {
        let mut table = Table::default();
        for (key, value) in entries {
            self.put(&mut table, key, value)?;
        }
        Ok(table)
    }

    pub(super) fn hash_of(&mut self, entries: Entries) -> Result {
        let table = self.table_of(entries)?;
        Ok(self.hash(table))
    }

    /// Adds to a table that is not in the heap yet.
    pub(super) fn put(&mut self, table: &mut Table, key: Object, value: Object) -> Result<()> {
        self.step()?;
        table.insert(self.key(key)?, self.key_object(key), self.marked(value));
        Ok(())
    }

    /// `hash[key] = value`.
    pub(super) fn store(&mut self, hash: Object, key: Object, value: Object) -> Result<()> {
        let (found_by, key, value) = (self.key(key)?, self.key_object(key), self.marked(value));
        self.table_mut(hash)?.insert(found_by, key, value);
        self.step()
    }

    pub(super) fn remove(&mut self, hash: Object, key: Object) -> Result<Option<Object>> {
        let key = self.key(key)?;
        Ok(self.table_mut(hash)?.remove(&key))
    }

    /// A hash keeps a frozen copy of a string, so that its key cannot change.
    fn key_object(&mut self, key: Object) -> Object {
        match key {
            Object::String(id) if !self.heap.cell(id).is_frozen => {
                let copy = self.copy_cell(id);
                self.freeze(Object::String(copy))
            }
            _ => self.marked(key),
        }
    }

    /// Makes a cell with the same content and secrecy. It must not hold a host's array or hash.
    pub(super) fn copy_cell(&mut self, id: Id) -> Id {
        let Cell { content, is_secret, .. } = self.heap.cell(id).clone();
        self.count_bytes(match &content {
            Content::Text(text) => text.view().bytes().len(),
            Content::Array(items) => size_of_val(items.as_slice()),
            Content::Hash(table) | Content::Set(table) => table.len() * Table::ENTRY_BYTES,
            _ => 0,
        });
        self.heap.add(Cell { is_secret, ..Cell::new(content) })
    }

    /// The options that a method was given as a hash. Any but the `known` ones is refused.
    pub(super) fn options<const COUNT: usize>(
        &mut self,
        hash: Option<Object>,
        known: [&str; COUNT],
    ) -> Result<[Option<Object>; COUNT]> {
        let mut values = [None; COUNT];
        self.read_options(hash, &known, &mut values)?;
        Ok(values)
    }

    fn read_options(
        &mut self,
        hash: Option<Object>,
        known: &[&str],
        values: &mut [Option<Object>],
    ) -> Result<()> {
        let Some(hash) = hash.filter(|hash| !hash.is_nil()) else { return Ok(()) };
        if !matches!(hash, Object::Hash(_)) {
            return Err(Stop::refusal(format!("{} as its options", self.describe(hash))));
        }
        for (key, value) in self.entries(hash)? {
            let name = self.name(key)?;
            let slot = known.iter().zip(&mut *values).find(|(own, _)| **own == &*name);
            match (slot, key) {
                (Some((_, slot)), Object::Symbol(_)) => *slot = Some(value),
                _ => return Err(Stop::refusal(format!("the option `{name}`"))),
            }
        }
        Ok(())
    }
}
