//! Filters to and from YAML, JSON and TOML.

use cm_compiler_core::meter;
use cm_diagnostic::FileName;
use cm_value::{Kind, Secrets, Value, yaml};
use minijinja::value::Kwargs;
use minijinja::{Error, State, Value as Jinja};
use serde::Serialize;

use crate::template::error::{raise, refuse};
use crate::template::{Render, trace};

const WIDEST_INDENT: usize = 16;

/// How much memory `from_json` takes for each value, while it has it in two forms.
const PARSED_BYTES: usize = 256;

/// What a format repeats on the lines of a nested value.
#[derive(Clone, Copy)]
enum Layout {
    /// This many spaces for each level.
    Indented(usize),
    /// The keys that lead to it.
    Headed,
}

/// The value, if there is room for its text, which can be far larger.
fn to_write(state: &State, value: &Jinja, layout: Layout) -> Result<Value, Error> {
    fn size(value: &Value, layout: Layout, prefix: usize) -> usize {
        let inside = |key: &Value| match layout {
            Layout::Indented(spaces) => prefix + spaces,
            Layout::Headed => prefix + key.as_str().map_or(0, str::len),
        };
        let own = match (value.kind(), layout) {
            (Kind::Array(items), _) => {
                items.iter().map(|it| size(it, layout, inside(&Value::NULL))).sum()
            }
            (Kind::Hash(map), _) => {
                let pair = |(key, it)| size(key, layout, 0) + size(it, layout, inside(key));
                map.iter().map(pair).sum()
            }
            (Kind::Str(text), _) => {
                let escaped = text.bytes().filter(|byte| !(b' '..=b'~').contains(byte)).count();
                let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count();
                text.len() + escaped * 5 + lines * prefix
            }
            _ => value.weight() as usize,
        };
        own + prefix
    }
    let value = Render::of(state)?.read_whole(value)?;
    // A buffer that grows is copied.
    meter::make_room(size(&value, layout, 0).saturating_mul(2)).map_err(raise)?;
    Ok(value)
}

pub fn to_yaml(state: &State, value: &Jinja) -> Result<String, Error> {
    Ok(yaml::to_yaml(&to_write(state, value, Layout::Indented(2))?, Secrets::Show))
}

pub fn to_json(
    state: &State,
    value: &Jinja,
    indent: Option<usize>,
    options: Kwargs,
) -> Result<String, Error> {
    let indent = options.get::<Option<usize>>("indent")?.or(indent);
    let layout = Layout::Indented(indent.unwrap_or(0).min(WIDEST_INDENT));
    let json = to_write(state, value, layout)?.to_json(Secrets::Show);
    options.assert_all_used()?;
    let Some(indent) = indent else { return Ok(json.to_string()) };
    let spaces = " ".repeat(indent.min(WIDEST_INDENT));
    let formatter = serde_json::ser::PrettyFormatter::with_indent(spaces.as_bytes());
    let mut writer = serde_json::Serializer::with_formatter(Vec::new(), formatter);
    json.serialize(&mut writer).map_err(|_| refuse("`to_json` cannot write this value"))?;
    Ok(String::from_utf8_lossy(&writer.into_inner()).into_owned())
}

pub fn to_toml(state: &State, value: &Jinja) -> Result<String, Error> {
    match toml_value(&to_write(state, value, Layout::Headed)?)? {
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
        Kind::Rich(_) => return Err(refuse("TOML has no such value")),
        Kind::Binary(_) => return Err(refuse("TOML has no bytes: write them with `base64`")),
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
    let values = text.bytes().filter(|byte| b",:[".contains(byte)).count();
    meter::make_room(values * PARSED_BYTES).map_err(raise)?;
    let json: serde_json::Value = serde_json::from_str(text).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        refuse(format!("`from_json` got text that is not JSON, at line {line}, column {column}"))
    })?;
    parsed(state, text, Value::from(&json))
}

pub fn from_yaml(state: &State, text: &str) -> Result<Jinja, Error> {
    if text.len() as u64 > cm_lookup::limits::FILE_BYTES {
        return Err(refuse("`from_yaml` takes no more text than a data file may have"));
    }
    let document = yaml::read_data(text, FileName::new("from_yaml")).map_err(|error| {
        let line = error.location.as_ref().map_or(1, |location| location.line);
        refuse(format!("`from_yaml` got text that is not YAML, at line {line}"))
    })?;
    state.consume_fuel(u64::from(document.root.weight()) / 64)?;
    parsed(state, text, without_positions(&document.root))
}

/// All that is in a secret document is secret, its keys too.
fn parsed(state: &State, text: &str, mut document: Value) -> Result<Jinja, Error> {
    let render = Render::of(state)?;
    if render.trace().may_be_secret(text) {
        document = trace::mark_keys(&document.into_secret(), &|_| true);
    }
    Ok(render.hand_out(&document))
}

/// The positions would point into a file that does not exist.
fn without_positions(value: &Value) -> Value {
    match value.kind() {
        Kind::Array(items) => items.iter().map(without_positions).collect(),
        Kind::Hash(map) => {
            let pairs = map.iter().map(|(k, v)| (without_positions(k), without_positions(v)));
            pairs.collect::<cm_value::Map>().into()
        }
        _ => value.clone().at(None),
    }
}
