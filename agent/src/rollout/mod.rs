//! A member's side of a rollout: probing health, and talking to the server about slots. The engine
//! decides when a slot is needed, and the daemon keeps in touch between runs.

mod contact;
mod gate;
mod health;
mod lease;
mod member;
mod probe;
mod roll_back;
mod soak;
mod watchers;

pub use contact::{Contact, POLL, Patience};
pub(crate) use gate::{Admission, Rollouts};
pub use lease::Lease;
pub use probe::{condition, probe};
pub(crate) use watchers::Watchers;

/// Where a run left this node in one group.
pub struct Standing {
    pub contact: Contact,
    pub unit: String,
    /// It has changes to make, and got no slot for them.
    pub is_waiting: bool,
    /// While its last change is watched: how often systemd had restarted the unit by then.
    pub watched_restarts: Option<u32>,
}
