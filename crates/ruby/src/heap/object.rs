//! What a Ruby expression gives: a small value, or the number of a cell in the heap.

use std::sync::Arc;

use cm_ruby_library::regexp::{Captures, Regexp};
use cm_value::Value;
use num_bigint::BigInt;
use smallvec::SmallVec;

use super::frames::FrameId;
use super::library::Library;
use super::modules::{ClassId, Names};
use super::table::Table;
use super::text::Text;
use crate::tree::{Body, Name};

/// The number of a cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub(crate) usize);

/// A Ruby object. It has a meaning only in the [`Heap`](super::Heap) that made it, and in clones of
/// that heap. `==` is identity.
// With a narrower tag a move copies odd bytes, on which the processor stalls.
#[repr(u64)]
#[derive(Clone, Copy, PartialEq)]
pub enum Object {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// A secret number has no cell to hold its mark.
    SecretInt(i64),
    SecretFloat(f64),
    Class(ClassId),
    String(Id),
    Symbol(Id),
    Array(Id),
    Hash(Id),
    /// An instance of a class that Ruby code defined, an exception, or one of the host's objects.
    Instance(Id),
    /// A rich value, whose methods the host answers.
    Rich(Id),
    /// An instance of any other built-in class.
    Other(Id),
}

impl Object {
    pub fn is_true(self) -> bool {
        !matches!(self, Self::Nil | Self::Bool(false))
    }

    pub fn is_nil(self) -> bool {
        matches!(self, Self::Nil)
    }

    pub(crate) fn id(self) -> Option<Id> {
        match self {
            Self::String(id) | Self::Symbol(id) | Self::Array(id) | Self::Hash(id) => Some(id),
            Self::Instance(id) | Self::Rich(id) | Self::Other(id) => Some(id),
            _ => None,
        }
    }

    /// Marks a number as secret.
    pub(crate) fn concealed(self) -> Self {
        match self {
            Self::Int(number) => Self::SecretInt(number),
            Self::Float(number) => Self::SecretFloat(number),
            other => other,
        }
    }

    /// A secret number without its mark, for a comparison, of which nothing is made.
    pub(crate) fn unmarked(self) -> Self {
        match self {
            Self::SecretInt(number) => Self::Int(number),
            Self::SecretFloat(number) => Self::Float(number),
            other => other,
        }
    }

    pub(crate) fn count(count: usize) -> Self {
        Self::Int(i64::try_from(count).unwrap_or(i64::MAX))
    }
}

/// The host's own number for one of its objects or classes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tag(pub u32);

/// The host's own number for a path into a value whose reads it notes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Watch(pub u32);

/// A pair needs no allocation.
pub type Items = SmallVec<[Object; 2]>;

#[derive(Clone)]
pub struct Cell {
    pub content: Content,
    pub source: Source,
    pub is_secret: bool,
    pub is_frozen: bool,
    pub is_mutated: bool,
}

impl Cell {
    pub const fn new(content: Content) -> Self {
        Self { content, source: Source::Run, is_secret: false, is_frozen: false, is_mutated: false }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Run,
    Host,
    /// The host's value that was here is now this one of the heap's originals.
    Converted(u32),
    /// A part of a watched value. It is frozen, and so is all that is in it.
    Frozen,
    /// A hash like [`Self::Frozen`], which has not been read as a whole yet.
    Watched(Watch),
}

#[derive(Clone)]
pub enum Content {
    /// A string, array, hash or rich value that has not been copied.
    Shared(Value),
    Text(Text),
    Symbol(Arc<str>),
    Array(Items),
    Hash(Box<Table>),
    Set(Box<Table>),
    /// An integer that does not fit 64 bits.
    Big(Box<BigInt>),
    Range(Range),
    Regexp(Box<Regexp>),
    Match(Arc<Match>),
    Proc(Box<Proc>),
    Enumerator(Box<Enumerator>),
    Instance(Instance),
    Library(Box<Library>),
    /// Nothing could reach this cell any more.
    Freed,
}

#[derive(Clone, Copy)]
pub struct Range {
    pub start: Object,
    pub end: Object,
    pub is_exclusive: bool,
}

pub struct Match {
    pub regexp: Regexp,
    pub text: Arc<str>,
    pub captures: Captures,
}

#[derive(Clone)]
pub enum Proc {
    Code {
        body: Arc<Body>,
        frame: FrameId,
        is_lambda: bool,
    },
    /// `:name.to_proc`.
    Symbol(Name),
    /// `receiver.method(:name)`, which is of class `Method` until `to_proc` is called.
    Method {
        receiver: Object,
        name: Name,
        is_proc: bool,
    },
    /// Calls a block with its argument and a count, for `with_index`.
    WithIndex {
        block: Object,
        next: i64,
    },
    /// Calls a block with its argument and an object, for `with_object`.
    WithObject {
        block: Object,
        memo: Object,
    },
    /// Appends its argument to an array. Several arguments are appended as one array.
    Collect {
        items: Object,
        has_several: bool,
    },
}

/// A call that waits for its block.
#[derive(Clone)]
pub struct Enumerator {
    pub receiver: Object,
    pub name: Name,
    pub arguments: Vec<Object>,
}

#[derive(Clone)]
pub struct Instance {
    pub class: ClassId,
    pub tag: Option<Tag>,
    pub variables: Names<Object>,
}
