//! Named credentials with a role that is narrower than that of admin.yaml.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// `POST /v1/operators`. An unknown field is refused, as it may be meant to narrow the credential.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OperatorRequest {
    pub name: String,
    pub role: String,
}

/// An item of `GET /v1/operators`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Operator {
    pub name: String,
    pub role: String,
    pub created: Timestamp,
    pub expires: Timestamp,
    pub revoked: bool,
}

/// The server keeps no copy of the key. Both are PEM.
#[derive(Serialize, Deserialize)]
pub struct OperatorCreated {
    pub certificate: String,
    pub key: String,
    pub expires: Timestamp,
}
