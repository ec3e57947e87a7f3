//! Filters to and from YAML, JSON and TOML.

use cm_diagnostic::FileName;
use cm_lookup::{Kind, Secrets, Value, yaml};
use minijinja::value::Kwargs;
use minijinja::{Error, State, Value as Jinja};
use serde::Serialize;

use crate::template::data::read_whole;
use crate::template::error::refuse;
use crate::template::hand_out;

const WIDEST_INDENT: usize = 16;

pub fn to_yaml(value: &Jinja) -> Result<String, Error> {
    Ok(yaml::to_yaml(&read_whole(value)?, Secrets::Show))
}

pub fn to_json(value: &Jinja, indent: Option<usize>, options: Kwargs) -> Result<String, Error> {
    let json = read_whole(value)?.to_json(Secrets::Show);
    let indent = options.get::<Option<usize>>("indent")?.or(indent);
    options.assert_all_used()?;
    let Some(indent) = indent else { return Ok(json.to_string()) };
    let spaces = " ".repeat(indent.min(WIDEST_INDENT));
    let formatter = serde_json::ser::PrettyFormatter::with_indent(spaces.as_bytes());
    let mut writer = serde_json::Serializer::with_formatter(Vec::new(), formatter);
    json.serialize(&mut writer).map_err(|_| refuse("`to_json` cannot write this value"))?;
    Ok(String::from_utf8_lossy(&writer.into_inner()).into_owned())
}

pub fn to_toml(value: &Jinja) -> Result<String, Error> {
    match toml_value(&read_whole(value)?)? {
        toml::Value::Table(table) => {
            toml::to_string(&table).map_err(|_| refuse("`to_toml` cannot write this value"))
        }
        _ => Err(refuse("`to_toml` needs a hash")),
    }
}

/// TOML has no null, so a key whose value is null is left out.
fn toml_value(value: &Value) -> Result<toml::Value, Error> {
    Ok(match value.kind() {
        Kind::Null => return Err(refuse("TOML has no null, so `to_toml` cannot write this")),
        Kind::Bool(flag) => (*flag).into(),
        Kind::Int(number) => (*number).into(),
        Kind::Float(number) => (*number).into(),
        Kind::Str(text) => text.to_string().into(),
        Kind::Array(items) => items.iter().map(toml_value).collect::<Result<Vec<_>, _>>()?.into(),
        Kind::Hash(map) => {
            let given = map.iter().filter(|(_, item)| !item.is_null());
            let pairs = given.map(|(k, v)| Ok((k.to_text(Secrets::Show).into(), toml_value(v)?)));
            toml::Value::Table(pairs.collect::<Result<_, Error>>()?)
        }
    })
}

pub fn from_json(state: &State, text: &str) -> Result<Jinja, Error> {
    state.consume_fuel(text.len() as u64 / 8)?;
    let json: serde_json::Value = serde_json::from_str(text).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        refuse(format!("`from_json` got text that is not JSON, at line {line}, column {column}"))
    })?;
    Ok(hand_out(&Value::from(&json)))
}

pub fn from_yaml(state: &State, text: &str) -> Result<Jinja, Error> {
    let document = yaml::read_data(text, FileName::new("from_yaml")).map_err(|error| {
        let line = error.location.as_ref().map_or(1, |location| location.line);
        refuse(format!("`from_yaml` got text that is not YAML, at line {line}"))
    })?;
    state.consume_fuel(u64::from(document.root.weight()) / 64)?;
    Ok(hand_out(&without_positions(&document.root)))
}

/// They would point into a file that does not exist.
fn without_positions(value: &Value) -> Value {
    match value.kind() {
        Kind::Array(items) => items.iter().map(without_positions).collect(),
        Kind::Hash(map) => {
            let pairs = map.iter().map(|(k, v)| (without_positions(k), without_positions(v)));
            pairs.collect::<cm_lookup::Map>().into()
        }
        _ => value.clone().at(None),
    }
}
