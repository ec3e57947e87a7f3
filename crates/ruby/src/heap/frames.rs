//! The stack of running code, and its locals.
//!
//! A frame is dropped when its code ends, unless a proc was made that may still use it. So calling
//! a block allocates nothing.

use super::modules::{ClassId, NestingId, Visibility};
use super::object::Object;
use crate::tree::Local;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct FrameId(usize);

#[derive(Clone, Copy)]
pub struct Frame {
    pub this: Object,
    /// The block that the method was called with, or nil.
    pub block: Object,
    /// `$~`. Blocks use that of their method.
    pub last_match: Object,
    /// The frame in which this block was written.
    pub outer: Option<FrameId>,
    pub nesting: Option<NestingId>,
    /// Where `def` puts a method. Nothing means the singleton class of `this`.
    pub definee: Option<ClassId>,
    /// The class in which the running method was found, for `super`.
    pub owner: Option<ClassId>,
    /// The visibility that `def` gives.
    pub visibility: Visibility,
    pub is_lambda: bool,
    is_running: bool,
    first_slot: usize,
}

impl Frame {
    /// The frame of a file's top level.
    pub const fn top(this: Object) -> Self {
        Self {
            this,
            block: Object::Nil,
            last_match: Object::Nil,
            outer: None,
            nesting: None,
            definee: Some(ClassId::OBJECT),
            owner: None,
            visibility: Visibility::Public,
            is_lambda: false,
            is_running: false,
            first_slot: 0,
        }
    }
}

/// The frame of a host that calls a method while no code runs.
static OUTSIDE: Frame = Frame::top(Object::Nil);

#[derive(Clone, Default)]
pub struct Frames {
    frames: Vec<Frame>,
    slots: Vec<Object>,
    current: FrameId,
    /// How many frames and slots must stay for the procs that were made.
    kept: (usize, usize),
}

impl Frames {
    pub fn reset(&mut self) {
        let Self { frames, slots, current, kept } = self;
        frames.clear();
        slots.clear();
        (*current, *kept) = Default::default();
    }

    pub fn get(&self, id: FrameId) -> &Frame {
        self.frames.get(id.0).unwrap_or(&OUTSIDE)
    }

    pub fn current_id(&self) -> FrameId {
        self.current
    }

    pub fn current(&self) -> &Frame {
        self.get(self.current)
    }

    /// Starts a frame whose first locals are `values`, and gives the frame to go back to.
    #[inline]
    pub fn enter(&mut self, frame: Frame, slots: usize, values: &[Object]) -> FrameId {
        let first_slot = self.slots.len();
        self.slots.extend((0..slots).map(|slot| values.get(slot).copied().unwrap_or(Object::Nil)));
        self.frames.push(Frame { first_slot, is_running: true, ..frame });
        std::mem::replace(&mut self.current, FrameId(self.frames.len() - 1))
    }

    #[inline]
    pub fn leave(&mut self, caller: FrameId) {
        if let Some(frame) = self.frames.get_mut(self.current.0) {
            frame.is_running = false;
            self.slots.truncate(frame.first_slot.max(self.kept.1));
            self.frames.truncate(self.current.0.max(self.kept.0));
        }
        self.current = caller;
    }

    /// Keeps all present frames for good, because a proc refers to one of them.
    pub fn keep(&mut self) {
        self.kept = (self.frames.len(), self.slots.len());
    }

    #[inline]
    fn index_of(&self, local: Local) -> usize {
        let mut frame = self.current();
        for _ in 0..local.depth {
            frame = frame.outer.map_or(&OUTSIDE, |outer| self.get(outer));
        }
        frame.first_slot + local.slot as usize
    }

    #[inline]
    pub fn local(&self, local: Local) -> Object {
        self.slots.get(self.index_of(local)).copied().unwrap_or(Object::Nil)
    }

    #[inline]
    pub fn set_local(&mut self, local: Local, value: Object) {
        let index = self.index_of(local);
        if let Some(slot) = self.slots.get_mut(index) {
            *slot = value;
        }
    }

    /// The current frame, and those of the code around it.
    fn outwards(&self) -> impl Iterator<Item = FrameId> {
        std::iter::successors(Some(self.current), |id| self.get(*id).outer)
    }

    /// The method or lambda that `return` leaves, unless it has ended.
    pub fn returned_from(&self) -> Option<FrameId> {
        let ends_here = |id: &FrameId| self.get(*id).is_lambda || self.get(*id).outer.is_none();
        self.outwards().find(ends_here).filter(|id| self.get(*id).is_running)
    }

    pub fn last_match(&self) -> Object {
        self.outwards().last().map_or(Object::Nil, |id| self.get(id).last_match)
    }

    pub fn set_last_match(&mut self, found: Object) {
        if let Some(frame) = self.outwards().last().and_then(|id| self.frames.get_mut(id.0)) {
            frame.last_match = found;
        }
    }

    pub fn set_visibility(&mut self, visibility: Visibility) {
        if let Some(frame) = self.frames.get_mut(self.current.0) {
            frame.visibility = visibility;
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = Object> {
        let held = self.frames.iter().flat_map(|frame| [frame.this, frame.block, frame.last_match]);
        held.chain(self.slots.iter().copied())
    }
}
