//! What nodes know of each other: all that a node's latest real run published.

use cm_catalog::{Facts, NodeName};
use serde::{Deserialize, Serialize};

use super::Labels;

/// One item of `nodes()`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Neighbour {
    pub name: NodeName,
    #[cfg_attr(feature = "schema", schemars(with = "crate::schema::Labels"))]
    pub labels: Labels,
    pub facts: Facts,
}

/// A class that a node has published, and that node's name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct NodeClass {
    pub node: NodeName,
    pub class: String,
}

/// An instance of a define, declared with `export: true`, or an exported resource of Puppet code.
/// It holds no secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Export {
    pub node: NodeName,
    /// The name of the define or of the resource type, in lower case.
    pub define: String,
    pub title: String,
    #[serde(default)]
    pub tags: Vec<String>,
    #[serde(default)]
    pub parameters: serde_json::Map<String, serde_json::Value>,
}

/// The answer to `POST /v1/nodes/NAME/retire`.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Retired {
    /// The certificates that this revoked.
    pub serials: Vec<String>,
    /// How many exports this withdrew.
    pub exports: usize,
}
