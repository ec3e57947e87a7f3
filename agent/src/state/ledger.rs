//! The list of what cm manages: the last catalog's resources, the files that it created, and which
//! files hold secrets.
//!
//! Losing it errs on the safe side: every file then counts as adopted, and is never pruned.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cm_catalog::Resource;
use cm_catalog::types::Kind;
use serde::{Deserialize, Serialize};

use super::{Record, StateDir, StateError};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Secrecy {
    Secret,
    /// Only its owner may read it, yet cm wrote all of it and none of that is secret.
    Plain,
}

impl Secrecy {
    /// Nothing has to be remembered of a plain file that others may read anyway.
    pub fn of(is_secret: bool, is_private: bool) -> Option<Self> {
        if is_secret { Some(Self::Secret) } else { is_private.then_some(Self::Plain) }
    }
}

/// A path that is not UTF-8 is never noted. No catalog can name one.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    resources: BTreeSet<String>,
    /// By path, the resource that created it.
    created: BTreeMap<String, String>,
    secrecy: BTreeMap<String, Secrecy>,
    /// By oneshot service, the boot in which cm last ran it. systemd forgets that when it unloads one.
    oneshots: BTreeMap<String, String>,
}

pub(crate) struct Ledger {
    record: Record,
    now: Stored,
    changed: bool,
    has_unsaved_secret: bool,
}

fn key(path: &Path) -> &str {
    path.to_str().unwrap_or_default()
}

impl Ledger {
    pub fn load(
        state: &StateDir,
        frozen: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Self, StateError> {
        let record = Record { path: state.path().join("managed.json"), frozen };
        let now = record.load("what cm created so far counts as adopted", warnings)?;
        Ok(Self { record, now, changed: false, has_unsaved_secret: false })
    }

    pub fn knows(&self, path: &Path) -> bool {
        self.now.created.contains_key(key(path))
    }

    pub fn was_in_last_catalog(&self, resource: &Resource) -> bool {
        self.now.resources.contains(&resource.to_string())
    }

    pub fn secrecy(&self, path: &Path) -> Option<Secrecy> {
        self.now.secrecy.get(key(path)).copied()
    }

    pub fn set_secrecy(&mut self, path: &Path, secrecy: Option<Secrecy>) {
        if secrecy != self.secrecy(path) && !key(path).is_empty() {
            self.changed = true;
            self.has_unsaved_secret |= secrecy == Some(Secrecy::Secret);
            match secrecy {
                Some(secrecy) => self.now.secrecy.insert(key(path).to_owned(), secrecy),
                None => self.now.secrecy.remove(key(path)),
            };
        }
    }

    pub fn created(&mut self, path: &Path, by: &Resource) {
        if matches!(by.kind(), Kind::File | Kind::Unit) && !key(path).is_empty() {
            self.changed = true;
            self.now.created.insert(key(path).to_owned(), by.to_string());
        }
    }

    /// From now on the path counts as adopted.
    pub fn disown(&mut self, path: &Path) {
        self.changed |= self.now.created.remove(key(path)).is_some();
    }

    /// The path is gone.
    pub fn forget(&mut self, path: &Path) {
        self.disown(path);
        self.set_secrecy(path, None);
    }

    pub fn created_by_others_than(&self, resources: &BTreeSet<String>) -> Vec<(PathBuf, String)> {
        let created = self.now.created.iter().filter(|(_, by)| !resources.contains(*by));
        created.map(|(path, by)| (path.into(), by.clone())).collect()
    }

    pub fn has_run(&self, unit: &str, boot: &str) -> bool {
        self.now.oneshots.get(unit).is_some_and(|last| last == boot)
    }

    pub fn note_run(&mut self, unit: &str, boot: String) {
        self.now.oneshots.retain(|_, last| *last == boot);
        self.now.oneshots.insert(unit.to_owned(), boot);
        self.changed = true;
    }

    /// Gives those of the last catalog that are not among these.
    pub fn replace_resources(&mut self, resources: BTreeSet<String>) -> BTreeSet<String> {
        self.changed |= resources != self.now.resources;
        let before = std::mem::replace(&mut self.now.resources, resources);
        before.difference(&self.now.resources).cloned().collect()
    }

    /// Costs nothing unless something has changed.
    pub fn save(&mut self) -> cm_system::Result<()> {
        if self.changed {
            self.record.save(Some(&self.now))?;
            self.changed = false;
            self.has_unsaved_secret = false;
        }
        Ok(())
    }

    /// Saves only if a path has become secret. All else can wait for the end of the run.
    pub fn save_new_secrets(&mut self) -> cm_system::Result<()> {
        if self.has_unsaved_secret { self.save() } else { Ok(()) }
    }
}
