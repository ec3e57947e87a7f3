//! Gives a type its parameters, as `Array[String, 1]` does.

use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use cm_ruby_library::regexp::{Options, Regexp};
use cm_value::{Kind, Map, Value};

use super::{
    Bounds, CallableType, Field, FloatBound, InitType, Pattern, Size, TupleType, Type, Unordered,
};
use crate::describe::describe;
use crate::items::flatten;
use crate::object::Object;
use crate::time::{Timespan, Timestamp};
use crate::uri::{self, Uri};
use crate::version::VersionRange;

impl Type {
    /// The parameters that the type had are replaced. Resources and classes are not made here.
    pub(crate) fn with_parameters(&self, keys: &[Value]) -> Result<Self, Diagnostic> {
        let reader = Reader { of: self };
        let flat = flatten(keys);
        let inner = |key: &Value| reader.a_type(key).map(|inner| Some(Arc::new(inner)));
        Ok(match (self, &*flat) {
            (Self::Boolean(_), [only]) => {
                Self::Boolean(Some(reader.expect(only, "a boolean", only.as_bool())?))
            }
            (Self::Integer(_), keys @ ([_] | [_, _])) => Self::Integer(reader.integers(keys)?),
            (Self::Float(_), keys @ ([_] | [_, _])) => Self::Float(reader.floats(keys)?),
            (Self::Timespan(_), keys @ ([] | [_] | [_, _])) => {
                Self::Timespan(Arc::new(reader.bounds(keys, Timespan::from_bound)?))
            }
            (Self::Timestamp(_), keys @ ([] | [_] | [_, _])) => {
                Self::Timestamp(Arc::new(reader.bounds(keys, Timestamp::from_bound)?))
            }
            (Self::String(_) | Self::Literal(_), [_] | [_, _]) => Self::String(reader.size(&flat)?),
            (Self::Collection(_), [_] | [_, _]) => Self::Collection(reader.size(&flat)?),
            (Self::Enum(_), [words @ .., last]) => match last.as_bool() {
                Some(ignores_case) if !words.is_empty() => reader.words(words, ignores_case)?,
                _ => reader.words(&flat, false)?,
            },
            (Self::Pattern(_), [_, ..]) => reader.patterns(&flat)?,
            (Self::Regexp(_), [only]) => Self::Regexp(Some(reader.pattern(only)?)),
            (Self::SemVer(_), [_, ..]) => reader.versions(&flat)?,
            (Self::Array(_), [first, _]) if Self::of(first).is_none() => {
                Self::array(Self::Any, reader.size(&flat)?)
            }
            (Self::Array(_), [item, size @ ..]) if size.len() <= 2 => {
                Self::array(reader.a_type(item)?, reader.size(size)?)
            }
            (Self::Hash(_), [first, _]) if Self::of(first).is_none() => {
                Self::hash(Self::Any, Self::Any, reader.size(&flat)?)
            }
            (Self::Hash(_), [key, value, size @ ..]) if size.len() <= 2 => {
                Self::hash(reader.a_type(key)?, reader.a_type(value)?, reader.size(size)?)
            }
            (Self::Tuple(_), [first, ..]) => {
                reader.a_type(first)?;
                Self::Tuple(Arc::new(reader.tuple(&flat)?))
            }
            (Self::Struct(_), [only]) => {
                reader.fields(reader.expect(only, "a hash", only.as_hash())?)?
            }
            (Self::Variant(_), [_, ..]) => Self::variant(reader.types(&flat)?),
            (Self::Optional(_), [only]) => Self::optional(reader.type_or_word(only)?),
            (Self::NotUndef(_), []) => Self::NotUndef(None),
            (Self::NotUndef(_), [only]) => Self::not_undef(reader.type_or_word(only)?),
            (Self::Sensitive(_), [only]) => Self::sensitive(&reader.a_type(only)?),
            (Self::Type(_), [only]) => Self::Type(inner(only)?),
            (Self::Iterable(_), [only]) => Self::Iterable(inner(only)?),
            (Self::Iterator(_), [only]) => Self::Iterator(inner(only)?),
            (Self::Init(_), [target, ..]) => {
                let arguments = keys.get(1..).unwrap_or_default().to_vec();
                Self::Init(Some(Arc::new(InitType { target: reader.a_type(target)?, arguments })))
            }
            (Self::Callable(_), _) => reader.callable(keys)?,
            (Self::Runtime(_), [runtime, name]) => {
                Self::Runtime(Some(Arc::new([reader.word(runtime)?, reader.word(name)?])))
            }
            (Self::Uri(_), [only]) => match only.as_str() {
                Some(text) => Self::Uri(Uri::parse(text)?.conditions().into()),
                None => Self::Uri(reader.conditions(only, &uri::MEMBERS)?.into()),
            },
            (Self::Error(_), [_] | [_, _]) => reader.error(&flat)?,
            (Self::Object, _) => {
                return Err(Diagnostic::error("cm does not support `Object[...]` types")
                    .hint("use a `Struct` for the attributes"));
            }
            _ => return Err(reader.wrong_count(flat.len())),
        })
    }
}

