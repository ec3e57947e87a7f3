//! Turns objects into values, for the host and for the library.
//!
//! A host's value that has not changed comes back as it was, with its position and its pointer. An
//! array or hash that is reached twice gives the same pointer twice, which YAML shows as an alias.

use cm_ruby_library::Symbol;
use cm_value::{Kind, Map, Value};
use foldhash::HashMap;

use super::Ruby;
use crate::heap::{Address, Content, Id, Object, View};
use crate::stop::{Result, Stop};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Host,
    /// An object that is not data is replaced by its `to_s`.
    Json,
    /// An object that is not data is refused.
    Data,
}

type Exported = Option<HashMap<Id, Value>>;

impl Ruby<'_> {
    pub(super) fn value(&mut self, object: Object, purpose: Purpose) -> Result<Value> {
        let value = self.export_once(object, purpose, &mut None)?;
        if value.has_secret() {
            self.has_read_secret.set(true);
        }
        self.weigh(value.weight() as usize)?;
        Ok(value)
    }

    fn export_once(
        &mut self,
        object: Object,
        purpose: Purpose,
        done: &mut Exported,
    ) -> Result<Value> {
        if let Some(original) = self.unchanged_original(object, purpose)? {
            return Ok(original);
        }
        let value = match (object.unmarked(), self.heap.content(object)) {
            (Object::Nil, _) => Value::NULL,
            (Object::Bool(flag), _) => flag.into(),
            (Object::Int(number), _) => number.into(),
            (Object::Float(number), _) => number.into(),
            (Object::String(_), content) => match content.view() {
                Some(View::Utf8(text)) => text.into(),
                view => bytes_value(view.map(View::bytes).unwrap_or_default(), purpose),
            },
            (Object::Array(id) | Object::Hash(id), _) => {
                if let Some(known) = done.as_ref().and_then(|done| done.get(&id)) {
                    return Ok(known.clone());
                }
                let value = self.nested(|ruby| ruby.export_members(object, purpose, done))?;
                done.get_or_insert_default().insert(id, value.clone());
                value
            }
            (_, Content::Symbol(name)) if purpose == Purpose::Host => self.host.symbol(name),
            (_, Content::Symbol(name)) => Symbol::new(name.clone()).into(),
            (_, Content::Regexp(regexp)) if purpose == Purpose::Host => {
                self.host.regexp(regexp).ok_or_else(|| Stop::refusal(self.describe(object)))?
            }
            (_, Content::Big(_)) => return Err(Stop::refusal("an integer beyond 64 bits")),
            _ if purpose == Purpose::Json => {
                let text = self.string_for(object)?;
                return self.export_once(text, purpose, done);
            }
            _ => return Err(Stop::refusal(self.describe(object))),
        };
        Ok(value.secret_if(self.is_secret(object)))
    }

    fn export_members(
        &mut self,
        object: Object,
        purpose: Purpose,
        done: &mut Exported,
    ) -> Result<Value> {
        if let Object::Array(_) = object {
            let items = self.list(object)?;
            self.weigh(items.len() * size_of::<Value>())?;
            return items.into_iter().map(|item| self.export_member(item, purpose, done)).collect();
        }
        let mut map = Map::new();
        for (key, item) in self.entries(object)? {
            let key = self.export_member(key, purpose, done)?;
            if map.insert(key, self.export_member(item, purpose, done)?).is_some() {
                return Err(Stop::refusal("a hash with two keys that are written alike"));
            }
        }
        Ok(map.into())
    }

    fn export_member(
        &mut self,
        object: Object,
        purpose: Purpose,
        done: &mut Exported,
    ) -> Result<Value> {
        self.step()?;
        self.export_once(object, purpose, done)
    }

    fn unchanged_original(&mut self, object: Object, purpose: Purpose) -> Result<Option<Value>> {
        let Some(id) = object.id().filter(|id| !self.heap.cell(*id).is_mutated) else {
            return Ok(None);
        };
        // Only the host can read its own rich values.
        let is_readable = |value: &&Value| purpose == Purpose::Host || !value.has_rich();
        let Some(original) = self.heap.original(id).filter(is_readable).cloned() else {
            return Ok(None);
        };
        if self.heap.has_mutated() && self.has_changed_member(&original)? {
            return Ok(None);
        }
        if matches!(object, Object::Array(_) | Object::Hash(_)) {
            self.use_whole(id);
        }
        Ok(Some(original))
    }

    /// Whether code has changed this value of the host's, or anything in it.
    pub(super) fn has_changed(&mut self, value: &Value) -> Result<bool> {
        let known = Address::of(value).and_then(|address| self.heap.identities.get(address));
        Ok(known.is_some_and(|id| self.heap.cell(id).is_mutated)
            || self.has_changed_member(value)?)
    }

    fn has_changed_member(&mut self, value: &Value) -> Result<bool> {
        if !matches!(value.kind(), Kind::Array(_) | Kind::Hash(_)) {
            return Ok(false);
        }
        self.nested(|ruby| {
            // A hash's keys are frozen.
            let values = value.as_hash().into_iter().flat_map(Map::values);
            for member in values.chain(value.as_array().unwrap_or_default()) {
                if ruby.has_changed(member)? {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }
}

/// The host knows no encodings, so to it all valid UTF-8 is text. YAML tells binary text apart.
fn bytes_value(bytes: &[u8], purpose: Purpose) -> Value {
    match std::str::from_utf8(bytes) {
        Ok(text) if purpose != Purpose::Data || text.is_ascii() => text.into(),
        _ => Value::new(Kind::Binary(bytes.into())),
    }
}
