//! Evaluates a call as it is written: its receiver, its arguments and its block.

use std::sync::Arc;

use super::Ruby;
use super::blocks::Manner;
use super::collections::TextKey;
use super::evaluate::Values;
use super::invocation::{Block, Invocation, Style};
use crate::class::Class;
use crate::heap::{Content, Object};
use crate::stop::{BlockIdentity, Result, Signal, Stop};
use crate::tree::{Arguments, BlockArgument, Call, Node};

impl Ruby<'_> {
    pub(super) fn call(&mut self, call: &Call) -> Result {
        let this = match &call.receiver {
            Some(receiver) => self.evaluate(receiver)?,
            None => self.heap.frames.current().this,
        };
        if call.skips_nil && this.is_nil() {
            return Ok(this);
        }
        self.call_on(this, call, Self::dispatch)
    }

    pub(super) fn member(&mut self, call: &Call) -> Result {
        let this = self.evaluate(call.receiver.as_ref().unwrap_or(&Node::This))?;
        if let (Object::Hash(id), Content::Shared(_)) = (this, self.heap.content(this))
            && let [Node::String { value, .. }] = &*call.arguments.nodes
            && let Some(key) = value.as_str()
        {
            return Ok(self.shared_member(id, TextKey::Literal(key)).unwrap_or(Object::Nil));
        }
        self.call_on(this, call, Self::dispatch)
    }

    pub(super) fn call_super(&mut self, call: &Call) -> Result {
        self.call_on(self.heap.frames.current().this, call, |ruby, call| {
            let frame = *ruby.heap.frames.current();
            let own_block =
                if frame.block.is_nil() { None } else { Some(Block::Object(frame.block)) };
            let places = ruby.method_places(call.this);
            let start = places
                .iter()
                .position(|class| Some(*class) == frame.owner)
                .map_or(0, |own| own + 1);
            let call = Invocation { block: call.block.or(own_block), ..*call };
            ruby.dispatch_among(&call, places.get(start..).unwrap_or_default())
        })
    }

    /// Evaluates the arguments and the block, and hands the call to `run`.
    fn call_on(
        &mut self,
        this: Object,
        call: &Call,
        run: fn(&mut Self, &Invocation) -> Result,
    ) -> Result {
        let mut arguments = Values::new();
        let has_keywords = self
            .arguments(&call.arguments, &mut arguments)
            .map_err(|stop| stop.at(call.position))?;
        let frame = self.heap.frames.current_id();
        let block = match &call.block {
            None => None,
            Some(BlockArgument::Code(body)) => Some(Block::Code(body, frame)),
            Some(BlockArgument::Method(name)) => Some(Block::Method(name)),
            Some(BlockArgument::Value(node)) => {
                self.passed_block(node).map_err(|stop| stop.at(call.position))?
            }
        };
        let style = match call.receiver {
            None if call.is_bare => Style::Bare,
            None | Some(Node::This) => Style::Private,
            Some(_) => Style::Public,
        };
        let (name, id, position) = (&*call.name.text, call.name.id, Some(&call.position));
        let invocation = Invocation {
            this,
            name,
            id,
            arguments: &arguments,
            has_keywords,
            block,
            style,
            position,
        };
        run(self, &invocation).or_else(|stop| match (&*stop.0, block) {
            (Signal::LeaveCall(identity, value), Some(Block::Code(body, _)))
                if *identity == BlockIdentity(frame, Arc::as_ptr(body).addr()) =>
            {
                Ok(*value)
            }
            _ => Err(stop.at(call.position)),
        })
    }

    /// Gives whether the last argument holds keywords.
    #[inline]
    fn arguments(&mut self, arguments: &Arguments, values: &mut Values) -> Result<bool> {
        self.values(&arguments.nodes, values)?;
        match values.last() {
            Some(last) if arguments.has_keywords && self.entry_count(*last)? == 0 => {
                values.pop();
                Ok(false)
            }
            _ => Ok(arguments.has_keywords),
        }
    }

    /// `&object`. One of the host's objects can be a block, and is then sent `call`.
    fn passed_block(&mut self, node: &Node) -> Result<Option<Block<'static>>> {
        let object = self.evaluate(node)?;
        Ok(match (object, self.heap.content(object)) {
            (Object::Nil, _) => None,
            (_, Content::Proc(_)) => Some(Block::Object(object)),
            _ if self.heap.tag(object).is_some() => Some(Block::Object(object)),
            _ => Some(Block::Object(self.send_public(object, "to_proc", &[])?)),
        })
    }

    pub(super) fn yield_to_block(&mut self, arguments: &Arguments) -> Result {
        let (block, mut values) = (self.heap.frames.current().block, Values::new());
        let has_keywords = self.arguments(arguments, &mut values)?;
        if block.is_nil() {
            return Err(Stop::error(Class::LocalJumpError, "no block given (yield)"));
        }
        self.call_block_in(
            Block::Object(block),
            &values,
            &Manner { has_keywords, ..Manner::default() },
        )
    }
}
