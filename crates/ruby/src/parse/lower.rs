//! Lowers the parser's tree to our own: the dispatch on all syntax, and control flow.
//!
//! Syntax outside the subset becomes a node that fails when it is reached.

use std::fmt::Display;

use cm_diagnostic::{Diagnostic, Position};
use lib_ruby_parser::{Node as Syntax, nodes};

use super::findings::Findings;
use super::source::Source;
use super::variables::Scope;
use crate::class::Class;
use crate::stop::unsupported;
use crate::tree::{
    Body, Case, Constant, ConstantScope, For, Handler, If, Jump, Node, Parameters, Rescue, Script,
    While,
};

/// How deep expressions may nest. It bounds the stack that a run needs between two calls.
const DEEPEST: usize = 200;

pub struct Lowering<'a> {
    pub source: &'a Source<'a>,
    pub freezes_strings: bool,
    pub scopes: Vec<Scope<'a>>,
    pub findings: Findings,
    depth: usize,
    /// The first reason to refuse the whole file.
    error: Option<Diagnostic>,
}

impl<'a> Lowering<'a> {
    pub fn new(source: &'a Source<'a>, freezes_strings: bool) -> Self {
        let (scopes, findings) = (Vec::new(), Findings::default());
        Self { source, freezes_strings, scopes, findings, depth: 0, error: None }
    }

    pub fn script(
        mut self,
        root: Option<&'a Syntax>,
        locals: &[&str],
    ) -> Result<Script, Diagnostic> {
        self.scopes.push(Scope::default());
        for name in locals {
            self.declare_unknown_to_parser(name);
        }
        let code = root.map_or(Node::Nil, |root| self.lower(root));
        let body = self.close_scope(Parameters::default(), code, self.source.position(0));
        self.error.map_or(Ok(Script { body, findings: self.findings.finish() }), Err)
    }

    pub fn close_scope(&mut self, parameters: Parameters, code: Node, position: Position) -> Body {
        let slots = self.scopes.pop().map_or(0, |scope| scope.slots as usize);
        Body { parameters, slots, code, position }
    }

    pub fn position(&self, syntax: &Syntax) -> Position {
        self.source.position(syntax.expression().begin)
    }

    pub fn refuse_file(&mut self, error: Diagnostic) -> Node {
        self.error.get_or_insert(error);
        Node::Nil
    }

    /// Lists something that is outside the subset, and gives the error for reaching it.
    pub fn outside_subset(&mut self, what: impl Display, syntax: &Syntax) -> Diagnostic {
        let error = unsupported(what).at(self.position(syntax));
        self.findings.add(error.clone());
        error
    }

    pub fn unsupported(&mut self, what: impl Display, syntax: &Syntax) -> Node {
        Node::Unsupported(self.outside_subset(what, syntax))
    }

