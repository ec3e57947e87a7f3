//! Lowers calls, with their arguments and blocks.

use std::sync::Arc;

use cm_diagnostic::Position;
use lib_ruby_parser::{Node as Syntax, nodes};

use super::erb::OUTPUT;
use super::lower::Lowering;
use crate::tree::{Arguments, BlockArgument, Call, Global, If, Name, Node, Place};

/// The local that holds a block which was taken with a bare `&`.
pub const UNNAMED_BLOCK: &str = "&";

impl Call {
    pub(super) fn new(receiver: Option<Node>, name: &str, position: Position) -> Self {
        let (name, arguments) = (Name::new(name), Arguments::default());
        Self { receiver, name, arguments, block: None, skips_nil: false, is_bare: false, position }
    }
}

impl<'a> Lowering<'a> {
    /// `block` is the node that attaches a block to the call.
    pub fn call(&mut self, syntax: &'a Syntax, block: Option<&'a Syntax>) -> Node {
        use Syntax as S;
        if let (S::Send(send), None) = (syntax, block)
            && let Some(node) = self.special_call(send, syntax)
        {
            return node;
        }
        let (receiver, name, arguments, selector) = match syntax {
            // A call with an operator is `receiver.name = value`.
            S::Send(nodes::Send { operator_l: Some(_), args, .. })
            | S::CSend(nodes::CSend { operator_l: Some(_), args, .. }) => {
                let place = self.place(syntax);
                let value = args.last().map_or(Node::Nil, |value| self.lower(value));
                return Node::Assign(Box::new((place, value)));
            }
            S::Send(own) => (own.recv.as_deref(), &*own.method_name, &*own.args, own.selector_l),
            S::CSend(own) => (Some(&*own.recv), &*own.method_name, &*own.args, own.selector_l),
            S::Index(own) => (Some(&*own.recv), "[]", &*own.indexes, Some(own.begin_l)),
            S::Super(own) => return self.call_super(Some(&own.args), syntax, block),
            S::ZSuper(_) => return self.call_super(None, syntax, block),
            S::Lambda(_) => {
                return block.map_or(Node::Nil, |block| Node::Lambda(self.block(block)));
            }
            _ => return self.unsupported("this call", syntax),
        };
        let position = self.source.position(selector.unwrap_or(*syntax.expression()).begin);
        self.note_call(receiver, name, arguments, position);
        let mut call = Call::new(receiver.map(|receiver| self.lower(receiver)), name, position);
        (call.arguments, call.block) = self.arguments(arguments);
        call.block = block.map(|block| BlockArgument::Code(self.block(block))).or(call.block);
        call.skips_nil = matches!(syntax, S::CSend(_));
        call.is_bare = block.is_none() && is_bare(syntax);
        match (&call.receiver, name, &*call.arguments.nodes, &call.block) {
            (Some(_), "[]", [Node::String { .. }], None) if !call.skips_nil => {
                Node::Member(Box::new(call))
            }
            (Some(Node::Regexp(regexp)), "=~", ..) if !regexp.names().is_empty() => {
                let names = regexp.names().iter().map(|(name, _)| name.clone()).collect();
                self.match_into_locals(call, names)
            }
            _ => Node::Call(Box::new(call)),
        }
    }

    /// The calls that need no method.
    fn special_call(&mut self, send: &'a nodes::Send, syntax: &Syntax) -> Option<Node> {
        match (send.recv.as_deref(), &*send.method_name, &*send.args) {
            (Some(operand), "!", []) => Some(Node::Not(Box::new(self.lower(operand)))),
            (Some(Syntax::Lvar(output)), "<<", [Syntax::Send(inner)]) if output.name == OUTPUT => {
                self.emit(inner, syntax)
            }
            (None, "__method__", []) => {
                let method = self.enclosing_method();
                Some(method.map_or(Node::Nil, |(name, _)| Node::Symbol(name.into())))
            }
            (None, name, []) if is_bare(syntax) => {
                self.local_unknown_to_parser(name).map(Node::Local)
            }
            _ => None,
        }
    }

    /// `appended` is the argument of `_erbout.<<`.
    fn emit(&mut self, appended: &'a nodes::Send, syntax: &Syntax) -> Option<Node> {
        match (appended.recv.as_deref()?, &*appended.method_name, &*appended.args) {
            (Syntax::Str(literal), "freeze", []) => {
                let start = literal.expression_l.begin;
                let (_, text) = self.source.text_within(start..start + 1)?;
                Some(Node::EmitText(self.local(OUTPUT), text.into()))
            }
            (value, "to_s", []) => {
                let value = (self.position(syntax), self.lower(value));
                Some(Node::Emit(self.local(OUTPUT), Box::new(value)))
            }
            _ => None,
        }
    }

