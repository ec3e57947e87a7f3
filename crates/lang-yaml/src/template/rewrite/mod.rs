//! Gives minijinja's operators cm's meaning, and lists the names that a source uses.
//!
//! minijinja has no hooks for operators, so calls to [`super::operators`] are put into the source:
//!
//! | Written | Run | Because |
//! |---|---|---|
//! | `a ~ b`, `a \| upper` | `a\|__text ~ b\|__text` | null would print as `None`, true as `True` |
//! | `a < b` | `__order(a, '<', b)` | text would order against a number |
//! | `if a.b.c` | `if __or_empty(__or_empty(a).b).c` | a missing `b` would be an error |
//! | `a == b`, `a + b`, `a \| sort` | `__fixed(a).value == __weighed(b).value`, `__realised(a + b)`, `a\|__guarded('sort')` | [`super::guard`] |
//! | `regex_replace(a, '\1')` | `regex_replace(a, '\\1')` | it would be a control character |
//! | `a \| unwrap` | `__restore_secret(__secret_so_far(), a \| unwrap)` | `a` has tainted the render |
//! | `include a` | `include __imported(a)` | a plan must know which templates were used |
//!
//! Invariant: no line break is added or removed, so errors keep their lines.

mod guards;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::ops::Range;

use minijinja::machinery::ast::{BinOpKind, Call, CallArg, CompareOpKind, Expr, Stmt, UnaryOpKind};
use minijinja::machinery::{Span, Token};

use self::guards::{FIXED, METERED, REALISED, WEIGHED};

const TEXT_FILTERS: [&str; 8] =
    ["capitalize", "indent", "lower", "replace", "split", "title", "trim", "upper"];
const PROVIDED_NAMES: [&str; 4] = ["caller", "loop", "self", "super"];

/// A name that a source takes from outside itself.
pub struct Use {
    pub kind: UseKind,
    pub name: Box<str>,
    pub line: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UseKind {
    /// A variable or a function.
    Value,
    /// A variable in a place where it may be missing.
    Tested,
    Filter,
    Test,
}

pub struct Rewriter<'a> {
    source: &'a str,
    tokens: &'a [(Token<'a>, Span)],
    edits: Vec<(Range<usize>, &'a str)>,
    uses: Vec<Use>,
    assigned: HashSet<String>,
    extends: bool,
    /// The next expression is the container of a key or an attribute.
    is_in_path: bool,
}

