//! The CA's messages.

use cm_catalog::{Digest, NodeName};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Labels;

/// The header on each answer to a certificate's holder. It has the
/// [`Bundle::digest`](super::Bundle::digest) of the CAs that the holder should trust.
pub const CA_HEADER: &str = "cm-ca";

/// `GET /v1/nodes/NAME/enrolment`.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct NameInUse {
    /// Whether the name has a certificate that is not revoked, so that no other host can take it.
    pub enrolled: bool,
}

/// `GET /v1/ca`, and the answer to each step of a rotation.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CaStatus {
    /// The CAs, oldest first. There are two during a rotation.
    pub authorities: Vec<AuthoritySummary>,
    /// What would stop working if the rotation were finished now.
    pub waiting_for: Vec<Expiring>,
    /// What should have been renewed by now, soonest first.
    pub expiring: Vec<Expiring>,
    /// Nodes whose certificate several machines use.
    pub shared: Vec<NodeName>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct AuthoritySummary {
    pub name: String,
    pub fingerprint: Digest,
    pub expires: Timestamp,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Expiring {
    /// `ca`, `named ca`, `service`, `token`, `node`, or an operator's role.
    pub kind: String,
    pub name: String,
    pub expires: Timestamp,
}

/// `POST /v1/ca/rotation/finish`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct FinishRotation {
    /// Lock out the nodes and operators that have not moved to the new CA.
    pub force: bool,
}

/// An item of `GET /v1/ca/requests` or `GET /v1/ca/certificates`: a host's key, and its claim to
/// a name.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct NodeKey {
    pub name: NodeName,
    pub state: KeyState,
    /// The fingerprint of the public key, which is the same in a request and in every certificate.
    pub fingerprint: Digest,
    /// When the key first asked, or was last signed.
    pub since: Timestamp,
    /// When the key's certificate expires.
    pub expires: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum KeyState {
    #[display("waiting")]
    Waiting,
    /// Another key has the name, or asks for it too.
    #[display("conflict")]
    Conflict,
    #[display("signed")]
    Signed,
    #[display("expired")]
    Expired,
    #[display("revoked")]
    Revoked,
}

/// `POST /v1/ca/requests/NAME/sign`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Approval {
    /// The key to sign. It is needed if several keys ask for the name.
    pub fingerprint: Option<Digest>,
    #[cfg_attr(feature = "schema", schemars(with = "crate::schema::Labels"))]
    pub labels: Labels,
}

/// `POST /v1/ca/requests/NAME/clean`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CleanRequest {
    /// Drop only the request with this key, and revoke nothing.
    pub fingerprint: Option<Digest>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Cleaned {
    /// How many signing requests were dropped.
    pub requests: u64,
    /// The certificates that this revoked.
    pub serials: Vec<String>,
}
