//! The type of a value, in the three degrees of detail that `type()` offers.

use std::sync::Arc;

use cm_value::{Kind, Map, Value};

use super::{Bounds, CallableType, Field, FloatBound, Pattern, Size, TupleType, Type, Unordered};
use crate::object::{Object, member};
use crate::version::VersionRange;

impl Type {
    /// The type that says the most: a list is a `Tuple`, and a hash with text keys a `Struct`.
    pub fn infer(value: &Value) -> Self {
        let field = |(key, item): (&Value, &Value)| match key.kind() {
            Kind::Str(key) => {
                Some(Field { key: key.clone(), is_required: true, value: Self::infer(item) })
            }
            _ => None,
        };
        let is_name = |key: &Value| key.as_str().is_some_and(|key| !key.is_empty());
        match (value.kind(), Object::of(value)) {
            (Kind::Array(items), _) if !items.is_empty() => {
                Self::tuple(items.iter().map(Self::infer).collect(), None)
            }
            (Kind::Hash(map), _) if !map.is_empty() && map.keys().all(is_name) => {
                Self::Struct(map.iter().filter_map(field).collect())
            }
            (Kind::Hash(map), _) => {
                let (key, item) = Self::infer_entries(map);
                Self::hash(key, item, Some(Size::exactly(map.len())))
            }
            (_, Some(Object::SemVer(version))) => {
                Self::SemVer([VersionRange::between(Some(version), Some(version), false)].into())
            }
            _ => Self::infer_reduced(value),
        }
    }

    /// The variants of a hash's keys and of its values.
    pub(crate) fn infer_entries(map: &Map) -> (Self, Self) {
        (Self::variant(map.keys().map(Self::infer)), Self::variant(map.values().map(Self::infer)))
    }

    /// The type in which a collection has one type for all its items.
    pub fn infer_reduced(value: &Value) -> Self {
        match value.kind() {
            Kind::Null => Self::Undef,
            Kind::Bool(flag) => Self::Boolean(Some(*flag)),
            Kind::Int(number) => Self::Integer(Bounds::only(*number)),
            Kind::Float(number) => Self::Float(Bounds::only(FloatBound(*number))),
            Kind::Str(text) => Self::Literal(text.clone()),
            Kind::Binary(_) => Self::Binary,
            Kind::Array(items) => {
                Self::array(common_type(items.iter()), Some(Size::exactly(items.len())))
            }
            Kind::Hash(map) => {
                let size = Some(Size::exactly(map.len()));
                Self::hash(common_type(map.keys()), common_type(map.values()), size)
            }
            Kind::Rich(_) => Object::of(value).map_or(Self::Any, |own| infer_object(value, own)),
        }
    }

    pub fn infer_generalized(value: &Value) -> Self {
        Self::infer_reduced(value).generalize()
    }

    /// The type without its sizes, ranges and particular values.
    pub fn generalize(&self) -> Self {
        let inner = |own: &Option<Arc<Self>>| own.as_ref().map(|own| Arc::new(own.generalize()));
        let all = |types: &[Self]| types.iter().map(Self::generalize).collect::<Vec<_>>();
        match self {
            Self::Boolean(_) => Self::Boolean(None),
            Self::Integer(_) => Self::Integer(Bounds::OPEN),
            Self::Float(_) => Self::Float(Bounds::OPEN),
            Self::Enum(own) if !own.words.is_empty() => Self::String(Some(own.size())),
            Self::String(_) | Self::Literal(_) | Self::Enum(_) => Self::String(None),
            Self::Timespan(_) => Self::Timespan(Arc::new(Bounds::OPEN)),
            Self::Timestamp(_) => Self::Timestamp(Arc::new(Bounds::OPEN)),
            Self::Uri(_) => Self::Uri(Arc::default()),
            Self::Error(_) => Self::Error(Arc::default()),
            Self::Collection(_) => Self::Collection(None),
            Self::Array(array) => Self::array(array.item.generalize(), None),
            Self::Hash(hash) if hash.size != Some(Size::exactly(0)) => {
                Self::hash(hash.key.generalize(), hash.value.generalize(), None)
            }
            Self::Tuple(tuple) => Self::tuple(all(&tuple.items), tuple.size),
            Self::Struct(fields) => {
                let general = |own: &Field| Field { value: own.value.generalize(), ..own.clone() };
                Self::Struct(fields.iter().map(general).collect())
            }
            Self::Variant(choices) => Self::variant(all(choices)),
            Self::Optional(own) => Self::Optional(inner(own)),
            Self::NotUndef(own) => Self::NotUndef(inner(own)),
            Self::Sensitive(own) => Self::Sensitive(inner(own)),
            Self::Type(own) => Self::Type(inner(own)),
            Self::Iterable(own) => Self::Iterable(inner(own)),
            Self::Iterator(own) => Self::Iterator(inner(own)),
            Self::Callable(Some(own)) => Self::Callable(Some(Arc::new(CallableType {
                parameters: TupleType { items: all(&own.parameters.items), ..own.parameters },
                block: own.block.as_ref().map(Self::generalize),
                result: own.result.as_ref().map(Self::generalize),
            }))),
            _ => self.clone(),
        }
    }
}

