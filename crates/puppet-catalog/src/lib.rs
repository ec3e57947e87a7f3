//! What Puppet code has declared, with its parameters as they were written.
//!
//! `declared` holds it while a compile amends it. `json` prints it in the shape of Puppet's catalog,
//! and `lower` gives each resource to one of cm's types, with Puppet's meaning.

mod data;
mod declared;
mod export;
mod json;
mod lower;
mod name;
mod schema;

pub use data::{from_data, to_data};
pub use declared::{
    Attribute, Catalog, Reference, Resource, ResourceId, ResourceType, ScopeId, State, TypeId,
    TypeKind,
};
pub use export::to_export;
pub use json::to_json;
pub use lower::lower;
pub use name::Name;
pub use schema::{Schema, TitlePattern, is_metaparameter};