    /// Runs `work` one level deeper, unless that is too deep.
    pub fn deeper<T>(&mut self, syntax: &Syntax, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth == DEEPEST {
            let error = Diagnostic::error(format!("this Ruby code nests more than {DEEPEST} deep"));
            self.refuse_file(error.at(self.position(syntax)).hint("keep its parts in variables"));
            return None;
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        Some(result)
    }

    pub fn lower(&mut self, syntax: &'a Syntax) -> Node {
        let node = self.deeper(syntax, |this| this.lower_one(syntax)).unwrap_or(Node::Nil);
        match node {
            Node::Interpolation(_) | Node::InterpolatedRegexp(..) | Node::Range { .. } => {}
            Node::Hash(_) | Node::ClassVariable(_) | Node::Update(_) | Node::Defined(_) => {}
            Node::Assign(_) | Node::Case(_) | Node::While(_) | Node::For(_) | Node::Yield(_) => {}
            Node::Method(_) | Node::Module(_) | Node::Singleton(_) | Node::Alias(_) => {}
            _ => return node,
        }
        Node::At(Box::new((self.position(syntax), node)))
    }

    pub fn maybe(&mut self, syntax: &'a Option<Box<Syntax>>) -> Node {
        syntax.as_deref().map_or(Node::Nil, |syntax| self.lower(syntax))
    }

    pub fn all(&mut self, list: &'a [Syntax]) -> Box<[Node]> {
        list.iter().map(|syntax| self.lower(syntax)).collect()
    }

    fn lower_one(&mut self, syntax: &'a Syntax) -> Node {
        use Syntax as S;
        match syntax {
            S::Begin(nodes::Begin { statements, .. })
            | S::KwBegin(nodes::KwBegin { statements, .. }) => match statements.as_slice() {
                [] => Node::Nil,
                [only] => self.lower(only),
                _ => Node::Sequence(self.all(statements)),
            },
            S::And(and) => Node::And(Box::new([self.lower(&and.lhs), self.lower(&and.rhs)])),
            S::Or(or) => Node::Or(Box::new([self.lower(&or.lhs), self.lower(&or.rhs)])),
            S::If(first) => self.conditional(first),
            S::IfMod(modifier) => {
                // The body is written first, and so declares its locals first.
                let (yes, no) = (self.maybe(&modifier.if_true), self.maybe(&modifier.if_false));
                two_ways(self.lower(&modifier.cond), yes, no)
            }
            S::IfTernary(nodes::IfTernary { cond, if_true, if_false, .. }) => {
                two_ways(self.lower(cond), self.lower(if_true), self.lower(if_false))
            }
            S::Case(case) => self.case(case),
            S::While(own) => self.repeat(syntax, &own.cond, own.body.as_deref()),
            S::Until(own) => self.repeat(syntax, &own.cond, own.body.as_deref()),
            S::WhilePost(own) => self.repeat(syntax, &own.cond, Some(&own.body)),
            S::UntilPost(own) => self.repeat(syntax, &own.cond, Some(&own.body)),
            S::For(each) => {
                let (place, list) = (self.place(&each.iterator), self.lower(&each.iteratee));
                let body = self.in_loop(each.body.as_deref());
                Node::For(Box::new(For { place, list, body }))
            }
            S::Rescue(rescue) => self.rescue(rescue),
            S::Ensure(own) => {
                Node::Ensure(Box::new([self.maybe(&own.body), self.maybe(&own.ensure)]))
            }
            S::Return(jump) => self.jump(Jump::Return, &jump.args),
            S::Break(jump) => self.loop_jump(syntax, [Jump::LeaveLoop, Jump::Break], &jump.args),
            S::Next(jump) => self.loop_jump(syntax, [Jump::RepeatLoop, Jump::Next], &jump.args),
            S::Retry(_) => self.jump(Jump::Retry, &[]),
            S::Defined(defined) => self.defined(&defined.value),

            S::Send(_) | S::CSend(_) | S::Index(_) | S::Super(_) | S::ZSuper(_) => {
                self.call(syntax, None)
            }
            S::Block(nodes::Block { call, .. }) | S::Numblock(nodes::Numblock { call, .. }) => {
                self.call(call, Some(syntax))
            }
            S::Yield(call) => Node::Yield(Box::new(self.arguments(&call.args).0)),
            S::Def(_) | S::Defs(_) | S::Class(_) | S::Module(_) | S::SClass(_) | S::Alias(_) => {
                self.definition(syntax)
            }

            S::Xstr(_) | S::XHeredoc(_) => self.unsupported("commands in backticks", syntax),
            S::CaseMatch(_) | S::MatchPattern(_) | S::MatchPatternP(_) => {
                self.unsupported("pattern matching with `in` or `=>`", syntax)
            }
            S::IFlipFlop(_) | S::EFlipFlop(_) => self.unsupported("a range as a condition", syntax),
            S::Rational(_) | S::Complex(_) => {
                self.unsupported("rational or complex numbers", syntax)
            }
            S::Preexe(_) | S::Postexe(_) => self.unsupported("`BEGIN` or `END`", syntax),
            _ => (self.literal(syntax).or_else(|| self.variable_or_assignment(syntax)))
                .unwrap_or_else(|| {
                    self.unsupported(format_args!("`{}`", syntax.str_type()), syntax)
                }),
        }
    }

    /// A chain of `elsif` becomes one node, so that it does not count as nesting.
    fn conditional(&mut self, mut branch: &'a nodes::If) -> Node {
        let mut branches = Vec::new();
        loop {
            let condition = self.lower(&branch.cond);
            // The parser swaps the bodies of `unless`, and locals are declared in written order.
            if self.source.bytes(branch.keyword_l.begin..branch.keyword_l.end) == b"unless" {
                let otherwise = self.maybe(&branch.if_false);
                branches.push((condition, self.maybe(&branch.if_true)));
                return Node::If(Box::new(If { branches: branches.into(), otherwise }));
            }
            branches.push((condition, self.maybe(&branch.if_true)));
            let Some(Syntax::If(next)) = branch.if_false.as_deref() else {
                let otherwise = self.maybe(&branch.if_false);
                return Node::If(Box::new(If { branches: branches.into(), otherwise }));
            };
            branch = next;
        }
    }

    fn case(&mut self, case: &'a nodes::Case) -> Node {
        let subject = case.expr.as_deref().map(|subject| self.lower(subject));
        let mut branches = Vec::new();
        for branch in &case.when_bodies {
            if let Syntax::When(when) = branch {
                branches.push((self.all(&when.patterns), self.maybe(&when.body)));
            }
        }
        let otherwise = self.maybe(&case.else_body);
        Node::Case(Box::new(Case { subject, branches: branches.into(), otherwise }))
    }

    fn repeat(&mut self, whole: &Syntax, condition: &'a Syntax, body: Option<&'a Syntax>) -> Node {
        let is_modifier = body.is_some_and(|b| b.expression().begin < condition.expression().begin);
        let (body, mut condition) = if is_modifier {
            (self.in_loop(body), self.in_loop(Some(condition)))
        } else {
            let condition = self.in_loop(Some(condition));
            (self.in_loop(body), condition)
        };
        if matches!(whole, Syntax::Until(_) | Syntax::UntilPost(_)) {
            condition = Node::Not(Box::new(condition));
        }
        let runs_first = matches!(whole, Syntax::WhilePost(_) | Syntax::UntilPost(_));
        Node::While(Box::new(While { condition, body, runs_first }))
    }

    fn in_loop(&mut self, syntax: Option<&'a Syntax>) -> Node {
        let set = |this: &mut Self, is_in_loop: bool| {
            this.scopes.last_mut().is_some_and(|s| std::mem::replace(&mut s.is_in_loop, is_in_loop))
        };
        let was_in_loop = set(self, true);
        let node = syntax.map_or(Node::Nil, |syntax| self.lower(syntax));
        set(self, was_in_loop);
        node
    }

    fn rescue(&mut self, rescue: &'a nodes::Rescue) -> Node {
        let (body, mut handlers) = (self.maybe(&rescue.body), Vec::new());
        for handler in &rescue.rescue_bodies {
            let Syntax::RescueBody(handler_parts) = handler else { continue };
            let nodes::RescueBody { exc_list, exc_var, body, .. } = handler_parts;
            let classes = match exc_list.as_deref() {
                Some(Syntax::Array(list)) => self.all(&list.elements),
                _ => Box::new([Node::Constant(Box::new(Constant {
                    scope: Some(ConstantScope::Top),
                    name: Class::StandardError.name().into(),
                    builtin: Some(Class::StandardError),
                    position: self.position(handler),
                }))]),
            };
            let place = exc_var.as_deref().map(|place| self.place(place));
            handlers.push(Handler { classes, place, body: self.maybe(body) });
        }
        let otherwise = rescue.else_l.map(|_| self.maybe(&rescue.else_));
        Node::Rescue(Box::new(Rescue { body, handlers: handlers.into(), otherwise }))
    }

    fn loop_jump(&mut self, syntax: &Syntax, jumps: [Jump; 2], values: &'a [Syntax]) -> Node {
        let [in_loop, in_block] = jumps;
        match self.scopes.last() {
            Some(scope) if scope.is_in_loop => self.jump(in_loop, values),
            Some(scope) if scope.is_block => self.jump(in_block, values),
            _ => {
                let message = format!("invalid Ruby: `{}` is outside any loop", syntax.str_type());
                self.refuse_file(Diagnostic::error(message).at(self.position(syntax)))
            }
        }
    }

    fn jump(&mut self, jump: Jump, values: &'a [Syntax]) -> Node {
        let value = match values {
            [] => Node::Nil,
            [only] if !matches!(only, Syntax::Splat(_)) => self.lower(only),
            _ => Node::Array(self.all(values)),
        };
        Node::Jump(jump, Box::new(value))
    }

    fn defined(&mut self, mut syntax: &'a Syntax) -> Node {
        while let Syntax::Begin(group) = syntax
            && let [only] = group.statements.as_slice()
        {
            syntax = only;
        }
        // Code that asks whether something exists does not depend on it.
        let findings = std::mem::take(&mut self.findings);
        let node = match syntax {
            // These are lowered to calls, but to `defined?` they are expressions like a number.
            Syntax::Dsym(_) | Syntax::Block(_) | Syntax::Numblock(_) => Node::Int(0),
            _ => self.lower(syntax),
        };
        self.findings = findings;
        Node::Defined(Box::new(node))
    }
}

fn two_ways(condition: Node, yes: Node, otherwise: Node) -> Node {
    Node::If(Box::new(If { branches: Box::new([(condition, yes)]), otherwise }))
}