fn infer_object(value: &Value, object: &Object) -> Type {
    match object {
        Object::Default => Type::Default,
        Object::Regexp(regexp) => Type::Regexp(Some(Pattern(regexp.clone()))),
        Object::Type(own) | Object::PassedReference(own) => Type::Type(Some(Arc::new(own.clone()))),
        Object::Sensitive(secret) => Type::sensitive(&Type::infer_reduced(secret)),
        Object::Deferred(_) => Type::Deferred,
        Object::Timestamp(time) => Type::Timestamp(Arc::new(Bounds::only(*time))),
        Object::Timespan(span) => Type::Timespan(Arc::new(Bounds::only(*span))),
        Object::SemVer(_) => Type::SemVer(Arc::default()),
        Object::SemVerRange(_) => Type::SemVerRange,
        Object::Uri(uri) => Type::Uri(uri.conditions().into()),
        Object::Error(_) => {
            let condition = |name| (name, member(value, name).unwrap_or(Value::NULL));
            Type::Error(["kind", "issue_code"].map(condition).into())
        }
        Object::Iterator(sequence) => Type::Iterator(Some(Arc::new(sequence.item_type.clone()))),
    }
}

/// Puppet leaves undef out of the common type, unless nothing else is there.
fn common_type<'a>(values: impl Iterator<Item = &'a Value>) -> Type {
    let mut values = values.filter(|value| !value.is_null()).peekable();
    // The first strings are taken together, as an `Enum` that grew by each would take square time.
    let mut words = Vec::new();
    while let Some(Kind::Str(word)) = values.peek().map(|value| value.kind()) {
        words.push(word.clone());
        values.next();
    }
    let first = match words.first() {
        None => Type::Undef,
        Some(word) if words.iter().all(|other| other == word) => Type::Literal(word.clone()),
        Some(_) => Type::enumeration(words, false),
    };
    values.fold(first, |common, value| common_of(common, Type::infer_reduced(value)))
}

fn common_of(left: Type, right: Type) -> Type {
    let words = |own: &Type| match own {
        Type::Literal(word) => Some(vec![word.clone()]),
        Type::Enum(own) => Some(own.words.clone()),
        _ => None,
    };
    let common = |left: &Type, right: &Type| common_of(left.clone(), right.clone());
    let both_in = |wide: Type| (wide.includes(&left) && wide.includes(&right)).then_some(wide);
    match (&left, &right) {
        (Type::Undef, _) => right,
        (_, Type::Undef) => left,
        (Type::Unit, _) => right,
        _ if left.includes(&right) => left,
        _ if right.includes(&left) => right,
        // The meter fails the compile at its next check, so no more work is spent here.
        _ if cm_ruby_library::limits::check().is_err() => Type::Any,
        (Type::Array(a), Type::Array(b)) => Type::array(common(&a.item, &b.item), None),
        (Type::Hash(a), Type::Hash(b)) => {
            Type::hash(common(&a.key, &b.key), common(&a.value, &b.value), None)
        }
        (Type::Class(_), Type::Class(_)) => Type::Class(None),
        (Type::Resource { type_name, .. }, Type::Resource { type_name: other, .. }) => {
            Type::Resource {
                type_name: type_name.clone().filter(|_| type_name == other),
                title: None,
            }
        }
        (Type::Integer(a), Type::Integer(b)) => Type::Integer(a.span(b)),
        (Type::Float(a), Type::Float(b)) => Type::Float(a.span(b)),
        (Type::Literal(_) | Type::Enum(_), Type::Literal(_) | Type::Enum(_)) => Type::enumeration(
            [&left, &right].into_iter().filter_map(words).flatten().collect(),
            false,
        ),
        (Type::String(Some(a)), Type::String(Some(b))) => {
            let most = a.most.zip(b.most).map(|(a, b)| a.max(b));
            Type::String(Some(Size { least: a.least.min(b.least), most }))
        }
        (Type::String(_), Type::Enum(_)) | (Type::Enum(_), Type::String(_)) => {
            Type::enumeration(Vec::new(), false)
        }
        (Type::Pattern(a), Type::Pattern(b)) => {
            Type::Pattern(Unordered::distinct([&**a, &**b].concat()))
        }
        (Type::Variant(_), Type::Variant(_)) => Type::variant([left, right]),
        (Type::Regexp(_), Type::Regexp(_)) => Type::Regexp(None),
        (Type::Callable(_), Type::Callable(_)) => Type::Callable(None),
        (Type::Type(Some(a)), Type::Type(Some(b))) => Type::Type(Some(Arc::new(common(a, b)))),
        _ => [Type::Numeric, Type::ScalarData, Type::Scalar, Type::Data, Type::RichData]
            .into_iter()
            .find_map(both_in)
            .unwrap_or(Type::Any),
    }
}
