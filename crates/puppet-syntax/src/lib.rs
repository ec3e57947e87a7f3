//! Parses Puppet's language and EPP. This crate knows nothing of evaluation.
//!
//! It accepts what Puppet 7's parser and validator accept, and refuses the rest on the same line.
//! Two of their checks are the caller's: whether a regular expression is valid, and whether a file
//! may hold its definitions and statements where it lies.
//!
//! Invariants: time and memory are linear in the text, [`DEEPEST_NESTING`] bounds the depth of a
//! tree, and no message quotes any part of a string.

pub mod ast;
mod characters;
mod embedded;
mod lexer;
mod names;
mod number;
mod parser;
mod source;
#[cfg(test)]
mod tests;
mod token;

use cm_diagnostic::{Diagnostic, FileName};

use crate::ast::{Expression, Manifest, Template};
pub use crate::embedded::check_heredoc;
pub use crate::number::{Number, parse_number};
pub use crate::parser::DEEPEST_NESTING;

pub fn parse_manifest(text: &str, file: FileName) -> Result<Manifest, Diagnostic> {
    embedded::checked(parser::manifest(text, file)?)
}

pub fn parse_template(text: &str, file: FileName) -> Result<Template, Diagnostic> {
    embedded::checked(parser::template(text, file)?)
}

/// Parses a text that is exactly one expression, such as a type in a string.
pub fn parse_expression(text: &str, file: FileName) -> Result<Expression, Diagnostic> {
    embedded::checked(parser::expression(text, file)?)
}
