//! The simpler form that Puppet gives to the definition of an alias.
//!
//! It shows when an alias is printed. It also loses the size of an `Array[Any]` or a `Collection`,
//! and modules pass values that rely on that.

use std::sync::Arc;

use super::{Bounds, Field, Type, Unordered};
use crate::version::VersionRange;

impl Type {
    pub(super) fn normalize(&self) -> Self {
        let inner = |own: &Arc<Self>| Some(Arc::new(own.normalize()));
        match self {
            Self::Optional(Some(own)) => optional(own.normalize()),
            Self::NotUndef(Some(own)) => not_undef(own.normalize()),
            Self::Type(Some(own)) => Self::Type(inner(own)),
            Self::Iterable(Some(own)) => Self::Iterable(inner(own)),
            Self::Iterator(Some(own)) => Self::Iterator(inner(own)),
            Self::Sensitive(Some(own)) => Self::sensitive(&own.normalize()),
            Self::Collection(_) => Self::Collection(None),
            Self::Array(array) if array.item == Self::Any => Self::array(Self::Any, None),
            Self::Array(array) => Self::array(array.item.normalize(), array.size),
            Self::Hash(hash) => Self::hash(hash.key.normalize(), hash.value.normalize(), hash.size),
            Self::Tuple(tuple) => {
                Self::tuple(tuple.items.iter().map(Self::normalize).collect(), tuple.size)
            }
            Self::Struct(fields) => {
                let normal = |own: &Field| Field { value: own.value.normalize(), ..own.clone() };
                Self::Struct(fields.iter().map(normal).collect())
            }
            Self::Variant(choices) => variant(choices).unwrap_or_else(|| self.clone()),
            _ => self.clone(),
        }
    }
}

fn optional(inner: Type) -> Type {
    match inner {
        Type::NotUndef(None) => Type::Optional(None),
        Type::NotUndef(Some(inner)) => optional((*inner).clone()),
        inner if inner.allows_undef() => inner,
        inner => Type::optional(inner),
    }
}

fn not_undef(inner: Type) -> Type {
    match inner {
        Type::Optional(None) => Type::NotUndef(None),
        Type::Optional(Some(inner)) => not_undef((*inner).clone()),
        inner if inner.allows_undef() => Type::not_undef(inner),
        inner => inner,
    }
}

/// Gives nothing for a variant that is already as simple as it gets.
fn variant(written: &[Type]) -> Option<Type> {
    let choices: Vec<Type> = written.iter().map(Type::normalize).collect();
    if choices.iter().any(|choice| matches!(choice, Type::Undef | Type::Optional(_))) {
        let defined = choices.into_iter().filter_map(|choice| match choice {
            Type::Undef | Type::Optional(None) => None,
            Type::Optional(Some(inner)) => Some((*inner).clone()),
            other => Some(other),
        });
        return Some(optional(match Type::variant(defined) {
            Type::Variant(rest) => variant(&rest).unwrap_or(Type::Variant(rest)),
            only => only,
        }));
    }
    let is_changed = choices != written;
    let mut choices = match Type::variant(choices) {
        Type::Variant(flat) => flat.to_vec(),
        only => return Some(only),
    };
    let count = choices.len();
    merge_strings(&mut choices);
    merge_ranges(&mut choices);
    if is_changed || choices.len() != count { Some(Type::variant(choices)) } else { None }
}

/// Removes the choices that `pick` knows and gives their parts, but only if there are several.
fn take_several<T>(choices: &mut Vec<Type>, pick: impl Fn(&Type) -> Option<T>) -> Option<Vec<T>> {
    let picked: Vec<T> = choices.iter().filter_map(&pick).collect();
    if picked.len() < 2 {
        return None;
    }
    choices.retain(|choice| pick(choice).is_none());
    Some(picked)
}

fn merge_strings(choices: &mut Vec<Type>) {
    for ignores_case in [false, true] {
        let words = take_several(choices, |choice| match choice {
            Type::Enum(own) if own.ignores_case != ignores_case || own.words.is_empty() => None,
            Type::Enum(own) if ignores_case => {
                Some(own.words.iter().map(|word| word.to_lowercase().into()).collect())
            }
            Type::Enum(own) => Some(own.words.clone()),
            _ => None,
        });
        choices.extend(words.map(|words| Type::enumeration(words.concat(), ignores_case)));
    }
    let patterns = take_several(choices, |choice| match choice {
        Type::Pattern(patterns) => Some(patterns.to_vec()),
        _ => None,
    });
    choices.extend(patterns.map(|patterns| Type::Pattern(Unordered::distinct(patterns.concat()))));
}

fn merge_ranges(choices: &mut Vec<Type>) {
    let versions = take_several(choices, |choice| match choice {
        Type::SemVer(ranges) => Some(ranges.to_vec()),
        _ => None,
    });
    let versions = versions.map(|ranges| Type::SemVer(VersionRange::merge(ranges.concat()).into()));
    choices.splice(..0, versions);

    let integers = take_several(choices, |choice| match choice {
        Type::Integer(bounds) => Some(*bounds),
        _ => None,
    });
    let integers = join_ranges(integers.unwrap_or_default(), |most| most.saturating_add(1));
    choices.splice(..0, integers.into_iter().map(Type::Integer));

    let floats = take_several(choices, |choice| match choice {
        Type::Float(bounds) => Some(*bounds),
        _ => None,
    });
    let floats = join_ranges(floats.unwrap_or_default(), |most| most);
    choices.splice(..0, floats.into_iter().map(Type::Float));
}

/// Joins the ranges that overlap, or of which one starts at `next` of the other's end.
fn join_ranges<T: Copy + PartialOrd>(
    mut ranges: Vec<Bounds<T>>,
    next: fn(T) -> T,
) -> Vec<Bounds<T>> {
    let ends_before = |a: &Bounds<T>, b: &Bounds<T>| {
        a.most.zip(b.least).is_some_and(|(most, least)| next(most) < least)
    };
    let mut joined = Vec::new();
    while let Some(mut range) = ranges.pop() {
        if cm_ruby_library::limits::check().is_ok() {
            ranges.retain(|other| {
                let is_apart = ends_before(&range, other) || ends_before(other, &range);
                if !is_apart {
                    range = range.span(other);
                }
                is_apart
            });
        }
        joined.push(range);
    }
    joined
}
