//! Whether one type accepts all the values of another, by Puppet's rules.

use std::collections::HashMap;

use cm_diagnostic::Diagnostic;
use cm_ruby_library::limits;
use cm_value::Value;

use super::matches::{all, any};
use super::{Bounds, CallableType, Conditions, Field, HashType, Size, TupleType, Type};
use crate::compare::case_matches;

/// How many aliases may be open at once. Only recursive ones get near it.
const DEEPEST: usize = 500;

type Answer = Result<bool, Diagnostic>;

impl Type {
    /// As [`Self::checked_includes`], with false where a limit is passed.
    pub fn includes(&self, other: &Self) -> bool {
        self.checked_includes(other).unwrap_or(false)
    }

    pub fn checked_includes(&self, other: &Self) -> Answer {
        Comparison::default().includes(self, other)
    }

    /// Puppet's `==` for types: each includes the other.
    pub fn is_equivalent(&self, other: &Self) -> bool {
        self == other || self.includes(other) && other.includes(self)
    }

    pub fn allows_undef(&self) -> bool {
        self.includes(&Self::Undef)
    }
}

#[derive(Default)]
struct Comparison {
    /// The questions about aliases that are being answered, each with its `level`.
    open: Vec<(Type, Type, usize)>,
    /// How many lists, hashes and the like the comparison has entered.
    level: usize,
}

impl Comparison {
    fn includes(&mut self, wide: &Type, narrow: &Type) -> Answer {
        use Type::{Alias, Data, RichData, RichDataKey};
        match (wide, narrow) {
            (Type::Any | Type::Unit, _) | (_, Type::Unit) => Ok(true),
            (Alias(_) | Data | RichData | RichDataKey, _) if wide == narrow => Ok(true),
            (_, Alias(_) | Data | RichData | RichDataKey) => self.expand(wide, narrow, true),
            (Alias(_) | Data | RichData | RichDataKey, _) => self.expand(wide, narrow, false),
            (Type::Variant(own), Type::Variant(_)) if own.is_empty() => Ok(true),
            (Type::NotUndef(_), Type::Variant(choices)) if choices.is_empty() => {
                self.includes_single(wide, narrow)
            }
            (_, Type::Variant(choices)) => Ok(!choices.is_empty()
                && all(choices.iter(), |choice| {
                    limits::check()?;
                    self.includes(wide, choice)
                })?),
            (_, Type::Optional(inner)) => Ok(self.includes(wide, &Type::Undef)?
                && all(inner, |inner| self.includes(wide, inner))?),
            (_, Type::NotUndef(Some(inner))) if !self.includes(inner, &Type::Undef)? => {
                self.includes(wide, inner)
            }
            _ => self.includes_single(wide, narrow),
        }
    }

    /// Asks again with the meaning of the alias on one side.
    fn expand(&mut self, wide: &Type, narrow: &Type, is_narrow: bool) -> Answer {
        limits::check()?;
        if let Some((_, _, level)) = self.open.iter().find(|(a, b, _)| a == wide && b == narrow) {
            // An alias that is directly among its own choices adds no values to them.
            return Ok(is_narrow || *level < self.level);
        }
        let alias = if is_narrow { narrow } else { wide };
        if self.open.len() > DEEPEST {
            return Err(Diagnostic::error(format!("the type `{}` nests too deep", alias.name())));
        }
        let Some(meaning) = alias.meaning() else { return Ok(false) };
        self.open.push((wide.clone(), narrow.clone(), self.level));
        let answer =
            if is_narrow { self.includes(wide, &meaning) } else { self.includes(&meaning, narrow) };
        self.open.pop();
        answer
    }

    /// Compares the types of what two containers hold.
    fn inside(&mut self, wide: &Type, narrow: &Type) -> Answer {
        limits::check()?;
        self.level += 1;
        let answer = self.includes(wide, narrow);
        self.level -= 1;
        answer
    }

