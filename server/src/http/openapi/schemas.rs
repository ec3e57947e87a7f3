//! Turns the short notation of `schemas.yaml`, which its head explains, into JSON Schema.

use serde_json::{Map, Value, json};

/// The key whose value names a schema whose fields all belong here too.
const INCLUDE: &str = "with";

pub fn all() -> Result<Map<String, Value>, String> {
    let written: Map<String, Value> =
        serde_yaml::from_str(include_str!("schemas.yaml")).map_err(|error| error.to_string())?;
    let expand = |(name, definition): (&String, &Value)| {
        let schema = match definition {
            Value::String(notation) => Some(of(notation)),
            Value::Array(words) => Some(json!({"type": "string", "enum": words})),
            other => object(other, &written),
        };
        Ok((name.clone(), schema.ok_or_else(|| format!("the schema {name} is wrongly written"))?))
    };
    written.iter().map(expand).collect()
}

pub fn of(notation: &str) -> Value {
    let between = |open, close| notation.strip_prefix(open)?.strip_suffix(close);
    if let Some(inner) = notation.strip_suffix('?') {
        json!({"anyOf": [of(inner), {"type": "null"}]})
    } else if let Some(item) = between('[', ']') {
        json!({"type": "array", "items": of(item)})
    } else if let Some(value) = between('{', '}') {
        json!({"type": "object", "additionalProperties": of(value)})
    } else if notation.contains(" | ") {
        json!({"anyOf": Vec::from_iter(notation.split(" | ").map(of))})
    } else {
        match notation {
            "string" | "integer" | "boolean" | "object" => json!({"type": notation}),
            "time" => json!({"type": "string", "format": "date-time"}),
            "digest" => json!({"type": "string", "pattern": "^[0-9a-f]{64}$"}),
            name => json!({"$ref": format!("#/components/schemas/{name}")}),
        }
    }
}

fn object(definition: &Value, written: &Map<String, Value>) -> Option<Value> {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, notation) in fields(definition, written)? {
        let bare = name.strip_suffix('?');
        required.extend(bare.is_none().then_some(name));
        properties.insert(bare.unwrap_or(name).to_owned(), of(notation));
    }
    Some(json!({"type": "object", "properties": properties, "required": required}))
}

fn fields<'a>(
    definition: &'a Value,
    written: &'a Map<String, Value>,
) -> Option<Vec<(&'a str, &'a str)>> {
    let mut all = Vec::new();
    for (name, notation) in definition.as_object()? {
        match name.as_str() {
            INCLUDE => all.extend(fields(written.get(notation.as_str()?)?, written)?),
            name => all.push((name, notation.as_str()?)),
        }
    }
    Some(all)
}
