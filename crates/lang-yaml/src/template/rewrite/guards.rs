//! Puts the calls of [`crate::template::guard`] into a source, and mends escapes in its patterns.

use minijinja::machinery::Token;
use minijinja::machinery::ast::{BinOp, BinOpKind, CallArg, Expr};

use super::Rewriter;

/// What goes before and after an expression.
pub type Guard = [&'static str; 2];

pub const METERED: Guard = [" __metered(", ").value"];
pub const WEIGHED: Guard = [" __weighed(", ").value"];
/// The guard of an operand that is used only after more of the template has run.
pub const FIXED: Guard = [" __fixed(", ").value"];
pub const REALISED: Guard = [" __realised(", ")"];
const SEARCHED: Guard = [" __searched(", ").value"];

/// Finding a character of a text takes a scan up to it.
const NEAR_INDEX: usize = 1000;

/// A call around each `+` of a long sum would nest deeper than the parser allows. minijinja itself
/// copies a list that is 32 sums deep, whatever its length.
const LAZY_SUMS: usize = 16;

impl Rewriter<'_> {
    /// Puts a call of `guard` around `expr`, whose inside `rewrite` sees to.
    pub(super) fn around(&mut self, guard: Guard, expr: &Expr, rewrite: impl FnOnce(&mut Self)) {
        self.insert(self.start(expr), guard[0]);
        rewrite(self);
        self.insert(expr.span().end_offset as usize, guard[1]);
    }

    /// Rewrites `expr` inside a call of `guard`, which a constant does not need.
    pub(super) fn wrapped(&mut self, guard: Guard, expr: &Expr) {
        if !matches!(expr, Expr::Const(_)) {
            self.around(guard, expr, |it| it.expr(expr, false));
        }
    }

    /// Rewrites the key of `container[key]`. [`Self::path`] has seen to one that is a variable.
    pub(super) fn key(&mut self, key: &Expr) {
        let start = key.span().start_offset as usize;
        let follows_dot = self.source.get(..start).is_some_and(|it| it.trim_end().ends_with('.'));
        match key {
            Expr::Const(index) if !follows_dot && index.value.as_usize() > Some(NEAR_INDEX) => {
                self.around(METERED, key, |_| {});
            }
            Expr::Var(_) => self.expr(key, false),
            _ => self.wrapped(WEIGHED, key),
        }
    }

    /// `a[k].b` becomes `(__weighed(k) and a[k].b)`, since minijinja can name a missing value only if
    /// its path has no call in it.
    pub(super) fn path(&mut self, whole: &Expr, rewrite: impl FnOnce(&mut Self)) {
        let (start, mut step, mut is_open) = (self.start(whole), whole, false);
        loop {
            step = match step {
                Expr::GetAttr(get) => &get.expr,
                Expr::GetItem(get) => {
                    if let Expr::Var(key) = &get.subscript_expr {
                        let span = key.span().start_offset as usize..key.span().end_offset as usize;
                        self.insert(start, if is_open { "__weighed(" } else { " (__weighed(" });
                        is_open = true;
                        self.insert(start, self.source.get(span).unwrap_or_default());
                        self.insert(start, ") and ");
                    }
                    &get.expr
                }
                _ => break,
            };
        }
        rewrite(self);
        if is_open {
            self.insert(whole.span().end_offset as usize, ")");
        }
    }

    /// Weighing each member keeps a value from growing deeper than dropping it can bear.
    pub(super) fn members<'e, 's: 'e>(&mut self, members: impl IntoIterator<Item = &'e Expr<'s>>) {
        for member in members {
            match member {
                Expr::List(_) | Expr::Map(_) | Expr::Tuple(_) => self.expr(member, false),
                _ => self.wrapped(WEIGHED, member),
            }
        }
    }

    pub(super) fn operation(&mut self, whole: &Expr, operation: &BinOp) {
        let BinOp { op, left, right } = operation;
        let has_constant = [left, right].iter().any(|side| matches!(side, Expr::Const(_)));
        match op {
            BinOpKind::Eq | BinOpKind::Ne if !has_constant => {
                self.wrapped(FIXED, left);
                self.wrapped(WEIGHED, right);
            }
            BinOpKind::In => {
                self.wrapped(FIXED, left);
                self.wrapped(SEARCHED, right);
            }
            BinOpKind::Add if !has_constant => self.sum(whole, 0),
            BinOpKind::Mul => self.around(REALISED, whole, |it| it.each([left, right], false)),
            _ => self.each([left, right], false),
        }
    }

    /// `outer` is the number of sums that `whole` is the left side of.
    fn sum(&mut self, whole: &Expr, outer: usize) {
        let sum = match whole {
            Expr::BinOp(sum) if matches!(sum.op, BinOpKind::Add) => sum,
            _ => return self.expr(whole, false),
        };
        let sides = |it: &mut Self| {
            it.sum(&sum.left, outer + 1);
            it.expr(&sum.right, false);
        };
        if outer.is_multiple_of(LAZY_SUMS) {
            self.around(REALISED, whole, sides)
        } else {
            sides(self)
        }
    }

    /// `name(a)` becomes `__guarded('name', a)`. The name starts at `offset`.
    pub(super) fn guard_filter(&mut self, name: &str, offset: u32) {
        let at = self.token_at(offset);
        let (Some((_, own)), next) = (self.tokens.get(at), self.tokens.get(at + 1)) else { return };
        if ["d", "default"].contains(&name) || name.contains('.') {
            return;
        }
        self.insert(own.start_offset as usize, "__guarded('");
        match next {
            Some((Token::ParenOpen, open)) => {
                self.insert(own.end_offset as usize, "'");
                self.edits.push((open.start_offset as usize..open.end_offset as usize, ", "));
            }
            _ => self.insert(own.end_offset as usize, "')"),
        }
    }

    /// In a string, `\d` and `\.` stay as they are written, and `\b` and `\1` become control
    /// characters. Nobody means those in a pattern or a replacement, so they get a second backslash.
    pub(super) fn mend_backslashes(&mut self, name: &str, arguments: &[CallArg]) {
        if !["matching", "regex_replace", "regex_search"].contains(&name) {
            return;
        }
        for (index, argument) in arguments.iter().enumerate() {
            let CallArg::Pos(Expr::Const(constant)) = argument else { continue };
            let start = constant.span().start_offset as usize;
            let written = self.source.get(start..constant.span().end_offset as usize);
            let mut characters = written.unwrap_or_default().char_indices();
            while let Some((at, _)) = characters.find(|(_, character)| *character == '\\') {
                match (index, characters.next()) {
                    (0, Some((_, 'b'))) => self.insert(start + at, "\\"),
                    // Two digits or more are an octal escape, as in `\033`.
                    (1, Some((_, '0'..='9')))
                        if !characters.as_str().starts_with(|it| matches!(it, '0'..='7')) =>
                    {
                        self.insert(start + at, "\\")
                    }
                    _ => {}
                }
            }
        }
    }
}
