//! Evaluates a node of the tree: the dispatch on all nodes, and literals.

use cm_diagnostic::Position;
use cm_ruby_library::regexp::{Options, Regexp};
use cm_value::{Kind, Value};
use smallvec::SmallVec;

use super::Ruby;
use crate::class::Class;
use crate::heap::{Cell, Content, Object, Proc, Range, Table, Text, View};
use crate::stop::{Result, Stop};
use crate::tree::{Local, Node};

/// Evaluated arguments or items.
pub type Values = SmallVec<[Object; 4]>;

impl Ruby<'_> {
    pub(super) fn evaluate(&mut self, node: &Node) -> Result {
        match node {
            Node::Nil => Ok(Object::Nil),
            Node::Bool(flag) => Ok(Object::Bool(*flag)),
            Node::Int(number) => Ok(Object::Int(*number)),
            Node::Float(number) => Ok(Object::Float(*number)),
            Node::String { value, is_frozen } => Ok(self.literal(value, *is_frozen)),
            Node::This => Ok(self.heap.frames.current().this),
            Node::Local(local) => Ok(self.heap.frames.local(*local)),
            Node::InstanceVariable(name) => self.own_variable(name),
            Node::Sequence(nodes) => self.sequence(nodes),
            Node::Not(operand) => {
                self.evaluate(operand).map(|value| Object::Bool(!value.is_true()))
            }
            Node::And(operands) => self.either(operands, false),
            Node::Or(operands) => self.either(operands, true),
            Node::If(branches) => self.conditional(branches),
            Node::Call(call) => self.call(call),
            Node::Member(call) => self.member(call),
            Node::Assign(assignment) => self.assignment(&assignment.0, &assignment.1),
            Node::EmitText(output, text) => self.emit_text(*output, text),
            Node::Emit(output, value) => self.emit(*output, &value.1, value.0),
            Node::At(inner) => self.evaluate(&inner.1).map_err(|stop| stop.at(inner.0)),
            _ => self.evaluate_rare(node),
        }
    }

    /// The other nodes are kept apart, so that the common ones need little stack.
    #[inline(never)]
    fn evaluate_rare(&mut self, node: &Node) -> Result {
        match node {
            Node::Big(number) => Ok(self.make_other(Content::Big(number.clone()))),
            Node::Symbol(name) => Ok(self.symbol(name.clone())),
            Node::Regexp(regexp) => {
                let regexp = self.regexp_object(Regexp::clone(regexp));
                Ok(self.freeze(regexp))
            }
            Node::Interpolation(parts) => self.interpolation(parts),
            Node::InterpolatedRegexp(source, options) => self.interpolated_regexp(source, *options),
            Node::Array(items) => self.array_literal(items),
            Node::Splat(_) => self.array_literal(std::slice::from_ref(node)),
            Node::Hash(entries) => self.hash_literal(entries),
            Node::Range { ends, is_exclusive } => self.range_literal(ends, *is_exclusive),
            Node::Buffer(room) => Ok(self.string(String::with_capacity(*room))),
            Node::ClassVariable(name) => self.class_variable(name),
            Node::Constant(constant) => self.constant_value(constant),
            Node::Global(global) => self.global(*global),
            Node::Update(update) => self.update(update),
            Node::Defined(node) => self.defined(node),
            Node::Case(case) => self.case(case),
            Node::While(repeat) => self.repeat(repeat),
            Node::For(each) => self.for_loop(each),
            Node::Rescue(rescue) => self.rescue(rescue),
            Node::Ensure(parts) => self.ensure(parts),
            Node::Jump(jump, value) => self.jump(*jump, value),
            Node::Yield(arguments) => self.yield_to_block(arguments),
            Node::Super(call) => self.call_super(call),
            Node::Lambda(body) => {
                let frame = self.heap.frames.current_id();
                Ok(self.proc(Proc::Code { body: body.clone(), frame, is_lambda: true }))
            }
            Node::Method(method) => self.define_method(method),
            Node::Module(module) => self.define_module(module),
            Node::Singleton(parts) => self.open_singleton(&parts.0, &parts.1),
            Node::Alias(names) => self.alias_statement(names),
            Node::Unsupported(error) => Err(error.clone().into()),
            _ => self.evaluate(node),
        }
    }

    fn sequence(&mut self, nodes: &[Node]) -> Result {
        let mut last = Object::Nil;
        for node in nodes {
            last = self.evaluate(node)?;
        }
        Ok(last)
    }

    /// Evaluates the second operand, unless the truth of the first is `decides`.
    fn either(&mut self, [first, second]: &[Node; 2], decides: bool) -> Result {
        let first = self.evaluate(first)?;
        if first.is_true() == decides { Ok(first) } else { self.evaluate(second) }
    }

    fn literal(&mut self, value: &Value, is_frozen: bool) -> Object {
        let content = match value.kind() {
            Kind::Binary(bytes) => Content::Text(Text::Broken(bytes.to_vec())),
            _ => Content::Shared(value.clone()),
        };
        let is_secret = value.is_secret();
        Object::String(self.heap.add(Cell { is_frozen, is_secret, ..Cell::new(content) }))
    }

    fn emit_text(&mut self, output: Local, text: &str) -> Result {
        let output = self.output(output)?;
        self.push_text(output, View::Utf8(text))?;
        Ok(output)
    }

    fn emit(&mut self, output: Local, value: &Node, position: Position) -> Result {
        let result = self.output(output).and_then(|output| self.append(output, value));
        result.map_err(|stop| stop.at(position))
    }

    fn output(&self, local: Local) -> Result {
        match self.heap.frames.local(local) {
            output @ Object::String(_) => Ok(output),
            _ => Err(Stop::unsupported("an `_erbout` that is not a string")),
        }
    }

    #[inline]
    fn append(&mut self, string: Object, part: &Node) -> Result {
        let value = self.evaluate(part)?;
        self.tracking(|ruby| ruby.push_printed(string, value).map(|()| string))
    }

    fn interpolation(&mut self, parts: &[Node]) -> Result {
        let string = self.string(String::new());
        for part in parts {
            match part {
                Node::String { value, .. }
                    if let (Some(text), false) = (value.as_str(), value.is_secret()) =>
                {
                    self.push_text(string, View::Utf8(text))?;
                }
                _ => drop(self.append(string, part)?),
            }
        }
        Ok(string)
    }

    fn interpolated_regexp(&mut self, source: &Node, options: Options) -> Result {
        let source = self.evaluate(source)?;
        let regexp = self
            .tracking(|ruby| Ok(ruby.regexp_object(Regexp::new(ruby.text(source)?, options)?)))?;
        Ok(self.freeze(regexp))
    }

    pub(super) fn regexp_object(&mut self, regexp: Regexp) -> Object {
        self.make_other(Content::Regexp(Box::new(regexp)))
    }

    /// Evaluates items or arguments, with their splats.
    pub(super) fn values(&mut self, nodes: &[Node], values: &mut Values) -> Result<()> {
        for node in nodes {
            if let Node::Splat(list) = node {
                let list = self.evaluate(list)?;
                let list = self.as_array(list)?;
                let count = self.items(list)?.len();
                self.weigh_items(values.len() + count)?;
                values.extend_from_slice(self.items(list)?);
            } else {
                values.push(self.evaluate(node)?);
            }
        }
        Ok(())
    }

    /// What `*object` and `Array(object)` make of an object.
    pub(super) fn as_array(&mut self, object: Object) -> Result {
        match object {
            Object::Array(_) => Ok(object),
            Object::Nil => Ok(self.array(Vec::new())),
            Object::Hash(_) => self.send_public(object, "to_a", &[]),
            Object::Other(_) | Object::Instance(_) | Object::Rich(_)
                if self.has_to_a(object)? =>
            {
                self.send_public(object, "to_a", &[])
            }
            _ => Ok(self.array(vec![object])),
        }
    }

    fn has_to_a(&mut self, object: Object) -> Result<bool> {
        match self.heap.content(object) {
            Content::Library(own) => Ok(own.class() == Class::Time),
            _ => self.responds_to(object, "to_a", false),
        }
    }

    fn array_literal(&mut self, nodes: &[Node]) -> Result {
        let mut values = Values::new();
        self.values(nodes, &mut values)?;
        Ok(self.array(values.as_slice()))
    }

    fn hash_literal(&mut self, entries: &[(Option<Node>, Node)]) -> Result {
        let mut table = Table::default();
        for (key, value) in entries {
            if let Some(key) = key {
                let (key, value) = (self.evaluate(key)?, self.evaluate(value)?);
                self.put(&mut table, key, value)?;
                continue;
            }
            let other = self.evaluate(value)?;
            if !matches!(other, Object::Hash(_)) {
                return Err(self.type_error(other, "Hash"));
            }
            for (key, value) in self.entries(other)? {
                self.put(&mut table, key, value)?;
            }
        }
        Ok(self.hash(table))
    }

    fn range_literal(&mut self, [start, end]: &[Node; 2], is_exclusive: bool) -> Result {
        let (start, end) = (self.evaluate(start)?, self.evaluate(end)?);
        self.make_range(Range { start, end, is_exclusive })
    }

    pub(super) fn make_range(&mut self, range: Range) -> Result {
        let is_open = range.start.is_nil() || range.end.is_nil();
        if !is_open && self.compare(range.start, range.end)?.is_none() {
            return Err(Stop::argument_error("bad value for range"));
        }
        let range = Object::Other(self.heap.add(Cell::new(Content::Range(range))));
        Ok(self.freeze(range))
    }
}
