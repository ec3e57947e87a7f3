//! Whether a value has a type.
//!
//! Every typed parameter comes through here, so the common types allocate nothing.

use cm_diagnostic::Diagnostic;
use cm_ruby_library::limits;
use cm_value::{Kind, Map, Value};

use super::{AliasReference, Conditions, Field, FloatBound, Size, TupleType, Type};
use crate::compare::case_matches;
use crate::items::Items;
use crate::object::{Object, member};

/// How many types may be open at once. Only recursive aliases get near it.
const DEEPEST: usize = 2000;

/// The place of a check inside the outermost type.
#[derive(Clone, Copy, Default)]
pub(super) struct Trail<'a> {
    depth: usize,
    /// Whether the value is given to a parameter.
    is_argument: bool,
    /// The innermost alias that is open for the present value, and the trail that led to it.
    alias: Option<(&'a AliasReference, &'a Trail<'a>)>,
}

impl Trail<'_> {
    fn into_member(self) -> Trail<'static> {
        Trail { depth: self.depth, is_argument: self.is_argument, alias: None }
    }

    fn has_open(self, wanted: &AliasReference) -> bool {
        std::iter::successors(self.alias, |(_, outer)| outer.alias).any(|(open, _)| open == wanted)
    }
}

impl Type {
    /// Fails only where a limit is passed, or an alias has no definition.
    #[inline]
    pub fn matches(&self, value: &Value) -> Result<bool, Diagnostic> {
        self.matches_at(value, Trail::default())
    }

    /// Whether a parameter of this type takes the value. Puppet lets a bare `Optional` take any
    /// value there, though only undef matches it elsewhere, and modules rely on that.
    #[inline]
    pub fn takes(&self, argument: &Value) -> Result<bool, Diagnostic> {
        self.matches_at(argument, Trail { is_argument: true, ..Trail::default() })
    }

    pub(super) fn matches_at(&self, value: &Value, trail: Trail) -> Result<bool, Diagnostic> {
        let trail = Trail { depth: trail.depth + 1, ..trail };
        let inside = trail.into_member();
        Ok(match (self, value.kind()) {
            (Self::Any | Self::Unit, _)
            | (Self::Undef | Self::Optional(_), Kind::Null)
            | (Self::String(None) | Self::RichDataKey, Kind::Str(_))
            | (Self::Numeric | Self::RichDataKey, Kind::Int(_) | Kind::Float(_))
            | (Self::Binary, Kind::Binary(_))
            | (
                Self::Scalar | Self::ScalarData,
                Kind::Bool(_) | Kind::Int(_) | Kind::Float(_) | Kind::Str(_),
            ) => true,
            (Self::NotUndef(_), Kind::Null) => false,
            (Self::NotUndef(None), _) => true,
            (Self::Optional(None), _) => trail.is_argument,
            (Self::Optional(Some(inner)) | Self::NotUndef(Some(inner)), _) => {
                inner.matches_at(value, trail)?
            }
            (Self::Boolean(only), Kind::Bool(flag)) => only.is_none_or(|only| only == *flag),
            (Self::Integer(bounds), Kind::Int(number)) => bounds.contains(*number),
            (Self::Float(bounds), Kind::Float(number)) => {
                !number.is_nan() && bounds.contains(FloatBound(*number))
            }
            (Self::String(Some(size)), Kind::Str(text)) => has_length(text, *size),
            (Self::Literal(only), Kind::Str(text)) => only == text,
            (Self::Enum(words), Kind::Str(text)) => words.has(text),
            (Self::Pattern(patterns), Kind::Str(text)) => {
                patterns.is_empty() || any(patterns.iter(), |one| Ok(one.0.is_match(text)?))?
            }
            (Self::Collection(size), Kind::Array(items)) => fits(*size, items.len()),
            (Self::Collection(size), Kind::Hash(map)) => fits(*size, map.len()),
            (Self::Array(array), Kind::Array(items)) => {
                fits(array.size, items.len()) && array.item.matches_all(items.iter(), inside)?
            }
            (Self::Tuple(tuple), Kind::Array(items)) => tuple.matches_at(items, inside)?,
            (Self::Hash(hash), Kind::Hash(map)) => {
                fits(hash.size, map.len())
                    && hash.key.matches_all(map.keys(), inside)?
                    && hash.value.matches_all(map.values(), inside)?
            }
            (Self::Struct(fields), Kind::Hash(map)) => has_fields(map, fields, inside)?,
            (Self::Variant(choices), _) => {
                any(choices.iter(), |choice| choice.matches_at(value, trail))?
            }
            (Self::Data, _) => is_data(value),
            (Self::RichData | Self::Init(None), _) => is_rich_data(value),
            (Self::Init(Some(init)), _) => init.matches_at(value, trail)?,
            (Self::Alias(reference), _) => matches_alias(reference, value, trail)?,
            (Self::Iterable(item), _) => match item.as_deref() {
                None | Some(Self::Any) => Items::is_iterable(value),
                Some(_) => self.checked_includes(&Self::infer_reduced(value))?,
            },
            (_, Kind::Rich(_)) => self.matches_object(value, inside)?,
            _ => false,
        })
    }

