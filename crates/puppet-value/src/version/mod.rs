//! Semantic versions, and ranges of them.

mod interval;
mod range;
mod single;

pub use range::VersionRange;
pub use single::Version;
