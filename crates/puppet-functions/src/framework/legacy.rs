//! The arguments as a function of Puppet's old API gets them.

use std::borrow::Cow;

use cm_diagnostic::Diagnostic;
use cm_puppet_value::text::{reference_text, ruby_text};
use cm_puppet_value::{Object, Type};
use cm_value::{Kind, Map, Secrets, Value};

/// Undef becomes the empty string, but not inside a list or a hash. Regular expressions, versions,
/// times and binary values become text at any depth.
///
/// Bytes that are not UTF-8 stay bytes, as they may be what Puppet's `file` gives as a string.
pub fn legacy_argument(argument: &Value) -> Result<Value, Diagnostic> {
    if argument.is_null() { Ok("".into()) } else { convert(argument) }
}

/// Ruby's `to_s` of an argument of the old API, in which a reference is `File[/a]`.
pub fn legacy_text(argument: &Value) -> String {
    Type::of(argument).and_then(reference_text).unwrap_or_else(|| ruby_text(argument))
}

pub(super) fn legacy_arguments(arguments: &[Value]) -> Result<Cow<'_, [Value]>, Diagnostic> {
    if arguments.iter().any(|argument| argument.is_null() || has_object(argument)) {
        arguments.iter().map(legacy_argument).collect()
    } else {
        Ok(Cow::Borrowed(arguments))
    }
}

fn has_object(value: &Value) -> bool {
    value.has_rich()
        || matches!(value.kind(), Kind::Binary(bytes) if str::from_utf8(bytes).is_ok())
        || value.depth() > 0 && value.parts().any(has_object)
}

fn convert(value: &Value) -> Result<Value, Diagnostic> {
    let converted: Value = match (value.kind(), Object::of(value)) {
        _ if !has_object(value) => return Ok(value.clone()),
        (Kind::Array(items), _) => items.iter().map(convert).collect::<Result<_, _>>()?,
        (Kind::Hash(map), _) => {
            let entry = |(key, item)| Ok((convert(key)?, convert(item)?));
            map.iter().map(entry).collect::<Result<Map, Diagnostic>>()?.into()
        }
        (_, Some(Object::Regexp(regexp))) => regexp.inspect().into(),
        (Kind::Binary(_), _)
        | (
            _,
            Some(
                Object::SemVer(_)
                | Object::SemVerRange(_)
                | Object::Timespan(_)
                | Object::Timestamp(_),
            ),
        ) => (&*value.to_text(Secrets::Show)).into(),
        (_, Some(Object::Iterator(_))) => {
            return Err(Diagnostic::error("this function cannot take an iterator")
                .hint("make a list of it with `Array(...)`"));
        }
        _ => return Ok(value.clone()),
    };
    Ok(converted.at(value.position()).secret_if(value.is_secret()))
}
