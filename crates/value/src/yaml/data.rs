//! Hiera's dialect: YAML 1.1 as Puppet reads it.

use std::sync::Arc;

use base64::Engine;
use cm_diagnostic::{Diagnostic, FileName, Position};

use super::compose::{Built, Dialect, Head, Pair, compose};
use super::events::Style;
use super::scalar::resolve;
use super::syntax_error::has_misplaced_no_break_space;
use crate::value::{Kind, Map, Value};

/// A file's data, and what `cm validate` has to say about how it was written.
pub struct Document {
    /// The data, which is null for an empty file.
    pub root: Value,
    pub remarks: Vec<Remark>,
}

/// Something that is allowed, but may not mean what its author thinks.
pub enum Remark {
    /// `key` replaces the one at `earlier`.
    RepeatedKey { key: Value, earlier: Option<Position> },
    /// `<<` replaces a key written above it.
    KeyLostToMerge { key: Value },
    /// A plain scalar whose value does not look like what was typed.
    SurprisingScalar { typed: Arc<str>, value: Value },
    /// A no-break space stands where a plain one would have given structure.
    NoBreakSpace(Position),
    /// Only the first document counts.
    SecondDocument(Position),
}

pub fn read_data(text: &str, file: FileName) -> Result<Document, Diagnostic> {
    let mut dialect = Data { remarks: Vec::new() };
    let composed = compose(text, file, &mut dialect)?;
    dialect.remarks.extend(composed.next_document.map(Remark::SecondDocument));
    let root = composed.root.unwrap_or_else(|| Value::NULL.at(file.at(1, 1)));
    Ok(Document { root, remarks: dialect.remarks })
}

struct Data {
    remarks: Vec<Remark>,
}

impl Dialect for Data {
    type Node = Value;

    fn scalar(&mut self, head: Head, text: Arc<str>, style: Style) -> Built<Value> {
        let fail = |problem: &str| Diagnostic::error(problem).at(head.position).masked();
        let value = match head.tag.as_deref() {
            None if style != Style::Plain => text.into(),
            None => self.plain(&head, text),
            Some("str" | "ruby/string" | "ruby/sym" | "ruby/symbol") => text.into(),
            Some("binary") => {
                binary(&text).ok_or_else(|| fail("`!!binary` must be base64 of UTF-8 text"))?
            }
            Some("float") => float(&text).ok_or_else(|| fail("`!!float` must be a number"))?,
            Some(_) => {
                refuse_object(&head)?;
                resolve(&text).map_or_else(|| text.into(), Value::new)
            }
        };
        Ok(value.at(head.position))
    }

    fn sequence(&mut self, head: Head, items: Vec<Value>) -> Built<Value> {
        refuse_object(&head)?;
        let value = if head.tag.as_deref() == Some("omap") {
            let entries = items.iter().filter_map(Value::as_hash).flatten();
            entries.map(|(key, value)| (key.clone(), value.clone())).collect::<Map>().into()
        } else {
            Value::from(items)
        };
        Ok(value.at(head.position))
    }

    fn mapping(&mut self, head: Head, pairs: Vec<Pair<Value>>) -> Built<Value> {
        refuse_object(&head)?;
        let mut map = Map::with_capacity(pairs.len());
        // The keys that `<<` brought, which may be overridden without remark.
        let mut merged = Map::new();
        for Pair { key, value, merges, is_alias } in pairs {
            let written = |map: &Map, merged: &Map, key: &Value| {
                let (found, _) = map.find(key)?;
                let brought =
                    merged.find(key).is_some_and(|(key, _)| key.position() == found.position());
                if brought { None } else { Some(found.clone()) }
            };
            let sources = if merges { merge_sources(&value, is_alias) } else { None };
            let Some(sources) = sources else {
                if let Some(earlier) = written(&map, &merged, &key) {
                    let earlier = earlier.position();
                    self.remarks.push(Remark::RepeatedKey { key: key.clone(), earlier });
                }
                map.insert(key, value);
                continue;
            };
            for (key, value) in sources.into_iter().rev().flatten() {
                let lost = written(&map, &merged, key);
                self.remarks.extend(lost.map(|key| Remark::KeyLostToMerge { key }));
                merged.insert(key.clone(), Value::NULL);
                map.insert(key.clone(), value.clone());
            }
        }
        Ok(Value::from(map).at(head.position))
    }
}

impl Data {
    fn plain(&mut self, head: &Head, typed: Arc<str>) -> Value {
        if !typed.is_ascii() && has_misplaced_no_break_space(&typed) {
            self.remarks.push(Remark::NoBreakSpace(head.position));
        }
        let (value, surprising) = match (resolve(&typed), symbol_name(&typed)) {
            (Some(kind), _) => {
                let surprising = is_surprising(&typed, &kind);
                (Value::new(kind), surprising)
            }
            (None, Some(name)) if head.is_key => (name.into(), name.starts_with(':')),
            (None, _) => return typed.into(),
        };
        if surprising {
            let value = value.clone().at(head.position);
            self.remarks.push(Remark::SurprisingScalar { typed, value });
        }
        value
    }
}

/// `yes`, `no`, `0x1F`, `65_536` and `2.5e-3` mean what they say, so they pass.
fn is_surprising(typed: &str, kind: &Kind) -> bool {
    let digits = typed.trim_start_matches(['+', '-']);
    let has_leading_zero = matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]);
    match kind {
        Kind::Bool(_) => {
            !matches!(typed, "yes" | "no") && !matches!(&*typed.to_lowercase(), "true" | "false")
        }
        Kind::Int(_) => has_leading_zero || typed.contains([',', ':']),
        Kind::Float(_) => {
            let drops_zero = typed.ends_with('0') && !typed.ends_with(".0");
            has_leading_zero
                || typed.contains([',', ':'])
                || drops_zero && !typed.contains(['e', 'E'])
        }
        _ => false,
    }
}

/// `:name` is a Ruby symbol, and Hiera turns such a key into `name`.
fn symbol_name(text: &str) -> Option<&str> {
    let name = text.strip_prefix(':').filter(|name| !name.is_empty())?;
    let unquote = |quote| name.strip_prefix(quote)?.strip_suffix(quote);
    Some(unquote('"').or_else(|| unquote('\'')).unwrap_or(name))
}

/// The hashes that `<<: value` names. With anything else, even an alias of a list of hashes,
/// `<<` is an ordinary key.
fn merge_sources(value: &Value, is_alias: bool) -> Option<Vec<&Map>> {
    match value.kind() {
        Kind::Hash(map) => Some(vec![map]),
        Kind::Array(items) if !is_alias => items.iter().map(Value::as_hash).collect(),
        _ => None,
    }
}

fn refuse_object(head: &Head) -> Built<()> {
    match &head.tag {
        Some(tag) if tag.starts_with("ruby/") || tag == "set" => {
            Err(Diagnostic::error("this tag asks for a Ruby object, which Hiera data cannot hold")
                .at(head.position)
                .masked())
        }
        _ => Ok(()),
    }
}

fn binary(text: &str) -> Option<Value> {
    let digits = text.replace(|digit: char| digit.is_whitespace() || digit == '=', "");
    let bytes = base64::prelude::BASE64_STANDARD_NO_PAD.decode(digits).ok()?;
    String::from_utf8(bytes).ok().map(Value::from)
}

fn float(text: &str) -> Option<Value> {
    match resolve(text) {
        Some(Kind::Int(number)) => Some((number as f64).into()),
        Some(Kind::Float(number)) => Some(number.into()),
        Some(_) => None,
        None => text.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::from),
    }
}
