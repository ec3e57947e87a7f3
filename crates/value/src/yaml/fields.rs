//! Reading the mappings of cm's own files, where an unknown key is a mistake.

use std::sync::Arc;

use cm_diagnostic::{Diagnostic, did_you_mean};

use super::{Entry, Node};

pub struct Fields<'a> {
    entries: &'a [Entry],
    /// Names the mapping in a message.
    what: &'a str,
}

impl<'a> Fields<'a> {
    /// Null counts as an empty mapping.
    pub fn of(node: &'a Node, what: &'a str) -> Result<Self, Diagnostic> {
        match node.as_mapping() {
            Some(entries) => Ok(Self { entries, what }),
            None if node.is_null() => Ok(Self { entries: &[], what }),
            None => Err(Diagnostic::error(format!("{what} must be a mapping of keys to values"))
                .at(node.position)),
        }
    }

    pub fn iter(&self) -> std::slice::Iter<'a, Entry> {
        self.entries.iter()
    }

    /// Null counts as not given.
    pub fn get(&self, key: &str) -> Option<&'a Node> {
        let entry = self.iter().find(|entry| &*entry.key == key);
        entry.map(|entry| &entry.value).filter(|node| !node.is_null())
    }

    pub fn unknown(&self, known: &[&str]) -> Vec<Diagnostic> {
        let error = |entry: &Entry| {
            let all = || format!("its keys are `{}`", known.join("`, `"));
            Diagnostic::error(format!("{} has no key `{}`", self.what, entry.key))
                .at(entry.key_position)
                .hint(did_you_mean(&entry.key, known).unwrap_or_else(all))
        };
        self.iter().filter(|entry| !known.contains(&&*entry.key)).map(error).collect()
    }

    /// Fails at the first unknown key.
    pub fn only(self, known: &[&str]) -> Result<Self, Diagnostic> {
        self.unknown(known).into_iter().next().map_or(Ok(self), Err)
    }
}

pub fn text(node: &Node, key: &str) -> Result<Arc<str>, Diagnostic> {
    let scalar = node.as_scalar().filter(|scalar| !scalar.is_null());
    scalar.map(|scalar| scalar.text.clone()).ok_or_else(|| {
        let hint = "put quotes around a value that starts with `[` or `{`";
        Diagnostic::error(format!("`{key}` must be text"))
            .at(node.position)
            .maybe_hint((!node.is_null()).then(|| hint.into()))
    })
}