    /// Here `narrow` is no choice between other types.
    fn includes_single(&mut self, wide: &Type, narrow: &Type) -> Answer {
        Ok(match (wide, narrow) {
            (Type::Variant(choices), _) => any(choices.iter(), |one| self.includes(one, narrow))?,
            (Type::Optional(None), _) | (Type::Optional(_), Type::Undef) => true,
            (Type::Optional(Some(inner)), _) => self.includes(inner, narrow)?,
            (Type::NotUndef(inner), _) => {
                !self.includes(narrow, &Type::Undef)?
                    && all(inner, |inner| self.includes(inner, narrow))?
            }
            (Type::Sensitive(None), Type::Sensitive(_))
            | (Type::Type(None), Type::Type(_))
            | (Type::Iterator(None), Type::Iterator(_))
            | (Type::Init(None), Type::Init(_))
            | (Type::Callable(None), Type::Callable(_)) => true,
            (Type::Sensitive(Some(own)), Type::Sensitive(Some(other)))
            | (Type::Type(Some(own)), Type::Type(Some(other)))
            | (Type::Iterator(Some(own)), Type::Iterator(Some(other))) => {
                self.inside(own, other)?
            }
            (Type::Iterable(item), _) => match (item.as_deref(), narrow.item_type()) {
                (None | Some(Type::Any), _) => narrow.is_iterable(),
                (Some(own), Some(other)) => self.inside(own, &other)?,
                (Some(_), None) => false,
            },
            (Type::Init(None), _) => self.includes(&Type::RichData, narrow)?,
            (Type::Init(Some(own)), Type::Init(other)) => {
                any(other, |other| self.includes(&own.target, &other.target))?
            }
            (Type::Init(Some(init)), _) => self.includes(&init.sources()?, narrow)?,
            (Type::Callable(Some(own)), Type::Callable(Some(other))) => {
                self.callable(own, other)?
            }
            (Type::Collection(size), _) => {
                size_of(narrow).is_some_and(|other| size.unwrap_or(Size::ANY).covers(other))
            }
            (Type::Array(own), Type::Array(other)) => {
                covers_size(wide, narrow) && self.inside(&own.item, &other.item)?
            }
            (Type::Array(own), Type::Tuple(other)) => {
                covers_size(wide, narrow) && all(&other.items, |one| self.inside(&own.item, one))?
            }
            (Type::Tuple(own), Type::Tuple(other)) => self.tuple(own, other)?,
            (Type::Tuple(own), Type::Array(other)) => {
                let size = other.size.unwrap_or(Size::ANY);
                let reached = own.items.iter().take(size.most.unwrap_or(usize::MAX));
                own.allowed_size().covers(size)
                    && all(reached, |one| self.inside(one, &other.item))?
            }
            (Type::Hash(own), Type::Hash(other)) => {
                covers_size(wide, narrow)
                    && self.inside(&own.key, &other.key)?
                    && self.inside(&own.value, &other.value)?
            }
            (Type::Hash(own), Type::Struct(fields)) => {
                covers_size(wide, narrow)
                    && all(fields.iter(), |field| {
                        Ok(own.key.matches(&field.key.clone().into())?
                            && self.inside(&own.value, &field.value)?)
                    })?
            }
            (Type::Struct(own), Type::Struct(other)) => self.fields(own, other)?,
            (Type::Struct(own), Type::Hash(other)) => self.fields_of_hash(own, other)?,
            (Type::Uri(own), Type::Uri(other)) | (Type::Error(own), Type::Error(other)) => {
                self.conditions(own, other)?
            }
            (Type::String(_) | Type::Literal(_) | Type::Enum(_) | Type::Pattern(_), _) => {
                includes_strings(wide, narrow)?
            }
            _ => includes_plain(wide, narrow),
        })
    }

    fn tuple(&mut self, own: &TupleType, other: &TupleType) -> Answer {
        if !own.allowed_size().covers(other.allowed_size()) {
            return Ok(false);
        }
        if other.items.is_empty() {
            return Ok(own.items.is_empty() || own.allowed_size().least == 0);
        }
        all(other.items.iter().enumerate(), |(index, item)| self.inside(own.item(index), item))
    }

    fn fields(&mut self, own: &[Field], others: &[Field]) -> Answer {
        let mut others: HashMap<_, _> = others.iter().map(|field| (&field.key, field)).collect();
        let all_fit = all(own, |field| match others.remove(&field.key) {
            Some(other) => Ok((other.is_required || !field.is_required)
                && self.inside(&field.value, &other.value)?),
            None => Ok(!field.is_required),
        })?;
        Ok(all_fit && others.is_empty())
    }

    fn fields_of_hash(&mut self, own: &[Field], hash: &HashType) -> Answer {
        let required = own.iter().filter(|field| field.is_required);
        let size = Size { least: required.clone().count(), most: Some(own.len()) };
        Ok(size.covers(hash.size.unwrap_or(Size::ANY))
            && all(required, |field| {
                Ok(self.inside(&field.value, &hash.value)?
                    && self.inside(&Type::String(None), &hash.key)?)
            })?)
    }

    fn callable(&mut self, own: &CallableType, other: &CallableType) -> Answer {
        let result = |callable: &CallableType| callable.result.clone().unwrap_or(Type::Any);
        let block = |callable: &CallableType| callable.block.clone().unwrap_or(Type::Undef);
        Ok(self.inside(&result(own), &result(other))?
            && self.tuple(&other.parameters, &own.parameters)?
            && self.inside(&block(other), &block(own))?)
    }

