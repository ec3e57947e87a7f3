//! Turns a snapshot of a control repo and a node into a catalog.
//!
//! `snapshot` holds the repo and `site` its site.yaml. `driver` starts a compilation with the module
//! languages, and `classify` declares what the node is given. The rest is in `cm_compiler_core` and
//! in the crates of the languages.

mod classify;
mod driver;
mod secret_keys;
mod signing_policy;
mod site;
mod snapshot;
#[cfg(test)]
mod tests;
mod validate;

pub use cm_compiler_core::facts::FactsRead;
pub use cm_compiler_core::files::ServedFile;
pub use cm_compiler_core::provenance::{Footprint, Provenance, Read};
pub use cm_compiler_core::{Compiled, Node, OtherNodes, Publication, limits, types};
pub use cm_lang_puppet::Variables;
pub use cm_lang_yaml::describe;
pub use secret_keys::is_for_secret_parameter;
pub use signing_policy::{NamePattern, SigningPolicy, SigningRule};
pub use site::Site;
pub use snapshot::main_manifest::has_main_manifest;
pub use snapshot::{Metadata, Requirement, Snapshot, version_range};
