//! Pushes: what an operator asks for, and the orders that daemons get and answer.

use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use cm_catalog::NodeName;
use cm_catalog::report::{Counts, Event, Status};
use derive_more::Display;
use serde::{Deserialize, Serialize};

/// How long a server holds a request that waits for news. Load balancers often end a connection
/// that is silent for 50 or 60 seconds.
pub const LONGEST_HOLD: Duration = Duration::from_secs(45);
/// How often a daemon says that it is still running an order.
pub const ORDER_HEARTBEAT: Duration = Duration::from_secs(15);

/// `POST /v1/pushes`. An unknown field is refused, as it may be meant to make the push safer.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PushRequest {
    /// The nodes, in the order in which they run.
    pub nodes: Vec<NodeName>,
    pub noop: bool,
    /// How many nodes run first. The others run only if all of these succeed.
    pub canary: u32,
    /// How many nodes run together. The default is all of them.
    pub batch: Option<Share>,
    /// How many nodes may fail. After more failures, no further batch starts.
    pub max_failures: Share,
    /// How long a daemon has to take its order before it counts as unreachable.
    pub connect_timeout_seconds: NonZeroU32,
}

impl Default for PushRequest {
    fn default() -> Self {
        Self {
            nodes: Vec::new(),
            noop: false,
            canary: 0,
            batch: None,
            max_failures: Share::Nodes(0),
            connect_timeout_seconds: NonZeroU32::MIN.saturating_add(14),
        }
    }
}

/// A part of a push's nodes, written `10` or `25%`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value", into = "String")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(schema_with = "crate::schema::share"))]
pub enum Share {
    Nodes(u32),
    #[display("{_0}%")]
    Percent(u8),
}

impl Share {
    /// Rounds down.
    pub fn of(self, total: usize) -> usize {
        match self {
            Self::Nodes(count) => count as usize,
            Self::Percent(percent) => total * usize::from(percent) / 100,
        }
    }

    pub fn is_zero(self) -> bool {
        matches!(self, Self::Nodes(0) | Self::Percent(0))
    }
}

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let share = match text.strip_suffix('%') {
            Some(number) => number.parse().ok().filter(|it| *it <= 100).map(Self::Percent),
            None => text.parse().ok().map(Self::Nodes),
        };
        share
            .ok_or_else(|| format!("{text:?} is not a number of nodes, or a percentage up to 100%"))
    }
}

impl TryFrom<serde_json::Value> for Share {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

impl From<Share> for String {
    fn from(share: Share) -> Self {
        share.to_string()
    }
}

/// The answer of the routes below `/v1/pushes`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Push {
    pub id: i64,
    pub noop: bool,
    /// A number that grows with every change. Give it as `after` to wait for the next.
    pub version: i64,
    /// Whether no node is running, and no other will start.
    pub ended: bool,
    /// Why some nodes are skipped.
    pub stopped: Option<String>,
    pub nodes: Vec<PushedNode>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PushedNode {
    pub name: NodeName,
    /// The node's batch, counted from 1. The canaries are batch 0.
    pub batch: i64,
    pub status: PushStatus,
    /// What the daemon said, once it has.
    pub result: Option<RunResult>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum PushStatus {
    /// The node's batch has not started.
    #[display("queued")]
    Queued,
    /// The node's daemon has yet to take the order.
    #[display("offered")]
    Offered,
    #[display("running")]
    Running,
    #[display("unchanged")]
    Unchanged,
    #[display("changed")]
    Changed,
    #[display("pending")]
    Pending,
    #[display("failed")]
    Failed,
    /// No daemon took the order.
    #[display("unreachable")]
    Unreachable,
    /// The node's daemon fell silent, or started anew, during the run.
    #[display("lost")]
    Lost,
    /// The push was stopped before the node's turn.
    #[display("skipped")]
    Skipped,
}

impl PushStatus {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Offered | Self::Running)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Unreachable | Self::Lost)
    }
}

impl From<Status> for PushStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Unchanged => Self::Unchanged,
            Status::Changed => Self::Changed,
            Status::Pending => Self::Pending,
            Status::Failed => Self::Failed,
        }
    }
}

/// `GET /v1/outdated`: one page of an environment's nodes has been compiled.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct OutdatedNodes {
    /// The page's nodes whose catalogs have changed. There may be none.
    pub nodes: Vec<NodeName>,
    /// The `after` of the next page. The last page has none.
    pub next: Option<NodeName>,
}

/// An order to run now, which is the answer to `GET /v1/orders`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Order {
    pub push: i64,
    pub noop: bool,
}

/// `POST /v1/orders/PUSH`. Without a result, the daemon takes the order or says that its run goes
/// on.
#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct OrderProgress {
    #[serde(default)]
    pub result: Option<RunResult>,
}

/// A run in brief. Its report has the rest.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RunResult {
    pub status: Status,
    /// Whether the run was a noop, by the order or by the node's own settings.
    pub noop: bool,
    /// The counts in words, or why nothing was applied.
    pub summary: String,
    /// The `id` of the run's report, if a run began.
    pub report: Option<String>,
    #[serde(default)]
    pub counts: Counts,
    /// The first few events, with failures before all others.
    #[serde(default)]
    pub events: Vec<Event>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_a_count_or_a_percentage() {
        let of_ten = |text: &str| text.parse::<Share>().map(|share| share.of(10)).ok();
        assert_eq!(["3", "25%", "100%", "5%"].map(of_ten), [3, 2, 10, 0].map(Some));
        assert_eq!(["", "%", "101%", "-1", "1.5", "a"].map(of_ten), [None; 6]);
        for (json, share) in [("4", Share::Nodes(4)), ("\"4%\"", Share::Percent(4))] {
            assert_eq!(serde_json::from_str::<Share>(json).unwrap(), share);
        }
    }
}
