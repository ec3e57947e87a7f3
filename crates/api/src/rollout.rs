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
    /// The environment. It, `revision`, `members` and `max_unavailable` come from the caller's
    /// catalog.
    pub environment: String,
    pub revision: String,
    pub members: Members,
    pub max_unavailable: u32,
    pub wish: SlotAction,
    /// The stamp of an answer that came before the probes began. Without it they prove nothing.
    #[serde(default)]
    pub stamp: Option<Stamp>,
    /// The caller's own health.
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
    /// The slot under which the member made the change.
    pub slot: u64,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
// Messages and the OpenAPI document call this `Wish`, as it was released.
#[serde(tag = "to", rename_all = "snake_case", expecting = "internally tagged enum Wish")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(rename = "Wish"))]
pub enum SlotAction {
    /// The caller only says how it is.
    Report,
    /// The caller is answered once another member wants proof of health, or after 20 seconds.
    Listen,
    /// The caller waits in line, and hears whether a slot would be granted.
    Queue {
        ailing: bool,
    },
    /// The caller asks for a slot. `ailing` says that it has been running and unhealthy for some
    /// time. `slot` is the one that it holds already.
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
    /// The revision that was tried. `digest` covers the member's resources in it.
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
    /// The member's unit is not active.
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
    /// Whether another member waits for the caller to prove its health.
    pub proof_wanted: bool,
    /// Whether another member holds a slot, or a change is soaking.
    pub busy: bool,
    /// Whether another member has just asked for a slot.
    #[serde(default)]
    pub queued: bool,
    /// Whether another member has soaked the change that the caller has a slot for.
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
    /// A slot would be granted. This answers `queue`.
    Ready,
    /// The caller must wait for other members.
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
    /// The slot has lapsed, or is not the caller's. This answers `renew`.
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
    /// How many members were found healthy within the last minute.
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
    /// Why the member waits, or that it failed after its last change.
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
    /// The member holds a slot.
    #[display("changing")]
    Changing,
    /// The member was stopped, and so did not have to wait for a slot.
    #[display("starting")]
    Starting,
    /// The member's slot lapsed, and it has not said how its change went.
    #[display("lost")]
    Lost,
}

/// `POST /v1/rollouts/GROUP/pause` and `resume`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RolloutOrder {
    /// The group's environment. The default is `production`.
    #[serde(default)]
    pub environment: Option<String>,
}
