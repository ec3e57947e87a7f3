//! The methods of Ruby's `String` that differ from Rust's.

mod case;
mod inspect;
mod number;
mod selection;
mod shape;
mod successor;

pub use case::{capitalize, downcase, swapcase, upcase};
pub(crate) use inspect::inspect_into;
pub use inspect::{inspect, inspect_bytes};
pub use number::{parse_float, parse_integer, parse_integer_in, to_float, to_integer};
pub use selection::{count, delete, squeeze, tr, tr_squeeze};
pub use shape::{center, chomp, chop, ljust, lstrip, rjust, rstrip, split, strip};
pub(crate) use shape::{finish_split, is_space};
pub use successor::succ;
