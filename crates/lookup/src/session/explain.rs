//! How a lookup came to its answer.

use cm_diagnostic::{Diagnostic, Position, did_you_mean};
use cm_value::Value;

use super::{Search, Session};
use crate::hierarchy::Level;
use crate::key::Key;
use crate::merge::Merge;

pub struct Explanation {
    pub key: String,
    pub merge: Merge,
    /// The entry of `lookup_options` that holds for the key.
    pub options: Option<Position>,
    /// Each file that was tried, in order.
    pub steps: Vec<Step>,
    pub answer: Result<Option<Value>, Diagnostic>,
}

pub struct Step {
    /// The directory of the level's hiera.yaml: empty for the environment's.
    pub home: String,
    pub level: String,
    /// The file's path. A level that names no file gives its glob or mapped path.
    pub path: String,
    pub finding: Finding,
}

pub enum Finding {
    NoFile,
    NoKey,
    /// The position of the key, and its value for this node.
    Found(Option<Position>, Value),
}

impl Session {
    pub fn explain(&mut self, key: &str, merge: Option<&Merge>) -> Explanation {
        let mut explanation = Explanation {
            key: key.to_owned(),
            merge: Merge::First,
            options: None,
            steps: Vec::new(),
            answer: Ok(None),
        };
        self.work = 0;
        explanation.answer = self.lookup_key(key, merge, false, Some(&mut explanation));
        explanation
    }

    /// A hint for a key that was not found, which names a similar one in this node's files.
    pub fn near_key(&self, key: &str) -> Option<String> {
        let layers = self.environment.iter().chain(self.modules.values().flatten());
        let sources = layers.flat_map(|layer| &layer.levels).flat_map(|level| &level.sources);
        let keys = sources.filter_map(|source| source.data.as_ref()).flat_map(|data| data.keys());
        let names: Vec<_> = keys.filter_map(Value::as_str).collect();
        let root = Key::parse(key)?.root;
        if root != key && names.contains(&key) {
            return Some(format!("a key that holds a dot needs quotes of its own: '\"{key}\"'"));
        }
        if names.contains(&root) { None } else { did_you_mean(root, &names) }
    }
}

impl Search<'_> {
    pub(super) fn note(&mut self, level: &Level, path: &str, finding: impl FnOnce() -> Finding) {
        if let Some(explanation) = &mut self.explanation {
            let (home, level) = (level.home.clone(), level.name.clone());
            explanation.steps.push(Step { home, level, path: path.to_owned(), finding: finding() });
        }
    }
}
