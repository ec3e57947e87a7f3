//! One call while it runs: its receiver, its name, and what it was given.

use std::sync::Arc;

use cm_diagnostic::Position;

use crate::heap::{FrameId, Object};
use crate::stop::{Result, Stop};
use crate::tree::{Body, Name, NameId};

#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub this: Object,
    pub name: &'a str,
    pub id: Option<NameId>,
    pub arguments: &'a [Object],
    pub has_keywords: bool,
    pub block: Option<Block<'a>>,
    pub style: Style,
    pub position: Option<&'a Position>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// The call has a receiver other than `self`, and so cannot reach a private method.
    Public,
    Private,
    /// A private call that is only a word.
    Bare,
}

/// A block needs no object, unless something keeps it.
#[derive(Clone, Copy)]
pub enum Block<'a> {
    Code(&'a Arc<Body>, FrameId),
    /// `&:name`.
    Method(&'a Name),
    Object(Object),
}

impl<'a> Invocation<'a> {
    pub fn new(this: Object, name: &'a str, id: Option<NameId>, arguments: &'a [Object]) -> Self {
        let style = Style::Public;
        Self { this, name, id, arguments, has_keywords: false, block: None, style, position: None }
    }

    /// Gives nil for an argument that was left out.
    #[inline]
    pub fn argument(&self, index: usize) -> Object {
        self.optional(index).unwrap_or(Object::Nil)
    }

    #[inline]
    pub fn first(&self) -> Object {
        self.argument(0)
    }

    #[inline]
    pub fn optional(&self, index: usize) -> Option<Object> {
        self.arguments.get(index).copied()
    }

    /// An argument that is neither left out nor nil.
    pub fn given(&self, index: usize) -> Option<Object> {
        self.optional(index).filter(|argument| !argument.is_nil())
    }

    pub fn after(&self, count: usize) -> &'a [Object] {
        self.arguments.get(count..).unwrap_or_default()
    }

    pub fn required_block(&self) -> Result<Block<'a>> {
        self.block.ok_or_else(|| Stop::refusal("no block"))
    }

    /// The call without its keywords, and the hash of those.
    pub fn split_keywords(&self) -> (Self, Option<Object>) {
        match self.arguments.split_last() {
            Some((last, arguments)) if self.has_keywords => {
                (Self { arguments, has_keywords: false, ..*self }, Some(*last))
            }
            _ => (*self, None),
        }
    }
}
