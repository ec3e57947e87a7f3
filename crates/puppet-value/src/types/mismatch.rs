//! Says what exactly is wrong with a value that does not have a type.

use cm_diagnostic::closest;
use cm_value::{Kind, Map, Secrets, Value};

use super::{Field, Size, Type};
use crate::describe::describe;

/// How many choices of variants are searched. Recursive aliases may offer no end of them.
const MOST_CHOICES: usize = 1000;

/// The innermost part of a value that does not fit.
struct Mismatch {
    /// The keys and indexes that lead to it, innermost first.
    path: Vec<String>,
    problem: Problem,
}

enum Problem {
    Value { expected: String, found: String },
    Key { expected: String, found: String },
    Missing(String),
    Unknown { key: String, meant: Option<String> },
}

impl Type {
    /// A phrase to follow the name of a value that does not match, such as
    /// `must be an integer, but is the string "x"`. It never shows a secret.
    pub fn mismatch(&self, value: &Value) -> String {
        let Mismatch { mut path, problem } = Search { choices: MOST_CHOICES }.explain(self, value);
        path.reverse();
        let at = if path.is_empty() { String::new() } else { format!(" at `{}`", path.join(".")) };
        match problem {
            Problem::Value { expected, found } if at.is_empty() => {
                format!("must be {expected}, but is {found}")
            }
            Problem::Value { expected, found } => {
                format!("has {found}{at}, which must be {expected}")
            }
            Problem::Key { expected, found } => {
                format!("has {found} as a key{at}, but each key must be {expected}")
            }
            Problem::Missing(key) => format!("has no key `{key}`{at}"),
            Problem::Unknown { key, meant: None } => format!("may not have the key {key}{at}"),
            Problem::Unknown { key, meant: Some(meant) } => {
                format!("may not have the key {key}{at}, but may have `{meant}`")
            }
        }
    }
}

struct Search {
    choices: usize,
}

impl Search {
    fn explain(&mut self, expected: &Type, value: &Value) -> Mismatch {
        self.inside(expected, value).unwrap_or_else(|| {
            Problem::Value { expected: expected.in_words(), found: describe(value) }.into()
        })
    }

    /// The mismatch of a value that is of the right kind and size, and wrong in what it holds.
    fn inside(&mut self, expected: &Type, value: &Value) -> Option<Mismatch> {
        let fits = |size: Option<Size>, count| size.is_none_or(|size| size.contains(count));
        match (expected.resolved(), value.kind()) {
            (Type::Array(array), Kind::Array(items)) if fits(array.size, items.len()) => {
                self.items(items, |_| &array.item)
            }
            (Type::Tuple(tuple), Kind::Array(items))
                if tuple.allowed_size().contains(items.len()) =>
            {
                self.items(items, |index| tuple.item(index))
            }
            (Type::Hash(hash), Kind::Hash(map)) if fits(hash.size, map.len()) => {
                if let Some(key) = map.keys().find(|key| is_refused(&hash.key, key)) {
                    let (expected, found) = (hash.key.in_words(), describe(key));
                    return Some(Problem::Key { expected, found }.into());
                }
                map.iter().find_map(|(key, item)| self.member(&hash.value, item, key))
            }
            (Type::Struct(fields), Kind::Hash(map)) => self.fields(&fields, map),
            (choice @ (Type::Variant(_) | Type::Optional(_) | Type::NotUndef(_)), _) => {
                // A mismatch inside the value says more, if only one choice got that far.
                let mut found = choice.inner_types().filter_map(|inner| {
                    self.choices = self.choices.checked_sub(1)?;
                    self.inside(inner, value)
                });
                found.next().filter(|_| found.next().is_none())
            }
            _ => None,
        }
    }

    fn items<'a>(&mut self, items: &[Value], of: impl Fn(usize) -> &'a Type) -> Option<Mismatch> {
        let mut items = items.iter().enumerate();
        items.find_map(|(index, item)| self.member(of(index), item, &(index as i64).into()))
    }

    fn fields(&mut self, fields: &[Field], map: &Map) -> Option<Mismatch> {
        let names: std::collections::HashSet<&str> = fields.iter().map(|own| &*own.key).collect();
        if let Some(key) = map.keys().find(|key| !key.as_str().is_some_and(|k| names.contains(k))) {
            let names = fields.iter().map(|field| &*field.key);
            let meant = closest(&key.to_text(Secrets::Redact), names).map(str::to_owned);
            return Some(Problem::Unknown { key: key.describe_key(), meant }.into());
        }
        fields.iter().find_map(|field| match map.get_entry(&field.key) {
            Some((key, item)) => self.member(&field.value, item, key),
            None if field.is_required => Some(Problem::Missing(field.key.to_string()).into()),
            None => None,
        })
    }

    fn member(&mut self, expected: &Type, item: &Value, key: &Value) -> Option<Mismatch> {
        if !is_refused(expected, item) {
            return None;
        }
        let mut mismatch = self.explain(expected, item);
        mismatch.path.push(key.to_text(Secrets::Redact).into_owned());
        Some(mismatch)
    }
}

fn is_refused(expected: &Type, value: &Value) -> bool {
    !expected.matches(value).unwrap_or(false)
}

impl From<Problem> for Mismatch {
    fn from(problem: Problem) -> Self {
        Self { path: Vec::new(), problem }
    }
}
