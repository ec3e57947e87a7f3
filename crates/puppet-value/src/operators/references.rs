//! References to resources and classes, such as `File['/a', '/b']`.

use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use cm_value::{Kind, Value};

use crate::describe::describe;
use crate::items::flatten;
use crate::types::Type;

/// Without `type_name` the type is `Resource`, and the first key names it.
pub(super) fn resources(type_name: Option<&Arc<str>>, keys: &[Value]) -> Result<Value, Diagnostic> {
    let (type_name, titles) = match (type_name, keys) {
        (Some(type_name), _) => (type_name.clone(), keys),
        (None, [only]) if matches!(Type::of(only), Some(Type::Resource { .. })) => {
            return Ok(only.clone());
        }
        (None, [only]) => {
            return Ok(Type::Resource { type_name: Some(name_of_type(only)?), title: None }.into());
        }
        (None, [first, titles @ ..]) => (name_of_type(first)?, titles),
        (None, []) => return Err(no_title()),
    };
    for_each_title(titles, |title| {
        Ok(Type::Resource { type_name: Some(type_name.clone()), title: Some(title.clone()) })
    })
}

pub(super) fn classes(keys: &[Value]) -> Result<Value, Diagnostic> {
    for_each_title(keys, |title| {
        let name = lower_name(title).ok_or_else(|| {
            Diagnostic::error("the title of `Class[...]` is not a class's name")
                .hint("a name is words of letters, digits and `_`, joined by `::`")
        })?;
        Ok(Type::Class(Some(name)))
    })
}

/// One title gives one reference. Several, or any list, give a list.
fn for_each_title(
    keys: &[Value],
    reference: impl Fn(&Arc<str>) -> Result<Type, Diagnostic>,
) -> Result<Value, Diagnostic> {
    let make = |title: &Value| match title.kind() {
        Kind::Str(title) => Ok(Value::from(reference(title)?)),
        _ => {
            Err(Diagnostic::error(format!("a title must be a string, but is {}", describe(title))))
        }
    };
    match keys {
        [] => Err(no_title()),
        [only] if only.is_null() => Ok(Value::NULL),
        [only] if only.as_array().is_none() => make(only),
        _ => flatten(keys).iter().filter(|title| !title.is_null()).map(make).collect(),
    }
}

fn no_title() -> Diagnostic {
    Diagnostic::error("a reference needs a title between its brackets")
}

fn name_of_type(key: &Value) -> Result<Arc<str>, Diagnostic> {
    let name = match (key.kind(), Type::of(key)) {
        (Kind::Str(name), _) => lower_name(name),
        (_, Some(Type::Resource { type_name, .. })) => type_name.clone(),
        _ => None,
    };
    name.ok_or_else(|| {
        Diagnostic::error(format!("{} does not name a type of resource", describe(key)))
    })
}

/// The name in lower case and without a leading `::`, if it is a valid one.
fn lower_name(written: &Arc<str>) -> Option<Arc<str>> {
    let name = written.strip_prefix("::").unwrap_or(written);
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphabetic())
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    if !name.split("::").all(is_word) {
        return None;
    }
    let is_plain =
        name.len() == written.len() && !name.bytes().any(|byte| byte.is_ascii_uppercase());
    Some(if is_plain { written.clone() } else { name.to_ascii_lowercase().into() })
}
