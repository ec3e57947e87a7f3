//! All that Ruby code has made: objects, classes, and the locals of its blocks.
//!
//! Invariant: objects refer to each other by number, never by pointer. So dropping a heap frees
//! everything, cycles included, without recursion, and a clone is a working copy.

mod frames;
mod identities;
mod library;
mod modules;
mod object;
mod sweep;
mod table;
mod text;

use std::mem::take;

use cm_diagnostic::FileName;
use cm_value::{Kind, Value};
pub use frames::{Frame, FrameId};
pub use identities::Address;
pub use library::{Digest, Library};
pub use modules::{Ancestors, ClassId, Code, Method, Module, Role, Visibility, builtins_among};
pub use object::{
    Cell, Content, Enumerator, Id, Instance, Items, Match, Object, Proc, Range, Source, Tag, Watch,
};
pub use table::{Fallback, Key, Table};
pub use text::{Incompatible, Text, View};

use crate::class::Class;

/// The room that a heap starts with, which is enough for most templates.
const FIRST_CELLS: usize = 32;

static FREED: Cell = Cell::new(Content::Freed);

/// The state of one Ruby. A new heap allocates nothing.
///
/// A heap is `Send + Sync + Clone`. To run a file only once, keep the heap in which it ran, and the
/// objects that it gave. Each clone can then call them, and sees no other clone's changes.
#[derive(Clone, Default)]
pub struct Heap {
    cells: Vec<Cell>,
    pub(crate) frames: frames::Frames,
    pub(crate) modules: modules::Modules,
    pub(crate) identities: identities::Identities,
    /// The host's values whose cells hold a copy.
    originals: Vec<Value>,
    has_mutated: bool,
    /// Whether the host keeps a value that stands for a cell which the run has made.
    has_shared: bool,
    /// The host's values that were read, if it has asked for them.
    reads: Option<Vec<Value>>,
    pub(crate) required: Vec<FileName>,
    /// `$!`.
    pub(crate) handled_exception: Option<Object>,
    /// The generator that `srand` has seeded.
    pub(crate) random: Option<Object>,
    pub(crate) call_depth: usize,
    /// The steps since the limits were checked.
    pub(crate) steps: usize,
    /// Roughly the bytes that were made since the last sweep.
    pub(crate) bytes_made: usize,
    objects_at_last_sweep: usize,
    /// No sweep frees a cell below this number.
    pinned: usize,
}

impl Heap {
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes this a new heap, which keeps a little of its memory for the next template.
    pub fn reset(&mut self) {
        let (mut cells, mut frames) = (take(&mut self.cells), take(&mut self.frames));
        cells.clear();
        cells.shrink_to(FIRST_CELLS * 8);
        frames.reset();
        *self = Self { cells, frames, ..Self::default() };
    }

    /// Starts to note the host's values that are read: each scalar that code reaches, and each
    /// array or hash that it uses as a whole.
    pub fn note_reads(&mut self) {
        self.reads.get_or_insert_default();
    }

    /// The values that were read since the last call. One may be there several times.
    pub fn take_reads(&mut self) -> Vec<Value> {
        self.reads.as_mut().map(take).unwrap_or_default()
    }

    /// Whether code has changed any value of the host's. [`Ruby::mutated`](crate::Ruby::mutated)
    /// then gives the new contents.
    pub fn has_mutated(&self) -> bool {
        self.has_mutated
    }

    /// Makes an object whose methods and instance variables the host answers.
    pub fn host_object(&mut self, tag: Tag) -> Object {
        self.instance(ClassId::OBJECT, Some(tag))
    }

    /// Makes a class without a name, whose own methods the host answers.
    pub fn host_class(&mut self, tag: Tag) -> Object {
        let superclass = Some(ClassId::OBJECT);
        let class = Module { superclass, role: Role::HostClass(tag), ..Module::default() };
        Object::Class(self.modules.add(class))
    }

    /// As [`Self::host_object`], for an object that also has the methods of `class`.
    pub fn host_instance(&mut self, class: Object, tag: Tag) -> Object {
        let class = if let Object::Class(class) = class { class } else { ClassId::OBJECT };
        self.instance(class, Some(tag))
    }

    /// The tag of one of the host's objects or classes.
    pub fn tag(&self, object: Object) -> Option<Tag> {
        match (object, self.content(object)) {
            (Object::Class(class), _) => match self.modules.role(class) {
                Role::HostClass(tag) => Some(tag),
                _ => None,
            },
            (_, Content::Instance(instance)) => instance.tag,
            _ => None,
        }
    }

    /// The full name of a class or module.
    pub fn class_name(&self, class: Object) -> Option<&str> {
        if let Object::Class(class) = class { self.modules.name(class) } else { None }
    }

