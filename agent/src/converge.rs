//! What a resource type implements: observe, diff, apply.
//!
//! Invariant: noop cannot write. Every mutation is a method of [`Writer`], only the methods that a
//! real run calls get one, and a noop run cannot build one. `clippy.toml` keeps other writes out of the
//! types. The exception: [`Reader::query`] runs programs, which for `exec` guards are the user's own.

use std::path::PathBuf;

use cm_catalog::Resource;

use crate::change::{Applied, Description};
use crate::error::Result;
use crate::host::{FileChange, FileEdit, Reader, SimulatedHost, Writer};
use crate::state::Refresh;

/// Each resource type implements this for its attributes, and is listed in [`crate::types`].
pub trait Converge: Sized + 'static {
    type State;
    /// Reports, noop output and `apply` all use this one value, so they cannot disagree.
    type Change: Change;

    /// Whether other resources can refresh it. If not, [`Declared::refresh`] means `--replace`.
    const REFRESHES: bool = false;

    /// Whether each change is nothing but an edit of a shared file, which [`Change::file_edit`]
    /// gives. The engine then writes the edits of neighbouring resources together.
    const EDITS_SHARED_FILE: bool = false;

    /// Reads the host. State that is fetched in bulk belongs in [`Reader::cached`].
    fn observe(&self, it: &Declared, host: &Reader) -> Result<Self::State>;

    /// Compares without any I/O, so it is tested as a table. `None` means in sync.
    fn diff(&self, it: &Declared, state: Self::State) -> Result<Option<Self::Change>>;

    /// The refreshes that the change owes are on disk by now. If it fails they are withdrawn,
    /// unless it got as far as [`Writer::touched`].
    fn apply(&self, it: &Declared, change: &Self::Change, host: &mut Writer) -> Result<Applied>;

    /// Stands in for `apply` under noop: tells later resources what would be there by then.
    fn simulate(&self, _it: &Declared, _change: &Self::Change, _host: &mut SimulatedHost) {}

    /// The paths that this resource manages, which purging and pruning must leave alone.
    fn paths(&self, _title: &str) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether this change needs a slot, if the resource is one that can restart a member of a
    /// rollout group.
    fn disrupts(_change: &Self::Change) -> bool {
        true
    }

    /// Whether this change refreshes the resources that subscribe to it. One that only corrects a
    /// tool's records gives no service a reason to restart.
    fn notifies(_change: &Self::Change) -> bool {
        true
    }

    /// Whether this change may share [`Converge::apply_together`] with its neighbours in the
    /// catalog. They are of one type, and no edge runs between them.
    fn joins(_change: &Self::Change) -> bool {
        false
    }

    /// Whether `observe` is cheap, and does not depend on the changes that come just before it.
    /// Only then is the resource looked at for a batch that has begun.
    fn may_be_observed_early(&self) -> bool {
        true
    }

    /// Applies a batch, and gives one result for each of its changes, in order.
    fn apply_together(batch: &[Planned<Self>], host: &mut Writer) -> Vec<Result<Applied>> {
        batch.iter().map(|one| one.attributes.apply(&one.it, &one.change, host)).collect()
    }

    /// Clears up after a run that was killed. Every real run starts with it, whatever its catalog
    /// holds, so it must cost next to nothing when there is nothing to do.
    fn recover(_host: &mut Writer) -> Result<()> {
        Ok(())
    }

    /// Notes how the run has left the host. Every real run ends with it, as it starts with
    /// [`Converge::recover`].
    fn finish_run(_host: &mut Writer) -> Result<()> {
        Ok(())
    }

    /// Finishes what earlier resources deferred and `observe` depends on. Only a real run calls it.
    fn prepare(_host: &mut Writer) -> Result<()> {
        Ok(())
    }
}

/// What a type is told besides its attributes.
pub struct Declared<'a> {
    pub title: &'a str,
    pub resource: &'a Resource,
    /// The refresh that the resource is owed. It counts as delivered once the resource is in sync
    /// or applied.
    pub refresh: Option<Refresh>,
}

/// A change that is about to be applied.
pub struct Planned<'a, T: Converge> {
    /// The resource's index in the catalog.
    pub index: usize,
    pub attributes: &'a T,
    pub it: Declared<'a>,
    pub change: T::Change,
}

pub trait Change {
    fn describe(&self) -> Description;

    /// See [`Converge::EDITS_SHARED_FILE`].
    fn file_edit(&self) -> Option<&FileEdit> {
        None
    }
}

impl Change for FileChange {
    fn describe(&self) -> Description {
        self.description().clone()
    }
}
