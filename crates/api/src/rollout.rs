//! What members of a rollout group tell the server, and what operators see of that.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use cm_catalog::types::Members;
use cm_catalog::{Digest, NodeName};
use derive_more::Display;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// How long a proof of health counts, and how long after asking a holder may act on its grant.
pub const FRESH_FOR: Duration = Duration::from_secs(10);
/// How long a slot lasts without a renewal. It is well over [`FRESH_FOR`].
pub const SLOT_LEASE: Duration = Duration::from_secs(30);

/// How often a daemon tells the server how its member is.
pub const HEALTH_HEARTBEAT: Duration = Duration::from_secs(20);

/// Health that is older than this is shown as unknown.
pub const HEALTH_SHOWN_FOR: Duration = Duration::from_secs(60);

/// `POST /v1/rollouts/GROUP/slot`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SlotRequest {
    /// Like `revision`, `members` and `max_unavailable`, as the caller's catalog has it.
    pub environment: String,
    pub revision: String,
    pub members: Members,
    pub max_unavailable: u32,
    pub wish: SlotAction,
    /// From an answer that came before the probes began. Without it they prove nothing.
    #[serde(default)]
    pub stamp: Option<Stamp>,
    /// The caller's own.
    #[serde(default)]
    pub health: Option<Condition>,
    /// Whether the caller's probes of other members passed.
    #[serde(default)]
    pub seen: BTreeMap<NodeName, bool>,
    /// Whether the caller has just stayed healthy on its change for `rollout.soak`. An agent that
    /// does not know of soaking leaves it out.
    #[serde(default)]
    pub soaked: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relapse: Option<Relapse>,
}

/// A member has failed after the rollout of its change had ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Relapse {
    /// The slot under which it made the change.
    pub slot: u64,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "to", rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(rename = "Wish"))]
pub enum SlotAction {
    /// Only to say how the caller is.
    Report,
    /// To be answered once another member wants proof of health, or after 20 seconds.
    Listen,
    /// To wait in line, and hear whether a slot would be granted.
    Queue {
        ailing: bool,
    },
    /// `ailing` says that the caller has been running and unhealthy for some time. `slot` is the
    /// one that it holds already.
    Take {
        ailing: bool,
        slot: Option<u64>,
    },
    Renew {
        slot: u64,
    },
    Release {
        slot: u64,
        failure: Option<RolloutFailure>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RolloutFailure {
    pub reason: String,
    /// The revision that was tried, and its [`cm_catalog::Catalog::rollout_digest`].
    pub revision: String,
    pub digest: Digest,
    /// The managed units whose restarts reach the member, which only its systemd knows.
    #[serde(default)]
    pub upstream: BTreeSet<String>,
}

/// A moment by the server's clock. The round counts up whenever earlier proofs become void.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Stamp {
    pub round: u64,
    pub time: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Condition {
    #[display("healthy")]
    Healthy,
    #[display("unhealthy")]
    Unhealthy,
    /// Its unit is not active.
    #[display("stopped")]
    Stopped,
    #[display("unknown")]
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SlotAnswer {
    pub stamp: Stamp,
    #[serde(flatten)]
    pub ruling: Ruling,
    /// Another member waits for the caller to prove its health.
    pub proof_wanted: bool,
    /// Another member holds a slot.
    pub busy: bool,
    /// Another member has just asked for one.
    #[serde(default)]
    pub queued: bool,
    /// Another member has soaked the change that the caller has a slot for.
    #[serde(default)]
    pub cleared: bool,
    /// The number of the first slot of the rollout that is under way.
    #[serde(default)]
    pub under_way_since: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "ruling", rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Ruling {
    Noted,
    Granted {
        slot: u64,
    },
    /// To [`SlotAction::Queue`]: a slot would be granted.
    Ready,
    /// For other members.
    Wait {
        reason: String,
    },
    Paused {
        reason: String,
    },
    Halted {
        reason: String,
        node: NodeName,
    },
    /// The caller's catalog is not of the revision that is deployed.
    Outdated,
    /// To [`SlotAction::Renew`]: the slot has lapsed, or is not the caller's.
    Lost,
}

/// An item of `GET /v1/rollouts`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RolloutStatus {
    pub environment: String,
    pub group: String,
    pub state: RolloutState,
    pub max_unavailable: u32,
    /// How many members were found healthy within [`HEALTH_SHOWN_FOR`].
    pub healthy: usize,
    pub total: usize,
    pub paused: Option<RolloutPause>,
    pub halted: Option<RolloutHalt>,
    pub members: Vec<RolloutMember>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum RolloutState {
    #[display("idle")]
    Idle,
    #[display("rolling")]
    Rolling,
    #[display("paused")]
    Paused,
    #[display("halted")]
    Halted,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RolloutPause {
    pub by: String,
    pub since: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RolloutHalt {
    pub node: NodeName,
    pub since: Timestamp,
    pub revision: String,
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RolloutMember {
    pub name: NodeName,
    pub health: Condition,
    /// When `health` was found, by the member itself or by another.
    pub checked: Option<Timestamp>,
    pub activity: Activity,
    pub since: Option<Timestamp>,
    /// Why it waits.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Activity {
    #[display("idle")]
    Idle,
    #[display("waiting")]
    Waiting,
    /// It holds a slot.
    #[display("changing")]
    Changing,
    /// It was stopped, and so needed none.
    #[display("starting")]
    Starting,
    /// Its slot lapsed, and it has not said how its change went.
    #[display("lost")]
    Lost,
}

/// `POST /v1/rollouts/GROUP/pause` and `resume`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RolloutOrder {
    /// Defaults to `production`.
    #[serde(default)]
    pub environment: Option<String>,
}
