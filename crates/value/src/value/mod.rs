//! Data, with the place it was written and its secret taint.
//!
//! Invariant: a value is immutable, and its summary (taint, weight, depth) covers all that is in
//! it. So asking costs nothing, and subtrees are shared by pointer.

mod json;
mod map;
mod rich;
mod text;

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use cm_diagnostic::Position;
use cm_diagnostic::private_key::holds_private_key;
pub use map::Map;
pub use rich::Rich;
pub use text::float_text;

use crate::limits::NODE_WEIGHT;

/// What stands in a secret's place.
pub const REDACTED: &str = "[redacted]";

/// Whether output may hold secrets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    Redact,
    Show,
}

// With a narrower tag a move copies odd bytes, on which the processor stalls.
#[repr(u64)]
#[derive(Clone)]
pub enum Kind {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Arc<str>),
    /// Bytes that are not UTF-8, such as a keytab's. They can only be the content of a file.
    Binary(Arc<[u8]>),
    Array(Arc<[Value]>),
    Hash(Arc<Map>),
    /// A value that only one language knows. No file of data holds one.
    Rich(Arc<dyn Rich>),
}

/// Equality ignores positions, taint and the order of a hash's keys. `1` and `1.0` differ.
#[derive(Clone)]
pub struct Value {
    kind: Kind,
    position: Option<Position>,
    weight: u32,
    depth: u8,
    flags: u16,
}

/// This value itself is secret. A container takes all flags from its members but `OWN_FLAGS`.
const SECRET: u16 = 1;
const HAS_SECRET: u16 = 1 << 1;
/// The value holds a `%{` that interpolation may act on.
const HAS_TOKEN: u16 = 1 << 2;
/// The value holds `ENC[`.
const HAS_CIPHERTEXT: u16 = 1 << 3;
/// The value holds a hash with a key that is neither text nor a number.
const HAS_ODD_KEY: u16 = 1 << 4;
/// The value holds a hash with a key that is not text.
const HAS_NON_TEXT_KEY: u16 = 1 << 5;
/// The value holds text that was interpolated from a fact.
const HAS_CLAIM: u16 = 1 << 6;
/// This scalar prints as the characters that were typed for it, so it may be read as text too.
const TYPED: u16 = 1 << 7;
/// Hiera has converted this value to `Sensitive`, which is a type of its own in Puppet's language.
const SENSITIVE: u16 = 1 << 8;
const HAS_SENSITIVE: u16 = 1 << 9;
const HAS_RICH: u16 = 1 << 10;
const OWN_FLAGS: u16 = SECRET | TYPED | SENSITIVE;

impl Value {
    pub const NULL: Self =
        Self { kind: Kind::Null, position: None, weight: NODE_WEIGHT, depth: 0, flags: 0 };

    #[inline]
    pub fn new(kind: Kind) -> Self {
        let (mut weight, mut flags) = (NODE_WEIGHT, 0);
        match &kind {
            Kind::Str(text) => {
                weight = weight.saturating_add(u32::try_from(text.len()).unwrap_or(u32::MAX));
                flags = text_flags(text);
            }
            Kind::Binary(bytes) => {
                weight = weight.saturating_add(u32::try_from(bytes.len()).unwrap_or(u32::MAX));
            }
            Kind::Array(_) | Kind::Hash(_) | Kind::Rich(_) => return Self::container(kind),
            Kind::Null | Kind::Bool(_) | Kind::Int(_) | Kind::Float(_) => {}
        }
        Self { kind, position: None, weight, depth: 0, flags }
    }

    fn container(kind: Kind) -> Self {
        let mut value = Self { depth: 1, ..Self::NULL };
        match &kind {
            Kind::Array(items) => items.iter().for_each(|item| value.absorb(item)),
            Kind::Rich(rich) => {
                (value.depth, value.flags) = (0, HAS_RICH);
                rich.members().iter().for_each(|member| value.absorb(member));
            }
            Kind::Hash(map) => {
                for (key, item) in map.iter() {
                    value.absorb(key);
                    value.absorb(item);
                    value.flags |= match key.kind {
                        Kind::Str(_) => 0,
                        Kind::Int(_) | Kind::Float(_) => HAS_NON_TEXT_KEY,
                        _ => HAS_NON_TEXT_KEY | HAS_ODD_KEY,
                    };
                }
            }
            _ => {}
        }
        value.kind = kind;
        value
    }

