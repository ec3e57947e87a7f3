//! modules.lock: exactly which modules a repo uses.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use cm_catalog::Digest;
use cm_diagnostic::{Diagnostic, FileName};
use cm_git::Commit;
use semver::{Version, VersionReq};
use serde::{Deserialize, Serialize};

use crate::wanted::Source;
use crate::{Name, Requires, Result, failed};

pub(crate) const FILE: &str = "modules.lock";
const VERSION: u32 = 1;
const HEADING: &str = "# Written by `cm module`. Commit it, and make changes in modules.yaml.\n";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Lock {
    pub(crate) modules: BTreeMap<Name, Locked>,
}

/// One module's entry in the lock. It displays as "1.2.0", or as "1.2.0 (v1, 0123456789ab)" for a
/// module from git.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "source", rename_all = "snake_case", deny_unknown_fields)]
pub enum Locked {
    Registry {
        version: Version,
        sha256: Digest,
        #[serde(default, skip_serializing_if = "Requires::is_empty")]
        requires: Requires,
    },
    Git {
        git: String,
        #[serde(rename = "ref")]
        full_ref: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        path: Option<String>,
        commit: Commit,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        version: Option<Version>,
        sha256: Digest,
        #[serde(default, skip_serializing_if = "Requires::is_empty")]
        requires: Requires,
    },
    /// A directory that is used as it is at the moment, like one of the repo's own modules.
    Path { path: String },
}

/// How one module differs between two locks. Displays as "~ nginx 1.0.0 -> 1.1.0".
pub struct Change<'a> {
    name: &'a Name,
    old: Option<&'a Locked>,
    new: Option<&'a Locked>,
}

#[derive(Serialize, Deserialize)]
struct Stored<Modules> {
    version: u32,
    modules: Modules,
}

impl Lock {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let damaged = |error: serde_yaml::Error| {
            let place = error.location().map(|at| (at.line() as u32, at.column() as u32));
            Diagnostic::error(format!("{FILE} is damaged: {error}"))
                .at(place.map(|(line, column)| FileName::new(FILE).at(line, column)))
                .hint("after a merge conflict, take either side's file and run `cm module install`")
        };
        let head: Stored<Option<serde::de::IgnoredAny>> =
            serde_yaml::from_str(text).map_err(damaged)?;
        if head.version != VERSION {
            let message =
                format!("{FILE} is of version {}, and this cm reads {VERSION}", head.version);
            return Err(Diagnostic::error(message).hint("upgrade cm"));
        }
        Ok(Self { modules: serde_yaml::from_str::<Stored<_>>(text).map_err(damaged)?.modules })
    }

    pub(crate) fn to_text(&self) -> Result<String> {
        let stored = Stored { version: VERSION, modules: &self.modules };
        Ok(HEADING.to_owned() + &serde_yaml::to_string(&stored).map_err(failed)?)
    }

    pub fn modules(&self) -> &BTreeMap<Name, Locked> {
        &self.modules
    }

    pub fn changes_to<'a>(&'a self, new: &'a Self) -> Vec<Change<'a>> {
        let names: BTreeSet<&Name> = self.modules.keys().chain(new.modules.keys()).collect();
        let change =
            |name| Change { name, old: self.modules.get(name), new: new.modules.get(name) };
        names.into_iter().map(change).filter(|change| change.old != change.new).collect()
    }
}

impl Locked {
    pub fn version(&self) -> Option<&Version> {
        match self {
            Self::Registry { version, .. } => Some(version),
            Self::Git { version, .. } => version.as_ref(),
            Self::Path { .. } => None,
        }
    }

    pub(crate) fn sha256(&self) -> Option<Digest> {
        match self {
            Self::Registry { sha256, .. } | Self::Git { sha256, .. } => Some(*sha256),
            Self::Path { .. } => None,
        }
    }

    pub(crate) fn requires(&self) -> Option<&Requires> {
        match self {
            Self::Registry { requires, .. } | Self::Git { requires, .. } => Some(requires),
            Self::Path { .. } => None,
        }
    }

    /// Whether this is something that `source` could have resolved to.
    pub(crate) fn is_from(&self, source: &Source) -> bool {
        match (self, source) {
            (Self::Registry { version, .. }, Source::Registry(range)) => range.matches(version),
            (Self::Git { git, full_ref, path, commit, .. }, Source::Git(source)) => {
                (git, full_ref, path) == (&source.shown, &source.full_ref(), &source.path)
                    && full_ref.parse::<Commit>().ok().is_none_or(|named| named == *commit)
            }
            (Self::Path { path }, Source::Path(wanted)) => path == wanted,
            _ => false,
        }
    }
}

/// A module that states no version fits any range.
pub(crate) fn fits(version: Option<&Version>, range: &VersionReq) -> bool {
    version.is_none_or(|version| range.matches(version))
}

impl fmt::Display for Locked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry { version, .. } => write!(f, "{version}"),
            Self::Git { full_ref, commit, version, .. } => {
                version.iter().try_for_each(|version| write!(f, "{version} "))?;
                match full_ref.splitn(3, '/').nth(2) {
                    Some(name) => write!(f, "({name}, {})", commit.short()),
                    None => write!(f, "({})", commit.short()),
                }
            }
            Self::Path { path } => write!(f, "({path})"),
        }
    }
}

impl fmt::Display for Change<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name;
        match (self.old, self.new) {
            (Some(old), Some(new)) => write!(f, "~ {name} {old} -> {new}"),
            (Some(old), None) => write!(f, "- {name} {old}"),
            (None, Some(new)) => write!(f, "+ {name} {new}"),
            (None, None) => Ok(()),
        }
    }
}
