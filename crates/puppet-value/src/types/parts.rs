//! The parameters that types hold.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use cm_ruby_library::regexp::Regexp;
use cm_ruby_library::value::float_text;
use cm_value::Value;
use foldhash::fast::{FixedState, RandomState};

use super::Type;

/// A range that includes its ends. An end that is `None` is open.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Bounds<T> {
    pub least: Option<T>,
    pub most: Option<T>,
}

impl<T: Copy + PartialOrd> Bounds<T> {
    pub const OPEN: Self = Self { least: None, most: None };

    pub fn only(value: T) -> Self {
        Self { least: Some(value), most: Some(value) }
    }

    pub fn contains(&self, value: T) -> bool {
        self.least.is_none_or(|least| least <= value) && self.most.is_none_or(|most| value <= most)
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.least.is_none_or(|least| other.least.is_some_and(|other| least <= other))
            && self.most.is_none_or(|most| other.most.is_some_and(|other| other <= most))
    }

    /// The smallest range that covers both.
    pub fn span(&self, other: &Self) -> Self {
        Self {
            least: self.least.zip(other.least).map(|(a, b)| if a <= b { a } else { b }),
            most: self.most.zip(other.most).map(|(a, b)| if a >= b { a } else { b }),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.least.zip(self.most).is_some_and(|(least, most)| least > most)
    }
}

/// A float that can be part of a hash's key.
#[derive(Debug, Clone, Copy)]
pub struct FloatBound(pub f64);

impl PartialEq for FloatBound {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for FloatBound {}

impl PartialOrd for FloatBound {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.0.partial_cmp(&other.0)
    }
}

impl Hash for FloatBound {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

impl fmt::Display for FloatBound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&float_text(self.0))
    }
}

/// How many characters, items or keys a value may have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Size {
    pub least: usize,
    pub most: Option<usize>,
}

impl Size {
    pub const ANY: Self = Self { least: 0, most: None };

    pub fn exactly(count: usize) -> Self {
        Self { least: count, most: Some(count) }
    }

    pub fn contains(self, count: usize) -> bool {
        self.least <= count && self.most.is_none_or(|most| count <= most)
    }

    pub fn covers(self, other: Self) -> bool {
        self.least <= other.least
            && self.most.is_none_or(|most| other.most.is_some_and(|other| other <= most))
    }
}

impl From<Bounds<i64>> for Size {
    fn from(bounds: Bounds<i64>) -> Self {
        let count = |bound: i64| usize::try_from(bound).unwrap_or(0);
        Self { least: bounds.least.map_or(0, count), most: bounds.most.map(count) }
    }
}

/// Distinct things that print in their order, and compare without it.
#[derive(Debug, Clone)]
pub struct Unordered<T>(Arc<[T]>);

impl<T: Eq + Hash + Clone> Unordered<T> {
    pub fn distinct(things: Vec<T>) -> Self {
        let mut seen = HashSet::with_hasher(RandomState::default());
        Self(things.iter().filter(|thing| seen.insert(*thing)).cloned().collect())
    }
}

impl<T> Default for Unordered<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Deref for Unordered<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Eq + Hash> PartialEq for Unordered<T> {
    fn eq(&self, other: &Self) -> bool {
        if Arc::ptr_eq(&self.0, &other.0) {
            return true;
        }
        self.len() == other.len() && {
            let others: HashSet<&T, RandomState> = other.iter().collect();
            self.iter().all(|thing| others.contains(thing))
        }
    }
}

impl<T: Eq + Hash> Eq for Unordered<T> {}

impl<T: Hash> Hash for Unordered<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let hashes = self.iter().map(|thing| FixedState::default().hash_one(thing));
        hashes.fold(0, u64::wrapping_add).hash(state);
    }
}

/// A regular expression that compares by its source.
#[derive(Clone)]
pub struct Pattern(pub Regexp);

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.source() == other.0.source() && self.0.options() == other.0.options()
    }
}

impl Eq for Pattern {}

impl Hash for Pattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.source().hash(state);
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.inspect())
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct EnumType {
    /// The words are sorted and distinct.
    pub words: Vec<Arc<str>>,
    pub ignores_case: bool,
}

impl EnumType {
    pub fn has(&self, text: &str) -> bool {
        if self.ignores_case {
            self.words.iter().any(|word| word.eq_ignore_ascii_case(text))
        } else {
            self.words.binary_search_by(|word| (**word).cmp(text)).is_ok()
        }
    }

    /// The lengths of the words.
    pub fn size(&self) -> Size {
        let lengths = self.words.iter().map(|word| word.chars().count());
        Size { least: lengths.clone().min().unwrap_or(0), most: lengths.max() }
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ArrayType {
    pub item: Type,
    pub size: Option<Size>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct HashType {
    pub key: Type,
    pub value: Type,
    pub size: Option<Size>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TupleType {
    pub items: Vec<Type>,
    pub size: Option<Size>,
}

impl TupleType {
    /// The type of the item at `index`. The last type stands for all further items.
    pub fn item(&self, index: usize) -> &Type {
        self.items.get(index).or(self.items.last()).unwrap_or(&Type::Any)
    }

    pub fn allowed_size(&self) -> Size {
        match (self.size, self.items.len()) {
            (Some(size), _) => size,
            (None, 0) => Size::ANY,
            (None, count) => Size::exactly(count),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Field {
    pub key: Arc<str>,
    pub is_required: bool,
    pub value: Type,
}

/// What `target` can be made from, with `arguments` as the constructor's further arguments.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct InitType {
    pub target: Type,
    pub arguments: Vec<Value>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct CallableType {
    pub parameters: TupleType,
    pub block: Option<Type>,
    pub result: Option<Type>,
}

/// The members of a URI or an error by name, each with the option of a `case` that it must match.
pub type Conditions = Arc<[(&'static str, Value)]>;