    fn absorb(&mut self, member: &Self) {
        self.weight = self.weight.saturating_add(member.weight);
        self.depth = self.depth.max(member.depth.saturating_add(1));
        self.flags |= member.flags & !OWN_FLAGS;
    }

    pub fn at(mut self, position: impl Into<Option<Position>>) -> Self {
        self.position = position.into();
        self
    }

    /// Marks a scalar of a manifest, where `80` may be meant as a number or as text.
    pub fn typed(self) -> Self {
        Self { flags: self.flags | TYPED, ..self }
    }

    /// The characters that were typed, for a scalar that is marked as [`Self::typed`].
    pub fn typed_text(&self) -> Option<Arc<str>> {
        if self.flags & TYPED == 0 { None } else { self.scalar_text().map(Arc::from) }
    }

    /// Gives this value the position of `original`, and its mark as [`Self::typed`].
    pub fn written_as(self, original: &Self) -> Self {
        let flags = self.flags & !TYPED | original.flags & TYPED;
        Self { position: original.position, flags, ..self }
    }

    /// A copy that shares no list or hash, with the original or within itself. Only code that goes by
    /// address can tell, as YAML's aliases and Ruby's changes in place do.
    pub fn unshared(&self) -> Self {
        let kind = match &self.kind {
            Kind::Array(items) => Kind::Array(items.iter().map(Self::unshared).collect()),
            Kind::Hash(map) => Kind::Hash(Arc::new(map.unshared())),
            other => other.clone(),
        };
        Self { kind, ..*self }
    }

    /// Whether nothing can tell the two apart. Unlike `==`, this compares positions, taint and the
    /// order of keys too.
    pub fn is_identical(&self, other: &Self) -> bool {
        if (self.weight, self.flags, self.position) != (other.weight, other.flags, other.position) {
            return false;
        }
        match (&self.kind, &other.kind) {
            (Kind::Array(a), Kind::Array(b)) if Arc::ptr_eq(a, b) => true,
            (Kind::Hash(a), Kind::Hash(b)) if Arc::ptr_eq(a, b) => true,
            (Kind::Array(_), Kind::Array(_)) | (Kind::Hash(_), Kind::Hash(_)) => {
                self.parts().count() == other.parts().count()
                    && self.parts().zip(other.parts()).all(|(a, b)| a.is_identical(b))
            }
            _ => self == other,
        }
    }

    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    pub fn position(&self) -> Option<Position> {
        self.position
    }

    /// Roughly the bytes that this would take if nothing in it were shared.
    pub fn weight(&self) -> u32 {
        self.weight
    }

    /// How deep lists and hashes nest in this; 0 for a scalar.
    pub fn depth(&self) -> u8 {
        self.depth
    }

    /// Whether this is a secret leaf, or a container that was made secret as a whole.
    pub fn is_secret(&self) -> bool {
        self.flags & SECRET != 0
    }

    /// Whether this or anything in it, keys included, is secret.
    pub fn has_secret(&self) -> bool {
        self.flags & HAS_SECRET != 0
    }

    /// Makes this and every value in it secret. A hash's keys stay as they are.
    pub fn into_secret(self) -> Self {
        if self.is_secret() {
            return self;
        }
        let kind = match &self.kind {
            Kind::Array(items) => {
                Kind::Array(items.iter().cloned().map(Self::into_secret).collect())
            }
            Kind::Hash(map) => Kind::Hash(Arc::new(
                map.iter().map(|(key, item)| (key.clone(), item.clone().into_secret())).collect(),
            )),
            scalar => scalar.clone(),
        };
        Self { kind, flags: self.flags | SECRET | HAS_SECRET, ..self }
    }

