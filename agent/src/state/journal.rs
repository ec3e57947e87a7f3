//! How far a member of a rollout group has got with a change, and what its files held before.
//!
//! Invariant: each step is on disk before it is taken, so the next run can finish any change or
//! take it back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cm_api::RolloutFailure;
use cm_catalog::Digest;
use cm_system::fs::{self, Dir};
use serde::{Deserialize, Serialize};

use super::{Record, Secrecy, StateError};

const FOLDER: &str = "rollouts";
const FILE: &str = "journal.json";

pub(crate) struct Journal {
    folder: PathBuf,
    record: Record,
    pub now: Entries,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Entries {
    /// True once the service has been healthy, so that the files on disk are a configuration that
    /// it can start on.
    pub has_been_healthy: bool,
    pub attempt: Option<Attempt>,
    /// The last change, while a failure may still be blamed on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watch: Option<Watch>,
    /// A slot that the server could not be given back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreturned_slot: Option<u64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Watch {
    pub slot: u64,
    /// What a rollback needs, for as long as the rollout is under way.
    pub attempt: Option<Attempt>,
    /// The catalog's revision, and its digest for the group.
    pub revision: String,
    pub digest: Digest,
    pub since: jiff::Timestamp,
    /// How often systemd had restarted the unit, in that boot.
    pub boot: String,
    pub restarts: u32,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub slot: u64,
    pub phase: Phase,
    /// References to the resources that the attempt has changed.
    pub resources: BTreeSet<String>,
    /// The saved files, in the order in which they were changed.
    pub files: Vec<SavedFile>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    Changing,
    /// The service may have read the new files.
    Restarted,
    GoingBack(RolloutFailure),
    /// The member has rolled back, and the server has yet to hear of it.
    Failed(RolloutFailure),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedFile {
    pub path: PathBuf,
    /// A reference to the resource that changed it.
    pub by: String,
    /// What was at the path before, or `None` if nothing was.
    pub was: Option<SavedEntry>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedEntry {
    pub shape: SavedShape,
    pub uid: u32,
    pub gid: u32,
    pub mode: u32,
    pub secrecy: Option<Secrecy>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SavedShape {
    /// A file, whose bytes are at [`Journal::copy`].
    File,
    Directory,
    Link(PathBuf),
}

/// Whether this node has taken part in a rollout group.
pub fn is_in_a_group(state: &Path) -> bool {
    state.join(FOLDER).exists()
}

impl Journal {
    pub fn load(state: &Path, unit: &str, warnings: &mut Vec<String>) -> Result<Self, StateError> {
        let folder = state.join(FOLDER).join(Digest::of(unit).to_string());
        let record = Record { path: folder.join(FILE), read_only: false };
        let now = record.load(&format!("a change to {unit} cannot be taken back"), warnings)?;
        Ok(Self { folder, record, now })
    }

    pub fn save(&self) -> cm_system::Result<()> {
        fs::create_dirs(&self.folder, 0o700)?;
        self.record.save(Some(&self.now))?;
        let is_watched = self.now.watch.as_ref().is_some_and(|watch| watch.attempt.is_some());
        if self.now.attempt.is_none() && !is_watched {
            let folder = Dir::open(&self.folder)?;
            let copies = folder.names()?.into_iter().filter(|name| name != FILE);
            copies.into_iter().try_for_each(|name| folder.remove_file(&name))?;
        }
        Ok(())
    }

    /// Where the old bytes of the attempt's file with this index are kept.
    pub fn copy(&self, index: usize) -> PathBuf {
        self.folder.join(index.to_string())
    }
}
