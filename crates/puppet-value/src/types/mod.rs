//! Puppet's types as data. The files of this folder each add one thing that a type can do.

mod alias;
mod conversions;
mod display;
mod includes;
mod infer;
mod iterable;
mod matches;
mod mismatch;
mod names;
mod normalize;
mod parameters;
mod parse;
mod parts;
mod words;

use std::sync::Arc;

pub use alias::{Alias, AliasReference};
pub use display::capitalize_segments;
pub(crate) use matches::any;
pub use parts::{
    ArrayType, Bounds, CallableType, Conditions, EnumType, Field, FloatBound, HashType, InitType,
    Pattern, Size, TupleType, Unordered,
};

use crate::time::{Timespan, Timestamp};
use crate::version::VersionRange;

/// `==` compares how two types are built. [`Type::is_equivalent`] compares what they accept.
///
/// Where a variant holds an `Option`, `None` is the type written without parameters.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Type {
    Any,
    /// The type of the items of an empty list, which fits everywhere. It cannot be written.
    Unit,
    Undef,
    Default,
    Scalar,
    ScalarData,
    Data,
    RichData,
    RichDataKey,
    Boolean(Option<bool>),
    Numeric,
    Integer(Bounds<i64>),
    Float(Bounds<FloatBound>),
    String(Option<Size>),
    /// The type of exactly one string. It prints as `String`.
    Literal(Arc<str>),
    Enum(Arc<EnumType>),
    Pattern(Unordered<Pattern>),
    Regexp(Option<Pattern>),
    Binary,
    Timespan(Arc<Bounds<Timespan>>),
    Timestamp(Arc<Bounds<Timestamp>>),
    SemVer(Arc<[VersionRange]>),
    SemVerRange,
    Uri(Conditions),
    Collection(Option<Size>),
    Array(Arc<ArrayType>),
    Tuple(Arc<TupleType>),
    Hash(Arc<HashType>),
    Struct(Arc<[Field]>),
    Variant(Unordered<Type>),
    Optional(Option<Arc<Type>>),
    NotUndef(Option<Arc<Type>>),
    Sensitive(Option<Arc<Type>>),
    Type(Option<Arc<Type>>),
    Iterable(Option<Arc<Type>>),
    Iterator(Option<Arc<Type>>),
    Init(Option<Arc<InitType>>),
    Callable(Option<Arc<CallableType>>),
    /// A class of Ruby, by the runtime's name and its own. No value in cm has such a type.
    Runtime(Option<Arc<[Arc<str>; 2]>>),
    /// Any instance of an object type, of which cm has `Deferred` and `Error`.
    Object,
    Deferred,
    Error(Conditions),
    CatalogEntry,
    Resource {
        /// The name is in lower case, and has no leading `::`.
        type_name: Option<Arc<str>>,
        title: Option<Arc<str>>,
    },
    /// The name is in lower case, and has no leading `::`.
    Class(Option<Arc<str>>),
    Alias(AliasReference),
}

impl Type {
    pub fn array(item: Self, size: Option<Size>) -> Self {
        let item = if size == Some(Size::exactly(0)) { Self::Unit } else { item };
        Self::Array(Arc::new(ArrayType { item, size }))
    }

    pub fn hash(key: Self, value: Self, size: Option<Size>) -> Self {
        let is_empty = size == Some(Size::exactly(0));
        let (key, value) = if is_empty { (Self::Unit, Self::Unit) } else { (key, value) };
        Self::Hash(Arc::new(HashType { key, value, size }))
    }

    pub fn tuple(items: Vec<Self>, size: Option<Size>) -> Self {
        Self::Tuple(Arc::new(TupleType { items, size }))
    }

    pub fn optional(inner: Self) -> Self {
        Self::Optional(Some(Arc::new(inner)))
    }

    pub fn not_undef(inner: Self) -> Self {
        Self::NotUndef(unless_any(inner))
    }

    /// Puppet keeps no sizes or ranges here, as they would tell something of the secret.
    pub fn sensitive(inner: &Self) -> Self {
        Self::Sensitive(unless_any(inner.generalize()))
    }

    /// A variant of the distinct choices, or the choice itself if there is only one.
    pub fn variant(choices: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for choice in choices {
            match choice {
                Self::Variant(inner) => flat.extend(inner.iter().cloned()),
                other => flat.push(other),
            }
        }
        let choices = Unordered::distinct(flat);
        if let [only] = &*choices { only.clone() } else { Self::Variant(choices) }
    }

    pub fn enumeration(mut words: Vec<Arc<str>>, ignores_case: bool) -> Self {
        words.sort_unstable();
        words.dedup();
        Self::Enum(Arc::new(EnumType { words, ignores_case }))
    }

    /// The types directly inside this one. An alias has none.
    pub(crate) fn inner_types(&self) -> impl Iterator<Item = &Self> {
        let (mut list, mut fields, mut others) = (&[][..], &[][..], [None; 3]);
        match self {
            Self::Array(array) => others[0] = Some(&array.item),
            Self::Hash(hash) => others = [Some(&hash.key), Some(&hash.value), None],
            Self::Tuple(tuple) => list = &tuple.items,
            Self::Variant(choices) => list = choices,
            Self::Struct(own) => fields = own,
            Self::Optional(inner)
            | Self::NotUndef(inner)
            | Self::Sensitive(inner)
            | Self::Type(inner)
            | Self::Iterable(inner)
            | Self::Iterator(inner) => others[0] = inner.as_deref(),
            Self::Init(Some(init)) => others[0] = Some(&init.target),
            Self::Callable(Some(callable)) => {
                list = &callable.parameters.items;
                others = [callable.block.as_ref(), callable.result.as_ref(), None];
            }
            _ => {}
        }
        let fields = fields.iter().map(|field: &Field| &field.value);
        list.iter().chain(fields).chain(others.into_iter().flatten())
    }
}

fn unless_any(inner: Type) -> Option<Arc<Type>> {
    if matches!(inner, Type::Any) { None } else { Some(Arc::new(inner)) }
}
