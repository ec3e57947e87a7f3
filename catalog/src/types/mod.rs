//! The built-in resource types: a file each, and one line in the list below.

mod archive;
mod certificate;
mod concat;
mod cron;
mod exec;
mod file;
mod file_line;
mod git;
mod group;
mod health;
mod host;
mod kubernetes_object;
mod mount;
mod notice;
mod package;
mod repository;
mod script;
mod service;
mod ssh_authorized_key;
mod sysctl;
mod timer;
mod unit;
mod user;

use std::fmt::{self, Write};
use std::sync::Arc;

pub use archive::*;
pub use certificate::*;
pub use concat::*;
pub use cron::*;
pub use exec::*;
pub use file::*;
pub use file_line::*;
pub use git::*;
pub use group::*;
pub use health::*;
pub use host::*;
pub use kubernetes_object::*;
pub use mount::*;
pub use notice::*;
pub use package::*;
pub use repository::*;
pub use script::*;
pub use service::*;
pub use ssh_authorized_key::*;
pub use sysctl::*;
pub use timer::*;
pub use unit::*;
pub use user::*;

use crate::attribute::{Account, AttributeSet, AttributeSpec, Input, SetError, Source, keywords};

/// What a type knows beyond its list of attributes. No message quotes an attribute's value, which
/// may be a secret.
pub trait ResourceType: AttributeSet {
    /// The attribute that names what is managed in place of the title, as `path` does for a file.
    /// The compiler makes it the title, and keeps the written title as an alias for edges.
    const NAMED_BY: Option<&'static str> = None;

    /// The one spelling of a title, or what is wrong with it.
    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        Ok(written.clone())
    }

    /// Refuses attributes that make no sense together. It runs after duplicates are merged.
    fn check(&self, _title: &str) -> Result<(), String> {
        Ok(())
    }

    /// What this resource comes after, if the catalog manages it.
    fn implied(&self, _title: &Arc<str>, _edges: &mut Vec<Implied>) {}

    /// Whether the resource is to be removed, so that implied edges to it reverse.
    fn is_absent(&self) -> bool {
        false
    }

    fn source(&self) -> Option<&Source> {
        None
    }
}

keywords! {
    /// The `ensure` of a type that is either there or not.
    pub enum Presence {
        Present = "present",
        Absent = "absent",
    }
}

/// A prerequisite that needs no written edge.
#[derive(Debug, Clone, PartialEq)]
pub enum Implied {
    Resource(Kind, Arc<str>),
    /// The nearest managed directory above this path.
    Parent(Arc<str>),
    /// Every resource of a type.
    All(Kind),
    /// The other way round: this resource comes before every one of a type, unless it has written
    /// prerequisites, which would all move ahead with it.
    BeforeAll(Kind),
    /// This resource comes before every one of a type that is declared absent. Those that are named
    /// after an absent resource of its own type are left to that one.
    BeforeAbsent(Kind),
    /// The unit's file and drop-ins, which also refresh this resource. One that is `stopping` goes
    /// before its file is removed or masked.
    Units {
        unit: String,
        stopping: bool,
    },
}

impl Implied {
    /// The managed user and group of these names.
    pub fn accounts<'a>(
        user: Option<&'a Account>,
        group: Option<&'a Account>,
    ) -> impl Iterator<Item = Self> {
        [("user", user), ("group", group)].into_iter().filter_map(|(kind, account)| {
            Some(Self::Resource(Kind::named(kind)?, account?.name()?.clone()))
        })
    }
}

