//! The values that a language adds to data, such as Puppet's types and regular expressions.

use std::any::Any;
use std::hash::Hasher;

use super::{Secrets, Value};

/// A language turns its rich values into data before another language or a catalog gets them.
pub trait Rich: Any + Send + Sync {
    /// What a message calls this kind of value, such as `regular expression`.
    fn type_name(&self) -> &'static str;

    fn equals(&self, other: &dyn Rich) -> bool;

    /// Values that are equal must write the same.
    fn write_hash(&self, state: &mut dyn Hasher);

    fn text(&self, secrets: Secrets) -> String;

    /// The values inside this one. Their secrecy, weight and depth count for it.
    fn members(&self) -> &[Value];
}
