//! `convert_to` in `lookup_options`.

use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_value::{Kind, Map, Secrets, Value};

const TYPES: [&str; 8] =
    ["Sensitive", "Array", "Hash", "String", "Integer", "Float", "Numeric", "Boolean"];

/// `Sensitive`, or a list of a type and its arguments: `[Array, true]`.
pub(crate) struct Conversion<'a> {
    written: &'a Value,
    /// The type's name, without what is in its brackets.
    name: &'a str,
    argument: Option<&'a Value>,
}

impl<'a> Conversion<'a> {
    pub fn of(entry: Option<&'a Value>) -> Option<Self> {
        let written = entry?.get("convert_to").filter(|written| !written.is_null())?;
        let parts = written.as_array().unwrap_or(std::slice::from_ref(written));
        let name = parts.first().and_then(Value::as_str).unwrap_or_default();
        let name = name.split_once('[').map_or(name, |(name, _)| name).trim();
        Some(Self { written, name, argument: parts.get(1) })
    }

    pub fn is_sensitive(&self) -> bool {
        self.name == "Sensitive"
    }

    pub fn check(&self) -> Result<(), Diagnostic> {
        if TYPES.contains(&self.name) {
            return Ok(());
        }
        Err(Diagnostic::error(format!("`convert_to` must be one of {}", TYPES.join(", ")))
            .at(self.written.position())
            .maybe_hint(did_you_mean(self.name, TYPES)))
    }

    pub fn apply(&self, value: Value) -> Result<Value, Diagnostic> {
        self.check()?;
        let converted = match self.name {
            "Sensitive" => return Ok(value.into_sensitive()),
            "Array" => to_list(&value, self.argument.and_then(Value::as_bool) == Some(true)),
            "Hash" => to_hash(&value),
            "String" => Some(to_string(&value)),
            "Integer" => to_integer(&value, self.argument.and_then(Value::as_int)).map(Value::from),
            "Float" => to_float(&value).map(Value::from),
            "Numeric" if matches!(value.kind(), Kind::Float(_)) => Some(value.clone()),
            "Numeric" => {
                to_integer(&value, None).map(Value::from).or(to_float(&value).map(Value::from))
            }
            _ => to_boolean(&value).map(Value::from),
        };
        let Some(converted) = converted else {
            let (found, name) = (value.describe_kind(), self.name);
            let error = Diagnostic::error(format!("cannot convert this value, {found}, to {name}"));
            let error = error.at(value.position()).at(self.written.position()).masked();
            return Err(error.maybe_hint(
                self.written.position().map(|position| format!("`convert_to` is at {position}")),
            ));
        };
        let lost_taint = value.has_secret() && !converted.has_secret();
        Ok(converted.at(value.position()).claimed_if(value.has_claim()).secret_if(lost_taint))
    }
}

fn to_list(value: &Value, wrap: bool) -> Option<Value> {
    match value.kind() {
        Kind::Array(_) => Some(value.clone()),
        _ if wrap => Some(vec![value.clone()].into()),
        Kind::Hash(map) => {
            Some(map.iter().map(|(key, item)| vec![key.clone(), item.clone()].into()).collect())
        }
        Kind::Str(text) => Some(text.chars().map(|letter| letter.to_string().into()).collect()),
        _ => None,
    }
}

/// Converts a list of pairs, or of keys and values in turn.
fn to_hash(value: &Value) -> Option<Value> {
    let Some(items) = value.as_array() else { return value.as_hash().map(|_| value.clone()) };
    let pair = |pair: &[Value]| match pair {
        [key, item] => Some((key.clone(), item.clone())),
        _ => None,
    };
    let pairs: Option<Map> = items.iter().map(|item| pair(item.as_array()?)).collect();
    pairs.or_else(|| items.chunks(2).map(pair).collect()).map(Value::from)
}

fn to_string(value: &Value) -> Value {
    let text = match value.kind() {
        Kind::Str(_) => return value.clone(),
        Kind::Float(number) => format!("{number:.6}"),
        Kind::Array(_) | Kind::Hash(_) => literal(value),
        _ => value.to_text(Secrets::Show).into_owned(),
    };
    Value::from(text).claimed_if(value.has_claim()).inert_if(value.has_claim())
}

/// A value as it would be written in a Puppet manifest.
fn literal(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value.kind() {
        Kind::Null => "undef".to_owned(),
        Kind::Str(text) => format!("'{}'", text.replace('\'', "\\'")),
        Kind::Array(items) => format!("[{}]", joined(items.iter().map(literal).collect())),
        Kind::Hash(map) => {
            let entry = |(key, item)| format!("{} => {}", literal(key), literal(item));
            format!("{{{}}}", joined(map.iter().map(entry).collect()))
        }
        _ => value.to_text(Secrets::Show).into_owned(),
    }
}

fn to_integer(value: &Value, radix: Option<i64>) -> Option<i64> {
    let text = match value.kind() {
        Kind::Int(number) => return Some(*number),
        Kind::Bool(flag) => return Some(i64::from(*flag)),
        Kind::Float(number) => {
            return if number.abs() < i64::MAX as f64 { Some(*number as i64) } else { None };
        }
        _ => value.as_str()?.to_ascii_lowercase(),
    };
    let (sign, body) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let body = body.trim_start();
    let (radix, digits) = match (radix, body.split_at_checked(2)) {
        (None | Some(16), Some(("0x", digits))) => (16, digits),
        (None | Some(2), Some(("0b", digits))) => (2, digits),
        (Some(radix @ (2 | 8 | 10 | 16)), _) => (radix as u32, body),
        (Some(_), _) => return None,
        (None, _) => (if body.starts_with('0') { 8 } else { 10 }, body),
    };
    i64::from_str_radix(&format!("{sign}{digits}"), radix).ok()
}

fn to_float(value: &Value) -> Option<f64> {
    let parsed = match value.kind() {
        Kind::Float(number) => Some(*number),
        Kind::Str(text) => text.parse().ok().filter(|number: &f64| number.is_finite()),
        _ => None,
    };
    parsed.or_else(|| to_integer(value, None).map(|number| number as f64))
}

fn to_boolean(value: &Value) -> Option<bool> {
    match value.as_str().map(str::to_ascii_lowercase).as_deref() {
        Some("true" | "yes" | "y") => Some(true),
        Some("false" | "no" | "n") => Some(false),
        Some(_) => None,
        None => to_float(value).map(|number| number != 0.0),
    }
}
