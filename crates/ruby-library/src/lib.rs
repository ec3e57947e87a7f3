//! What Ruby's library makes of data and text, to the byte.
//!
//! Invariant: a function gives the result of Ruby 3.1, or fails as Ruby does, or gives an [`Error`]
//! that is unsupported or a limit. It never gives another result. Nothing here does I/O, reads the
//! clock or looks at a value's taint.

pub mod base64;
pub mod digest;
mod error;
pub mod format;
pub mod ip;
pub mod json;
pub mod limits;
pub mod path;
pub mod random;
pub mod regexp;
pub mod shellwords;
mod symbol;
#[cfg(test)]
mod tests;
pub mod text;
pub mod time;
mod unicode;
pub mod uri;
pub mod value;
pub mod version;
pub mod yaml;

pub use error::Error;
pub use symbol::Symbol;
