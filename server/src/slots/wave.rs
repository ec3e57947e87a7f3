//! One change on its way through a group: whether it has proved itself, and who has yet to take it.

use std::collections::BTreeSet;
use std::time::Duration;

use cm_catalog::NodeName;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::is_within;

/// With no turn for this long, and nobody in line, a rollout has ended although members are missing.
/// Otherwise one that is gone for good would have the others go back after any later crash.
pub(super) const LONGEST_GAP: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Wave {
    /// The number of the first slot of the rollout, which a deploy in its course does not end.
    pub first_slot: u64,
    revision: String,
    /// The members that were granted a slot for this change.
    takers: BTreeSet<NodeName>,
    /// The members that have ended a run with nothing left to change since this wave began.
    done: BTreeSet<NodeName>,
    /// The time from which other members may take the change.
    cleared: Option<Timestamp>,
    last_turn: Timestamp,
}

impl Wave {
    pub fn new(first_slot: u64, revision: &str, now: Timestamp) -> Self {
        let (takers, done) = Default::default();
        Self { first_slot, revision: revision.into(), takers, done, cleared: None, last_turn: now }
    }

    /// Whether what `node` is about to change belongs to this wave. A member that has had its turn,
    /// or had nothing to change, comes with another change.
    pub fn covers(&self, node: &NodeName, revision: &str, now: Timestamp) -> bool {
        self.revision == revision && !self.done.contains(node) && self.is_recent(now)
    }

    pub fn is_done_with(&self, node: &NodeName) -> bool {
        self.done.contains(node)
    }

    pub fn is_cleared(&self, now: Timestamp) -> bool {
        self.cleared.is_some_and(|from| from <= now)
    }

    /// Whether the server is letting the soak time pass, because the first member's agent does not
    /// soak.
    pub fn is_soaking(&self, now: Timestamp) -> bool {
        self.cleared.is_some_and(|from| now < from && self.is_recent(now))
    }

    pub fn awaits_members(&self, members: usize, now: Timestamp) -> bool {
        self.done.len() < members && self.is_recent(now)
    }

    pub fn grant(&mut self, node: &NodeName, now: Timestamp) {
        self.takers.insert(node.clone());
        self.last_turn = now;
    }

    pub fn note_renewal(&mut self, now: Timestamp) {
        self.last_turn = now;
    }

    /// What members have proved so far no longer counts, so the next one soaks the change again.
    pub fn distrust(&mut self) {
        self.cleared = None;
        self.takers.clear();
    }

    /// Notes that a run of `node` at `revision` has ended, and needs no further slot. If the node
    /// is healthy on the change, `clears` is the time from which others may take it.
    pub fn note_run_ended(&mut self, node: &NodeName, revision: &str, clears: Option<Timestamp>) {
        if self.revision == revision {
            self.done.insert(node.clone());
            if self.takers.contains(node) {
                self.cleared = self.cleared.or(clears);
            }
        }
    }

    fn is_recent(&self, now: Timestamp) -> bool {
        is_within(LONGEST_GAP, self.last_turn, now)
    }
}
