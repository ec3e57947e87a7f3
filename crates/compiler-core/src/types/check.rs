//! Whether a value has a type, and what exactly is wrong if it has not.

use std::net::IpAddr;

use cm_catalog::NodeName;
use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_value::{Kind, Map, Secrets, Value, float_text};

use super::{Size, StructField, Type};
use crate::meter;

/// The innermost part of a value that does not fit.
#[derive(Debug)]
pub struct Mismatch {
    /// The keys and indexes that lead to it, innermost first.
    path: Vec<String>,
    found: Value,
    problem: Problem,
}

#[derive(Debug)]
enum Problem {
    Expected(String),
    Key(String),
    Missing(String),
    Unknown { hint: Option<String> },
}

impl Type {
    pub fn accepts(&self, value: &Value) -> bool {
        let fits = |size: &Size, count: usize| size.contains(&(count as i64));
        match (self, value.kind()) {
            // Nested variants can try each part of a value many times over.
            (Self::Variant(_), _) if meter::has_run_out() => false,
            // Puppet's strings hold any bytes.
            (Self::String(size), Kind::Binary(bytes)) => fits(size, bytes.len()),
            (Self::Any, _)
            | (Self::Undef | Self::Optional(_), Kind::Null)
            | (Self::Boolean, Kind::Bool(_))
            | (Self::Scalar, Kind::Bool(_) | Kind::Int(_) | Kind::Float(_) | Kind::Str(_)) => true,
            (Self::String(size), Kind::Str(text)) => {
                *size == (0..=i64::MAX) || fits(size, text.chars().count())
            }
            (Self::Integer(range), Kind::Int(number)) => range.contains(number),
            (Self::Float(range) | Self::Numeric(range), Kind::Float(n)) => range.contains(n),
            (Self::Numeric(range), Kind::Int(number)) => range.contains(&(*number as f64)),
            (Self::Enum(words), Kind::Str(text)) => words.contains(text),
            (Self::Pattern(all), Kind::Str(text)) => all.iter().any(|one| one.is_match(text)),
            (Self::Path, Kind::Str(text)) => text.starts_with('/') && !text.contains(['\n', '\0']),
            (Self::Ip, Kind::Str(text)) => text.parse::<IpAddr>().is_ok(),
            (Self::Host, Kind::Str(text)) => is_host(text),
            (Self::Array(item, size), Kind::Array(items)) => {
                fits(size, items.len()) && items.iter().all(|value| item.accepts(value))
            }
            (Self::Tuple(types, size), Kind::Array(items)) => {
                fits(size, items.len())
                    && items.iter().enumerate().all(|(i, item)| nth(types, i).accepts(item))
            }
            (Self::Hash(key, item, size), Kind::Hash(map)) => {
                fits(size, map.len()) && map.iter().all(|(k, v)| key.accepts(k) && item.accepts(v))
            }
            (Self::Struct { members, others }, Kind::Hash(map)) => {
                missing(members, map).is_none()
                    && map.iter().all(|(key, item)| match member(members, key) {
                        Some(member) if item.is_null() && !member.required => true,
                        Some(member) => member.value.accepts(item),
                        None => others.as_ref().is_some_and(|others| others.accepts(item)),
                    })
            }
            (Self::NotUndef(_), Kind::Null) => false,
            (Self::Optional(inner) | Self::NotUndef(inner) | Self::Sensitive(inner), _) => {
                inner.accepts(value)
            }
            (Self::Variant(choices), _) => choices.iter().any(|choice| choice.accepts(value)),
            _ => false,
        }
    }

    /// The value as a parameter of this type holds it: secret where the type says `Sensitive`, and
    /// with a manifest's plain scalars as text where only text fits.
    pub fn conform(&self, value: &Value) -> Result<Value, Mismatch> {
        if !self.has_sensitive() && self.accepts(value) {
            return Ok(value.clone());
        }
        let rebuilt = |new: Value| new.written_as(value).secret_if(value.is_secret());
        let fits = |size: &Size, count: usize| size.contains(&(count as i64));
        match (self, value.kind()) {
            (Self::Optional(_), Kind::Null) => Ok(value.clone()),
            (Self::NotUndef(_), Kind::Null) => Err(self.refuse(value)),
            (Self::Optional(inner) | Self::NotUndef(inner), _) => inner.conform(value),
            (Self::Sensitive(inner), _) => {
                inner.conform(value).map(|value| value.clone().secret_if(!value.is_null()))
            }
            (Self::Variant(choices), _) => self.conform_to_any(choices, value),
            (Self::Array(item, size), Kind::Array(items)) if fits(size, items.len()) => {
                conform_items(std::slice::from_ref(item), items).map(rebuilt)
            }
            (Self::Tuple(types, size), Kind::Array(items)) if fits(size, items.len()) => {
                conform_items(types, items).map(rebuilt)
            }
            (Self::Hash(keys, items, size), Kind::Hash(map)) if fits(size, map.len()) => {
                let pair = |(key, item): (&Value, &Value)| {
                    let wrong_key = |_| Mismatch::new(key, Problem::Key(keys.to_string()));
                    let item = items.conform(item).map_err(|inner| inner.under(key))?;
                    Ok((keys.conform(key).map_err(wrong_key)?, item))
                };
                map.iter().map(pair).collect::<Result<Map, _>>().map(|map| rebuilt(map.into()))
            }
            (Self::Struct { members, others }, Kind::Hash(map)) => {
                conform_members(members, others.as_deref(), map, value).map(rebuilt)
            }
            _ => {
                let reading = other_reading(value).filter(|reading| self.accepts(reading));
                reading.map(rebuilt).ok_or_else(|| self.refuse(value))
            }
        }
    }

