//! `+` and `-` for lists, hashes, bytes and URIs.

use std::borrow::Cow;
use std::collections::HashSet;

use cm_diagnostic::Diagnostic;
use cm_ruby_library::limits;
use cm_value::{Kind, Map, Value};
use foldhash::fast::RandomState;

use crate::compare::ruby_equals;
use crate::describe::describe;
use crate::object::Object;
use crate::uri::Uri;

/// Up to this many values are searched one by one, which is faster than hashing them.
const FEW: usize = 8;

/// A hash stands for its pairs, and any other single value for a list of itself.
fn as_items(value: &Value) -> Cow<'_, [Value]> {
    match value.kind() {
        Kind::Array(items) => Cow::Borrowed(items),
        Kind::Hash(map) => {
            map.iter().map(|(key, item)| Value::from_iter([key.clone(), item.clone()])).collect()
        }
        _ => Cow::Borrowed(std::slice::from_ref(value)),
    }
}

pub(super) fn concatenate(items: &[Value], more: &Value) -> Value {
    items.iter().chain(as_items(more).iter()).cloned().collect()
}

pub(super) fn merge(map: &Map, more: &Value) -> Result<Value, Diagnostic> {
    let more = match more.kind() {
        Kind::Hash(more) => Cow::Borrowed(&**more),
        Kind::Array(items) if items.iter().all(|item| item.as_array().is_some()) => {
            Cow::Owned(hash_of_pairs(items)?)
        }
        Kind::Array(items) => Cow::Owned(hash_of_items(items)?),
        _ => {
            let found = describe(more);
            let message = format!("only a hash or a list can be added to a hash, but not {found}");
            return Err(Diagnostic::error(message));
        }
    };
    let mut merged = map.clone();
    merged.extend(more.iter().map(|(key, item)| (key.clone(), item.clone())));
    Ok(merged.into())
}

fn hash_of_pairs(pairs: &[Value]) -> Result<Map, Diagnostic> {
    let entry = |pair: &Value| match pair.as_array() {
        Some([key]) => Ok((key.clone(), Value::NULL)),
        Some([key, item]) => Ok((key.clone(), item.clone())),
        _ => Err(Diagnostic::error(format!("{} is not a key with its value", describe(pair)))),
    };
    pairs.iter().map(entry).collect()
}

/// Keys and values in turn. As in Ruby, a single item may be a hash or a list of pairs.
pub(crate) fn hash_of_items(items: &[Value]) -> Result<Map, Diagnostic> {
    match (items.as_chunks(), items.first().map(Value::kind)) {
        ((pairs, []), _) => {
            Ok(pairs.iter().map(|[key, item]| (key.clone(), item.clone())).collect())
        }
        (([], _), Some(Kind::Hash(map))) => Ok((**map).clone()),
        (([], _), Some(Kind::Array(pairs))) => hash_of_pairs(pairs),
        _ => Err(Diagnostic::error("a hash cannot be made from an odd number of items")
            .hint("give keys and values in turn, or a list of pairs")),
    }
}

pub(super) fn without_items(items: &[Value], removed: &Value) -> Result<Value, Diagnostic> {
    let removed = as_items(removed);
    // A string equals only strings, so these can be hashed. Numbers equal across their kinds.
    let (mut texts, mut others) = (HashSet::with_hasher(RandomState::default()), Vec::new());
    for value in removed.iter() {
        match value.as_str() {
            Some(text) if removed.len() > FEW => drop(texts.insert(text)),
            _ => others.push(value),
        }
    }
    let mut kept = Vec::with_capacity(items.len());
    for item in items {
        limits::check()?;
        let is_removed = item.as_str().is_some_and(|text| texts.contains(text))
            || others.iter().any(|other| ruby_equals(item, other));
        if !is_removed {
            kept.push(item.clone());
        }
    }
    Ok(kept.into())
}

pub(super) fn without_keys(map: &Map, removed: &Value) -> Value {
    let removed: HashSet<&Value, RandomState> = match removed.kind() {
        Kind::Array(keys) => keys.iter().collect(),
        Kind::Hash(other) => other.keys().collect(),
        _ => [removed].into_iter().collect(),
    };
    let kept = map.iter().filter(|(key, _)| !removed.contains(key));
    kept.map(|(key, item)| (key.clone(), item.clone())).collect::<Map>().into()
}

pub(super) fn append_bytes(bytes: &[u8], more: &Value) -> Result<Value, Diagnostic> {
    let Kind::Binary(more_bytes) = more.kind() else {
        let found = describe(more);
        return Err(Diagnostic::error(format!("{found} cannot be added to a binary value")));
    };
    Ok(Value::new(Kind::Binary([bytes, more_bytes].concat().into())).secret_if(more.is_secret()))
}

pub(super) fn follow_uri(base: &Uri, reference: &Value) -> Result<Value, Diagnostic> {
    let followed = match (reference.as_str(), Object::of(reference)) {
        (Some(text), _) => base.follow(&Uri::parse(text)?)?,
        (_, Some(Object::Uri(uri))) => base.follow(uri)?,
        _ => {
            let found = describe(reference);
            return Err(Diagnostic::error(format!("{found} cannot be added to a URI")));
        }
    };
    Ok(Value::from(Object::Uri(followed.into())).secret_if(reference.is_secret()))
}