impl<'a> Rewriter<'a> {
    pub fn new(source: &'a str, tokens: &'a [(Token<'a>, Span)]) -> Self {
        let (edits, uses, assigned) = Default::default();
        Self { source, tokens, edits, uses, assigned, extends: false, is_in_path: false }
    }

    pub fn finish(mut self) -> (String, Vec<Use>) {
        let source = self.source;
        // The sort is stable, so that at one offset the order of the walk decides.
        self.edits.sort_by_key(|(range, _)| range.start);
        let (mut rewritten, mut done) = (String::with_capacity(source.len()), 0);
        for (range, text) in self.edits {
            rewritten.extend([source.get(done..range.start).unwrap_or_default(), text]);
            done = range.end;
        }
        rewritten.push_str(source.get(done..).unwrap_or_default());
        self.uses.retain(|Use { kind, name, .. }| {
            // The template that is extended may set any variable.
            let is_own = self.extends || self.assigned.contains(&**name);
            matches!(kind, UseKind::Filter | UseKind::Test)
                || !(is_own || PROVIDED_NAMES.contains(&&**name))
        });
        (rewritten, self.uses)
    }

    /// Rewrites a whole expression. If its `if` has no `else`, it gives null, which counts as not given.
    pub fn root(&mut self, expr: &Expr, tested: bool) {
        self.expr(expr, tested);
        let mut last = Some(expr);
        while let Some(Expr::IfExpr(choice)) = last {
            last = choice.false_expr.as_ref();
            if last.is_none() {
                self.insert(choice.span().end_offset as usize, " else none");
            }
        }
    }

    pub fn statements(&mut self, statements: &[Stmt]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Template(s) => self.statements(&s.children),
            Stmt::EmitExpr(s) => self.expr(&s.expr, false),
            Stmt::EmitRaw(_) | Stmt::Continue(_) | Stmt::Break(_) => {}
            Stmt::ForLoop(s) => {
                self.assign(&s.target);
                self.wrapped(METERED, &s.iter);
                self.each(&s.filter_expr, true);
                self.statements(&s.body);
                self.statements(&s.else_body);
            }
            Stmt::IfCond(s) => {
                self.expr(&s.expr, true);
                self.statements(&s.true_body);
                self.statements(&s.false_body);
            }
            Stmt::WithBlock(s) => {
                for (target, value) in &s.assignments {
                    self.assign(target);
                    self.expr(value, false);
                }
                self.statements(&s.body);
            }
            Stmt::Set(s) => {
                self.assign(&s.target);
                self.expr(&s.expr, false);
            }
            Stmt::SetBlock(s) => {
                self.assign(&s.target);
                self.each(&s.filter, false);
                self.statements(&s.body);
            }
            Stmt::AutoEscape(s) => {
                self.expr(&s.enabled, false);
                self.statements(&s.body);
            }
            Stmt::FilterBlock(s) => {
                self.expr(&s.filter, false);
                self.statements(&s.body);
            }
            Stmt::Block(s) => self.statements(&s.body),
            Stmt::Import(s) => {
                self.import(&s.expr);
                self.assign(&s.name);
            }
            Stmt::FromImport(s) => {
                self.import(&s.expr);
                for (name, alias) in &s.names {
                    self.assign(alias.as_ref().unwrap_or(name));
                }
            }
            Stmt::Extends(s) => {
                self.extends = true;
                self.import(&s.name);
            }
            Stmt::Include(s) => self.import(&s.name),
            Stmt::Macro(s) => {
                self.assigned.insert(s.name.into());
                self.callable(&s.args, &s.defaults, &s.body);
            }
            Stmt::CallBlock(s) => {
                self.call(&s.call);
                self.callable(&s.macro_decl.args, &s.macro_decl.defaults, &s.macro_decl.body);
            }
            Stmt::Do(s) => self.call(&s.call),
        }
    }

    fn import(&mut self, name: &Expr) {
        self.around([" __imported(", ")"], name, |it| it.expr(name, false));
    }

    fn callable(&mut self, names: &[Expr], defaults: &[Expr], body: &[Stmt]) {
        names.iter().for_each(|name| self.assign(name));
        self.each(defaults, false);
        self.statements(body);
    }

    fn assign(&mut self, target: &Expr) {
        match target {
            Expr::Var(var) => drop(self.assigned.insert(var.id.into())),
            Expr::List(list) => list.items.iter().for_each(|item| self.assign(item)),
            Expr::Tuple(tuple) => tuple.items.iter().for_each(|item| self.assign(item)),
            _ => {}
        }
    }

    /// `tested` says that the expression may be missing, at any depth.
    fn expr(&mut self, expr: &Expr, tested: bool) {
        let is_whole = !std::mem::take(&mut self.is_in_path);
        if is_whole && matches!(expr, Expr::GetAttr(_) | Expr::GetItem(_)) {
            self.path(expr, |it| it.parts_of(expr, tested));
        } else {
            self.parts_of(expr, tested);
        }
    }

    fn parts_of(&mut self, expr: &Expr, tested: bool) {
        let end = expr.span().end_offset as usize;
        match expr {
            Expr::Const(_) => {}
            Expr::Var(var) => {
                self.note(if tested { UseKind::Tested } else { UseKind::Value }, var.id, expr);
            }
            Expr::GetAttr(get) => {
                self.container(&get.expr, tested);
            }
            Expr::GetItem(get) => {
                self.container(&get.expr, tested);
                self.key(&get.subscript_expr);
            }
            Expr::Slice(slice) => self.around(REALISED, expr, |it| {
                it.expr(&slice.expr, false);
                it.each([&slice.start, &slice.stop, &slice.step].into_iter().flatten(), false);
            }),
            Expr::UnaryOp(unary) => self.expr(&unary.expr, matches!(unary.op, UnaryOpKind::Not)),
            Expr::BinOp(binary) => match binary.op {
                BinOpKind::ScAnd | BinOpKind::ScOr => {
                    self.expr(&binary.left, true);
                    self.expr(&binary.right, tested);
                }
                BinOpKind::Concat => {
                    self.expr(&binary.left, false);
                    if let Some((_, tilde)) = self.operator_after(&binary.left) {
                        self.insert(tilde.start_offset as usize, "|__text ");
                    }
                    self.expr(&binary.right, false);
                    self.insert(end, "|__text");
                }
                BinOpKind::Lt | BinOpKind::Lte | BinOpKind::Gt | BinOpKind::Gte => {
                    self.ordering(expr, &[&binary.left, &binary.right]);
                }
                _ => self.operation(expr, binary),
            },
            Expr::Compare(chain) => {
                use CompareOpKind::{Gt, Gte, Lt, Lte};
                let rest = chain.ops.iter().map(|step| &step.expr);
                let operands: Vec<&Expr> = [&chain.expr].into_iter().chain(rest).collect();
                if chain.ops.iter().all(|step| matches!(step.op, Lt | Lte | Gt | Gte)) {
                    self.ordering(expr, &operands);
                } else {
                    operands.into_iter().for_each(|operand| self.wrapped(FIXED, operand));
                }
            }
            Expr::IfExpr(choice) => {
                self.expr(&choice.true_expr, tested);
                self.expr(&choice.test_expr, true);
                self.each(&choice.false_expr, tested);
            }
            Expr::Filter(filter) => {
                self.note(UseKind::Filter, filter.name, expr);
                let unwraps = filter.name == "unwrap" && has_subject(expr);
                if unwraps {
                    self.insert(self.start(expr), " __restore_secret(__secret_so_far(), ");
                }
                self.each(&filter.expr, matches!(filter.name, "default" | "d"));
                let name_at = filter.span().start_offset as usize;
                match filter.name {
                    "join" => self.insert(name_at, "__texts|"),
                    name if TEXT_FILTERS.contains(&name) => self.insert(name_at, "__text|"),
                    _ => {}
                }
                self.guard_filter(filter.name, filter.span().start_offset);
                self.arguments(&filter.args);
                self.mend_backslashes(filter.name, &filter.args);
                if unwraps {
                    self.insert(end, ")");
                }
            }
            Expr::Test(test) => {
                self.note(UseKind::Test, test.name, expr);
                self.expr(&test.expr, true);
                self.arguments(&test.args);
                self.mend_backslashes(test.name, &test.args);
            }
            Expr::Call(call) => self.call(call),
            Expr::List(list) => self.members(&list.items),
            Expr::Tuple(tuple) => self.members(&tuple.items),
            Expr::Map(map) => {
                map.keys.iter().for_each(|key| self.wrapped(FIXED, key));
                self.members(&map.values);
            }
        }
    }

    fn each<'e, 's: 'e>(&mut self, all: impl IntoIterator<Item = &'e Expr<'s>>, tested: bool) {
        all.into_iter().for_each(|expr| self.expr(expr, tested));
    }

