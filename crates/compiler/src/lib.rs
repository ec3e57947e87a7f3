//! Turns a snapshot of a control repo and a node into a catalog.
//!
//! `snapshot` holds the repo, `manifest` reads classes and defines, `evaluate` runs them for one
//! node, and `link` orders what they declared.
//!
//! Invariant: a compile is a pure function of the snapshot, the node, and the answers about
//! other nodes.

pub mod describe;
mod evaluate;
mod facts_read;
pub mod limits;
mod link;
mod manifest;
mod meter;
mod missing_facts;
mod node;
mod other_nodes;
mod pattern;
mod provenance;
mod secret_keys;
mod signing_policy;
mod site;
mod snapshot;
mod template;
#[cfg(test)]
mod tests;
pub mod types;
mod validate;

pub use evaluate::Compiled;
pub use facts_read::FactsRead;
pub use manifest::Fields;
pub use node::Node;
pub use other_nodes::{OtherNodes, Publication};
pub use provenance::{Footprint, Provenance, Read};
pub use secret_keys::is_for_secret_parameter;
pub use signing_policy::{NamePattern, SigningPolicy, SigningRule};
pub use site::Site;
pub use snapshot::{Metadata, Requirement, ServedFile, Snapshot, version_range};
