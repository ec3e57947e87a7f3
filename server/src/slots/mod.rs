//! The state of a rollout group, and the rule by which its members get slots. No I/O happens here.

mod down;
mod group;
mod status;
#[cfg(test)]
mod tests;
mod wave;

use std::time::Duration;

pub use group::{Group, Halt};
use jiff::Timestamp;

#[derive(Debug, Clone)]
pub struct GroupId {
    pub environment: String,
    pub name: String,
}

impl std::fmt::Display for GroupId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.environment, self.name)
    }
}

/// `then` may be in the future, if it is from a clock that was set back or from another server.
fn is_within(limit: Duration, then: Timestamp, now: Timestamp) -> bool {
    now.duration_since(then).unsigned_abs() <= limit
}