    fn call(&mut self, call: &Call) {
        let guard = match &call.expr {
            // A method's name is no key. `get` and `loop.changed` compare their arguments.
            Expr::GetAttr(method) => {
                self.expr(&method.expr, false);
                if ["get", "changed"].contains(&method.name) { FIXED } else { WEIGHED }
            }
            function => {
                self.expr(function, false);
                METERED
            }
        };
        for argument in &call.args {
            match argument {
                CallArg::Pos(expr) | CallArg::Kwarg(_, expr) => self.wrapped(guard, expr),
                CallArg::PosSplat(expr) | CallArg::KwargSplat(expr) => {
                    self.wrapped(if guard == FIXED { FIXED } else { WEIGHED }, expr)
                }
            }
        }
    }

    fn arguments(&mut self, arguments: &[CallArg]) {
        for argument in arguments {
            match argument {
                CallArg::Pos(expr) | CallArg::Kwarg(_, expr) => self.expr(expr, false),
                CallArg::PosSplat(expr) | CallArg::KwargSplat(expr) => self.wrapped(WEIGHED, expr),
            }
        }
    }

    fn container(&mut self, container: &Expr, tested: bool) {
        use Expr::{Call, Filter, GetAttr, GetItem, Var};
        self.is_in_path = true;
        if !tested || !matches!(container, Var(_) | GetAttr(_) | GetItem(_) | Call(_) | Filter(_)) {
            return self.expr(container, false);
        }
        self.insert(self.start(container), " __or_empty(");
        self.expr(container, true);
        self.insert(container.span().end_offset as usize, ")");
    }

