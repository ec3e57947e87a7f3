//! What all module languages share. A [`Compilation`] holds one node's lookups, classes, instances
//! and declared resources, and turns them into a catalog. A [`Language`] evaluates the bodies of its
//! classes and defines, and calls the compilation for all the rest.
//!
//! Invariant: a compile is a pure function of the repo, the node, and the answers about other nodes.

mod compilation;
pub mod declaration;
pub mod facts;
pub mod files;
pub mod keywords;
mod language;
pub mod limits;
mod link;
pub mod meter;
mod node;
mod other_nodes;
pub mod pattern;
pub mod provenance;
pub mod quoting;
pub mod signature;
mod stop;
pub mod types;

pub use compilation::{
    Budget, Collection, Compilation, Compiled, Evaluated, Inputs, Origins, Selection,
    TypedResources, Work, secret_in_export,
};
pub use language::{Call, Given, HeldInstance, Language};
pub use link::{Member, Members, Meta, Names, Noop, Place, Reference, Relation};
pub use node::Node;
pub use other_nodes::{OtherNodes, Publication};
pub use stop::Stop;
