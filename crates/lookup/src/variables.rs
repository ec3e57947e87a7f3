//! A node's variables as a session sees them: every use is recorded.

use std::rc::Rc;

use cm_diagnostic::Diagnostic;
use cm_value::{Secrets, Value};
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::errors::{bad_name, not_diggable};
use crate::key::{Key, NotDiggable};
use crate::scope::{CodeVariables, Origin, Scope};

pub(crate) struct Variables {
    scope: Scope,
    code: Option<Rc<dyn CodeVariables>>,
    /// The answers about the names that code could set, for as long as `used` rests on them.
    asked_of_code: Vec<(Box<str>, Option<Value>)>,
    /// The variables that were used before code changed one of them.
    pub(crate) used_earlier: IndexSet<(Box<str>, Origin), RandomState>,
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
            code: None,
            asked_of_code: Vec::new(),
            used_earlier: IndexSet::default(),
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
        let (root, origin) = self.root(key.root);
        let value = Self::member(&key, root.as_ref(), name, in_secret)?;
        self.used.insert(name.into(), (value.clone(), origin));
        Ok((value, origin))
    }

    fn root(&mut self, name: &str) -> (Option<Value>, Origin) {
        let (value, origin) = self.scope.get(name);
        if origin == Origin::Identity || name.trim_start_matches("::") == "facts" {
            return (value, origin);
        }
        let of_code = self.code.as_ref().and_then(|code| code.get(name));
        if self.asked_of_code.iter().all(|(asked, _)| **asked != *name) {
            self.asked_of_code.push((name.into(), of_code.clone()));
        }
        if of_code.is_some() { (of_code, Origin::Code) } else { (value, origin) }
    }

    pub fn ask(&mut self, code: Rc<dyn CodeVariables>) {
        self.code = Some(code);
    }

    /// Forgets all values if code has changed any that was used, and says whether it had.
    pub fn forget_if_changed(&mut self) -> bool {
        let Some(code) = &self.code else { return false };
        if self.asked_of_code.iter().all(|(name, answer)| code.get(name) == *answer) {
            return false;
        }
        self.asked_of_code.clear();
        self.used_earlier.extend(self.used.drain(..).map(|(name, (_, origin))| (name, origin)));
        true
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
