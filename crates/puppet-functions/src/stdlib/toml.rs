//! TOML as stdlib writes it: keys in sorted order, and values as Ruby's `inspect` prints them.

use cm_diagnostic::Diagnostic;
use cm_puppet_value::Object;
use cm_puppet_value::text::{ruby_text, with_inspected_objects};
use cm_ruby_library::value::inspect;
use cm_ruby_library::{limits, text};
use cm_value::Value;

use super::ruby::{any_line, is_not};

pub fn document(hash: &Value) -> Result<String, Diagnostic> {
    let mut output = String::new();
    table(hash, None, false, &mut output)?;
    Ok(output)
}

/// `path` is the dotted name of the table. The document itself has none.
fn table(
    hash: &Value,
    path: Option<&str>,
    is_in_list: bool,
    output: &mut String,
) -> Result<(), Diagnostic> {
    let mut entries: Vec<_> = hash
        .as_hash()
        .ok_or_else(|| is_not("a hash, like the first of its list", hash))?
        .iter()
        .collect();
    if entries.len() > 1
        && !entries.iter().all(|(key, _)| key.as_str().is_some())
        && !entries.iter().all(|(key, _)| key.as_int().is_some())
    {
        return Err(Diagnostic::error("the keys of a table in TOML must all be strings"));
    }
    entries.sort_by_key(|(key, _)| (key.as_str(), key.as_int()));
    let is_table = |value: &Value| value.as_hash().is_some();
    let is_tables = |value: &Value| value.as_array().and_then(<[_]>::first).is_some_and(is_table);
    let (nested, plain): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|(_, value)| is_table(value) || is_tables(value));
    limits::make_room(path.map_or(0, str::len))?;
    match path {
        Some(path) if is_in_list => output.extend(["[[", path, "]]\n"]),
        Some(path) if !plain.is_empty() || nested.is_empty() => output.extend(["[", path, "]\n"]),
        _ => {}
    }
    for (key, value) in plain {
        output.extend([&key_text(key)?, " = ", &value_text(value), "\n"]);
    }
    let (tables, lists): (Vec<_>, Vec<_>) = nested.into_iter().partition(|(_, it)| is_table(it));
    for (key, value) in tables.into_iter().chain(lists) {
        let key = key_text(key)?;
        let path = path.map_or(key.clone(), |outer| format!("{outer}.{key}"));
        for inner in value.as_array().unwrap_or(std::slice::from_ref(value)) {
            table(inner, Some(&path), !is_table(value), output)?;
        }
    }
    Ok(())
}

fn key_text(key: &Value) -> Result<String, Diagnostic> {
    let text = ruby_text(key);
    let is_bare =
        |line: &str| line.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it));
    match key.as_str() {
        _ if any_line(&text, is_bare) => Ok(text),
        Some(_) => Ok(format!("\"{}\"", text.replace('"', "\\\""))),
        None => Err(is_not("a key for TOML", key)),
    }
}

/// Ruby escapes what it would interpolate, which is undone only for a string outside a list.
fn value_text(value: &Value) -> String {
    match (value.as_str(), Object::of(value)) {
        (Some(own), _) => {
            text::inspect(own).replace("\\#{", "#{").replace("\\#$", "#$").replace("\\#@", "#@")
        }
        (_, Some(Object::Regexp(regexp))) => text::inspect(&regexp.inspect()),
        _ => inspect(&with_inspected_objects(value)),
    }
}
