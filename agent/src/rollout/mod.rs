//! A node's side of a rollout: probing health, taking slots from the server, and rolling back.
//!
//! The engine sees only the [`RolloutGate`], which it asks before each change. Between runs, the
//! daemon's [`Watchers`] keep in touch with the server.

mod gate;
mod health;
mod lease;
mod member;
mod probe;
mod roll_back;
mod slot_client;
mod soak;
mod watchers;

pub(crate) use gate::RolloutGate;
use lease::Lease;
use probe::{condition, probe};
use slot_client::{POLL, SlotClient, WaitLimit};
pub(crate) use watchers::Watchers;

use crate::change::Verdict;

/// Whether a change may be made now.
pub(crate) enum GateDecision {
    Free,
    /// The server had to be asked, which takes time: the change must be planned anew.
    Granted,
    Held(Verdict),
}

/// Where a run left this node in one group.
pub struct GroupStatus {
    server: SlotClient,
    unit: String,
    /// True if the node has changes to make, and got no slot for them.
    is_waiting: bool,
    /// How often systemd had restarted the unit at its last change, while that change is watched.
    watched_restarts: Option<u32>,
}
