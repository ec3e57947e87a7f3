//! What the server tells a site's alert webhook.

use cm_catalog::NodeName;
use serde::{Deserialize, Serialize};

/// An alert displays as the `text` that chat services show.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Alert {
    /// A real run failed, and the one before it had not.
    #[display("{node} has started failing: {reason}")]
    NodeFailing { node: NodeName, environment: Option<String>, report: String, reason: String },
    #[display("the rollout of {group} in {environment} has halted at {node}: {reason}")]
    RolloutHalted { environment: String, group: String, node: NodeName, reason: String },
    #[display("{node} has failed after the rollout of {group} in {environment} ended: {reason}")]
    RolloutMemberFailed { environment: String, group: String, node: NodeName, reason: String },
}
