//! Turns values into objects. Those of the host are wrapped, and not copied.

use cm_ruby_library::Symbol;
use cm_value::{Kind, Value};
use foldhash::HashMap;

use super::Ruby;
use crate::heap::{Address, Cell, Content, Id, Object, Source, Table, Text};
use crate::host::{Given, Meaning};
use crate::stop::Result;

impl Ruby<'_> {
    /// The object for one of the host's values. Values that share their content by pointer give the
    /// same object, so code that changes one changes them all.
    #[inline]
    pub fn import(&mut self, given: impl Into<Given>) -> Object {
        let Given { value, watch } = given.into();
        match watch {
            None => self.wrap(value, Source::Host),
            Some(watch) if value.as_hash().is_some() => self.wrap(value, Source::Watched(watch)),
            Some(watch) => {
                self.host.read_whole(watch);
                self.wrap(value, Source::Frozen)
            }
        }
    }

    #[inline]
    pub(super) fn import_member(&mut self, value: Value, is_frozen: bool) -> Object {
        self.wrap(value, if is_frozen { Source::Frozen } else { Source::Host })
    }

    fn wrap(&mut self, value: Value, source: Source) -> Object {
        let is_container = matches!(value.kind(), Kind::Array(_) | Kind::Hash(_));
        if !is_container {
            self.heap.note_read(&value);
        }
        let is_secret = !is_container && value.has_secret();
        let object: fn(Id) -> Object = match *value.kind() {
            Kind::Null => return Object::Nil,
            Kind::Bool(flag) => return Object::Bool(flag),
            Kind::Int(number) if is_secret => return Object::SecretInt(number),
            Kind::Int(number) => return Object::Int(number),
            Kind::Float(number) if is_secret => return Object::SecretFloat(number),
            Kind::Float(number) => return Object::Float(number),
            Kind::Rich(_) => return self.wrap_rich(value),
            Kind::Str(_) | Kind::Binary(_) => Object::String,
            Kind::Array(_) => Object::Array,
            Kind::Hash(_) => Object::Hash,
        };
        // What is frozen cannot change, and so needs no identity.
        let address = if source == Source::Host { Address::of(&value) } else { None };
        if let Some(known) = address.and_then(|address| self.heap.identities.get(address)) {
            return object(known);
        }
        let (content, is_frozen) = (Content::Shared(value), source != Source::Host);
        let id = self.heap.add(Cell { content, source, is_secret, is_frozen, is_mutated: false });
        if let Some(address) = address {
            self.heap.identities.insert(address, id);
        }
        object(id)
    }

    fn wrap_rich(&mut self, value: Value) -> Object {
        let meaning = match value.as_rich::<Symbol>() {
            Some(symbol) => Meaning::Symbol(symbol.0.clone()),
            None => self.host.meaning(&value),
        };
        let is_secret = value.has_secret();
        let mut add = |content| self.heap.add(Cell { is_secret, ..Cell::new(content) });
        match meaning {
            Meaning::Symbol(name) => Object::Symbol(add(Content::Symbol(name))),
            Meaning::Regexp(regexp) => Object::Other(add(Content::Regexp(Box::new(regexp)))),
            Meaning::InstanceOf(_) => Object::Rich(add(Content::Shared(value))),
        }
    }

    /// Copies a value that the library has made, such as parsed JSON.
    pub(super) fn adopt(&mut self, value: &Value) -> Result {
        self.adopt_once(value, &mut HashMap::default())
    }

    /// `adopted` keeps the arrays and hashes that YAML's aliases share.
    fn adopt_once(&mut self, value: &Value, adopted: &mut HashMap<Address, Object>) -> Result {
        let address = Address::of(value);
        if let Some(known) = address.and_then(|address| adopted.get(&address)) {
            return Ok(*known);
        }
        let object = match value.kind() {
            Kind::Str(text) => return Ok(self.string(&**text)),
            Kind::Binary(bytes) => return Ok(self.string(Text::Binary(bytes.to_vec()))),
            Kind::Array(items) => self.nested(|ruby| {
                let items = items.iter().map(|item| ruby.adopt_once(item, adopted));
                let items = items.collect::<Result<Vec<_>>>()?;
                Ok(ruby.array(items))
            })?,
            Kind::Hash(map) => self.nested(|ruby| {
                let mut table = Table::default();
                for (key, item) in map.iter() {
                    let (key, item) =
                        (ruby.adopt_once(key, adopted)?, ruby.adopt_once(item, adopted)?);
                    ruby.put(&mut table, key, item)?;
                }
                Ok(ruby.hash(table))
            })?,
            _ => {
                return Ok(match value.as_rich::<Symbol>() {
                    Some(symbol) => self.symbol(symbol.0.clone()),
                    None => self.wrap(value.clone(), Source::Frozen),
                });
            }
        };
        adopted.extend(address.map(|address| (address, object)));
        Ok(object)
    }
}