    fn matches_all<'a>(
        &self,
        values: impl ExactSizeIterator<Item = &'a Value>,
        trail: Trail,
    ) -> Result<bool, Diagnostic> {
        if matches!(self, Self::Any) {
            return Ok(true);
        }
        all(values.enumerate(), |(index, value)| {
            // A wide variant can be tried on each of many values.
            if index % 64 == 63 {
                limits::check()?;
            }
            self.matches_at(value, trail)
        })
    }

    fn matches_object(&self, value: &Value, inside: Trail) -> Result<bool, Diagnostic> {
        let Some(object) = Object::of(value) else { return Ok(false) };
        Ok(match (self, object) {
            (Self::Default, Object::Default)
            | (Self::SemVerRange, Object::SemVerRange(_))
            | (Self::Sensitive(None), Object::Sensitive(_))
            | (Self::Type(None), Object::Type(_) | Object::PassedReference(_))
            | (Self::Iterator(None), Object::Iterator(_))
            | (Self::Deferred | Self::Object, Object::Deferred(_))
            | (Self::Object, Object::Error(_) | Object::Type(_))
            | (
                Self::Scalar,
                Object::Regexp(_)
                | Object::SemVer(_)
                | Object::SemVerRange(_)
                | Object::Timespan(_)
                | Object::Timestamp(_),
            ) => true,
            (Self::Regexp(only), Object::Regexp(regexp)) => {
                only.as_ref().is_none_or(|only| only.0.source() == regexp.source())
            }
            (Self::Timespan(bounds), Object::Timespan(span)) => bounds.contains(*span),
            (Self::Timestamp(bounds), Object::Timestamp(time)) => bounds.contains(*time),
            (Self::SemVer(ranges), Object::SemVer(version)) => {
                ranges.is_empty() || ranges.iter().any(|range| range.contains(version))
            }
            (Self::Sensitive(Some(inner)), Object::Sensitive(secret)) => {
                inner.matches_at(secret, inside)?
            }
            (Self::Type(Some(inner)), Object::Type(other) | Object::PassedReference(other)) => {
                inner.checked_includes(other)?
            }
            (Self::Iterator(Some(item)), Object::Iterator(sequence)) => {
                item.checked_includes(&sequence.item_type)?
            }
            (Self::Uri(conditions), Object::Uri(_))
            | (Self::Error(conditions), Object::Error(_)) => meets(value, conditions)?,
            _ => false,
        })
    }
}

impl TupleType {
    pub fn matches(&self, items: &[Value]) -> Result<bool, Diagnostic> {
        self.matches_at(items, Trail::default())
    }

    fn matches_at(&self, items: &[Value], trail: Trail) -> Result<bool, Diagnostic> {
        if !self.allowed_size().contains(items.len()) {
            return Ok(false);
        }
        let listed = all(self.items.iter().zip(items), |(own, item)| own.matches_at(item, trail))?;
        let further = items.get(self.items.len()..).unwrap_or_default();
        Ok(listed && self.item(usize::MAX).matches_all(further.iter(), trail)?)
    }
}

fn matches_alias(alias: &AliasReference, value: &Value, trail: Trail) -> Result<bool, Diagnostic> {
    // Aliases in variants can try one value exponentially often.
    limits::check()?;
    if trail.depth > DEEPEST {
        return Err(Diagnostic::error(format!("the type `{}` nests too deep", alias.name())));
    }
    if trail.has_open(alias) {
        return Ok(false);
    }
    let inner = Trail { alias: Some((alias, &trail)), ..trail };
    let outcome = alias.follow(|meaning| meaning.matches_at(value, inner));
    outcome.unwrap_or_else(|| Err(alias.not_defined()))
}

fn has_fields(map: &Map, fields: &[Field], trail: Trail) -> Result<bool, Diagnostic> {
    let mut found = 0;
    for field in fields {
        match map.get(&field.key) {
            Some(value) if field.value.matches_at(value, trail)? => found += 1,
            None if !field.is_required => {}
            _ => return Ok(false),
        }
    }
    Ok(found == map.len())
}

fn meets(value: &Value, conditions: &Conditions) -> Result<bool, Diagnostic> {
    all(conditions.iter(), |(name, option)| {
        Ok(case_matches(&member(value, name).unwrap_or(Value::NULL), option)?.is_yes())
    })
}

fn has_length(text: &str, size: Size) -> bool {
    match size {
        Size { least: least @ (0 | 1), most: None } => text.len() >= least,
        _ => size.contains(text.chars().count()),
    }
}

fn fits(size: Option<Size>, count: usize) -> bool {
    size.is_none_or(|size| size.contains(count))
}

fn is_data(value: &Value) -> bool {
    fn has_binary(value: &Value) -> bool {
        matches!(value.kind(), Kind::Binary(_))
            || value.depth() > 0 && value.parts().any(has_binary)
    }
    !value.has_rich() && !value.has_non_text_key() && !has_binary(value)
}

fn is_rich_data(value: &Value) -> bool {
    let is_key = |key: &Value| matches!(key.kind(), Kind::Str(_) | Kind::Int(_) | Kind::Float(_));
    match value.kind() {
        _ if !value.has_rich() && !value.has_odd_key() => true,
        Kind::Array(items) => items.iter().all(is_rich_data),
        Kind::Hash(map) => map.keys().all(is_key) && map.values().all(is_rich_data),
        _ => !matches!(Object::of(value), None | Some(Object::Iterator(_))),
    }
}

#[inline]
pub(crate) fn all<T>(
    things: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool, Diagnostic>,
) -> Result<bool, Diagnostic> {
    Ok(!any(things, |thing| Ok(!test(thing)?))?)
}

#[inline]
pub(crate) fn any<T>(
    things: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool, Diagnostic>,
) -> Result<bool, Diagnostic> {
    for thing in things {
        if test(thing)? {
            return Ok(true);
        }
    }
    Ok(false)
}
