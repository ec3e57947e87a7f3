//! The types of parameters, written as in Puppet.

mod check;
mod describe;
mod parse;
mod syntax;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::sync::Arc;

pub use check::Mismatch;
pub use parse::{Parser, TypeDefinitions};

use crate::pattern::Pattern;

/// A count of characters, items or keys.
type Size = RangeInclusive<i64>;

#[derive(Debug, Clone)]
pub enum Type {
    Any,
    Undef,
    Boolean,
    Scalar,
    String(Size),
    Integer(RangeInclusive<i64>),
    Float(RangeInclusive<f64>),
    Numeric(RangeInclusive<f64>),
    Enum(Vec<Arc<str>>),
    Pattern(Vec<Pattern>),
    Path,
    Ip,
    Host,
    Array(Box<Type>, Size),
    /// The last type also stands for any further items.
    Tuple(Vec<Type>, Size),
    Hash(Box<Type>, Box<Type>, Size),
    Struct {
        members: Vec<StructField>,
        others: Option<Box<Type>>,
    },
    Optional(Box<Type>),
    NotUndef(Box<Type>),
    Variant(Vec<Type>),
    Sensitive(Box<Type>),
}

#[derive(Debug, Clone)]
pub struct StructField {
    key: Arc<str>,
    required: bool,
    value: Type,
}

impl Type {
    /// Whether a parameter of this type defaults to null.
    pub fn is_optional(&self) -> bool {
        match self {
            Self::Optional(_) | Self::Undef => true,
            Self::Variant(choices) => choices.iter().any(Self::is_optional),
            Self::Sensitive(inner) => inner.is_optional(),
            _ => false,
        }
    }

    /// Whether any part of a value of this type is secret.
    pub fn has_sensitive(&self) -> bool {
        match self {
            Self::Sensitive(_) => true,
            Self::Array(inner, _) | Self::Optional(inner) | Self::NotUndef(inner) => {
                inner.has_sensitive()
            }
            Self::Tuple(all, _) | Self::Variant(all) => all.iter().any(Self::has_sensitive),
            Self::Hash(key, value, _) => key.has_sensitive() || value.has_sensitive(),
            Self::Struct { members, others } => {
                members.iter().any(|member| member.value.has_sensitive())
                    || others.as_deref().is_some_and(Self::has_sensitive)
            }
            _ => false,
        }
    }
}