/// Reads the parameters of the type `of`.
struct Reader<'a> {
    of: &'a Type,
}

impl Reader<'_> {
    fn wrong_count(&self, count: usize) -> Diagnostic {
        let (name, plural) = (self.of.name(), if count == 1 { "" } else { "s" });
        Diagnostic::error(format!("the type `{name}` cannot have {count} parameter{plural}"))
    }

    fn expect<T>(&self, key: &Value, wanted: &str, read: Option<T>) -> Result<T, Diagnostic> {
        read.ok_or_else(|| {
            let (name, found) = (self.of.name(), describe(key));
            Diagnostic::error(format!("a parameter of `{name}` must be {wanted}, but is {found}"))
        })
    }

    fn a_type(&self, key: &Value) -> Result<Type, Diagnostic> {
        self.expect(key, "a type", Type::of(key).cloned())
    }

    fn types(&self, keys: &[Value]) -> Result<Vec<Type>, Diagnostic> {
        keys.iter().map(|key| self.a_type(key)).collect()
    }

    fn word(&self, key: &Value) -> Result<Arc<str>, Diagnostic> {
        let word = if let Kind::Str(word) = key.kind() { Some(word.clone()) } else { None };
        self.expect(key, "a string", word)
    }

    fn words(&self, keys: &[Value], ignores_case: bool) -> Result<Type, Diagnostic> {
        let words = keys.iter().map(|key| self.word(key)).collect::<Result<_, _>>()?;
        Ok(Type::enumeration(words, ignores_case))
    }

    fn type_or_word(&self, key: &Value) -> Result<Type, Diagnostic> {
        if key.as_str().is_some() { self.word(key).map(Type::Literal) } else { self.a_type(key) }
    }

    fn bounds<T: Copy + PartialOrd>(
        &self,
        keys: &[Value],
        read: impl Fn(&Value) -> Result<T, Diagnostic>,
    ) -> Result<Bounds<T>, Diagnostic> {
        let end = |index| keys.get(index).filter(|key| !Object::is_default(key)).map(&read);
        let bounds = Bounds { least: end(0).transpose()?, most: end(1).transpose()? };
        if bounds.is_empty() {
            let message = format!("the range of `{}` ends before it starts", self.of.name());
            return Err(Diagnostic::error(message));
        }
        Ok(bounds)
    }

    fn integers(&self, keys: &[Value]) -> Result<Bounds<i64>, Diagnostic> {
        self.bounds(keys, |key| self.expect(key, "an integer or `default`", key.as_int()))
    }

    fn floats(&self, keys: &[Value]) -> Result<Bounds<FloatBound>, Diagnostic> {
        self.bounds(keys, |key| match key.kind() {
            Kind::Int(number) => Ok(FloatBound(*number as f64)),
            Kind::Float(number) => Ok(FloatBound(*number)),
            _ => self.expect(key, "a number or `default`", None),
        })
    }

    fn size(&self, keys: &[Value]) -> Result<Option<Size>, Diagnostic> {
        Ok(match (keys, keys.first().and_then(Type::of)) {
            ([], _) => None,
            ([_], Some(Type::Integer(bounds))) => Some((*bounds).into()),
            _ => Some(self.integers(keys)?.into()),
        })
    }

    /// Types, and then up to two ends of a size.
    fn tuple(&self, keys: &[Value]) -> Result<TupleType, Diagnostic> {
        let is_end = |key: &&Value| key.as_int().is_some() || Object::is_default(key);
        let ends = keys.iter().rev().take(2).take_while(is_end).count();
        let (items, size) = keys.split_at(keys.len() - ends);
        Ok(TupleType { items: self.types(items)?, size: self.size(size)? })
    }

    fn pattern(&self, key: &Value) -> Result<Pattern, Diagnostic> {
        match (key.as_str(), Object::of(key)) {
            (Some(source), _) => Ok(Pattern(Regexp::new(source, Options::default())?)),
            (_, Some(Object::Regexp(regexp))) => Ok(Pattern(regexp.clone())),
            _ => self.expect(key, "a regular expression or a string", None),
        }
    }

    fn patterns(&self, keys: &[Value]) -> Result<Type, Diagnostic> {
        let mut patterns = Vec::with_capacity(keys.len());
        for key in keys {
            match Type::of(key) {
                Some(Type::Pattern(more)) => patterns.extend_from_slice(more),
                Some(Type::Regexp(Some(only))) => patterns.push(only.clone()),
                Some(Type::Regexp(None)) => patterns.push(self.pattern(&"".into())?),
                _ => patterns.push(self.pattern(key)?),
            }
        }
        Ok(Type::Pattern(Unordered::distinct(patterns)))
    }

    fn versions(&self, keys: &[Value]) -> Result<Type, Diagnostic> {
        let range = |key: &Value| match Object::of(key) {
            Some(Object::SemVerRange(range)) => Ok(range.clone()),
            _ => VersionRange::parse(&self.word(key)?),
        };
        let ranges = keys.iter().map(range).collect::<Result<_, _>>()?;
        Ok(Type::SemVer(VersionRange::merge(ranges).into()))
    }

    fn fields(&self, map: &Map) -> Result<Type, Diagnostic> {
        let field = |(key, value): (&Value, &Value)| {
            // To Puppet a string here names a Ruby class, and another value stands for its type.
            let value = match (Type::of(value), value.kind()) {
                (Some(own), _) => own.clone(),
                (_, Kind::Str(name)) => {
                    Type::Runtime(Some(Arc::new(["ruby".into(), name.clone()])))
                }
                _ => Type::infer_generalized(value),
            };
            let word = |inner: &Type| match inner {
                Type::Literal(word) => Some(word.clone()),
                _ => None,
            };
            let (name, is_required) = match (key.kind(), Type::of(key)) {
                (Kind::Str(name), _) if !name.is_empty() => {
                    (Some(name.clone()), !value.allows_undef())
                }
                (_, Some(Type::Optional(Some(inner)))) => (word(inner), false),
                (_, Some(Type::NotUndef(Some(inner)))) => (word(inner), true),
                (_, Some(other)) => (word(other), true),
                _ => (None, true),
            };
            let key = self.expect(key, "a key's name, or `Optional` or `NotUndef` of one", name)?;
            Ok(Field { key, is_required, value })
        };
        map.iter().map(field).collect::<Result<_, _>>().map(Type::Struct)
    }

    fn callable(&self, keys: &[Value]) -> Result<Type, Diagnostic> {
        fn is_callable(candidate: &Type) -> bool {
            match candidate {
                Type::Callable(_) => true,
                Type::Optional(Some(inner)) => is_callable(inner),
                Type::Variant(choices) => choices.iter().all(is_callable),
                _ => false,
            }
        }
        let (mut keys, result) = match (keys, keys.first().and_then(Value::as_array)) {
            ([_, result], Some(list)) => (list, Some(self.a_type(result)?)),
            _ => (keys, None),
        };
        let block = keys.last().and_then(Type::of).filter(|last| is_callable(&last.resolved()));
        if block.is_some() {
            keys.split_off_last();
        }
        let mut parameters = self.tuple(keys)?;
        if parameters.items.is_empty() && parameters.size.is_some_and(|size| size.most != Some(0)) {
            parameters.items.push(Type::Unit);
        }
        let result = result.filter(|result| *result != Type::Any);
        Ok(Type::Callable(Some(Arc::new(CallableType {
            parameters,
            block: block.cloned(),
            result,
        }))))
    }

    fn conditions(
        &self,
        key: &Value,
        names: &[&'static str],
    ) -> Result<Vec<(&'static str, Value)>, Diagnostic> {
        let condition = |(name, option): (&Value, &Value)| {
            let known = names.iter().find(|known| name.as_str() == Some(known));
            Ok((*self.expect(name, "the name of a member", known)?, self.option(option)?))
        };
        self.expect(key, "a string or a hash", key.as_hash())?.iter().map(condition).collect()
    }

    fn option(&self, key: &Value) -> Result<Value, Diagnostic> {
        let fits = matches!(key.kind(), Kind::Null | Kind::Str(_) | Kind::Int(_))
            || matches!(Object::of(key), Some(Object::Regexp(_) | Object::Type(_)));
        self.expect(key, "a string, a pattern or a type", Some(key.clone()).filter(|_| fits))
    }

    fn error(&self, keys: &[Value]) -> Result<Type, Diagnostic> {
        const NAMES: [&str; 2] = ["kind", "issue_code"];
        let mut conditions = match keys {
            [only] if only.as_hash().is_some() => self.conditions(only, &NAMES)?,
            _ => {
                let given = NAMES.into_iter().zip(keys).filter(|(_, key)| !Object::is_default(key));
                given
                    .map(|(name, key)| Ok((name, self.option(key)?)))
                    .collect::<Result<_, Diagnostic>>()?
            }
        };
        conditions.sort_by_key(|(name, _)| *name != NAMES[0]);
        if conditions.is_empty() {
            Err(self.wrong_count(0))
        } else {
            Ok(Type::Error(conditions.into()))
        }
    }
}
