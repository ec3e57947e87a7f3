//! Makes, reads and changes strings and symbols.

use std::sync::Arc;

use cm_value::Kind;

use super::Ruby;
use crate::class::Class;
use crate::heap::{Cell, Content, Id, Incompatible, Object, Text, View};
use crate::stop::{Result, Stop};

impl Ruby<'_> {
    pub(super) fn string(&mut self, text: impl Into<Text>) -> Object {
        self.string_of(text.into())
    }

    fn string_of(&mut self, text: Text) -> Object {
        self.count_bytes(text.view().bytes().len());
        Object::String(self.make(Content::Text(text)))
    }

    pub(super) fn maybe_string(&mut self, text: Option<impl Into<Text>>) -> Object {
        text.map_or(Object::Nil, |text| self.string(text))
    }

    /// Makes an array of strings.
    pub(super) fn strings(&mut self, texts: &mut dyn Iterator<Item = &str>) -> Result {
        let mut items = Vec::new();
        for text in texts {
            self.step()?;
            self.weigh_cells(items.len())?;
            items.push(self.string(text));
        }
        Ok(self.array(items))
    }

    /// Weighs the cells of a list that grows one at a time, now and then.
    pub(super) fn weigh_cells(&self, count: usize) -> Result<()> {
        if count.is_power_of_two() { self.weigh(count * size_of::<Cell>()) } else { Ok(()) }
    }

    pub(super) fn symbol(&mut self, name: impl Into<Arc<str>>) -> Object {
        Object::Symbol(self.make(Content::Symbol(name.into())))
    }

    /// The content of a string.
    #[inline]
    pub(super) fn view(&self, object: Object) -> Result<View<'_>> {
        self.read(object).view().ok_or_else(|| self.type_error(object, "String"))
    }

    pub(super) fn bytes(&self, object: Object) -> Result<&[u8]> {
        Ok(self.view(object)?.bytes())
    }

    /// The characters of a string.
    #[inline]
    pub(super) fn text(&self, object: Object) -> Result<&str> {
        self.view(object)?.as_str().ok_or_else(not_text)
    }

    pub(super) fn maybe_text(&self, object: Option<Object>) -> Result<Option<&str>> {
        object.map(|object| self.text(object)).transpose()
    }

    /// As [`Self::text`], for a caller that goes on to make objects or to call a block.
    pub(super) fn kept_text(&self, object: Object) -> Result<Arc<str>> {
        if let Content::Shared(value) = self.read(object)
            && let Kind::Str(text) = value.kind()
        {
            return Ok(text.clone());
        }
        Ok(self.text(object)?.into())
    }

    /// The characters of a string or a symbol.
    pub(super) fn text_or_symbol(&self, object: Object) -> Result<Arc<str>> {
        match self.read(object) {
            Content::Symbol(name) => Ok(name.clone()),
            _ => self.kept_text(object),
        }
    }

    /// A string or symbol that names a method, a variable or a library. Errors quote such a name.
    pub(super) fn name(&self, object: Object) -> Result<Arc<str>> {
        if self.is_secret(object) {
            return Err(Stop::refusal("a secret as a name"));
        }
        self.text_or_symbol(object)
    }

    /// Notes that an object is about to change, unless it is frozen.
    #[inline]
    pub(super) fn change(&mut self, object: Object) -> Result<Id> {
        match object.id() {
            Some(id) if !self.heap.cell(id).is_frozen => {
                self.heap.note_mutation(id);
                Ok(id)
            }
            _ => {
                let message = format!("can't modify frozen {}", self.class_name_of(object));
                Err(Stop::error(Class::FrozenError, message))
            }
        }
    }

    pub(super) fn freeze(&mut self, object: Object) -> Object {
        if let Some(cell) = object.id().and_then(|id| self.heap.cell_mut(id)) {
            cell.is_frozen = true;
        }
        object
    }

    /// Replaces a string's content, and gives the string.
    pub(super) fn set_text(&mut self, string: Object, text: impl Into<Text>) -> Result {
        let (id, text) = (self.change(string)?, text.into());
        self.count_bytes(text.view().bytes().len());
        self.heap.convert(id, Content::Text(text));
        self.mark_changed(id);
        Ok(string)
    }

    /// Appends to a string.
    #[inline]
    pub(super) fn push_text(&mut self, string: Object, more: View) -> Result<()> {
        let id = self.own_text(string)?;
        self.mark_changed(id);
        match self.heap.cell_mut(id) {
            Some(Cell { content: Content::Text(text), .. }) => {
                text.push(more).map_err(incompatible)
            }
            _ => Ok(()),
        }?;
        self.count_bytes(more.bytes().len());
        Ok(())
    }

    /// Appends one string to another.
    #[inline]
    pub(super) fn push_string(&mut self, string: Object, more: Object) -> Result<()> {
        let length = self.view(more)?.bytes().len();
        self.weigh(length)?;
        let id = self.own_text(string)?;
        if let Some([target, source]) = more.id().and_then(|more| self.heap.two_cells(id, more))
            && let (Content::Text(text), Some(more)) = (&mut target.content, source.content.view())
        {
            text.push(more).map_err(incompatible)?;
            self.mark_changed(id);
            self.count_bytes(length);
            return Ok(());
        }
        let copy = self.view(more)?.to_text();
        self.push_text(string, copy.view())
    }

    /// Gives a string a text of its own, which is about to change.
    #[inline]
    fn own_text(&mut self, string: Object) -> Result<Id> {
        // A template's output takes this path for all but its first part.
        if let Object::String(id) = string
            && let Cell { content: Content::Text(_), is_mutated: true, is_frozen: false, .. } =
                self.heap.cell(id)
        {
            return Ok(id);
        }
        self.first_change(string)
    }

    #[inline(never)]
    fn first_change(&mut self, string: Object) -> Result<Id> {
        let id = self.change(string)?;
        if !matches!(self.heap.cell(id).content, Content::Text(_)) {
            let copy = self.view(string)?.to_text();
            self.count_bytes(copy.view().bytes().len());
            self.heap.convert(id, Content::Text(copy));
        }
        Ok(id)
    }

    /// The error for an argument of the wrong class.
    #[cold]
    pub(super) fn type_error(&self, object: Object, wanted: &str) -> Stop {
        let given = match (object, self.heap.content(object)) {
            // Ruby may know how to convert these.
            (Object::Instance(_) | Object::Rich(_), _) | (_, Content::Library(_)) => {
                return Stop::refusal(format!("{} in place of {wanted}", self.describe(object)));
            }
            (Object::Nil, _) if wanted == "Integer" => {
                return Stop::error(Class::TypeError, "no implicit conversion from nil to integer");
            }
            _ => self.literal_or_class(object),
        };
        Stop::error(Class::TypeError, format!("no implicit conversion of {given} into {wanted}"))
    }
}

/// The refusal of a method that works only on characters.
#[cold]
fn not_text() -> Stop {
    Stop::refusal("a string that is not UTF-8")
}

#[cold]
fn incompatible(_: Incompatible) -> Stop {
    Stop::error(Class::CompatibilityError, "incompatible character encodings: UTF-8 and ASCII-8BIT")
}
