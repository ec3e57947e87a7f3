//! How a type's attributes are defined, once, for the compiler, the agent and the reference.
//!
//! Invariant: a value enters an attribute only through [`Attribute::parse`], whether it comes from
//! a manifest or from a catalog on the wire. So what compiles is what the agent accepts.

mod checked;
mod checksum;
mod command;
mod input;
mod mode;
mod scalars;
mod source;

pub(crate) use checked::checked_text;
pub use checksum::{Checksum, Measuring};
pub use command::{CommandLine, program_of};
pub use input::Input;
pub use mode::Mode;
pub use scalars::{AbsolutePath, Account, Line, List, Seconds, Text, Version};
pub use source::{Blob, Content, Source, TreeEntry, TreeItem};

/// A value that an attribute can have. What it serializes to must parse back to itself.
pub trait Attribute: Sized + Clone + PartialEq + serde::Serialize {
    /// Whether the compiler takes the written text for the name of a module's file.
    const NAMES_MODULE_FILE: bool = false;

    /// Completes "must be …", in errors and in the reference.
    fn expected() -> String;

    fn parse(input: &Input) -> Result<Self, Rejected>;
}

/// Why a value was refused. It never quotes the value, which may be a secret.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rejected {
    pub hint: Option<String>,
}

impl Rejected {
    pub fn hint(hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()) }
    }
}

/// One attribute of a type.
#[derive(Debug)]
pub struct AttributeSpec {
    pub name: &'static str,
    pub doc: &'static str,
    pub expected: fn() -> String,
    pub names_module_file: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SetError {
    Unknown,
    Invalid { expected: String, hint: Option<String> },
}

/// What [`attributes!`] derives from a type's definition.
pub trait AttributeSet: Default {
    const DOC: &'static str;
    const SPECS: &'static [AttributeSpec];

    fn set(&mut self, name: &str, input: &Input) -> Result<(), SetError>;

    /// Takes over what only `other` sets, or names an attribute on which the two differ.
    fn merge(&mut self, other: Self) -> Result<(), &'static str>;
}

/// Defines a type's attributes. Each is optional, since what is not given is not managed, and its
/// doc comment is its entry in the reference.
macro_rules! attributes {
    (
        $(#[doc = $doc:literal])+
        pub struct $name:ident {
            $( $(#[doc = $field_doc:literal])+ $field:ident: $type:ty, )*
        }
    ) => {
        $(#[doc = $doc])+
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
        pub struct $name {
            $(
                $(#[doc = $field_doc])+
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $field: Option<$type>,
            )*
        }

        impl $crate::attribute::AttributeSet for $name {
            const DOC: &'static str = concat!($($doc, "\n"),+);
            const SPECS: &'static [$crate::attribute::AttributeSpec] = &[$(
                $crate::attribute::AttributeSpec {
                    name: $crate::attribute::field_name(stringify!($field)),
                    doc: concat!($($field_doc, "\n"),+),
                    expected: <$type as $crate::attribute::Attribute>::expected,
                    names_module_file: <$type as $crate::attribute::Attribute>::NAMES_MODULE_FILE,
                },
            )*];

            fn set(
                &mut self,
                name: &str,
                input: &$crate::attribute::Input,
            ) -> Result<(), $crate::attribute::SetError> {
                $(
                    if name == const { $crate::attribute::field_name(stringify!($field)) } {
                        self.$field = Some($crate::attribute::parse_field(input)?);
                        return Ok(());
                    }
                )*
                Err($crate::attribute::SetError::Unknown)
            }

            fn merge(&mut self, other: Self) -> Result<(), &'static str> {
                $(
                    match (&self.$field, other.$field) {
                        (Some(ours), Some(theirs)) if *ours != theirs => {
                            return Err($crate::attribute::field_name(stringify!($field)));
                        }
                        (None, theirs) => self.$field = theirs,
                        _ => {}
                    }
                )*
                Ok(())
            }
        }
    };
}

/// Defines an attribute that is one of a few words. Further spellings follow a `|`.
macro_rules! keywords {
    (
        $(#[$meta:meta])*
        pub enum $name:ident {
            $( $(#[$variant_meta:meta])* $variant:ident = $word:literal $(| $alias:literal)*, )+
        }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, derive_more::Display)]
        pub enum $name {
            $( $(#[$variant_meta])* #[serde(rename = $word)] #[display($word)] $variant, )+
        }

        impl $crate::attribute::Attribute for $name {
            fn expected() -> String {
                $crate::attribute::one_of(&[$($word),+])
            }

            fn parse(input: &$crate::attribute::Input) -> Result<Self, $crate::attribute::Rejected> {
                match input.word() {
                    $( Some($word $(| $alias)*) => Ok(Self::$variant), )+
                    word => Err($crate::attribute::Rejected {
                        hint: word.and_then(|word| cm_diagnostic::did_you_mean(word, [$($word),+])),
                    }),
                }
            }
        }
    };
}

pub(crate) use {attributes, keywords};

/// A field's attribute name: `r#type` is `type`.
pub(crate) const fn field_name(identifier: &'static str) -> &'static str {
    match identifier.as_bytes() {
        [b'r', b'#', ..] => identifier.split_at(2).1,
        _ => identifier,
    }
}

pub(crate) fn parse_field<T: Attribute>(input: &Input) -> Result<T, SetError> {
    T::parse(input).map_err(|Rejected { hint }| SetError::Invalid { expected: T::expected(), hint })
}

/// Reads an attribute that is a hash with keys of its own.
pub(crate) fn parse_hash<T: AttributeSet>(input: &Input) -> Result<T, Rejected> {
    let Input::Map(entries) = input else { return Err(Rejected::default()) };
    let mut parsed = T::default();
    for (key, value) in entries.iter().filter(|(_, value)| *value != Input::Null) {
        parsed.set(key, value).map_err(|error| {
            let keys = || T::SPECS.iter().map(|spec| spec.name);
            Rejected::hint(match error {
                SetError::Unknown => {
                    cm_diagnostic::did_you_mean(key, keys()).unwrap_or_else(|| {
                        format!("its keys are {}", keys().collect::<Vec<_>>().join(", "))
                    })
                }
                SetError::Invalid { expected, hint: None } => format!("`{key}` must be {expected}"),
                SetError::Invalid { expected, hint: Some(hint) } => {
                    format!("`{key}` must be {expected}: {hint}")
                }
            })
        })?;
    }
    Ok(parsed)
}

pub(crate) fn one_of(words: &[&str]) -> String {
    let quoted: Vec<String> = words.iter().map(|word| format!("`{word}`")).collect();
    match quoted.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => quoted.concat(),
    }
}
