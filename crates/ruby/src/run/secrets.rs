//! Makes secret whatever is made from a secret.
//!
//! Reading the text or the number of a secret sets a flag. While the flag is set, each new string,
//! number or other scalar is secret. The flag lasts until the built-in method ends, and does not
//! reach into its block. So no method needs to know about secrets, and an object that a method only
//! passes on, compares or sorts stays as it was.

use smallvec::SmallVec;

use super::Ruby;
use crate::heap::{Cell, Content, Id, Items, Object, Table};
use crate::stop::{Exception, Raised, Result, Signal, Stop};

impl Ruby<'_> {
    /// An object's content, from which something may be made.
    #[inline]
    pub(super) fn read(&self, object: Object) -> &Content {
        if self.is_secret(object) {
            self.has_read_secret.set(true);
        }
        self.heap.content(object)
    }

    #[inline]
    pub(super) fn is_secret(&self, object: Object) -> bool {
        match object.id() {
            Some(id) => self.heap.cell(id).is_secret,
            None => matches!(object, Object::SecretInt(_) | Object::SecretFloat(_)),
        }
    }

    /// Makes a scalar.
    #[inline]
    pub(super) fn make(&mut self, content: Content) -> Id {
        self.heap.add(Cell { is_secret: self.has_read_secret.get(), ..Cell::new(content) })
    }

    pub(super) fn make_other(&mut self, content: Content) -> Object {
        Object::Other(self.make(content))
    }

    /// Call this after changing a scalar.
    #[inline]
    pub(super) fn mark_changed(&mut self, id: Id) {
        if self.has_read_secret.get()
            && let Some(cell) = self.heap.cell_mut(id)
        {
            cell.is_secret = true;
        }
    }

    /// A number has no cell, so it is marked when it leaves the method, or is put into an array.
    #[inline]
    pub(super) fn marked(&self, object: Object) -> Object {
        if self.has_read_secret.get() { object.concealed() } else { object }
    }

    /// Makes an array, which is never secret itself.
    #[inline]
    pub(super) fn array(&mut self, items: impl Into<Items>) -> Object {
        let mut items = items.into();
        if self.has_read_secret.get() {
            items.iter_mut().for_each(|item| *item = item.concealed());
        }
        self.count_bytes(size_of_val(items.as_slice()));
        Object::Array(self.heap.add(Cell::new(Content::Array(items))))
    }

    pub(super) fn pair(&mut self, first: Object, second: Object) -> Object {
        self.array([first, second])
    }

    pub(super) fn hash(&mut self, table: Table) -> Object {
        self.count_bytes(table.len() * Table::ENTRY_BYTES);
        Object::Hash(self.heap.add(Cell::new(Content::Hash(Box::new(table)))))
    }

    /// Runs a built-in method, or other `work` that reads objects and makes something of them.
    #[inline]
    pub(super) fn tracking(&mut self, work: impl FnOnce(&mut Self) -> Result) -> Result {
        let outer = self.has_read_secret.get();
        let result = work(self);
        if self.has_read_secret.replace(outer) {
            return result.map(Object::concealed).map_err(with_secret_message);
        }
        result
    }

    /// Runs code that a built-in method calls, and that tracks its own secrets.
    #[inline]
    pub(super) fn untracked(
        &mut self,
        arguments: &[Object],
        work: impl FnOnce(&mut Self, &[Object]) -> Result,
    ) -> Result {
        let outer = self.has_read_secret.replace(false);
        let marked: SmallVec<[Object; 4]>;
        let arguments = if outer {
            marked = arguments.iter().map(|argument| argument.concealed()).collect();
            &marked
        } else {
            arguments
        };
        let result = work(self, arguments);
        self.has_read_secret.set(outer);
        result
    }
}

#[cold]
fn with_secret_message(mut stop: Stop) -> Stop {
    if let Signal::Raise(Raised { exception: Exception::Described { is_secret, .. }, .. }) =
        &mut *stop.0
    {
        *is_secret = true;
    }
    stop
}