macro_rules! resource_types {
    ($($type:ident = $name:literal,)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Kind {
            $($type,)+
            /// A module's own type. It is not in [`Kind::ALL`].
            Script(ScriptName),
        }

        /// A resource's type, with the attributes that were given.
        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        #[serde(untagged)]
        pub enum Attributes {
            $($type(Box<$type>),)+
            Script(Box<Script>),
        }

        $(impl From<$type> for Attributes {
            fn from(attributes: $type) -> Self {
                Self::$type(Box::new(attributes))
            }
        })+

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$type),+];

            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$type),)+
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$type => $name,)+ Self::Script(name) => name.as_str() }
            }

            pub fn doc(self) -> &'static str {
                match self { $(Self::$type => $type::DOC,)+ Self::Script(_) => "" }
            }

            pub fn specs(self) -> &'static [AttributeSpec] {
                match self { $(Self::$type => $type::SPECS,)+ Self::Script(_) => &[] }
            }

            /// See [`ResourceType::NAMED_BY`].
            pub fn named_by(self) -> Option<&'static str> {
                match self { $(Self::$type => $type::NAMED_BY,)+ Self::Script(_) => None }
            }

            /// The one spelling of a title, or what is wrong with it.
            pub fn title(self, written: &Arc<str>) -> Result<Arc<str>, String> {
                if written.is_empty() {
                    return Err("its title is empty".into());
                }
                match self {
                    $(Self::$type => $type::title(written),)+
                    Self::Script(_) => Ok(written.clone()),
                }
            }

            /// An empty set of attributes. That of a script type has a program that is yet to be
            /// named.
            pub fn no_attributes(self) -> Attributes {
                match self {
                    $(Self::$type => $type::default().into(),)+
                    Self::Script(name) => Attributes::Script(Box::new(Script::empty(name))),
                }
            }
        }

        impl Attributes {
            pub fn kind(&self) -> Kind {
                match self {
                    $(Self::$type(_) => Kind::$type,)+
                    Self::Script(script) => Kind::Script(script.name),
                }
            }

            pub fn set(&mut self, name: &str, input: &Input) -> Result<(), SetError> {
                match self {
                    $(Self::$type(own) => own.set(name, input),)+
                    Self::Script(_) => Err(SetError::Unknown),
                }
            }

            /// See [`AttributeSet::merge`].
            pub fn merge(&mut self, other: Self) -> Result<(), &'static str> {
                match (self, other) {
                    $((Self::$type(own), Self::$type(other)) => own.merge(*other),)+
                    _ => Err("type"),
                }
            }

            pub fn check(&self, title: &str) -> Result<(), String> {
                match self { $(Self::$type(own) => own.check(title),)+ Self::Script(_) => Ok(()) }
            }

            pub fn implied(&self, title: &Arc<str>, edges: &mut Vec<Implied>) {
                match self { $(Self::$type(own) => own.implied(title, edges),)+ Self::Script(_) => {} }
            }

            pub fn is_absent(&self) -> bool {
                match self {
                    $(Self::$type(own) => own.is_absent(),)+
                    Self::Script(own) => own.is_absent(),
                }
            }

            pub fn source(&self) -> Option<&Source> {
                match self {
                    $(Self::$type(own) => ResourceType::source(&**own),)+
                    Self::Script(_) => None,
                }
            }
        }
    };
}

resource_types! {
    Archive = "archive",
    Certificate = "certificate",
    Concat = "concat",
    Cron = "cron",
    Exec = "exec",
    File = "file",
    FileLine = "file_line",
    Fragment = "fragment",
    Git = "git",
    Group = "group",
    Host = "host",
    KubernetesObject = "kubernetes_object",
    Mount = "mount",
    Notice = "notice",
    Package = "package",
    Repository = "repository",
    Service = "service",
    SshAuthorizedKey = "ssh_authorized_key",
    Sysctl = "sysctl",
    Timer = "timer",
    Unit = "unit",
    User = "user",
}

impl Kind {
    /// Whether the compiler turns this type into other types, so that it is in no catalog.
    pub fn is_expanded(self) -> bool {
        matches!(self, Self::Concat | Self::Fragment | Self::Timer)
    }

    /// Whether `--replace` means anything to this type.
    pub fn is_replaceable(self) -> bool {
        matches!(self, Self::Certificate | Self::KubernetesObject | Self::Service)
    }

    pub fn spec(self, attribute: &str) -> Option<&'static AttributeSpec> {
        self.specs().iter().find(|spec| spec.name == attribute)
    }
}

impl Attributes {
    /// What the agent runs, for a script type.
    pub fn program(&self) -> Option<&Program> {
        if let Self::Script(script) = self { Some(&script.program) } else { None }
    }
}

/// The type as a reference spells it: `File`, `Ssh_authorized_key`, `S3::Bucket`.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_capitalised(self.name(), f)
    }
}

/// Writes a type's name as a reference spells it: `s3::bucket` becomes `S3::Bucket`.
pub(crate) fn write_capitalised(type_name: &str, f: &mut impl Write) -> fmt::Result {
    for part in type_name.split_inclusive(':') {
        let mut letters = part.chars();
        if let Some(first) = letters.next() {
            f.write_char(first.to_ascii_uppercase())?;
        }
        f.write_str(letters.as_str())?;
    }
    Ok(())
}

/// Refuses the second of two attributes that exclude each other.
fn at_most_one(given: &[(&str, bool)]) -> Result<(), String> {
    let mut names = given.iter().filter(|(_, is_given)| *is_given).map(|(name, _)| name);
    match (names.next(), names.next()) {
        (Some(one), Some(other)) => Err(format!("give `{one}` or `{other}`, not both")),
        _ => Ok(()),
    }
}