    /// `/(?<name>...)/ =~ text` sets a local for each named group.
    fn match_into_locals(&mut self, call: Call, names: Vec<String>) -> Node {
        let (position, result) = (call.position, self.declare("=~"));
        let assign = |local, value| Node::Assign(Box::new((Place::Local(local), value)));
        let mut steps = vec![assign(result, Node::Call(Box::new(call)))];
        for name in names.iter().filter(|name| !name.starts_with(char::is_uppercase)) {
            let mut group = Call::new(Some(Node::Global(Global::LastMatch)), "[]", position);
            group.arguments.nodes = Box::new([Node::Symbol(name.as_str().into())]);
            let branches = Box::new([(Node::Local(result), Node::Call(Box::new(group)))]);
            let value = Node::If(Box::new(If { branches, otherwise: Node::Nil }));
            steps.push(assign(self.declare_unknown_to_parser(name), value));
        }
        steps.push(Node::Local(result));
        Node::Sequence(steps.into())
    }

    pub fn arguments(&mut self, list: &'a [Syntax]) -> (Arguments, Option<BlockArgument>) {
        let (list, block) = match list {
            [list @ .., Syntax::BlockPass(block)] => (list, Some(block.value.as_deref())),
            _ => (list, None),
        };
        let has_keywords = matches!(list.last(), Some(Syntax::Kwargs(_)));
        let arguments = Arguments { nodes: self.all(list), has_keywords };
        let block = block.map(|block| match block {
            Some(Syntax::Sym(name)) => {
                BlockArgument::Method(Name::new(&name.name.to_string_lossy()))
            }
            Some(value) => BlockArgument::Value(self.lower(value)),
            None => BlockArgument::Value(Node::Local(self.local(UNNAMED_BLOCK))),
        });
        (arguments, block)
    }

    /// `receiver.name` or `receiver[...]` as the left side of an assignment.
    pub fn attribute(
        &mut self,
        receiver: &'a Syntax,
        name: &str,
        indexes: &'a [Syntax],
        syntax: &Syntax,
    ) -> Place {
        let mut getter = Call::new(Some(self.lower(receiver)), name, self.position(syntax));
        getter.arguments.nodes = self.all(indexes);
        getter.skips_nil = matches!(syntax, Syntax::CSend(_));
        Place::Attribute(Box::new((getter, Name::new(&format!("{name}=")))))
    }

    fn enclosing_method(&self) -> Option<(&'a str, &'a [Syntax])> {
        self.scopes.iter().rev().find(|scope| !scope.is_block)?.method
    }

    /// Without `arguments`, the method's own parameters are passed on.
    fn call_super(
        &mut self,
        arguments: Option<&'a [Syntax]>,
        syntax: &Syntax,
        block: Option<&'a Syntax>,
    ) -> Node {
        let Some((name, parameters)) = self.enclosing_method() else {
            return self.unsupported("`super` outside `def`", syntax);
        };
        let mut call = Call::new(None, name, self.position(syntax));
        match arguments {
            Some(arguments) => (call.arguments, call.block) = self.arguments(arguments),
            None => call.arguments = self.passed_on(parameters),
        }
        call.block = block.map(|block| BlockArgument::Code(self.block(block))).or(call.block);
        Node::Super(Box::new(call))
    }

    fn passed_on(&mut self, parameters: &'a [Syntax]) -> Arguments {
        use Syntax as S;
        let (mut nodes, mut keywords) = (Vec::new(), Vec::new());
        for parameter in parameters {
            let mut read = |name: &str| Node::Local(self.local(name));
            match parameter {
                S::Arg(nodes::Arg { name, .. }) | S::Optarg(nodes::Optarg { name, .. }) => {
                    nodes.push(read(name));
                }
                S::Restarg(rest) => {
                    nodes.push(Node::Splat(Box::new(read(rest.name.as_deref().unwrap_or("*")))));
                }
                S::Kwarg(nodes::Kwarg { name, .. }) | S::Kwoptarg(nodes::Kwoptarg { name, .. }) => {
                    keywords.push((Some(Node::Symbol(Arc::from(name.as_str()))), read(name)));
                }
                S::Kwrestarg(rest) => {
                    keywords.push((None, read(rest.name.as_deref().unwrap_or("**"))))
                }
                S::Blockarg(_) => {}
                _ => nodes.push(self.unsupported("`super` with this parameter", parameter)),
            }
        }
        let has_keywords = !keywords.is_empty();
        if has_keywords {
            nodes.push(Node::Hash(keywords.into()));
        }
        Arguments { nodes: nodes.into(), has_keywords }
    }
}

fn is_bare(syntax: &Syntax) -> bool {
    matches!(syntax, Syntax::Send(nodes::Send { recv: None, begin_l: None, args, .. }) if args.is_empty())
}
