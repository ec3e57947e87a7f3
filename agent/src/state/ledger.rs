//! The list of what cm manages: the last catalog's resources, the files that it created, and which
//! files hold secrets.
//!
//! Losing it errs on the safe side: every file then counts as adopted, and is never pruned.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cm_catalog::types::Kind;
use cm_catalog::{Catalog, Resource, ResourceRef};
use serde::{Deserialize, Serialize};

use super::{Record, StateDir, StateError};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Secrecy {
    Secret,
    /// Only the file's owner may read it, yet cm wrote all of it and none of that is secret.
    Plain,
}

impl Secrecy {
    /// Nothing has to be remembered of a plain file that others may read anyway.
    pub fn of(is_secret: bool, is_private: bool) -> Option<Self> {
        if is_secret {
            Some(Self::Secret)
        } else if is_private {
            Some(Self::Plain)
        } else {
            None
        }
    }
}

/// The ledger as it is stored. A path that is not UTF-8 is never noted, and no catalog can name
/// one.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    resources: BTreeSet<String>,
    /// The resource that created each path.
    created: BTreeMap<String, String>,
    secrecy: BTreeMap<String, Secrecy>,
    /// The boot in which cm last ran each oneshot service. systemd forgets that when it unloads
    /// one.
    oneshots: BTreeMap<String, String>,
    /// What each resource has declared: see [`Earlier`], whose `Unknown` is `null` here. The whole
    /// field is missing from the record of a version that did not keep it.
    declared: Option<BTreeMap<String, Option<Vec<String>>>>,
    /// The attributes whose secret the host may have. An entry outlasts its resource, which may
    /// come back.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    secret_attributes: SecretAttributes,
}

/// The names of attributes, by the reference of their resource.
pub(crate) type SecretAttributes = BTreeMap<String, BTreeSet<String>>;

/// The values that an entry of a shared file has had from cm, such as the digest of a key.
#[derive(Debug, Clone, PartialEq)]
pub enum Earlier {
    /// The list is empty for a resource that is new.
    Values(Vec<String>),
    /// The resource was managed by a version of cm that did not note its values.
    Unknown,
}

impl Earlier {
    pub fn values(&self) -> &[String] {
        match self {
            Self::Values(values) => values,
            Self::Unknown => &[],
        }
    }
}

pub(crate) struct Ledger {
    record: Record,
    now: Stored,
    changed: bool,
    is_urgent: bool,
}

fn key(path: &Path) -> &str {
    path.to_str().unwrap_or_default()
}

impl Ledger {
    pub fn load(
        state: &StateDir,
        read_only: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Self, StateError> {
        let record = Record { path: state.path().join("managed.json"), read_only };
        let mut now: Stored = record.load("what cm created so far counts as adopted", warnings)?;
        if now.declared.is_none() {
            let keys = now.resources.iter().filter(|resource| {
                ResourceRef::parse(resource).is_some_and(|it| it.is(Kind::SshAuthorizedKey))
            });
            now.declared = Some(keys.map(|resource| (resource.clone(), None)).collect());
        }
        Ok(Self { record, now, changed: false, is_urgent: false })
    }

    pub fn knows(&self, path: &Path) -> bool {
        self.now.created.contains_key(key(path))
    }

    pub fn was_in_last_catalog(&self, resource: &Resource) -> bool {
        self.now.resources.contains(&resource.to_string())
    }

    /// Notes the catalog's secret attributes. Gives those that were secret before, and are not now.
    pub fn note_secrets(&mut self, catalog: &Catalog) -> SecretAttributes {
        let mut earlier = self.now.secret_attributes.clone();
        for resource in catalog.resources.iter().filter(|it| !it.sensitive.is_empty()) {
            let reference = resource.to_string();
            for name in &resource.sensitive {
                if !earlier.get_mut(&reference).is_some_and(|names| names.remove(*name)) {
                    let noted = self.now.secret_attributes.entry(reference.clone()).or_default();
                    noted.insert((*name).to_owned());
                    (self.changed, self.is_urgent) = (true, true);
                }
            }
        }
        earlier.retain(|_, names| !names.is_empty());
        earlier
    }

    /// `resource` is as declared, so the attributes that it sets to plain values hold no secret. One
    /// that it no longer sets may still.
    pub fn forget_old_secrets(&mut self, resource: &Resource) {
        let all = &mut self.now.secret_attributes;
        let reference = if all.is_empty() { return } else { resource.to_string() };
        let Some(names) = all.get_mut(&reference) else { return };
        if names.iter().all(|name| resource.is_sensitive(name)) {
            return;
        }
        let given = serde_json::to_value(&resource.attributes).unwrap_or_default();
        // A command leaves nothing behind that a later run would show.
        let keeps_values = !resource.attributes.is_absent() && resource.kind() != Kind::Exec;
        let count = names.len();
        names.retain(|name| {
            resource.is_sensitive(name) || keeps_values && given.get(name).is_none()
        });
        self.changed |= names.len() < count;
        if names.is_empty() {
            all.remove(&reference);
        }
    }

    pub fn secrecy(&self, path: &Path) -> Option<Secrecy> {
        self.now.secrecy.get(key(path)).copied()
    }

    pub fn set_secrecy(&mut self, path: &Path, secrecy: Option<Secrecy>) {
        if secrecy != self.secrecy(path) && !key(path).is_empty() {
            self.changed = true;
            self.is_urgent |= secrecy == Some(Secrecy::Secret);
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

    /// Makes the path count as adopted, so that it is never pruned.
    pub fn disown(&mut self, path: &Path) {
        self.changed |= self.now.created.remove(key(path)).is_some();
    }

    /// Forgets a path that is gone.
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

    pub fn declared(&self, resource: &str) -> Earlier {
        match self.now.declared.as_ref().and_then(|all| all.get(resource)) {
            Some(None) => Earlier::Unknown,
            Some(Some(values)) => Earlier::Values(values.clone()),
            None => Earlier::Values(Vec::new()),
        }
    }

    pub fn set_declared(&mut self, resource: String, values: Vec<String>) {
        if self.declared(&resource) != Earlier::Values(values.clone()) {
            self.now.declared.get_or_insert_default().insert(resource, Some(values));
            self.changed = true;
            self.is_urgent = true;
        }
    }

    /// Notes the catalog's resources, and gives those of the last catalog that are not among them.
    pub fn replace_resources(&mut self, resources: BTreeSet<String>) -> BTreeSet<String> {
        self.changed |= resources != self.now.resources;
        self.now.declared.get_or_insert_default().retain(|it, _| resources.contains(it));
        let before = std::mem::replace(&mut self.now.resources, resources);
        before.difference(&self.now.resources).cloned().collect()
    }

    /// Saving costs nothing unless something has changed.
    pub fn save(&mut self) -> cm_system::Result<()> {
        if self.changed {
            self.record.save(Some(&self.now))?;
            self.changed = false;
            self.is_urgent = false;
        }
        Ok(())
    }

    /// Saves only if a path has become secret or an entry has new values, which must be known after
    /// a crash. All else can wait for the end of the run.
    pub fn save_if_urgent(&mut self) -> cm_system::Result<()> {
        if self.is_urgent { self.save() } else { Ok(()) }
    }
}
