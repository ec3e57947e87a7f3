//! The keys whose values are written in the clear, but are secret once they are looked up.

use std::collections::BTreeSet;
use std::sync::Arc;

use cm_value::Value;

use super::levels::DataFile;
use crate::hiera::Hiera;
use crate::key::Key;
use crate::pattern::Pattern;
use crate::session::convert::Conversion;
use crate::session::options::LOOKUP_OPTIONS;

pub(super) struct Secrecy {
    keys: BTreeSet<String>,
    patterns: Vec<Arc<Pattern>>,
}

impl Secrecy {
    pub fn new(dotted_keys: &[String]) -> Self {
        let roots = dotted_keys.iter().filter_map(|key| Some(Key::parse(key)?.root.to_owned()));
        Self { keys: roots.collect(), patterns: Vec::new() }
    }

    /// What any file converts to Sensitive counts in all of them.
    pub fn learn(&mut self, hiera: &Hiera, file: &DataFile) {
        let options = file.document().and_then(|document| document.root.get(LOOKUP_OPTIONS));
        for (key, entry) in options.and_then(Value::as_hash).into_iter().flatten() {
            if !Conversion::of(Some(entry)).is_some_and(|to| to.is_sensitive()) {
                continue;
            }
            match key.as_str() {
                Some(name) if name.starts_with('^') => self.patterns.extend(hiera.pattern(name)),
                name => self.keys.extend(name.map(str::to_owned)),
            }
        }
    }

    pub fn covers(&self, key: &Value) -> bool {
        key.as_str().is_some_and(|name| {
            self.keys.contains(name)
                || self.patterns.iter().any(|pattern| pattern.matches(name) != Ok(false))
        })
    }
}
