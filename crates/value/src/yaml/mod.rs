//! The one YAML reader, in two dialects, and a writer.
//!
//! [`read_data`] gives what Puppet would see in a Hiera file. [`read_manifest`] keeps the
//! characters that were typed. Both share the parser, aliases, limits and error messages.
//!
//! Invariant: a syntax error never quotes the file, as any line of it may hold a secret.

mod compose;
mod data;
mod events;
mod fields;
mod manifest;
mod scalar;
mod syntax_error;
#[cfg(test)]
mod tests;
mod write;

pub use data::{Document, Remark, read_data};
pub use events::Style;
pub use fields::{Fields, text};
pub use manifest::{Entry, Node, NodeKind, Scalar, read_manifest};
pub use write::to_yaml;
