//! Tests of the functions and of the values that they work on, in Puppet's language.

mod evaluator;
mod guarantees;
mod properties;
mod recorded;
