//! Branches, loops, jumps and `defined?`.

use super::Ruby;
use super::evaluate::Values;
use crate::class::Class;
use crate::heap::Object;
use crate::stop::{Result, Signal, Stop};
use crate::tree::{Call, Case, For, Global, If, Jump, Node, Place, While};

impl Ruby<'_> {
    pub(super) fn conditional(&mut self, conditional: &If) -> Result {
        for (condition, body) in &conditional.branches {
            if self.evaluate(condition)?.is_true() {
                return self.evaluate(body);
            }
        }
        self.evaluate(&conditional.otherwise)
    }

    pub(super) fn case(&mut self, case: &Case) -> Result {
        let subject = case.subject.as_ref().map(|subject| self.evaluate(subject)).transpose()?;
        for (patterns, body) in &case.branches {
            for node in patterns {
                let mut patterns = Values::new();
                self.values(std::slice::from_ref(node), &mut patterns)?;
                for pattern in patterns {
                    if subject
                        .map_or(Ok(pattern.is_true()), |subject| self.matches(pattern, subject))?
                    {
                        return self.evaluate(body);
                    }
                }
            }
        }
        self.evaluate(&case.otherwise)
    }

    pub(super) fn repeat(&mut self, repeat: &While) -> Result {
        let (start, mut skips_condition) = (self.heap.loop_start(), repeat.runs_first);
        loop {
            self.step()?;
            self.heap.sweep_if_due(start, &[]);
            let is_first = std::mem::take(&mut skips_condition);
            let round = match if is_first {
                Ok(Object::Bool(true))
            } else {
                self.evaluate(&repeat.condition)
            } {
                Ok(condition) if !condition.is_true() => return Ok(Object::Nil),
                Ok(_) => self.evaluate(&repeat.body),
                Err(stop) => Err(stop),
            };
            if let Some(result) = after_round(round) {
                return result;
            }
        }
    }

    pub(super) fn for_loop(&mut self, each: &For) -> Result {
        let list = self.evaluate(&each.list)?;
        if !self.responds_to(list, "each", false)? {
            return self.send_public(list, "each", &[]);
        }
        // The strings of a range are made here, and what follows is not made of them.
        let cursor = self.cursor(list);
        self.has_read_secret.set(false);
        let mut cursor = cursor?;
        while let Some(mut item) = cursor.next(self)? {
            if cursor.has_several() && !matches!(each.place, Place::Several(_)) {
                item = self.items(item)?.first().copied().unwrap_or(Object::Nil);
            }
            self.assign(&each.place, item)?;
            if let Some(result) = after_round(self.evaluate(&each.body)) {
                return result;
            }
        }
        Ok(list)
    }

    pub(super) fn jump(&mut self, jump: Jump, value: &Node) -> Result {
        let value = self.evaluate(value)?;
        Err(Stop::new(match jump {
            Jump::Return => match self.heap.frames.returned_from() {
                Some(frame) => Signal::Return(frame, value),
                None => return Err(Stop::error(Class::LocalJumpError, "unexpected return")),
            },
            Jump::Break => Signal::Break(value),
            Jump::Next => Signal::Next(value),
            Jump::LeaveLoop => Signal::LeaveLoop(value),
            Jump::RepeatLoop => Signal::RepeatLoop,
            Jump::Retry => Signal::Retry,
        }))
    }

    pub(super) fn defined(&mut self, node: &Node) -> Result {
        let kind = match self.kind_if_defined(node) {
            Err(stop) if matches!(*stop.0, Signal::Raise(_)) => None,
            other => other?,
        };
        let text = self.maybe_string(kind);
        Ok(self.freeze(text))
    }

    fn kind_if_defined(&mut self, node: &Node) -> Result<Option<&'static str>> {
        let this = self.heap.frames.current().this;
        let (is_defined, kind) = match node {
            Node::At(inner) => return self.kind_if_defined(&inner.1),
            Node::Nil => (true, "nil"),
            Node::Bool(flag) => (true, if *flag { "true" } else { "false" }),
            Node::This => (true, "self"),
            Node::Local(_) => (true, "local-variable"),
            Node::InstanceVariable(name) => {
                (self.variable(this, name)?.is_some(), "instance-variable")
            }
            Node::ClassVariable(name) => {
                (self.find_class_variable(name).is_some(), "class variable")
            }
            Node::Constant(constant) => (self.is_constant_defined(constant)?, "constant"),
            Node::Global(Global::Unset) => (false, ""),
            Node::Global(
                global @ (Global::Group(_) | Global::BeforeMatch | Global::AfterMatch),
            ) => (!self.global(*global)?.is_nil(), "global-variable"),
            Node::Global(_) => (true, "global-variable"),
            Node::Assign(assignment) if let Place::Attribute(_) = assignment.0 => {
                return Err(Stop::unsupported("`defined?` of this assignment"));
            }
            Node::Assign(_) | Node::Update(_) => (true, "assignment"),
            Node::Call(call) | Node::Member(call) => (self.is_call_defined(call)?, "method"),
            Node::Not(operand) => (self.kind_if_defined(operand)?.is_some(), "method"),
            Node::Yield(_) => (!self.heap.frames.current().block.is_nil(), "yield"),
            Node::Array(items) => (self.are_defined(items)?, "expression"),
            Node::Super(_) => return Err(Stop::unsupported("`defined?(super)`")),
            Node::Unsupported(error) => return Err(error.clone().into()),
            _ => (true, "expression"),
        };
        Ok(if is_defined { Some(kind) } else { None })
    }

    fn are_defined(&mut self, nodes: &[Node]) -> Result<bool> {
        for node in nodes {
            if self.kind_if_defined(node)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_call_defined(&mut self, call: &Call) -> Result<bool> {
        if !self.are_defined(&call.arguments.nodes)?
            || !self.are_defined(call.receiver.as_slice())?
        {
            return Ok(false);
        }
        let receiver = self.evaluate(call.receiver.as_ref().unwrap_or(&Node::This))?;
        self.responds_to(receiver, &call.name.text, call.receiver.is_none())
    }
}

/// The loop's result, if this round ends the loop.
fn after_round(round: Result) -> Option<Result> {
    let stop = round.err()?;
    match *stop.0 {
        Signal::RepeatLoop => None,
        Signal::LeaveLoop(value) => Some(Ok(value)),
        _ => Some(Err(stop)),
    }
}
