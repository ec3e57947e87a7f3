//! Turns an argument into an attribute of a built-in type.

use std::sync::Arc;

use cm_catalog::attribute::{Input, SetError};
use cm_catalog::types::{Attributes, Kind};
use cm_diagnostic::Diagnostic;
use cm_value::{Kind as ValueKind, Secrets, Value};

use super::Argument;
use crate::keywords::no_such_attribute;

/// A manifest's plain scalars arrive as the text that was typed.
pub fn to_input(value: &Value) -> Input {
    convert(value, Value::typed_text)
}

/// Converts a document of another program, to which `1` and `"1"` differ.
pub fn to_document(value: &Value) -> Input {
    convert(value, |_| None)
}

fn convert(value: &Value, typed_text: fn(&Value) -> Option<Arc<str>>) -> Input {
    let to_input = |item| convert(item, typed_text);
    match value.kind() {
        // No attribute takes binary data in this form, or a rich value.
        ValueKind::Null | ValueKind::Binary(_) | ValueKind::Rich(_) => Input::Null,
        ValueKind::Str(text) => Input::Text(text.clone()),
        ValueKind::Array(items) => Input::List(items.iter().map(to_input).collect()),
        ValueKind::Hash(map) => {
            let given = map.iter().filter(|(_, item)| !item.is_null());
            Input::Map(given.map(|(k, v)| (k.to_text(Secrets::Show).into(), to_input(v))).collect())
        }
        ValueKind::Bool(flag) => typed_text(value).map_or(Input::Bool(*flag), Input::Text),
        ValueKind::Int(number) => typed_text(value).map_or(Input::Int(*number), Input::Text),
        ValueKind::Float(number) => typed_text(value).map_or(Input::Float(*number), Input::Text),
    }
}

pub fn set_attribute(
    attributes: &mut Attributes,
    name: &str,
    input: &Input,
    argument: &Argument,
) -> Result<(), Diagnostic> {
    let kind = attributes.kind();
    attributes.set(name, input).map_err(|error| match error {
        SetError::Unknown => no_such_attribute(kind, argument.shown_name()).at(argument.position),
        SetError::Invalid { expected, hint } => {
            let (value, kind) = (&argument.value, kind.name());
            let found = match value.describe() {
                hash if hash == "a hash" && expected.starts_with("a hash whose") => {
                    "has a value that is not".to_owned()
                }
                other => format!("is {other}"),
            };
            let message = format!("`{name}` of `{kind}` must be {expected}, but {found}");
            let hint = if value.has_secret() { None } else { hint };
            argument.refuse(Diagnostic::error(message).maybe_hint(hint))
        }
    })
}

/// A warning for a guard that is written as Puppet's list of commands.
pub fn several_commands(kind: Kind, argument: &Argument) -> Option<Diagnostic> {
    let Argument { name, value, .. } = argument;
    let program = value.as_array()?.first()?.as_str()?;
    let is_guard = kind == Kind::Exec && ["unless", "onlyif"].contains(&&**name);
    if !is_guard || !program.trim().contains(char::is_whitespace) {
        return None;
    }
    let message = format!("`{name}` looks like several commands, but a list is one command");
    let operator = if &**name == "unless" { "||" } else { "&&" };
    Some(
        argument.refuse(
            Diagnostic::warning(message)
                .note("its first item is the program, and the others are its arguments")
                .hint(format!("write the commands as one text, with `{operator}` between them")),
        ),
    )
}