    pub(crate) fn instance(&mut self, class: ClassId, tag: Option<Tag>) -> Object {
        let instance = Instance { class, tag, variables: Default::default() };
        Object::Instance(self.add(Cell::new(Content::Instance(instance))))
    }

    #[inline]
    pub(crate) fn add(&mut self, cell: Cell) -> Id {
        if self.cells.is_empty() {
            self.cells.reserve(FIRST_CELLS);
        }
        self.cells.push(cell);
        Id(self.cells.len() - 1)
    }

    pub(crate) fn reserve(&mut self, cells: usize) {
        self.cells.reserve(cells);
    }

    #[inline]
    pub(crate) fn cell(&self, id: Id) -> &Cell {
        self.cells.get(id.0).unwrap_or(&FREED)
    }

    #[inline]
    pub(crate) fn cell_mut(&mut self, id: Id) -> Option<&mut Cell> {
        self.cells.get_mut(id.0)
    }

    /// Two different cells, of which the first is to be changed.
    #[inline]
    pub(crate) fn two_cells(&mut self, first: Id, second: Id) -> Option<[&mut Cell; 2]> {
        self.cells.get_disjoint_mut([first.0, second.0]).ok()
    }

    /// An object's content. Nothing notes that a secret was read, so make nothing of its text.
    #[inline]
    pub(crate) fn content(&self, object: Object) -> &Content {
        &object.id().map_or(&FREED, |id| self.cell(id)).content
    }

    /// Puts a copy in the place of a cell's shared value.
    pub(crate) fn convert(&mut self, id: Id, copy: Content) {
        let Some(cell) = self.cells.get_mut(id.0) else { return };
        if let Content::Shared(original) = std::mem::replace(&mut cell.content, copy)
            && cell.source != Source::Run
        {
            cell.source =
                Source::Converted(u32::try_from(self.originals.len()).unwrap_or(u32::MAX));
            self.originals.push(original);
        }
    }

    /// The value that a cell was made from.
    pub(crate) fn original(&self, id: Id) -> Option<&Value> {
        match self.cell(id) {
            Cell { content: Content::Shared(value), .. } => Some(value),
            Cell { source: Source::Converted(index), .. } => self.originals.get(*index as usize),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn note_mutation(&mut self, id: Id) {
        if let Some(cell) = self.cells.get_mut(id.0) {
            cell.is_mutated = true;
            self.has_mutated |= cell.source != Source::Run || self.has_shared;
        }
    }

    #[inline]
    pub(crate) fn note_read(&mut self, value: &Value) {
        if let Some(reads) = &mut self.reads {
            reads.push(value.clone());
        }
    }

    /// Notes that the host's value in a cell is read as a whole.
    #[inline]
    pub(crate) fn note_read_of(&mut self, id: Id) {
        if let (Some(reads), Some(Cell { content: Content::Shared(value), .. })) =
            (&mut self.reads, self.cells.get(id.0))
        {
            reads.push(value.clone());
        }
    }

    /// The class in which the search for an object's methods starts. That of a rich value is
    /// `Object`, as only the host knows more.
    #[inline]
    pub(crate) fn class_of(&self, object: Object) -> ClassId {
        ClassId::Builtin(match object {
            Object::Nil => Class::Nil,
            Object::Bool(true) => Class::True,
            Object::Bool(false) => Class::False,
            Object::Int(_) | Object::SecretInt(_) => Class::Integer,
            Object::Float(_) | Object::SecretFloat(_) => Class::Float,
            Object::String(_) => Class::String,
            Object::Symbol(_) => Class::Symbol,
            Object::Array(_) => Class::Array,
            Object::Hash(_) => Class::Hash,
            Object::Class(class) if self.modules.is_class(class) => Class::Class,
            Object::Class(_) => Class::Module,
            Object::Rich(id) | Object::Instance(id) | Object::Other(id) => {
                match &self.cell(id).content {
                    Content::Instance(instance) => return instance.class,
                    Content::Set(_) => Class::Set,
                    Content::Big(_) => Class::Integer,
                    Content::Range(_) => Class::Range,
                    Content::Regexp(_) => Class::Regexp,
                    Content::Match(_) => Class::MatchData,
                    Content::Proc(proc) => match **proc {
                        Proc::Method { is_proc: false, .. } => Class::Method,
                        _ => Class::Proc,
                    },
                    Content::Enumerator(_) => Class::Enumerator,
                    Content::Library(object) => object.class(),
                    _ => Class::Object,
                }
            }
        })
    }
}

impl Content {
    /// The text of a string.
    #[inline]
    pub fn view(&self) -> Option<View<'_>> {
        match self {
            Self::Text(text) => Some(text.view()),
            Self::Shared(value) => match value.kind() {
                Kind::Str(text) => Some(View::Utf8(text)),
                Kind::Binary(bytes) => Some(View::Binary(bytes)),
                _ => None,
            },
            _ => None,
        }
    }
}
