//! What earlier runs noted about a resource: the values that it declared, and whether a change of
//! several steps was left unfinished.

use std::path::{Path, PathBuf};

use cm_catalog::{Digest, Resource};

use super::RunContext;
use crate::state::Earlier;

impl RunContext<'_> {
    /// What `resource` declared in earlier runs. A file does not say which of its entries cm wrote,
    /// so this is how a replaced key or a removed host's aliases are told from somebody else's.
    pub fn declared_earlier(&self, resource: &Resource) -> Earlier {
        self.ledger().declared(&resource.to_string())
    }

    /// Replaces what [`Self::declared_earlier`] gives. The values must not be secret.
    pub fn remember_declared(&self, resource: &Resource, values: Vec<String>) {
        self.ledger().set_declared(resource.to_string(), values);
    }

    pub fn is_unfinished(&self, resource: &Resource) -> bool {
        self.unfinished_note(resource).exists()
    }

    /// Whether the resource is unfinished, and nobody has changed `path` since that was noted.
    pub fn is_unfinished_at(&self, resource: &Resource, path: &Path) -> bool {
        let modified = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
        let noted = modified(&self.unfinished_note(resource));
        noted.is_some() && modified(path) <= noted
    }

    pub(crate) fn unfinished_note(&self, resource: &Resource) -> PathBuf {
        self.state_dir().join("unfinished").join(Digest::of(resource.to_string()).to_string())
    }
}
