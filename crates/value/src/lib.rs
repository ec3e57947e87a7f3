//! The values that data, manifests and templates exchange, and their YAML and JSON forms.
//!
//! A [`Value`] is shared by pointer, and carries where it was written and whether it is secret.

pub mod json;
pub mod limits;
pub mod memo;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
mod value;
pub mod yaml;

pub use value::{Kind, Map, REDACTED, Rich, Secrets, Value, float_text};
