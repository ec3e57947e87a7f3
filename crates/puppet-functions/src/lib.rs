//! The functions of Puppet and of stdlib that need no compile.
//!
//! A function is declared as a [`Function`] with the forms of call that it takes.
//! [`Function::call`] checks the arguments against them, and sees to the taint of the result.

mod core;
mod framework;
pub mod stdlib;
#[cfg(test)]
mod tests;

pub use self::core::{core, core_names, navigate, versioncmp};
pub use self::framework::{
    Block, Body, Call, Context, Function, Interrupt, Library, Outcome, legacy_argument, legacy_text,
};
