//! All that can be known about a repo's data without a node.
//!
//! What fails a lookup is an error, and what Puppet passes over in silence is a warning.
//!
//! Invariant: no message quotes a value that is secret, or that a lookup would make secret.

mod file;
mod levels;
mod secrecy;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use cm_diagnostic::{Diagnostic, Position};
use cm_value::{Map, Value};
use indexmap::IndexSet;
use levels::DataFile;
use secrecy::Secrecy;

use crate::hiera::Hiera;
use crate::scope::Scope;
use crate::session::Reads;
use crate::session::options::{LOOKUP_OPTIONS, is_of_module};

/// What the rest of the repo says about its data.
#[derive(Default)]
pub struct Declared<'a> {
    /// The variables that site.yaml sets for any node.
    pub site_variables: &'a [String],
    /// The keys that `Sensitive` parameters read.
    pub secret_keys: &'a [String],
    /// The classes of Puppet code, whose variables data can name.
    pub puppet_classes: &'a [&'a str],
}

pub struct DataCheck {
    /// The errors and warnings, in the order of their files and lines.
    pub diagnostics: Vec<Diagnostic>,
    /// Every top-level key that a lookup can reach, once for each file that has it.
    pub keys: Vec<DataKey>,
}

pub struct DataKey {
    pub name: String,
    pub position: Position,
    /// The value as it is written: neither decrypted nor interpolated.
    pub value: Value,
    /// The module whose data has the key, or `None` for the environment's.
    pub module: Option<String>,
}

struct Checker<'a> {
    hiera: &'a Hiera,
    puppet_classes: &'a [&'a str],
    /// The scope of no node in particular. It only tells who sets a variable.
    scope: Scope,
    secrecy: Secrecy,
    key_names: BTreeSet<String>,
    /// Whether some data could not be read, so that a key may only seem to be missing.
    incomplete: bool,
    found: IndexSet<Diagnostic>,
}

impl Hiera {
    /// Reads every hiera.yaml, and every file that a level names for some node. Needs no key.
    pub fn check(&self, declared: &Declared) -> DataCheck {
        let scope = Scope::new("", "", Map::new()).site(Map::new(), declared.site_variables);
        let mut checker = Checker {
            hiera: self,
            puppet_classes: declared.puppet_classes,
            scope,
            secrecy: Secrecy::new(declared.secret_keys),
            key_names: BTreeSet::new(),
            incomplete: false,
            found: IndexSet::new(),
        };
        let files = checker.data_files();
        let keys: Vec<_> = files.iter().flat_map(DataFile::keys).collect();
        checker.key_names = keys.iter().map(|key| key.name.clone()).collect();
        files.iter().for_each(|file| checker.secrecy.learn(self, file));
        for file in &files {
            checker.file(file);
            checker.secrets_chosen_by_facts(file);
        }
        let mut diagnostics = Vec::from_iter(checker.found);
        diagnostics.sort_by(|a, b| a.location.cmp(&b.location));
        DataCheck { diagnostics, keys }
    }
}

impl Checker<'_> {
    fn report(&mut self, diagnostic: Diagnostic) {
        self.found.insert(diagnostic);
    }
}

impl DataFile {
    fn keys(&self) -> impl Iterator<Item = DataKey> {
        self.entries().filter_map(|(key, value)| {
            let name = key.as_str().filter(|name| *name != LOOKUP_OPTIONS)?;
            let position = key.position()?;
            let module = self.module.clone();
            let reachable = module.as_ref().is_none_or(|module| is_of_module(name, module));
            if !reachable {
                return None;
            }
            Some(DataKey { name: name.to_owned(), position, value: value.clone(), module })
        })
    }
}

impl DataCheck {
    /// Warns of the environment's data that had no part in any answer of these sessions. A file
    /// that is unread as a whole gets one warning.
    pub fn unread<'a>(&self, reads: impl IntoIterator<Item = &'a Reads>) -> Vec<Diagnostic> {
        let keys: Vec<_> = reads.into_iter().flat_map(Reads::keys).collect();
        let asked: BTreeSet<_> = keys.iter().map(|read| read.key.as_str()).collect();
        let used: BTreeSet<_> = keys.iter().flat_map(|read| &read.found).collect();
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for key in self.keys.iter().filter(|key| key.module.is_none()) {
            by_file.entry(key.position.file).or_default().push(key);
        }
        let mut warnings = Vec::new();
        for (file, keys) in by_file {
            let unread: Vec<_> = keys.iter().filter(|key| !used.contains(&key.position)).collect();
            if unread.len() == keys.len() && keys.len() > 1 {
                let message = format!("no node reads any of the {} keys of {file}", keys.len());
                warnings.push(Diagnostic::warning(message).at(keys[0].position).masked());
                continue;
            }
            warnings.extend(unread.iter().map(|DataKey { name, position, .. }| {
                let hint = if asked.contains(name.as_str()) {
                    Some("the nodes that ask for it get it from another file".to_owned())
                } else {
                    cm_diagnostic::did_you_mean(name, &asked)
                };
                let warning = Diagnostic::warning(format!("no node reads this `{name}`"));
                warning.at(*position).masked().maybe_hint(hint)
            }));
        }
        warnings
    }
}
