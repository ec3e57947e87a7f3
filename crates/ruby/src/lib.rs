//! A Ruby 3.1 without I/O, for ERB templates and modules' own functions.
//!
//! Invariant: code gives the result that real Ruby gives, or an error that names what is not
//! supported. docs/reference/ruby.md lists the subset.
//!
//! A [`Script`] or [`Template`] is parsed once, and shared by all threads. To run one, make a
//! [`Heap`] for its objects, and join that with your [`Host`] in a [`Ruby`].
//!
//! | Module | Job |
//! |---|---|
//! | `class`, `tree` | The built-in classes, and parsed code |
//! | `heap` | Objects, defined classes and locals |
//! | `stop`, `host` | Errors and jumps, and what is asked of the host |
//! | `run` | The interpreter, and in `run/methods/` the built-in methods |
//! | `parse` | From text to a tree |

mod class;
mod heap;
mod host;
mod parse;
mod run;
mod stop;
#[cfg(test)]
mod tests;
mod tree;

pub use heap::{Heap, Object, Tag, Watch};
pub use host::{Constant, Given, Host, HostCall, Meaning, Receiver, Required};
pub use run::{Arity, Ruby};
pub use stop::Stop;
pub use tree::{Script, Template};