    fn conditions(&mut self, own: &Conditions, others: &Conditions) -> Answer {
        all(own.iter(), |(name, option)| {
            let Some((_, other)) = others.iter().find(|(other, _)| other == name) else {
                return Ok(false);
            };
            match (Type::of(option), Type::of(other)) {
                (Some(option), Some(other)) => self.inside(option, other),
                _ => Ok(case_matches(other, option)?.is_yes()),
            }
        })
    }
}

/// The size that Puppet compares for a collection. It counts optional keys as present.
fn size_of(collection: &Type) -> Option<Size> {
    Some(match collection {
        Type::Collection(size) => size.unwrap_or(Size::ANY),
        Type::Array(array) => array.size.unwrap_or(Size::ANY),
        Type::Hash(hash) => hash.size.unwrap_or(Size::ANY),
        Type::Tuple(tuple) => tuple.size.unwrap_or(Size::exactly(tuple.items.len())),
        Type::Struct(fields) => Size::exactly(fields.len()),
        _ => return None,
    })
}

fn covers_size(wide: &Type, narrow: &Type) -> bool {
    size_of(wide).zip(size_of(narrow)).is_some_and(|(wide, narrow)| wide.covers(narrow))
}

fn includes_strings(wide: &Type, narrow: &Type) -> Answer {
    let accepts = |word| wide.matches(&Value::from(std::sync::Arc::clone(word)));
    let is_open = match wide {
        Type::String(size) => size.unwrap_or(Size::ANY) == Size::ANY,
        Type::Enum(own) => own.words.is_empty(),
        Type::Pattern(patterns) => patterns.is_empty(),
        _ => false,
    };
    Ok(match (wide, narrow) {
        (_, Type::String(_) | Type::Literal(_) | Type::Enum(_) | Type::Pattern(_)) if is_open => {
            true
        }
        (_, Type::Literal(word)) => accepts(word)?,
        (Type::String(Some(size)), Type::String(Some(other))) => size.covers(*other),
        (Type::String(Some(size)), Type::Enum(other)) => size.covers(other.size()),
        // Puppet does not look at which word it is.
        (Type::Literal(_), Type::Enum(other)) => other.words.len() == 1 && !other.ignores_case,
        (Type::Enum(own), Type::Enum(other)) if other.ignores_case && !own.ignores_case => false,
        (_, Type::Enum(other)) => {
            !other.words.is_empty()
                && all(&other.words, |word| {
                    limits::check()?;
                    accepts(word)
                })?
        }
        _ => wide == narrow,
    })
}

/// The rules for types that hold no other types.
fn includes_plain(wide: &Type, narrow: &Type) -> bool {
    fn allows<T: PartialEq>(only: &Option<T>, other: &Option<T>) -> bool {
        only.is_none() || only == other
    }
    match (wide, narrow) {
        (Type::Scalar, Type::Scalar | Type::Regexp(_) | Type::SemVer(_) | Type::SemVerRange)
        | (Type::Scalar, Type::Timespan(_) | Type::Timestamp(_))
        | (
            Type::Scalar | Type::ScalarData,
            Type::ScalarData
            | Type::Boolean(_)
            | Type::Numeric
            | Type::Integer(_)
            | Type::Float(_)
            | Type::String(_)
            | Type::Literal(_)
            | Type::Enum(_)
            | Type::Pattern(_),
        )
        | (Type::Numeric, Type::Integer(_) | Type::Float(_))
        | (Type::Object, Type::Deferred | Type::Error(_))
        | (Type::CatalogEntry, Type::Resource { .. } | Type::Class(_)) => true,
        (Type::Boolean(only), Type::Boolean(other)) => allows(only, other),
        (Type::Regexp(only), Type::Regexp(other)) => allows(only, other),
        (Type::Runtime(only), Type::Runtime(other)) => allows(only, other),
        (Type::Class(only), Type::Class(other)) => allows(only, other),
        (Type::Resource { type_name, title }, Type::Resource { type_name: name, title: other }) => {
            allows(type_name, name) && allows(title, other)
        }
        (Type::Integer(own), Type::Integer(other)) => own.covers(other),
        (Type::Float(own), Type::Float(other)) => own.covers(other),
        (Type::Timespan(own), Type::Timespan(other)) => Bounds::covers(own, other),
        (Type::Timestamp(own), Type::Timestamp(other)) => Bounds::covers(own, other),
        (Type::SemVer(own), Type::SemVer(others)) => {
            let is_covered = |other| own.iter().any(|range| range.covers(other));
            own.is_empty() || !others.is_empty() && others.iter().all(is_covered)
        }
        _ => wide == narrow,
    }
}
