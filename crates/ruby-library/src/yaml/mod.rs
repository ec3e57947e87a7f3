//! YAML as Psych 4 writes and reads it.

mod dump;
mod emitter;
mod load;
mod scalar;

pub use dump::{Options, dump};
pub use load::{load, load_with_aliases};
