//! The four ways to make one answer of the values that several levels give.
//!
//! `high` is always the value that takes precedence. Every leaf keeps its position and taint.

mod deep;
#[cfg(test)]
pub(crate) mod tests;

use std::fmt;

use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_value::{Kind, Map, Value};
pub use deep::{Deep, deep};
use foldhash::fast::RandomState;
use indexmap::IndexSet;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Merge {
    #[default]
    First,
    Unique,
    Hash,
    Deep(Deep),
}

const STRATEGIES: [&str; 4] = ["first", "unique", "hash", "deep"];
const DEEP_OPTIONS: [&str; 3] = ["knockout_prefix", "sort_merged_arrays", "merge_hash_arrays"];

impl Merge {
    /// A strategy's name, or a hash of `strategy` and the options of `deep`.
    pub fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let Some(options) = value.as_hash() else { return Self::named(value) };
        let name = options.get("strategy").ok_or_else(|| {
            Diagnostic::error("a merge that is written as a hash needs a `strategy`")
                .at(value.position())
        })?;
        let mut merge = Self::named(name)?;
        for (key, option) in options.iter().filter(|(key, _)| key.as_str() != Some("strategy")) {
            let wrong = |wanted: &str| {
                let (key, found) = (key.describe_key(), option.describe());
                Diagnostic::error(format!("{key} must be {wanted}, but is {found}"))
                    .at(option.position())
            };
            let flag = || match option.kind() {
                Kind::Null => Ok(false),
                _ => option.as_bool().ok_or_else(|| wrong("true or false")),
            };
            match (&mut merge, key.as_str().unwrap_or_default(), option.kind()) {
                (Self::Deep(_), "knockout_prefix", Kind::Null) => {}
                (Self::Deep(deep), "knockout_prefix", Kind::Str(prefix)) => {
                    deep.knockout_prefix = Some(prefix.clone());
                }
                (Self::Deep(_), "knockout_prefix", _) => return Err(wrong("a string")),
                (Self::Deep(deep), "sort_merged_arrays", _) => deep.sort_merged_arrays = flag()?,
                (Self::Deep(deep), "merge_hash_arrays", _) => deep.merge_hash_arrays = flag()?,
                (Self::Deep(_), "merge_debug", _) => drop(flag()?),
                (_, name, _) => return Err(unknown_option(&merge, key, name)),
            }
        }
        Ok(merge)
    }

    fn named(name: &Value) -> Result<Self, Diagnostic> {
        match name.as_str().unwrap_or_default() {
            "first" | "default" => Ok(Self::First),
            "unique" => Ok(Self::Unique),
            "hash" => Ok(Self::Hash),
            "deep" | "unconstrained_deep" => Ok(Self::Deep(Deep::default())),
            other => Err(Diagnostic::error(format!(
                "a merge must be first, unique, hash or deep, but is {}",
                name.describe()
            ))
            .at(name.position())
            .maybe_hint(did_you_mean(other, STRATEGIES))),
        }
    }

    fn name(&self) -> &'static str {
        match self {
            Self::First => "first",
            Self::Unique => "unique",
            Self::Hash => "hash",
            Self::Deep(_) => "deep",
        }
    }

    /// The first value that is found. It is `alone` if there was no other place to look.
    pub(crate) fn start(&self, value: Value, alone: bool) -> Value {
        match (self, value.as_array()) {
            (Self::Unique, _) if !alone => list(flattened(&value), &value),
            (Self::Unique, Some(items)) => list(distinct(items), &value),
            _ => value,
        }
    }

    pub(crate) fn pair(&self, high: &Value, low: &Value) -> Result<Value, Diagnostic> {
        match self {
            Self::First => Ok(high.clone()),
            Self::Unique => unique(high, low),
            Self::Hash => hash(high, low),
            Self::Deep(options) => deep(high, low, options),
        }
    }
}

fn unknown_option(merge: &Merge, key: &Value, name: &str) -> Diagnostic {
    let hint = match merge {
        Merge::Deep(_) => did_you_mean(name, DEEP_OPTIONS),
        _ => Some("only `deep` has options".to_owned()),
    };
    Diagnostic::error(format!("a {} merge has no option {}", merge.name(), key.describe_key()))
        .at(key.position())
        .maybe_hint(hint)
}

impl fmt::Display for Merge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        let Self::Deep(deep) = self else { return Ok(()) };
        if let Some(prefix) = &deep.knockout_prefix {
            write!(f, ", knockout_prefix {prefix:?}")?;
        }
        f.write_str(if deep.sort_merged_arrays { ", sort_merged_arrays" } else { "" })?;
        f.write_str(if deep.merge_hash_arrays { ", merge_hash_arrays" } else { "" })
    }
}

/// The keys of both hashes, those of `low` first.
pub fn hash(high: &Value, low: &Value) -> Result<Value, Diagnostic> {
    fn members(value: &Value) -> Result<&Map, Diagnostic> {
        let map = value.as_hash().filter(|_| !value.has_non_text_key());
        map.ok_or_else(|| unmergeable(value, "hash", "hashes"))
    }
    let (above, mut merged) = (members(high)?, members(low)?.clone());
    merged.extend(above.iter().map(|(key, value)| (key.clone(), value.clone())));
    Ok(Value::from(merged).at(high.position()))
}

/// The items of both, flattened and each once, those of `high` first.
pub fn unique(high: &Value, low: &Value) -> Result<Value, Diagnostic> {
    for value in [high, low] {
        if value.is_null() || value.as_hash().is_some() || value.has_non_text_key() {
            return Err(unmergeable(value, "unique", "lists and scalars"));
        }
    }
    Ok(list(distinct(flattened(high).iter().chain(&flattened(low))), high))
}

fn unmergeable(value: &Value, merge: &str, wanted: &str) -> Diagnostic {
    let error = if value.has_non_text_key() {
        Diagnostic::error(format!("a {merge} merge takes only hashes whose keys are all text"))
            .hint("put quotes around keys that look like numbers")
    } else {
        let found = value.describe_kind();
        Diagnostic::error(format!("a {merge} merge takes only {wanted}, but this is {found}"))
            .maybe_hint(if value.is_null() {
                Some("remove the key, or give it a value".into())
            } else {
                None
            })
    };
    error.at(value.position()).masked()
}

fn list(items: Vec<Value>, like: &Value) -> Value {
    Value::from(items).at(like.position())
}

fn flattened(value: &Value) -> Vec<Value> {
    match value.as_array() {
        Some(items) if value.depth() == 1 => items.to_vec(),
        Some(items) => items.iter().flat_map(flattened).collect(),
        None => vec![value.clone()],
    }
}

/// Of equal items the first stays, and it is secret if any of them holds a secret.
fn distinct<'a>(items: impl IntoIterator<Item = &'a Value>) -> Vec<Value> {
    let items = items.into_iter();
    let mut seen = IndexSet::with_capacity_and_hasher(items.size_hint().0, RandomState::default());
    let mut kept: Vec<Value> = Vec::with_capacity(seen.capacity());
    for item in items {
        match seen.insert_full(item) {
            (_, true) => kept.push(item.clone()),
            (index, false) if item.has_secret() => kept[index] = kept[index].clone().into_secret(),
            _ => {}
        }
    }
    kept
}
