//! The values of Puppet's language that data lacks.

use std::any::Any;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use cm_ruby_library::regexp::Regexp;
use cm_value::{Kind, Rich, Secrets, Value};

use crate::time::{Timespan, Timestamp};
use crate::types::Type;
use crate::uri::Uri;
use crate::version::{Version, VersionRange};

#[derive(Clone)]
pub enum Object {
    Default,
    Regexp(Regexp),
    Type(Type),
    /// A reference that a class or a define was given. Puppet prints its title without quotes.
    PassedReference(Type),
    /// The member becomes secret when the object becomes a value.
    Sensitive(Value),
    Deferred(Deferred),
    Timestamp(Timestamp),
    Timespan(Timespan),
    SemVer(Version),
    SemVerRange(VersionRange),
    Uri(Box<Uri>),
    Error(Box<ErrorValue>),
    Iterator(Sequence),
}

/// A call that is left for the node to make.
#[derive(Clone)]
pub struct Deferred {
    members: [Value; 2],
}

impl Deferred {
    pub(crate) const MEMBERS: [&str; 2] = ["name", "arguments"];

    /// `arguments` is a list or undef.
    pub fn new(name: Value, arguments: Value) -> Self {
        Self { members: [name, arguments] }
    }

    /// The function's name, or a variable's with its `$`.
    pub fn name(&self) -> &str {
        self.members[0].as_str().unwrap_or_default()
    }

    pub fn arguments(&self) -> &[Value] {
        self.members[1].as_array().unwrap_or_default()
    }
}

/// An error as a value, such as the block of `get` receives.
#[derive(Clone)]
pub struct ErrorValue {
    members: [Value; 4],
}

impl ErrorValue {
    pub(crate) const MEMBERS: [&str; 4] = ["msg", "kind", "details", "issue_code"];

    pub fn new(message: Value, kind: Value, details: Value, issue_code: Value) -> Self {
        Self { members: [message, kind, details, issue_code] }
    }
}

/// An iterator, which cm holds as the list of all its items.
#[derive(Clone)]
pub struct Sequence {
    pub items: Vec<Value>,
    pub item_type: Type,
}

impl Object {
    #[inline]
    pub fn of(value: &Value) -> Option<&Self> {
        value.as_rich()
    }

    pub fn is_default(value: &Value) -> bool {
        matches!(Self::of(value), Some(Self::Default))
    }

