//! The methods of arrays, hashes, sets, ranges and enumerators, and of `Enumerable`.

mod array;
mod array_change;
mod array_combine;
mod enumerable;
mod enumerator;
mod grouping;
mod hash;
mod hash_change;
mod ordering;
mod range;
mod set;
mod span;

pub use enumerable::each;
pub use span::{clamped, span};

use super::Group;
use super::Kind::{Instance, OnClass};
use crate::class::Class;

pub const GROUPS: &[Group] = &[
    (Class::Array, OnClass, array::ARRAY_CLASS),
    (Class::Array, Instance, array::ARRAY),
    (Class::Array, Instance, array_change::ARRAY),
    (Class::Array, Instance, array_combine::ARRAY),
    (Class::Hash, OnClass, hash::HASH_CLASS),
    (Class::Hash, Instance, hash::HASH),
    (Class::Hash, Instance, hash_change::HASH),
    (Class::Range, OnClass, range::RANGE_CLASS),
    (Class::Range, Instance, range::RANGE),
    (Class::Set, OnClass, set::SET_CLASS),
    (Class::Set, Instance, set::SET),
    (Class::Enumerator, Instance, enumerator::ENUMERATOR),
    (Class::Enumerable, Instance, enumerable::ENUMERABLE),
    (Class::Enumerable, Instance, grouping::ENUMERABLE),
    (Class::Enumerable, Instance, ordering::ENUMERABLE),
    (Class::Enumerable, Instance, set::ENUMERABLE),
];
