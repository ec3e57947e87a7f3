//! The state of a rollout group, and the rule by which its members get slots. No I/O happens here.

mod down;
mod group;
mod status;
#[cfg(test)]
mod tests;
mod wave;

pub use group::{Group, Halt};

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
