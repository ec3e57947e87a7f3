//! JSON as version 2.6 of Ruby's json gem writes and reads it.

mod generate;
mod parse;

pub use generate::{Options, generate, pretty};
pub use parse::parse;
