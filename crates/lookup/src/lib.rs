//! Hiera 5: the hierarchy, merges, interpolation and eyaml.
//!
//! A [`Tree`] holds a repo's files behind the walls of an [`Access`]. [`Hiera`] parses each of them
//! once, and is shared by all nodes. A [`Session`] answers the lookups of one node, whose
//! variables are a [`Scope`], and remembers what it read.

mod access;
mod capture;
mod check;
mod errors;
pub mod eyaml;
mod hiera;
mod hierarchy;
mod kept;
mod key;
pub mod limits;
pub mod merge;
mod pattern;
mod scope;
mod secret_levels;
mod session;
#[cfg(test)]
mod tests;
mod token;
mod tree;
mod variables;

pub use access::{Access, Keys, Outside};
pub use check::{DataCheck, DataKey, Declared};
pub use hiera::Hiera;
pub use merge::{Deep, Merge};
pub use scope::{CodeVariables, Scope};
pub use secret_levels::SecretLevel;
pub use session::{Consulted, Explanation, Finding, KeyRead, Leaf, Reads, Session, Step};
pub use tree::path::is_normal as is_normal_path;
pub use tree::{Content, Entry, File, Image, Layout, Mounts, Tree, decode};
