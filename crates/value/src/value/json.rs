//! Conversion from and to `serde_json`.

use serde_json::Value as Json;

use super::{Kind, Map, REDACTED, Secrets, Value, float_text};

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null => Self::NULL,
            Json::Bool(flag) => (*flag).into(),
            Json::Number(number) => match (number.as_i64(), number.as_f64()) {
                (Some(integer), _) => integer.into(),
                (None, Some(float)) if number.is_f64() => float.into(),
                // Too large for an integer. Text keeps every digit, which a float would not.
                _ => number.to_string().into(),
            },
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => items.iter().map(Self::from).collect(),
            Json::Object(members) => Map::from(members).into(),
        }
    }
}

impl From<&serde_json::Map<String, Json>> for Map {
    fn from(members: &serde_json::Map<String, Json>) -> Self {
        members.iter().map(|(key, member)| (key.as_str(), Value::from(member))).collect()
    }
}

impl Value {
    /// Keys become text, and so do the floats that JSON lacks. Binary data becomes base64.
    pub fn to_json(&self, secrets: Secrets) -> Json {
        match &self.kind {
            _ if self.is_hidden(secrets) => REDACTED.into(),
            Kind::Null => Json::Null,
            Kind::Bool(flag) => (*flag).into(),
            Kind::Int(number) => (*number).into(),
            Kind::Float(number) if number.is_finite() => (*number).into(),
            Kind::Float(number) => float_text(*number).into(),
            Kind::Str(text) => (&**text).into(),
            Kind::Binary(_) | Kind::Rich(_) => self.to_text(secrets).into(),
            Kind::Array(items) => items.iter().map(|item| item.to_json(secrets)).collect(),
            Kind::Hash(map) => map
                .iter()
                .map(|(key, item)| (key.to_text(secrets), item.to_json(secrets)))
                .collect(),
        }
    }
}
