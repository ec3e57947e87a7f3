//! Ruby's regular expressions: Onigmo's syntax and meaning.
//!
//! `parse` reads a pattern into a `tree`, and two engines search with it. `linear` gives the tree
//! to the engine of the `regex` crate wherever that finds what Onigmo finds. `backtrack` does the
//! rest, and checks the compile's limits as it goes. Each is built when it is first needed.

mod backtrack;
mod cache;
mod captures;
mod display;
mod fold;
mod linear;
mod options;
mod parse;
mod pattern;
mod program;
mod replace;
#[cfg(test)]
mod tests;
mod tree;

pub use captures::Captures;
pub use display::escape;
pub use options::Options;
pub use pattern::Regexp;
pub use replace::expand;
