//! The types that Puppet has built in, by name.

use std::sync::Arc;

use super::{Bounds, Type, Unordered};

/// No built-in name is longer.
const LONGEST_NAME: usize = 20;

impl Type {
    /// The type that has this name, in any case, without parameters.
    pub fn built_in(name: &str) -> Option<Self> {
        let name = name.strip_prefix("::").unwrap_or(name);
        let mut buffer = [0; LONGEST_NAME];
        let lower = buffer.get_mut(..name.len())?;
        lower.copy_from_slice(name.as_bytes());
        lower.make_ascii_lowercase();
        Some(match &*lower {
            b"any" => Self::Any,
            b"array" => Self::array(Self::Any, None),
            b"binary" => Self::Binary,
            b"boolean" => Self::Boolean(None),
            b"callable" => Self::Callable(None),
            b"catalogentry" => Self::CatalogEntry,
            b"class" => Self::Class(None),
            b"collection" => Self::Collection(None),
            b"data" => Self::Data,
            b"default" => Self::Default,
            b"deferred" => Self::Deferred,
            b"enum" => Self::enumeration(Vec::new(), false),
            b"error" => Self::Error(Arc::default()),
            b"float" => Self::Float(Bounds::OPEN),
            b"hash" => Self::hash(Self::Any, Self::Any, None),
            b"init" => Self::Init(None),
            b"integer" => Self::Integer(Bounds::OPEN),
            b"iterable" => Self::Iterable(None),
            b"iterator" => Self::Iterator(None),
            b"notundef" => Self::NotUndef(None),
            b"numeric" => Self::Numeric,
            b"object" => Self::Object,
            b"optional" => Self::Optional(None),
            b"pattern" => Self::Pattern(Unordered::default()),
            b"regexp" => Self::Regexp(None),
            b"resource" => Self::Resource { type_name: None, title: None },
            b"richdata" | b"puppet::lookupvalue" => Self::RichData,
            b"richdatakey" | b"puppet::lookupkey" => Self::RichDataKey,
            b"runtime" => Self::Runtime(None),
            b"scalar" => Self::Scalar,
            b"scalardata" => Self::ScalarData,
            b"semver" => Self::SemVer(Arc::default()),
            b"semverrange" => Self::SemVerRange,
            b"sensitive" => Self::Sensitive(None),
            b"string" => Self::String(None),
            b"struct" => Self::Struct(Arc::default()),
            b"timespan" => Self::Timespan(Arc::new(Bounds::OPEN)),
            b"timestamp" => Self::Timestamp(Arc::new(Bounds::OPEN)),
            b"tuple" => Self::tuple(Vec::new(), None),
            b"type" => Self::Type(None),
            b"undef" => Self::Undef,
            b"uri" => Self::Uri(Arc::default()),
            b"variant" => Self::Variant(Unordered::default()),
            _ => return None,
        })
    }

    /// The type's name without its parameters. That of a resource is `Resource`.
    pub fn name(&self) -> &str {
        match self {
            Self::Any => "Any",
            Self::Unit => "Unit",
            Self::Undef => "Undef",
            Self::Default => "Default",
            Self::Scalar => "Scalar",
            Self::ScalarData => "ScalarData",
            Self::Data => "Data",
            Self::RichData => "RichData",
            Self::RichDataKey => "RichDataKey",
            Self::Boolean(_) => "Boolean",
            Self::Numeric => "Numeric",
            Self::Integer(_) => "Integer",
            Self::Float(_) => "Float",
            Self::String(_) | Self::Literal(_) => "String",
            Self::Enum(_) => "Enum",
            Self::Pattern(_) => "Pattern",
            Self::Regexp(_) => "Regexp",
            Self::Binary => "Binary",
            Self::Timespan(_) => "Timespan",
            Self::Timestamp(_) => "Timestamp",
            Self::SemVer(_) => "SemVer",
            Self::SemVerRange => "SemVerRange",
            Self::Uri(_) => "URI",
            Self::Collection(_) => "Collection",
            Self::Array(_) => "Array",
            Self::Tuple(_) => "Tuple",
            Self::Hash(_) => "Hash",
            Self::Struct(_) => "Struct",
            Self::Variant(_) => "Variant",
            Self::Optional(_) => "Optional",
            Self::NotUndef(_) => "NotUndef",
            Self::Sensitive(_) => "Sensitive",
            Self::Type(_) => "Type",
            Self::Iterable(_) => "Iterable",
            Self::Iterator(_) => "Iterator",
            Self::Init(_) => "Init",
            Self::Callable(_) => "Callable",
            Self::Runtime(_) => "Runtime",
            Self::Object => "Object",
            Self::Deferred => "Deferred",
            Self::Error(_) => "Error",
            Self::CatalogEntry => "CatalogEntry",
            Self::Resource { .. } => "Resource",
            Self::Class(_) => "Class",
            Self::Alias(reference) => reference.name(),
        }
    }
}
