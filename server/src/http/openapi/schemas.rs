//! The schemas of the routes' bodies, derived from their types.
//!
//! Invariant: a schema keeps the name and the shape that it was released with, as clients are
//! generated from the document. So an enum is one list of words or one object, and never a `oneOf`.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::http::table::Describe;

/// The schemas of tagged enums: each one's name, its tag, and the schema that lists the tag's words.
const TAGGED: [(&str, &str, &str); 2] =
    [("Wish", "to", "WishKind"), ("SlotAnswer", "ruling", "Ruling")];

/// The fields that were released as required, although the server does without them.
const REQUIRED: [(&str, &str); 3] =
    [("Pin", "environment"), ("PushRequest", "nodes"), ("Step", "what")];

/// The fields that were released as nullable, although cm leaves them out and never writes null.
const NULLABLE: [(&str, &str); 4] = [
    ("CatalogRequest", "cached_catalog"),
    ("CatalogRequest", "environment"),
    ("CatalogRequest", "fact_files"),
    ("OperatorRequest", "scope"),
];

/// Requests and answers are described apart: a field with a default may be missing from a request,
/// and is always in an answer.
pub struct Schemas {
    /// The types of requests, as they are read.
    read: SchemaGenerator,
    /// The types of both requests and answers, as they are written.
    written: SchemaGenerator,
}

impl Schemas {
    pub fn new() -> Self {
        let mut settings = SchemaSettings::draft2020_12();
        settings.definitions_path = "/components/schemas".into();
        Self {
            read: settings.clone().for_deserialize().into_generator(),
            written: settings.for_serialize().into_generator(),
        }
    }

    pub fn of_request(&mut self, describe: Describe) -> Value {
        describe(&mut self.written);
        simplified(describe(&mut self.read).to_value())
    }

    pub fn of_answer(&mut self, describe: Describe) -> Value {
        simplified(describe(&mut self.written).to_value())
    }

    /// Gives every schema that was referred to, by name.
    pub fn into_components(mut self) -> Map<String, Value> {
        let written = self.written.take_definitions(false);
        // The type of a request is described as it is read, which requires less.
        let mut all = written.clone();
        all.extend(self.read.take_definitions(false));
        for (name, field) in REQUIRED {
            if let Some(schema) = all.get_mut(name) {
                require(schema, field);
            }
        }
        for (name, tag, words_name) in TAGGED {
            if let Some(schema) = all.get_mut(name) {
                let words = merge_variants(schema, tag, words_name);
                all.insert(words_name.into(), words);
            }
        }
        all.sort_keys();
        for (name, schema) in &mut all {
            *schema = simplified(schema.take());
            let left_out = written.get(name).into_iter().flat_map(optional_fields);
            for field in left_out.filter(|field| !NULLABLE.contains(&(name, field))) {
                if let Some(field) = schema["properties"].get_mut(field) {
                    forbid_null(field);
                }
            }
        }
        all
    }
}

fn require(schema: &mut Value, field: &str) {
    let required = items(&schema["required"]).cloned();
    schema["required"] = Value::from_iter(required.chain([field.into()]));
}

/// In the schema of what is written, these are the fields that are left out when they are empty.
fn optional_fields(schema: &Value) -> impl Iterator<Item = &str> {
    let fields = schema["properties"].as_object().into_iter().flat_map(Map::keys);
    fields.map(String::as_str).filter(|field| items(&schema["required"]).all(|it| it != field))
}

/// Replaces a choice between a type and null with that type.
fn forbid_null(field: &mut Value) {
    if field["anyOf"][1]["type"] == "null"
        && let Value::Object(not_null) = field["anyOf"][0].take()
        && let Some(field) = field.as_object_mut()
    {
        field.shift_remove("anyOf");
        field.extend(not_null);
    }
}

/// Makes one object of a tagged enum, in which the variants' fields are optional. Gives the schema
/// of the tag's words.
fn merge_variants(schema: &mut Value, tag: &str, words_name: &str) -> Value {
    let variants = schema.as_object_mut().and_then(|it| it.shift_remove("oneOf"));
    schema["type"] = "object".into();
    schema["properties"][tag] = json!({"$ref": format!("#/components/schemas/{words_name}")});
    require(schema, tag);
    let mut words = Vec::new();
    for variant in variants.iter().flat_map(items) {
        let word = &variant["properties"][tag]["const"];
        words.push(json!({"const": word, "description": variant["description"]}));
        for (name, field) in variant["properties"].as_object().into_iter().flatten() {
            // Where variants share a field, the one that allows null decides.
            if schema["properties"].get(name).is_none() || field["type"].is_array() {
                schema["properties"][name] = field.clone();
            }
        }
    }
    json!({"oneOf": words})
}

fn simplified(mut value: Value) -> Value {
    if let Ok(schema) = <&mut Schema>::try_from(&mut value) {
        RecursiveTransform(simplify).transform(schema);
    }
    value
}

fn simplify(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    // A description comes from a doc comment, whose links lead nowhere in the document.
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = text.replace("[`", "`").replace("`]", "`");
    }
    // A later version may add a field to any object, so no schema forbids one.
    if schema.get("additionalProperties").is_some_and(Value::is_boolean) {
        schema.shift_remove("additionalProperties");
    }
    // A required field is never missing, so its default would mislead.
    let required = schema.get("required").cloned().unwrap_or_default();
    for name in items(&required).filter_map(Value::as_str) {
        if let Some(Value::Object(field)) =
            schema.get_mut("properties").and_then(|fields| fields.get_mut(name))
        {
            field.shift_remove("default");
        }
    }
    // A nullable field becomes a choice between its type and null.
    if let Some(Value::Array(types)) = schema.get("type").cloned() {
        let description = schema.shift_remove("description");
        schema.shift_remove("default");
        let mut not_null = std::mem::take(schema);
        not_null.insert("type".into(), types.into_iter().find(|it| it != "null").into());
        schema.extend(description.map(|text| ("description".into(), text)));
        schema.insert("anyOf".into(), json!([not_null, {"type": "null"}]));
    }
    if let Some(choices) = schema.shift_remove("oneOf") {
        merge_words(schema, &choices);
    }
}

/// schemars gives each documented word of an enum a schema of its own. This makes one list of them,
/// and moves their texts into the description.
fn merge_words(schema: &mut Map<String, Value>, choices: &Value) {
    let mut paragraphs =
        Vec::from_iter(schema.get("description").and_then(Value::as_str).map(str::to_owned));
    let mut words = Vec::new();
    for choice in items(choices) {
        words.extend(items(&choice["enum"]).chain(choice.get("const")).cloned());
        if let (Some(word), Some(text)) = (choice["const"].as_str(), choice["description"].as_str())
        {
            paragraphs.push(format!("`{word}`: {text}"));
        }
    }
    schema.insert("description".into(), paragraphs.join("\n\n").into());
    schema.insert("type".into(), "string".into());
    schema.insert("enum".into(), words.into());
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