    /// Makes this secret, and notes that it was asked for as `Sensitive`.
    pub fn into_sensitive(self) -> Self {
        let secret = self.into_secret();
        Self { flags: secret.flags | SENSITIVE | HAS_SENSITIVE, ..secret }
    }

    /// Takes the mark of [`Self::into_sensitive`] off this value, which stays secret. Gives whether
    /// it had the mark.
    pub fn take_sensitive(&mut self) -> bool {
        let had = self.flags & SENSITIVE != 0;
        self.flags &= !(SENSITIVE | HAS_SENSITIVE);
        if self.parts().any(Self::has_sensitive) {
            self.flags |= HAS_SENSITIVE;
        }
        had
    }

    pub fn has_sensitive(&self) -> bool {
        self.flags & HAS_SENSITIVE != 0
    }

    pub fn has_rich(&self) -> bool {
        self.flags & HAS_RICH != 0
    }

    #[inline]
    pub fn secret_if(self, secret: bool) -> Self {
        if secret { self.into_secret() } else { self }
    }

    /// Calls `visit` with each secret text or number in it, keys included.
    pub fn each_secret_text(&self, visit: &mut dyn FnMut(&str)) {
        match self.scalar_text() {
            _ if !self.has_secret() || self.as_bool().is_some() => {}
            Some(text) => visit(&text),
            None => self.parts().for_each(|part| part.each_secret_text(visit)),
        }
    }

    /// Lifts the taint from this and all that is in it.
    pub fn into_unwrapped(self) -> Self {
        if !self.has_secret() {
            return self;
        }
        let lift = |value: &Self| value.clone().into_unwrapped();
        let kind = match &self.kind {
            Kind::Array(items) => Kind::Array(items.iter().map(lift).collect()),
            Kind::Hash(map) => Kind::Hash(Arc::new(
                map.iter().map(|(key, item)| (lift(key), lift(item))).collect(),
            )),
            scalar => scalar.clone(),
        };
        Self {
            kind,
            flags: self.flags & !(SECRET | HAS_SECRET | SENSITIVE | HAS_SENSITIVE),
            ..self
        }
    }

    /// Marks a string that interpolation must not act on.
    pub fn inert_if(self, inert: bool) -> Self {
        if inert { Self { flags: self.flags & !HAS_TOKEN, ..self } } else { self }
    }

    /// Marks a string that a node had a say in.
    pub fn claimed_if(self, claimed: bool) -> Self {
        if claimed { Self { flags: self.flags | HAS_CLAIM, ..self } } else { self }
    }

    pub fn has_claim(&self) -> bool {
        self.flags & HAS_CLAIM != 0
    }

    pub fn has_token(&self) -> bool {
        self.flags & HAS_TOKEN != 0
    }

    pub fn has_ciphertext(&self) -> bool {
        self.flags & HAS_CIPHERTEXT != 0
    }

    pub fn has_odd_key(&self) -> bool {
        self.flags & HAS_ODD_KEY != 0
    }