    /// The type's name and the members' names, for an instance of an object type.
    pub fn member_names(&self) -> Option<(&'static str, &'static [&'static str])> {
        match self {
            Self::Deferred(_) => Some(("Deferred", &Deferred::MEMBERS)),
            Self::Error(_) => Some(("Error", &ErrorValue::MEMBERS)),
            _ => None,
        }
    }
}

/// What `$value.name` gives, if the value has such a member. The member hides a function of that
/// name, and takes no arguments.
pub fn member(value: &Value, name: &str) -> Option<Value> {
    let object = Object::of(value)?;
    let found = match object {
        Object::Uri(uri) => uri.member(name)?,
        Object::Error(error) if name == "message" => error.members[0].clone(),
        _ => {
            let index = object.member_names()?.1.iter().position(|known| *known == name)?;
            object.members().get(index)?.clone()
        }
    };
    Some(found.secret_if(value.is_secret()))
}

/// Whether any value has a [`member`] of this name.
pub fn is_member_name(name: &str) -> bool {
    let mut all = Deferred::MEMBERS.iter().chain(&ErrorValue::MEMBERS).chain(&crate::uri::MEMBERS);
    name == "message" || all.any(|known| *known == name)
}

impl Type {
    #[inline]
    pub fn of(value: &Value) -> Option<&Self> {
        if let Some(Object::Type(own) | Object::PassedReference(own)) = Object::of(value) {
            Some(own)
        } else {
            None
        }
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        let object = match object {
            Object::Sensitive(member) => Object::Sensitive(member.into_secret()),
            other => other,
        };
        Self::new(Kind::Rich(Arc::new(object)))
    }
}

impl From<Type> for Value {
    fn from(own: Type) -> Self {
        Object::Type(own).into()
    }
}

impl Rich for Object {
    fn type_name(&self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Regexp(_) => "regular expression",
            Self::Type(Type::Resource { title: Some(_), .. } | Type::Class(Some(_))) => "reference",
            Self::PassedReference(_) => "reference",
            Self::Type(_) => "type",
            Self::Sensitive(_) => "`Sensitive` value",
            Self::Deferred(_) => "`Deferred` call",
            Self::Timestamp(_) => "timestamp",
            Self::Timespan(_) => "timespan",
            Self::SemVer(_) => "version",
            Self::SemVerRange(_) => "range of versions",
            Self::Uri(_) => "URI",
            Self::Error(_) => "value of the type `Error`",
            Self::Iterator(_) => "value of the type `Iterator`",
        }
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        let Some(other) = (other as &dyn Any).downcast_ref::<Self>() else { return false };
        match (self, other) {
            (Self::Default, Self::Default) => true,
            (Self::Regexp(a), Self::Regexp(b)) => {
                a.source() == b.source() && a.options() == b.options()
            }
            (
                Self::Type(a) | Self::PassedReference(a),
                Self::Type(b) | Self::PassedReference(b),
            ) => a == b,
            (Self::Timestamp(a), Self::Timestamp(b)) => a == b,
            (Self::Timespan(a), Self::Timespan(b)) => a == b,
            (Self::SemVer(a), Self::SemVer(b)) => a == b,
            (Self::SemVerRange(a), Self::SemVerRange(b)) => a == b,
            (Self::Uri(a), Self::Uri(b)) => a.normalized() == b.normalized(),
            (Self::Sensitive(_), Self::Sensitive(_))
            | (Self::Deferred(_), Self::Deferred(_))
            | (Self::Error(_), Self::Error(_)) => self.members() == other.members(),
            _ => std::ptr::eq(self, other),
        }
    }

    fn write_hash(&self, mut state: &mut dyn Hasher) {
        let state = &mut state;
        match self {
            Self::Regexp(regexp) => regexp.source().hash(state),
            Self::Type(own) | Self::PassedReference(own) => Hash::hash(own, state),
            Self::Timestamp(time) => time.hash(state),
            Self::Timespan(span) => span.hash(state),
            Self::SemVer(version) => version.hash(state),
            Self::SemVerRange(range) => range.hash(state),
            Self::Uri(uri) => uri.normalized().hash(state),
            _ => self.members().hash(state),
        }
    }

    /// What Ruby's `to_s` gives.
    fn text(&self, secrets: Secrets) -> String {
        match self {
            Self::Default => "default".to_owned(),
            Self::Regexp(regexp) => regexp.to_text(),
            Self::Type(own) => own.to_string(),
            Self::PassedReference(own) => crate::text::reference_text(own).unwrap_or_default(),
            Self::Sensitive(_) => "Sensitive [value redacted]".to_owned(),
            Self::Deferred(_) | Self::Error(_) => self.literal(secrets, None),
            Self::Timestamp(time) => time.to_string(),
            Self::Timespan(span) => span.to_string(),
            Self::SemVer(version) => version.to_string(),
            Self::SemVerRange(range) => range.to_string(),
            Self::Uri(uri) => uri.to_string(),
            Self::Iterator(sequence) => {
                format!("Iterator[{}]-Value", sequence.item_type.generalize())
            }
        }
    }

    fn members(&self) -> &[Value] {
        match self {
            Self::Sensitive(member) => std::slice::from_ref(member),
            Self::Deferred(call) => &call.members,
            Self::Error(error) => &error.members,
            Self::Iterator(sequence) => &sequence.items,
            _ => &[],
        }
    }
}
