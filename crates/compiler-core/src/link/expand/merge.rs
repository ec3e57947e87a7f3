//! Merges fragments that are YAML or JSON into one document, with the bytes that Ruby would write.

use cm_catalog::Resource;
use cm_catalog::types::{ConcatFormat, Fragment};
use cm_diagnostic::Diagnostic;
use cm_ruby_library::{json, yaml};
use cm_value::{Kind, Map, Value};
use indexmap::IndexSet;

use crate::meter;

pub fn document(
    format: ConcatFormat,
    first_wins: bool,
    fragments: &[(&Resource, &Fragment)],
) -> Result<String, Diagnostic> {
    let is_list = matches!(format, ConcatFormat::JsonArray | ConcatFormat::JsonArrayPretty);
    let (mut merged, mut items) = (Value::from(Map::new()), Vec::new());
    for (resource, fragment) in fragments {
        let refuse = |problem: &str| {
            let error = Diagnostic::error(format!("{resource} cannot be merged as {format}"));
            // The problem may quote the text.
            if resource.is_sensitive("content") { error } else { error.note(problem) }
        };
        let text = fragment.content.as_deref().unwrap_or_default();
        let read = if format == ConcatFormat::Yaml { yaml::load(text) } else { json::parse(text) };
        meter::check()?;
        let value = read.map_err(|error| refuse(&error.message))?;
        if value.has_rich() {
            return Err(refuse("it holds a symbol"));
        } else if is_list {
            items.push(value);
        } else {
            merged = merge(&merged, &value, first_wins).map_err(|problem| refuse(&problem))?;
        }
    }
    let whole = if is_list { Value::from(items) } else { merged };
    Ok(match format {
        ConcatFormat::Yaml => yaml::dump(&whole, &yaml::Options::default()),
        ConcatFormat::JsonPretty | ConcatFormat::JsonArrayPretty => {
            json::pretty(&whole, &json::Options::default())
        }
        _ => json::generate(&whole, &json::Options::default()),
    }?)
}

/// The readers limit how deep a value nests, and so how deep this recurses.
fn merge(first: &Value, next: &Value, first_wins: bool) -> Result<Value, String> {
    match (first.kind(), next.kind()) {
        _ if is_empty(next) => Ok(first.clone()),
        (_, Kind::Array(_) | Kind::Hash(_)) if is_empty(first) => Ok(next.clone()),
        (Kind::Array(first), Kind::Array(next)) => {
            let distinct: IndexSet<&Value> = first.iter().chain(next.iter()).collect();
            Ok(distinct.into_iter().cloned().collect())
        }
        (Kind::Hash(first), Kind::Hash(next)) => {
            let mut merged = Map::clone(first);
            for (key, new) in next.iter() {
                let value = match first.find(key).map(|(_, old)| (old, old.kind(), new.kind())) {
                    None => new.clone(),
                    Some(
                        (old, Kind::Hash(_), Kind::Hash(_)) | (old, Kind::Array(_), Kind::Array(_)),
                    ) => merge(old, new, first_wins)?,
                    Some((old, ..)) if first_wins || old == new => continue,
                    Some(_) => {
                        return Err(format!(
                            "an earlier fragment gives {} another value, and wins only with \
                             `first_wins`, or in Puppet code with `force`",
                            key.describe_key()
                        ));
                    }
                };
                merged.insert(key.clone(), value);
            }
            Ok(merged.into())
        }
        _ => Err("the fragments must all be hashes, or all be lists".into()),
    }
}

fn is_empty(value: &Value) -> bool {
    match value.kind() {
        Kind::Null => true,
        Kind::Array(items) => items.is_empty(),
        Kind::Hash(map) => map.is_empty(),
        _ => false,
    }
}
