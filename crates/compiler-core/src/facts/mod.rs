//! Which of a node's facts a compile depended on.

mod log;
pub(crate) mod missing;
mod read;

pub use log::{FactId, FactLog};
pub use read::{FactsRead, is_odd_in_a_name};
