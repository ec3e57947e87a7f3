//! Values as text. Puppet has four ways to print one: interpolation, `String(...)`, the literals
//! inside a printed type, and Ruby's own `to_s`.

mod convert;
mod format;
mod interpolate;
mod literal;
mod ruby;
mod scalars;

pub use convert::convert;
pub use interpolate::interpolate;
pub use literal::{literal, quote, regexp_literal};
pub use ruby::{reference_text, ruby_join, ruby_text, with_inspected_objects};
