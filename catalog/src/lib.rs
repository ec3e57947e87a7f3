//! The contract between server and agent: catalog, resource attributes, facts and report.
//!
//! No I/O happens here. Everything that is serialized is part of what a release promises to keep.

pub mod attribute;
mod catalog;
mod credentials;
mod digest;
mod node;
mod printable;
pub mod report;
mod resource;
mod resource_ref;
mod rollout;
mod schedule;
pub mod types;

pub use catalog::{Catalog, CatalogFormat, Edge, EdgeKind, REDACTED, SecretTexts};
pub use credentials::without_credentials;
pub use digest::{Digest, Hasher, InvalidDigest};
pub use node::{Facts, InvalidNodeName, NodeName};
pub use printable::{is_unprintable, printable, printable_lines};
pub use report::Report;
pub use resource::Resource;
pub use resource_ref::{ResourceRef, capitalised};
pub use rollout::Membership;
pub use schedule::{CalendarUnit, Schedule, TimeRange};
