//! Ruby's `Time`, in UTC or at a fixed offset from it, and `strftime`.

mod instant;
mod strftime;

pub use instant::{Time, Zone};
pub use strftime::strftime;
