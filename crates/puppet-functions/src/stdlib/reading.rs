//! The functions that read JSON and YAML from a string.

use cm_puppet_value::compare::is_true;
use cm_ruby_library::{Error, json, yaml};
use cm_value::{Kind, Value};

use crate::framework::{Call, Function, Outcome};

#[derive(Clone, Copy)]
pub enum Format {
    Json,
    /// Puppet's former JSON, whose text must be a list or a hash.
    Pson,
    /// YAML with symbols, and without aliases.
    Yaml,
    /// YAML with aliases, and without symbols.
    SafeYaml,
}

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::legacy("parsejson").form(&["Any", "Any*"], |call| {
            parse(call, if call.is_since((8, 5)) { Format::Json } else { Format::Pson })
        }),
        Function::legacy("parseyaml").form(&["Any", "Any*"], |call| parse(call, Format::Yaml)),
        Function::new("parsepson").form(&["String[1]", "Any?"], |call| {
            or_else(read(call.value(0), Format::Pson), call.arguments.get(1))
        }),
    ]
}

fn parse(call: Call, format: Format) -> Outcome {
    call.needs((4, 10), call.arguments.len() > 1, "a default for the text that cannot be read")?;
    if !call.is_since((4, 10)) {
        return Ok(read(call.value(0), format)?);
    }
    read_or_default(call.value(0), format, call.value(1))
}

/// The default stands for undef and false, and unless it is one of those, for invalid text too.
pub fn read_or_default(text: &Value, format: Format, default: &Value) -> Outcome {
    let found = or_else(read(text, format), Some(default).filter(|default| is_true(default)))?;
    Ok(if is_true(&found) { found } else { default.clone() })
}

/// What Ruby could have read never gives the default.
fn or_else(outcome: Result<Value, Error>, default: Option<&Value>) -> Outcome {
    match (outcome, default) {
        (Err(failure), Some(default)) if !failure.is_unsupported() && !failure.is_limit() => {
            Ok(default.clone())
        }
        (outcome, _) => Ok(outcome?),
    }
}

fn read(source: &Value, format: Format) -> Result<Value, Error> {
    let text = source.as_str().ok_or_else(|| Error::argument("only a string can be parsed"))?;
    let found = match format {
        Format::Json | Format::Pson => json::parse(text),
        Format::Yaml => yaml::load(text),
        Format::SafeYaml => yaml::load_with_aliases(text),
    };
    // A reader's message may quote the text.
    let found = found.map_err(|failure| match source.has_secret() {
        true => Error::new(failure.class, "the secret text cannot be parsed"),
        false => failure,
    })?;
    match (format, found.kind()) {
        (Format::Pson, Kind::Array(_) | Kind::Hash(_)) => Ok(found),
        (Format::Pson, _) => Err(Error::argument("the JSON must be a list or a hash")),
        (Format::SafeYaml, _) if found.has_rich() => {
            Err(Error::argument("the YAML may not hold a symbol such as `:name`; put it in quotes"))
        }
        _ => Ok(found),
    }
}