    fn conform_to_any(&self, choices: &[Self], value: &Value) -> Result<Value, Mismatch> {
        if meter::has_run_out() {
            return Err(self.refuse(value));
        }
        // Of the choices that fit as they are, the one that keeps a secret wins.
        let fitting = choices.iter().filter(|choice| choice.accepts(value));
        if let Some(choice) = fitting.max_by_key(|choice| choice.has_sensitive()) {
            return choice.conform(value);
        }
        let mut inside = Vec::new();
        for choice in choices {
            match choice.conform(value) {
                Ok(value) => return Ok(value),
                Err(mismatch) if mismatch.is_inside() => inside.push(mismatch),
                Err(_) => {}
            }
        }
        // A mismatch inside the value says more, if only one choice got that far.
        Err(if inside.len() == 1 { inside.remove(0) } else { self.refuse(value) })
    }

    fn refuse(&self, value: &Value) -> Mismatch {
        Mismatch::new(value, Problem::Expected(self.to_string()))
    }
}

fn conform_items(types: &[Type], items: &[Value]) -> Result<Value, Mismatch> {
    let item = |(index, item)| {
        nth(types, index).conform(item).map_err(|inner| inner.under(&Value::from(index as i64)))
    };
    items.iter().enumerate().map(item).collect()
}

fn conform_members(
    members: &[StructField],
    others: Option<&Type>,
    map: &Map,
    whole: &Value,
) -> Result<Value, Mismatch> {
    let mut conformed = Map::with_capacity(map.len());
    for (key, item) in map {
        let expected = match (member(members, key), others) {
            (Some(member), _) if item.is_null() && !member.required => &Type::Any,
            (Some(member), _) => &member.value,
            (None, Some(others)) => others,
            (None, None) => {
                let known = members.iter().map(|member| &*member.key);
                let hint = did_you_mean(&key.to_text(Secrets::Redact), known);
                return Err(Mismatch::new(key, Problem::Unknown { hint }));
            }
        };
        conformed.insert(key.clone(), expected.conform(item).map_err(|inner| inner.under(key))?);
    }
    match missing(members, map) {
        Some(member) => Err(Mismatch::new(whole, Problem::Missing(member.key.to_string()))),
        None => Ok(conformed.into()),
    }
}

fn nth(types: &[Type], index: usize) -> &Type {
    types.get(index).or(types.last()).unwrap_or(&Type::Any)
}

fn member<'a>(members: &'a [StructField], key: &Value) -> Option<&'a StructField> {
    members.iter().find(|member| key.as_str() == Some(&member.key))
}

fn missing<'a>(members: &'a [StructField], map: &Map) -> Option<&'a StructField> {
    members.iter().find(|member| member.required && map.get(&member.key).is_none())
}

fn is_host(text: &str) -> bool {
    // `10.0.0.256` is a mistyped address, not a name.
    let ends_in_word = text.rsplit('.').next().is_some_and(|last| last.parse::<u64>().is_err());
    text.parse::<IpAddr>().is_ok() || (ends_in_word && text.parse::<NodeName>().is_ok())
}

/// A manifest's plain scalar read the other way: `80` as text, or `0.50` as a number.
fn other_reading(value: &Value) -> Option<Value> {
    let text = value.typed_text()?;
    if value.as_str().is_none() {
        return Some(text.into());
    }
    if !text.contains('.') {
        return None;
    }
    let number: f64 = text.parse().ok()?;
    if float_text(number) == *text { None } else { Some(number.into()) }
}

impl Mismatch {
    fn new(found: &Value, problem: Problem) -> Self {
        Self { path: Vec::new(), found: found.clone(), problem }
    }

    fn under(mut self, key: &Value) -> Self {
        self.path.push(key.to_text(Secrets::Redact).into_owned());
        self
    }

    /// Whether the value is of the right kind, and wrong only in what it holds.
    fn is_inside(&self) -> bool {
        !self.path.is_empty() || !matches!(self.problem, Problem::Expected(_))
    }

    /// The error about the value called `name`. With `secret`, nothing of the value is shown.
    pub fn explain(self, name: &str, secret: bool) -> Diagnostic {
        let secret = secret || self.found.has_secret();
        let name = self.path.iter().rev().fold(name.to_owned(), |name, key| name + "." + key);
        let found = match (self.found.kind(), secret) {
            (Kind::Array(items), _) => format!("a list of {}", items.len()),
            (_, true) => self.found.describe_kind(),
            (_, false) => self.found.describe(),
        };
        let error = match self.problem {
            Problem::Expected(expected) => {
                let is_bare = !matches!(
                    self.found.kind(),
                    Kind::Null | Kind::Str(_) | Kind::Array(_) | Kind::Hash(_)
                );
                let wants_text = expected.starts_with("a string") || expected.starts_with('`');
                let error =
                    Diagnostic::error(format!("`{name}` must be {expected}, but is {found}"));
                if is_bare && wants_text { error.hint("quote it to make it text") } else { error }
            }
            Problem::Key(expected) => Diagnostic::error(format!(
                "each key of `{name}` must be {expected}, but one is {found}"
            )),
            Problem::Missing(key) => Diagnostic::error(format!("`{name}` lacks the key `{key}`")),
            Problem::Unknown { hint } => {
                let key = self.found.to_text(Secrets::Redact);
                Diagnostic::error(format!("`{name}` may not have the key `{key}`")).maybe_hint(hint)
            }
        };
        let error = error.at(self.found.position());
        if secret { error.masked() } else { error }
    }
}
