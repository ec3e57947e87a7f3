//! A value in words, for a message.

use cm_value::{Kind, Value};

use crate::object::Object;

/// The longest type that a message prints.
const LONGEST_TYPE: usize = 100;

/// Describes a value in the terms of Puppet's language. Never shows a secret.
pub fn describe(value: &Value) -> String {
    match (value.kind(), Object::of(value)) {
        (Kind::Null, _) => "undef".to_owned(),
        _ if value.is_secret() => value.describe(),
        (Kind::Array(items), _) if items.is_empty() => "an empty list".to_owned(),
        (Kind::Array(items), _) => format!("a list of {}", items.len()),
        (Kind::Hash(map), _) if map.is_empty() => "an empty hash".to_owned(),
        (_, Some(Object::Default)) => "`default`".to_owned(),
        (_, Some(Object::Type(own))) => match own.to_string() {
            printed if printed.len() <= LONGEST_TYPE => format!("`{printed}`"),
            _ => value.describe(),
        },
        _ => value.describe(),
    }
}