    fn ordering(&mut self, whole: &Expr, operands: &[&Expr]) {
        self.insert(self.start(whole), " __order(");
        for (index, operand) in operands.iter().enumerate() {
            self.expr(operand, false);
            let operator = self.operator_after(operand).filter(|_| index + 1 < operands.len());
            if let Some((token, span)) = operator {
                let quoted = match token {
                    Token::Lt => ", '<',",
                    Token::Lte => ", '<=',",
                    Token::Gt => ", '>',",
                    _ => ", '>=',",
                };
                self.edits.push((span.start_offset as usize..span.end_offset as usize, quoted));
            }
        }
        self.insert(whole.span().end_offset as usize, ")");
    }

    fn operator_after(&self, operand: &Expr) -> Option<&'a (Token<'a>, Span)> {
        let after = &self.tokens[self.token_at(operand.span().end_offset)..];
        after.iter().find(|(token, _)| !matches!(token, Token::ParenClose))
    }

    /// A span's end can be trusted, but not its start. That is the leftmost operand's, or that of
    /// the parentheses around it.
    fn start(&self, expr: &Expr) -> usize {
        let first = std::iter::successors(Some(expr), |expr| leftmost(expr)).last().unwrap_or(expr);
        let mut index = self.token_at(first.span().start_offset);
        let inside = self.tokens.get(index..self.token_at(expr.span().end_offset)).unwrap_or(&[]);
        let depths = inside.iter().scan(0, |depth, (token, _)| {
            *depth += nesting(token);
            Some(*depth)
        });
        let mut unopened = depths.min().unwrap_or(0);
        while index > 0 && unopened < 0 {
            index -= 1;
            unopened += nesting(&self.tokens[index].0);
        }
        self.tokens.get(index).map_or(0, |(_, span)| span.start_offset as usize)
    }

    fn token_at(&self, offset: u32) -> usize {
        self.tokens.partition_point(|(_, span)| span.start_offset < offset)
    }

    fn insert(&mut self, offset: usize, text: &'a str) {
        self.edits.push((offset..offset, text));
    }

    fn note(&mut self, kind: UseKind, name: &str, at: &Expr) {
        self.uses.push(Use { kind, name: name.into(), line: at.span().start_line.into() });
    }
}

fn nesting(token: &Token) -> i32 {
    match token {
        Token::ParenOpen => 1,
        Token::ParenClose => -1,
        _ => 0,
    }
}

fn leftmost<'e, 's>(expr: &'e Expr<'s>) -> Option<&'e Expr<'s>> {
    match expr {
        Expr::Slice(e) => Some(&e.expr),
        Expr::UnaryOp(e) => matches!(e.op, UnaryOpKind::Not).then_some(&e.expr),
        Expr::BinOp(e) => Some(&e.left),
        Expr::Compare(e) => Some(&e.expr),
        Expr::IfExpr(e) => Some(&e.true_expr),
        Expr::Filter(e) => e.expr.as_ref(),
        Expr::Test(e) => Some(&e.expr),
        Expr::GetAttr(e) => Some(&e.expr),
        Expr::GetItem(e) => Some(&e.expr),
        Expr::Call(e) => Some(&e.expr),
        Expr::Var(_) | Expr::Const(_) | Expr::List(_) | Expr::Tuple(_) | Expr::Map(_) => None,
    }
}

/// False for the filters of a `{% filter %}` block.
fn has_subject(filter: &Expr) -> bool {
    !matches!(std::iter::successors(Some(filter), |e| leftmost(e)).last(), Some(Expr::Filter(_)))
}
