//! The log of who did what.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The query of `GET /v1/audit`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AuditQuery {
    pub actor: Option<String>,
    /// A whole action, or the noun before its dot.
    pub action: Option<String>,
    pub subject: Option<String>,
    pub since: Option<Timestamp>,
    /// The `number` of the last entry of the page before.
    pub after: Option<i64>,
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct AuditEntry {
    pub number: i64,
    pub time: Timestamp,
    /// An operator's name, `node:NAME`, or `(server)`.
    pub actor: String,
    /// What was done, such as `node.revoke`.
    pub action: String,
    pub subject: String,
    pub detail: String,
}

impl AuditEntry {
    pub const MAX_PER_PAGE: u32 = 1000;
    /// The actor of what a server does unasked. No operator can have this name.
    pub const SERVER: &str = "(server)";

    /// A node as an actor. The colon keeps it apart from an operator of the same name.
    pub fn by(node: &cm_catalog::NodeName) -> String {
        format!("node:{node}")
    }
}
