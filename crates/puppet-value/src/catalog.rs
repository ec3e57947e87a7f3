//! A parameter's value as the JSON of Puppet 7's catalog has it.

use cm_value::{Kind, REDACTED, Secrets, Value};
use serde_json::{Value as Json, json};

use crate::object::Object;
use crate::text::{reference_text, regexp_literal, ruby_text};
use crate::types::Type;

/// What JSON lacks becomes text. The caller unwraps a parameter that is `Sensitive` as a whole.
pub fn catalog_json(value: &Value, secrets: Secrets) -> Json {
    let inner = |value| catalog_json(value, secrets);
    match (value.kind(), Object::of(value)) {
        _ if value.is_hidden(secrets) => REDACTED.into(),
        (Kind::Array(items), _) => items.iter().map(inner).collect(),
        (Kind::Hash(map), _) => {
            map.iter().map(|(key, item)| (text(key, secrets), inner(item))).collect()
        }
        (_, Some(Object::Sensitive(secret))) => {
            json!({"__ptype": "Sensitive", "__pvalue": inner(secret)})
        }
        (Kind::Rich(_), _) => text(value, secrets).into(),
        _ => value.to_json(secrets),
    }
}

fn text(value: &Value, secrets: Secrets) -> String {
    match Object::of(value) {
        _ if value.has_secret() && secrets == Secrets::Redact => {
            value.to_text(secrets).into_owned()
        }
        Some(Object::Regexp(regexp)) => regexp_literal(regexp),
        _ => Type::of(value).and_then(reference_text).unwrap_or_else(|| ruby_text(value)),
    }
}
