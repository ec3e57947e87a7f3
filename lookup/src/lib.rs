//! Hiera 5: the YAML reader, hierarchy, merges, interpolation and eyaml.

pub mod limits;
#[cfg(test)]
mod testing;
pub mod value;
pub mod yaml;

pub use value::{Kind, Map, REDACTED, Secrets, Value};
