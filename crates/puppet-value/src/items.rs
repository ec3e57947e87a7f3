//! The items of whatever Puppet can iterate over.

use std::borrow::Cow;

use cm_diagnostic::Diagnostic;
use cm_value::{Kind, Map, Value};

use crate::limits::make_room_for_items;
use crate::object::Object;
use crate::types::{Bounds, Size, Type};

/// The items of a list, a hash, a string, a count, a range of integers, an `Enum` or an iterator.
/// Each is made when it is asked for, so a loop that ends early may have a huge range.
pub struct Items<'a> {
    source: Source<'a>,
    /// The items are computed from a secret.
    is_secret: bool,
}

enum Source<'a> {
    List(&'a [Value]),
    Entries(&'a Map),
    Characters(Vec<char>),
    Range { first: i64, count: u128 },
    Words(std::sync::Arc<crate::types::EnumType>),
}

impl<'a> Items<'a> {
    pub fn of(value: &'a Value) -> Option<Self> {
        let source = match (value.kind(), Object::of(value)) {
            (Kind::Array(items), _) => Source::List(items),
            (Kind::Hash(map), _) => Source::Entries(map),
            (Kind::Str(text), _) => Source::Characters(text.chars().collect()),
            (Kind::Int(count), _) => {
                Source::Range { first: 0, count: u128::try_from(*count).ok()? }
            }
            (_, Some(Object::Iterator(sequence))) => Source::List(&sequence.items),
            (_, Some(Object::Type(own))) => match own.resolved() {
                Type::Integer(Bounds { least: Some(first), most: Some(last) }) => {
                    Source::Range { first, count: u128::from(last.abs_diff(first)) + 1 }
                }
                Type::Enum(words) => Source::Words(words),
                _ => return None,
            },
            _ => return None,
        };
        Some(Self { source, is_secret: value.is_secret() })
    }

    pub fn is_iterable(value: &Value) -> bool {
        value.as_str().is_some() || Items::of(value).is_some()
    }

    pub fn count(&self) -> u128 {
        match &self.source {
            Source::List(items) => items.len() as u128,
            Source::Entries(map) => map.len() as u128,
            Source::Characters(characters) => characters.len() as u128,
            Source::Range { count, .. } => *count,
            Source::Words(own) => own.words.len() as u128,
        }
    }

    /// An item of a hash is the list of its key and its value.
    pub fn get(&self, index: u128) -> Option<Cow<'a, Value>> {
        let place = usize::try_from(index).ok();
        let made: Value = match &self.source {
            Source::List(items) if self.is_secret => items.get(place?)?.clone(),
            Source::List(items) => return items.get(place?).map(Cow::Borrowed),
            Source::Entries(map) => {
                let (key, value) = map.get_index(place?)?;
                return Some(Cow::Owned([key.clone(), value.clone()].into_iter().collect()));
            }
            Source::Characters(all) => (&*all.get(place?)?.encode_utf8(&mut [0; 4])).into(),
            Source::Range { count, .. } if index >= *count => return None,
            Source::Range { first, .. } => {
                first.checked_add_unsigned(index.try_into().ok()?)?.into()
            }
            Source::Words(own) => own.words.get(place?)?.clone().into(),
        };
        Some(Cow::Owned(made.secret_if(self.is_secret)))
    }

    pub fn iter(&self) -> impl Iterator<Item = Cow<'a, Value>> {
        (0..).map_while(|index| self.get(index))
    }

    pub fn to_vec(&self) -> Result<Vec<Value>, Diagnostic> {
        make_room_for_items(self.count())?;
        Ok(self.iter().map(Cow::into_owned).collect())
    }

    /// The type that Puppet gives to the items of an iterator over `value`.
    pub fn item_type(value: &Value) -> Type {
        let pair = |(key, item)| Type::tuple(vec![key, item], Some(Size::exactly(2)));
        match (value.kind(), Object::of(value)) {
            (Kind::Array(items), _) if !items.is_empty() => {
                Type::variant(items.iter().map(Type::infer))
            }
            (Kind::Hash(map), _) if map.is_empty() => pair((Type::Unit, Type::Unit)),
            (Kind::Hash(map), _) => pair(Type::infer_entries(map)),
            (Kind::Str(_), _) => Type::String(Some(Size::exactly(1))),
            (Kind::Int(count @ 1..), _) => {
                Type::Integer(Bounds { least: Some(0), most: Some(count - 1) })
            }
            (_, Some(Object::Iterator(sequence))) => sequence.item_type.clone(),
            (_, Some(Object::Type(own))) => own.resolved(),
            _ => Type::Unit,
        }
    }
}

/// The values, with each list among them replaced by its items, at any depth.
pub fn flatten(values: &[Value]) -> Cow<'_, [Value]> {
    fn add(values: &[Value], flat: &mut Vec<Value>) {
        for value in values {
            match value.as_array() {
                Some(items) => add(items, flat),
                None => flat.push(value.clone()),
            }
        }
    }
    if values.iter().all(|value| value.as_array().is_none()) {
        return Cow::Borrowed(values);
    }
    let mut flat = Vec::with_capacity(values.len());
    add(values, &mut flat);
    Cow::Owned(flat)
}
