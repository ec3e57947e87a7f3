//! Named credentials, each with one role.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Labels, NameGlob, Role};

/// `POST /v1/operators`. An unknown field is refused, as it may be meant to narrow the credential.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct OperatorRequest {
    pub name: String,
    pub role: Role,
    /// The bounds of a provisioner. It must have them, and no other role may.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
}

/// The nodes that a provisioner may make tokens for, and retire.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Scope {
    pub certname: NameGlob,
    #[serde(default)]
    #[cfg_attr(feature = "schema", schemars(with = "crate::schema::Labels"))]
    pub labels: Labels,
}

impl Scope {
    /// Whether all of the scope's labels are among these.
    pub fn is_among(&self, labels: &Labels) -> bool {
        self.labels.iter().all(|(key, value)| labels.get(key) == Some(value))
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.certname)?;
        self.labels.iter().try_for_each(|(key, value)| write!(f, " {key}={value}"))
    }
}

/// An item of `GET /v1/operators`.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Operator {
    pub name: String,
    pub role: Role,
    pub scope: Option<Scope>,
    pub created: Timestamp,
    pub expires: Timestamp,
    pub revoked: bool,
}

/// A new credential. The certificates and the key are PEM, and the server keeps no copy of the key.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct OperatorCreated {
    pub certificate: String,
    pub key: String,
    pub ca: String,
    pub expires: Timestamp,
}
