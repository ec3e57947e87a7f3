//! The methods of strings, symbols and regular expressions.

mod bytes;
mod pack;
mod regexp;
mod search;
mod slice;
mod string;
mod symbol;

pub use bytes::on_bytes;

use super::Group;
use super::Kind::{Instance, OnClass};
use crate::class::Class;

pub const GROUPS: &[Group] = &[
    (Class::String, OnClass, string::STRING_CLASS),
    (Class::String, Instance, string::STRING),
    (Class::String, Instance, slice::STRING),
    (Class::String, Instance, search::STRING),
    (Class::String, Instance, bytes::STRING),
    (Class::String, Instance, pack::STRING),
    (Class::Array, Instance, pack::ARRAY),
    (Class::Encoding, Instance, bytes::ENCODING),
    (Class::Symbol, Instance, symbol::SYMBOL),
    (Class::Regexp, OnClass, regexp::REGEXP_CLASS),
    (Class::Regexp, Instance, regexp::REGEXP),
    (Class::MatchData, Instance, regexp::MATCH),
];
