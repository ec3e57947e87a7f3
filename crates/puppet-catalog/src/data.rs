//! Converts between Puppet's values and the data of Hiera, of YAML modules and of catalogs.

use cm_diagnostic::Diagnostic;
use cm_puppet_value::{Object, catalog_json};
use cm_value::{Kind, Map, Secrets, Value};

/// Wraps whatever Hiera has converted to `Sensitive`.
pub fn from_data(mut value: Value) -> Value {
    if !value.has_sensitive() {
        return value;
    }
    let (is_sensitive, position) = (value.take_sensitive(), value.position());
    let converted = match value.kind() {
        Kind::Array(items) if value.has_sensitive() => {
            items.iter().cloned().map(from_data).collect()
        }
        Kind::Hash(map) if value.has_sensitive() => {
            let entries = map.iter().map(|(key, item)| (key.clone(), from_data(item.clone())));
            entries.collect::<Map>().into()
        }
        _ => value,
    };
    if is_sensitive { Object::Sensitive(converted).into() } else { converted }.at(position)
}

/// A `Sensitive` value becomes a secret one, and the other values that data lacks become text.
pub fn to_data(value: &Value) -> Result<Value, Diagnostic> {
    if !value.has_rich() {
        return Ok(value.clone());
    }
    let converted = match (value.kind(), Object::of(value)) {
        (Kind::Array(items), _) => items.iter().map(to_data).collect::<Result<_, _>>()?,
        (Kind::Hash(map), _) => {
            let entries = map.iter().map(|(key, item)| Ok((to_data(key)?, to_data(item)?)));
            entries.collect::<Result<Map, Diagnostic>>()?.into()
        }
        (_, Some(Object::Sensitive(inner))) => to_data(inner)?.into_secret(),
        (_, Some(Object::Deferred(_))) => {
            return Err(Diagnostic::error("cm cannot call a `Deferred` function on the node")
                .hint("call the function in the compile, or let an `exec` do its work"));
        }
        _ => Value::from(&catalog_json(value, Secrets::Show)).secret_if(value.has_secret()),
    };
    Ok(converted.at(value.position()))
}
