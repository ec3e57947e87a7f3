//! A node's variables as a session sees them: every use is recorded.

use cm_diagnostic::Diagnostic;
use cm_value::{Secrets, Value};
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::errors::{bad_name, not_diggable};
use crate::key::{Key, NotDiggable};
use crate::scope::{Origin, Scope};

pub(crate) struct Variables {
    scope: Scope,
    /// The values by the names that were written, so that a second use costs one hash lookup.
    pub(crate) used: IndexMap<Box<str>, (Value, Origin), RandomState>,
    pub(crate) warnings: IndexSet<Diagnostic, RandomState>,
    /// Indexes into `warnings`.
    pub(crate) left_encrypted: std::collections::BTreeSet<usize>,
}

impl Variables {
    pub(crate) fn new(scope: Scope) -> Self {
        Self {
            scope,
            used: IndexMap::default(),
            warnings: IndexSet::default(),
            left_encrypted: Default::default(),
        }
    }

    /// Gives null for a variable that is not set. A name that stood in a secret is kept out of the error.
    pub fn get(&mut self, name: &str, in_secret: bool) -> Result<(Value, Origin), Diagnostic> {
        if let Some(found) = self.used.get(name) {
            return Ok(found.clone());
        }
        let key = Key::parse(name).ok_or_else(|| bad_name("variable", name, in_secret))?;
        let (root, origin) = self.scope.get(key.root);
        let value = Self::member(&key, root.as_ref(), name, in_secret)?;
        self.used.insert(name.into(), (value.clone(), origin));
        Ok((value, origin))
    }

    /// A variable as a part of a path. A secret is redacted, as paths show in messages.
    pub fn text(&mut self, name: &str) -> Result<String, Diagnostic> {
        Ok(self.get(name, false)?.0.to_text(Secrets::Redact).into_owned())
    }

    pub fn member(
        key: &Key,
        root: Option<&Value>,
        name: &str,
        in_secret: bool,
    ) -> Result<Value, Diagnostic> {
        match root.map(|root| key.dig(root)) {
            None | Some(Ok(None)) => Ok(Value::NULL),
            Some(Ok(Some(value))) => Ok(value.clone()),
            Some(Err(NotDiggable(value))) => Err(not_diggable(name, in_secret, value)),
        }
    }

    pub fn warn(&mut self, warning: Diagnostic) {
        self.warnings.insert(warning);
    }
}
