//! A version that the solver may choose.

use semver::Version;

use crate::{Locked, Requires};

#[derive(Debug, Clone)]
pub(super) struct Candidate {
    pub version: Option<Version>,
    pub requires: Requires,
    /// The entry for the lock, or `None` for one of the repo's own modules.
    pub locked: Option<Locked>,
}

impl From<Locked> for Candidate {
    fn from(locked: Locked) -> Self {
        let requires = locked.requires().cloned().unwrap_or_default();
        Self { version: locked.version().cloned(), requires, locked: Some(locked) }
    }
}
