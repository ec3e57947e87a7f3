//! Runs the bodies of methods and blocks, and gives their parameters the arguments.

use std::sync::Arc;

use super::Ruby;
use super::evaluate::Values;
use super::invocation::{Block, Invocation, Style};
use crate::class::Class;
use crate::heap::{Cell, ClassId, Content, Frame, FrameId, Key, Object, Proc, Table, Visibility};
use crate::stop::{BlockIdentity, Result, Signal, Stop};
use crate::tree::{Body, Local, Name, Parameters};

/// How a block is called, beside its arguments.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    pub has_keywords: bool,
    /// The block that the block is given.
    pub block: Option<Object>,
    /// Another `self`, and the class for `def`. Without one, `def` makes singleton methods.
    pub this: Option<(Object, Option<ClassId>)>,
    /// Whether the block checks its arguments and takes `return`, as a method does.
    pub is_lambda: bool,
}

impl Ruby<'_> {
    pub(super) fn proc(&mut self, proc: Proc) -> Object {
        if let Proc::Code { .. } = proc {
            self.heap.frames.keep();
        }
        Object::Other(self.heap.add(Cell::new(Content::Proc(Box::new(proc)))))
    }

    pub(super) fn block_object(&mut self, block: Block) -> Object {
        match block {
            Block::Code(body, frame) => {
                self.proc(Proc::Code { body: body.clone(), frame, is_lambda: false })
            }
            Block::Method(name) => self.proc(Proc::Symbol(name.clone())),
            Block::Object(object) => object,
        }
    }

    #[inline]
    pub(super) fn call_block(&mut self, block: Block, arguments: &[Object]) -> Result {
        self.call_block_in(block, arguments, &Manner::default())
    }

    pub(super) fn call_block_in(
        &mut self,
        block: Block,
        arguments: &[Object],
        manner: &Manner,
    ) -> Result {
        self.untracked(arguments, |ruby, arguments| match block {
            Block::Code(body, outer) => ruby.run_block(body, outer, arguments, manner),
            Block::Method(name) => ruby.call_on_first(name, arguments),
            Block::Object(proc) => ruby.called(|ruby| ruby.call_proc(proc, arguments, manner)),
        })
    }

    /// Whether the block gives a true value.
    #[inline]
    pub(super) fn test(&mut self, block: Block, arguments: &[Object]) -> Result<bool> {
        Ok(self.call_block(block, arguments)?.is_true())
    }

    fn call_on_first(&mut self, name: &Name, arguments: &[Object]) -> Result {
        let missing = || Stop::argument_error("no receiver given");
        let (this, arguments) = arguments.split_first().ok_or_else(missing)?;
        self.dispatch(&Invocation::new(*this, &name.text, name.id, arguments))
    }

    fn call_proc(&mut self, object: Object, arguments: &[Object], manner: &Manner) -> Result {
        let Content::Proc(proc) = self.heap.content(object) else {
            return self.send_public(object, "call", arguments);
        };
        match Proc::clone(proc) {
            Proc::Code { body, frame, is_lambda } => {
                let manner = Manner { is_lambda: is_lambda || manner.is_lambda, ..*manner };
                self.run_block(&body, frame, arguments, &manner)
            }
            Proc::Symbol(name) => self.call_on_first(&name, arguments),
            Proc::Method { receiver, name, .. } => self.dispatch(&Invocation {
                has_keywords: manner.has_keywords,
                block: manner.block.map(Block::Object),
                style: Style::Private,
                ..Invocation::new(receiver, &name.text, name.id, arguments)
            }),
            Proc::WithIndex { block, next } => {
                self.set_proc(object, Proc::WithIndex { block, next: next.saturating_add(1) });
                let item = self.packed(arguments);
                self.call_block(Block::Object(block), &[item, Object::Int(next)])
            }
            Proc::WithObject { block, memo } => {
                let item = self.packed(arguments);
                self.call_block(Block::Object(block), &[item, memo])
            }
            Proc::Collect { items, has_several } => {
                self.set_proc(
                    object,
                    Proc::Collect { items, has_several: has_several || arguments.len() > 1 },
                );
                let item = self.packed(arguments);
                let items = self.items_mut(items)?;
                items.push(item);
                let count = items.len();
                self.weigh_cells(count).map(|()| Object::Nil)
            }
        }
    }

    fn set_proc(&mut self, object: Object, new: Proc) {
        if let Some(Cell { content: Content::Proc(proc), .. }) =
            object.id().and_then(|id| self.heap.cell_mut(id))
        {
            **proc = new;
        }
    }

    /// The arguments of a block as one object.
    fn packed(&mut self, arguments: &[Object]) -> Object {
        match arguments {
            [] => Object::Nil,
            [only] => *only,
            _ => self.array(arguments),
        }
    }

    fn run_block(
        &mut self,
        body: &Arc<Body>,
        outer: FrameId,
        arguments: &[Object],
        manner: &Manner,
    ) -> Result {
        let mut frame = *self.heap.frames.get(outer);
        (frame.outer, frame.is_lambda) = (Some(outer), manner.is_lambda);
        if let Some((this, definee)) = manner.this {
            (frame.this, frame.definee, frame.visibility) = (this, definee, Visibility::Public);
        }
        self.run_body(body, frame, arguments, manner).or_else(|mut stop| match *stop.0 {
            Signal::Next(value) => Ok(value),
            Signal::Break(value) if manner.is_lambda => Ok(value),
            Signal::Break(value) => {
                *stop.0 = Signal::LeaveCall(BlockIdentity(outer, Arc::as_ptr(body).addr()), value);
                Err(stop)
            }
            _ => Err(stop),
        })
    }

    pub(super) fn run_body(
        &mut self,
        body: &Body,
        frame: Frame,
        arguments: &[Object],
        manner: &Manner,
    ) -> Result {
        let (parameters, count) = (&body.parameters, body.parameters.positional.before.len());
        let is_spread = !manner.is_lambda && parameters.spreads && arguments.len() == 1;
        let is_direct =
            parameters.is_simple && !is_spread && (!manner.is_lambda || arguments.len() == count);
        let first_locals =
            if is_direct { arguments.get(..count).unwrap_or(arguments) } else { &[] };
        self.called(|ruby| {
            let caller = ruby.heap.frames.enter(frame, body.slots, first_locals);
            let own = ruby.heap.frames.current_id();
            let bound = match arguments {
                _ if is_direct => Ok(()),
                [only] if is_spread && parameters.is_simple => {
                    ruby.spread_into_locals(*only, count)
                }
                [only] if is_spread => {
                    ruby.spread(*only).and_then(|items| ruby.bind(parameters, &items, manner))
                }
                _ => ruby.bind(parameters, arguments, manner),
            };
            let result = bound
                .and_then(|()| ruby.evaluate(&body.code).map_err(|stop| stop.at(body.position)));
            ruby.heap.frames.leave(caller);
            result.or_else(|stop| match *stop.0 {
                Signal::Return(frame, value) if frame == own => Ok(value),
                _ => Err(stop),
            })
        })
    }

    /// Gives the first `count` locals the items of an array.
    fn spread_into_locals(&mut self, array: Object, count: usize) -> Result<()> {
        for (slot, item) in (0..).zip(self.spread(array)?.iter().take(count)) {
            self.heap.frames.set_local(Local { depth: 0, slot }, *item);
        }
        Ok(())
    }

    fn bind(
        &mut self,
        parameters: &Parameters,
        arguments: &[Object],
        manner: &Manner,
    ) -> Result<()> {
        let (arguments, keywords) = match arguments.split_last() {
            Some((last, others)) if manner.has_keywords && parameters.takes_keywords() => {
                (others, Some(*last))
            }
            _ => (arguments, None),
        };
        let (least, positional) = (parameters.required(), &parameters.positional);
        let most =
            if positional.rest.is_some() { usize::MAX } else { least + parameters.optional.len() };
        if manner.is_lambda && !(least..=most).contains(&arguments.len()) {
            return Err(wrong_count(arguments.len(), least, most));
        }
        if parameters.optional.is_empty() {
            self.assign_several(positional, arguments)?;
        } else {
            let start = positional.before.len().min(arguments.len());
            let count = arguments.len().saturating_sub(least).min(parameters.optional.len());
            let mut others = Values::from_slice(arguments);
            let mut optional = others.drain(start..start + count).collect::<Values>().into_iter();
            self.assign_several(positional, &others)?;
            for (place, default) in &parameters.optional {
                let value = optional.next().map_or_else(|| self.evaluate(default), Ok)?;
                self.assign(place, value)?;
            }
        }
        if parameters.takes_keywords() {
            self.bind_keywords(parameters, keywords)?;
        }
        match &parameters.block {
            Some(place) => self.assign(place, manner.block.unwrap_or(Object::Nil)),
            None => Ok(()),
        }
    }

    fn bind_keywords(&mut self, parameters: &Parameters, given: Option<Object>) -> Result<()> {
        let mut left = given.map_or(Ok(Table::default()), |given| self.table(given).cloned())?;
        for (name, place, default) in &parameters.keywords {
            let value = match (left.remove(&Key::Symbol(name.clone())), default) {
                (Some(value), _) => value,
                (None, Some(default)) => self.evaluate(default)?,
                (None, None) => {
                    return Err(Stop::argument_error(format!("missing keyword: :{name}")));
                }
            };
            self.assign(place, value)?;
        }
        let unknown = left.entries().next();
        match (&parameters.other_keywords, unknown) {
            (Some(place), _) => {
                let others = self.hash(left);
                self.assign(place, others)
            }
            (None, Some((key, _))) => {
                let fail = |ruby: &mut Self| {
                    Err(Stop::argument_error(format!("unknown keyword: {}", ruby.inspect(key)?)))
                };
                self.tracking(fail).map(drop)
            }
            (None, None) => Ok(()),
        }
    }

    /// The parameters of a block that is written in Ruby, and whether it is a lambda.
    pub(super) fn parameters_of<'b>(&'b self, block: Block<'b>) -> Option<(&'b Parameters, bool)> {
        match block {
            Block::Code(body, _) => Some((&body.parameters, false)),
            Block::Object(object)
                if let Content::Proc(proc) = self.heap.content(object)
                    && let Proc::Code { body, is_lambda, .. } = &**proc =>
            {
                Some((&body.parameters, *is_lambda))
            }
            _ => None,
        }
    }

    /// Gives a block the entry of a hash. The pair needs no array if the block takes it apart.
    pub(super) fn call_with_entry(&mut self, block: Block, key: Object, value: Object) -> Result {
        if self.parameters_of(block).is_some_and(|(parameters, _)| parameters.required() > 1) {
            return self.call_block(block, &[key, value]);
        }
        let pair = self.pair(key, value);
        self.call_block(block, &[pair])
    }
}

#[cold]
fn wrong_count(given: usize, least: usize, most: usize) -> Stop {
    let expected = match most {
        usize::MAX => format!("{least}+"),
        _ if most == least => least.to_string(),
        _ => format!("{least}..{most}"),
    };
    let message = format!("wrong number of arguments (given {given}, expected {expected})");
    Stop::error(Class::ArgumentError, message)
}