    pub fn has_non_text_key(&self) -> bool {
        self.flags & HAS_NON_TEXT_KEY != 0
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Kind::Bool(flag) = self.kind { Some(flag) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Kind::Int(number) = self.kind { Some(number) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Kind::Str(text) = &self.kind { Some(text) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Self]> {
        if let Kind::Array(items) = &self.kind { Some(items) } else { None }
    }

    pub fn as_hash(&self) -> Option<&Map> {
        if let Kind::Hash(map) = &self.kind { Some(map) } else { None }
    }

    pub fn as_rich<T: Rich>(&self) -> Option<&T> {
        let Kind::Rich(rich) = &self.kind else { return None };
        (&**rich as &dyn Any).downcast_ref()
    }

    /// A list's items, a hash's keys and values in turn, or the members of a rich value.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let entries = self.as_hash().into_iter().flatten().flat_map(|(key, item)| [key, item]);
        entries.chain(match &self.kind {
            Kind::Array(items) => items,
            Kind::Rich(rich) => rich.members(),
            _ => &[],
        })
    }

    /// The first string, at any depth, that is `wanted`.
    pub fn find_text(&self, wanted: &dyn Fn(&str) -> bool) -> Option<&Self> {
        match self.as_str() {
            Some(text) => {
                if wanted(text) {
                    Some(self)
                } else {
                    None
                }
            }
            None => self.parts().find_map(|part| part.find_text(wanted)),
        }
    }

    /// The member of a hash that has this text as its key.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_hash()?.get(key)
    }
}

fn text_flags(text: &str) -> u16 {
    // Most text has none of these bytes.
    if memchr::memchr3(b'%', b'[', b'K', text.as_bytes()).is_none() {
        return 0;
    }
    let when = |found: bool, flags: u16| if found { flags } else { 0 };
    when(text.contains("%{"), HAS_TOKEN)
        | when(text.contains("ENC["), HAS_CIPHERTEXT)
        | when(holds_private_key(text), SECRET | HAS_SECRET)
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::Null, Kind::Null) => true,
            (Kind::Bool(a), Kind::Bool(b)) => a == b,
            (Kind::Int(a), Kind::Int(b)) => a == b,
            (Kind::Float(a), Kind::Float(b)) => a.to_bits() == b.to_bits(),
            (Kind::Str(a), Kind::Str(b)) => a == b,
            (Kind::Binary(a), Kind::Binary(b)) => a == b,
            (Kind::Array(a), Kind::Array(b)) => Arc::ptr_eq(a, b) || a == b,
            (Kind::Hash(a), Kind::Hash(b)) => Arc::ptr_eq(a, b) || a == b,
            (Kind::Rich(a), Kind::Rich(b)) => a.equals(&**b),
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.kind {
            Kind::Null => {}
            Kind::Bool(flag) => flag.hash(state),
            Kind::Int(number) => number.hash(state),
            Kind::Float(number) => number.to_bits().hash(state),
            // Text hashes exactly as `str` does, so that a map can be asked with one.
            Kind::Str(text) => text.hash(state),
            Kind::Binary(bytes) => bytes.hash(state),
            Kind::Array(items) => items.hash(state),
            Kind::Hash(map) => map.hash(state),
            Kind::Rich(rich) => rich.write_hash(state),
        }
    }
}

/// Never shows a secret.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            _ if self.is_secret() => f.write_str(REDACTED),
            Kind::Null => f.write_str("null"),
            Kind::Bool(flag) => flag.fmt(f),
            Kind::Int(number) => number.fmt(f),
            Kind::Float(number) => number.fmt(f),
            Kind::Str(text) => text.fmt(f),
            Kind::Binary(bytes) => bytes.fmt(f),
            Kind::Array(items) => items.fmt(f),
            Kind::Hash(map) => map.fmt(f),
            Kind::Rich(rich) => f.write_str(&rich.text(Secrets::Redact)),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from(source: $source) -> Self {
                Self::new(Kind::$variant(source.into()))
            }
        }
    )*};
}

value_from! {
    bool => Bool, i64 => Int, f64 => Float, &str => Str, String => Str, Arc<str> => Str,
    Vec<Value> => Array, Map => Hash,
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Self::new(Kind::Array(items.into_iter().collect()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_private_key_taints_its_leaf_only() {
        let key = format!("-----BEGIN EC {}-----\ncanary\n", "PRIVATE KEY");
        let value = Value::from(&json!({"tls": {"key": key, "port": 443}}));
        assert!(value.has_secret() && !value.is_secret());
        assert_eq!(format!("{value:?}"), r#"{"tls": {"key": [redacted], "port": 443}}"#);
        assert_eq!(value.to_json(Secrets::Redact), json!({"tls": {"key": REDACTED, "port": 443}}));
        assert_eq!(value.to_json(Secrets::Show)["tls"]["key"], json!(key));
    }

    #[test]
    fn taint_reaches_every_leaf_and_can_be_lifted() {
        let value = Value::from(&json!({"a": [1]})).into_secret();
        assert!(value.get("a").unwrap().as_array().unwrap()[0].is_secret());
        assert_eq!(value.describe(), "a secret hash");
        assert_eq!(format!("{:?}", value.into_unwrapped()), r#"{"a": [1]}"#);
    }
}
