//! `lookup_options`: how each key is merged and converted.

use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use cm_value::{Kind, Map, Value};

use crate::hiera::Hiera;
use crate::merge::Merge;
use crate::pattern::Pattern;

pub(crate) const LOOKUP_OPTIONS: &str = "lookup_options";

/// The `lookup_options` of one layer.
#[derive(Default)]
pub(crate) struct Options {
    by_key: Arc<Map>,
    patterns: Vec<(Arc<Pattern>, Value)>,
}

impl Options {
    pub fn new(hiera: &Hiera, value: &Value, module: Option<&str>) -> Result<Self, Diagnostic> {
        let by_key = match value.kind() {
            Kind::Null => return Ok(Self::default()),
            Kind::Hash(map) => map.clone(),
            _ => {
                let found = value.describe_kind();
                let message = format!("`{LOOKUP_OPTIONS}` must be a hash, but is {found}");
                return Err(Diagnostic::error(message).at(value.position()));
            }
        };
        let mut patterns = Vec::new();
        for (key, _) in by_key.iter() {
            let fail = |message: String| Diagnostic::error(message).at(key.position());
            let name = key
                .as_str()
                .ok_or_else(|| fail(format!("the keys of `{LOOKUP_OPTIONS}` must be text")))?;
            if let Some(module) = module
                && !is_of_module(name.strip_prefix('^').unwrap_or(name), module)
            {
                return Err(fail(format!(
                    "a module's `{LOOKUP_OPTIONS}` may name only keys that start with `{module}::`"
                )));
            }
            if name.starts_with('^') {
                let pattern = hiera.pattern(name).map_err(|error| error.at(key.position()))?;
                patterns.push((pattern, key.clone()));
            }
        }
        Ok(Self { by_key, patterns })
    }

    /// An exact key beats a pattern. The environment's entry replaces the module's of the same
    /// name, but the module's patterns are tried first.
    pub fn entry<'a>(
        &'a self,
        module: Option<&'a Self>,
        key: &str,
    ) -> Result<Option<&'a Value>, Diagnostic> {
        let get = |name: &str| self.by_key.get(name).or_else(|| module?.by_key.get(name));
        let mut entry = get(key).filter(|entry| !entry.is_null() && !key.starts_with('^'));
        if entry.is_none() {
            for (pattern, name) in module.into_iter().chain([self]).flat_map(|it| &it.patterns) {
                if pattern.matches(key).map_err(|error| error.at(name.position()))? {
                    entry = name.as_str().and_then(get);
                    break;
                }
            }
        }
        entry.map(check_entry).transpose()?;
        Ok(entry)
    }
}

pub(crate) fn is_of_module(key: &str, module: &str) -> bool {
    key.strip_prefix(module).is_some_and(|rest| rest.starts_with("::"))
}

/// Refuses an entry that Puppet would. It passes over one that is text, as in `key: deep`.
pub(crate) fn check_entry(entry: &Value) -> Result<(), Diagnostic> {
    match entry.kind() {
        Kind::Hash(_) | Kind::Str(_) | Kind::Null | Kind::Bool(false) => Ok(()),
        _ => Err(Diagnostic::error(format!(
            "an entry of `{LOOKUP_OPTIONS}` must be a hash, but is {}",
            entry.describe_kind()
        ))
        .at(entry.position())
        .hint("write it like `{ merge: deep }`")),
    }
}

pub(crate) fn merge_of(entry: Option<&Value>) -> Result<Merge, Diagnostic> {
    match entry.and_then(|entry| entry.get("merge")) {
        Some(merge) if !merge.is_null() && merge.as_bool() != Some(false) => {
            Merge::from_value(merge)
        }
        _ => Ok(Merge::First),
    }
}
