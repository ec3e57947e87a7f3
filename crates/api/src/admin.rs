//! What operators send and receive.

use cm_catalog::report::{Report, Status};
use cm_catalog::{Facts, NodeName};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Labels, NameGlob};

/// `admin.yaml`: all that `cm` needs to reach a server. The certificates and the key are PEM.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AdminConfig {
    pub version: u32,
    pub server: String,
    pub ca: String,
    pub certificate: String,
    pub key: String,
}

impl AdminConfig {
    pub const VERSION: u32 = 1;
}

/// `POST /v1/tokens`. An unknown field is refused, as it may be meant to narrow the token.
#[derive(Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct TokenRequest {
    pub uses: u32,
    pub ttl_seconds: u64,
    pub certname: Option<NameGlob>,
    #[cfg_attr(feature = "schema", schemars(with = "crate::schema::Labels"))]
    pub labels: Labels,
}

impl Default for TokenRequest {
    fn default() -> Self {
        Self { uses: 1, ttl_seconds: 3600, certname: None, labels: Labels::new() }
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct TokenCreated {
    pub token: String,
    pub expires: Timestamp,
}

/// The query of a listing.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PageQuery<Cursor> {
    /// The last item of the page before: a node's `name`, or a report's `number`.
    pub after: Option<Cursor>,
    pub limit: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum NodeStatus {
    #[display("unchanged")]
    Unchanged,
    #[display("changed")]
    Changed,
    #[display("pending")]
    Pending,
    #[display("failed")]
    Failed,
    /// The node has run, and has since stopped reporting.
    #[display("stale")]
    Stale,
    /// The node has not yet reported a real run.
    #[display("new")]
    New,
    /// The node's agent has been told to make no runs.
    #[display("disabled")]
    Disabled,
}

/// An item of `GET /v1/nodes`. Times are by the server's clock.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct NodeSummary {
    pub name: NodeName,
    pub status: NodeStatus,
    /// Why the node's last real run failed, in one line, with `NODE` in place of its name.
    pub failure: Option<String>,
    /// Why the node's agent is disabled, by whom, and since when.
    #[serde(default)]
    pub disabled: Option<String>,
    /// The node's latest noop run, unless a real one has followed.
    pub last_noop: Option<NoopRun>,
    /// The environment that the node gets, unless it may choose another.
    pub environment: String,
    /// The other environment that the node chose for its last real run, if any.
    pub chosen_environment: Option<String>,
    /// The other environment that the node chooses for its usual runs, if any. One that it only
    /// tried out does not count.
    #[serde(default)]
    pub usual_environment: Option<String>,
    /// Whether an operator has pinned the node to its environment.
    #[serde(default)]
    pub pinned: bool,
    /// The revision that the node's last real run applied.
    pub revision: Option<String>,
    /// When the node's last real run ended.
    pub last_run: Option<Timestamp>,
    /// When the node last delivered a report, even that of a noop run.
    pub last_report: Option<Timestamp>,
    pub enrolled: Timestamp,
    pub certificate_expires: Timestamp,
    pub revoked: bool,
    /// Whether several machines use the node's certificate, as clones of a VM do.
    #[serde(default)]
    pub shared: bool,
    #[cfg_attr(feature = "schema", schemars(with = "crate::schema::Labels"))]
    pub labels: Labels,
}

impl NodeSummary {
    /// The environment that the node's next usual run gets.
    pub fn runs_in(&self) -> &str {
        self.usual_environment.as_deref().unwrap_or(&self.environment)
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct NoopRun {
    pub status: Status,
    pub ended: Timestamp,
}

impl NoopRun {
    pub fn finding(&self) -> &'static str {
        match self.status {
            Status::Unchanged => "in sync",
            Status::Changed => "would change",
            Status::Pending => "pending",
            Status::Failed => "failed",
        }
    }
}

/// `GET /v1/nodes/NAME`.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct NodeDetail {
    #[serde(flatten)]
    pub summary: NodeSummary,
    /// The facts of the node's latest catalog request.
    pub facts: Option<Facts>,
    /// Whether a source of those facts failed.
    #[serde(default)]
    pub facts_incomplete: bool,
}

/// An item of `GET /v1/nodes/NAME/reports`.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct StoredReport {
    pub number: i64,
    /// When the run ended, by the server's clock.
    pub ended: Timestamp,
    #[serde(flatten)]
    pub report: Report,
}

/// `POST /v1/nodes/NAME/revoke` and `POST /v1/admin/replace`.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Revoked {
    /// The certificates that this request revoked. A repeated request revokes none.
    pub serials: Vec<String>,
}
