//! Makes a shortcut of a syntax tree, if it knows all that is in it.

use cm_value::Value;
use minijinja::machinery::ast::{BinOpKind, Expr, ForLoop, Stmt, UnaryOpKind};

use super::{Operand, Part, Path, Shortcut, Test, Turns, Variable};

impl Shortcut {
    pub fn of_expression(expr: &Expr) -> Self {
        let builder = Builder::default();
        Self::Expression(builder.path(expr), builder.test(expr))
    }

    pub fn of_text(statements: &[Stmt]) -> Option<Self> {
        Builder::default().parts(statements).map(Self::Text)
    }
}

#[derive(Default)]
struct Builder<'a> {
    locals: Vec<&'a str>,
}

impl<'a> Builder<'a> {
    fn parts(&mut self, statements: &[Stmt<'a>]) -> Option<Vec<Part>> {
        statements.iter().map(|statement| self.part(statement)).collect()
    }

    fn part(&mut self, statement: &Stmt<'a>) -> Option<Part> {
        Some(match statement {
            Stmt::EmitRaw(raw) => Part::Raw(raw.raw.into()),
            Stmt::EmitExpr(emit) => Part::Print(self.operand(&emit.expr)?),
            Stmt::IfCond(it) => Part::If(
                self.test(&it.expr)?,
                self.parts(&it.true_body)?,
                self.parts(&it.false_body)?,
            ),
            Stmt::ForLoop(it) => self.repeat(it)?,
            _ => return None,
        })
    }

    fn repeat(&mut self, repeat: &ForLoop<'a>) -> Option<Part> {
        if repeat.recursive || repeat.filter_expr.is_some() || !repeat.else_body.is_empty() {
            return None;
        }
        let (items, turns) = match &repeat.iter {
            Expr::Filter(filter) if filter.args.is_empty() => match filter.name {
                "items" => (filter.expr.as_ref()?, Turns::Pairs),
                "dictsort" => (filter.expr.as_ref()?, Turns::SortedPairs),
                _ => return None,
            },
            items => (items, Turns::Items),
        };
        let targets = match (&repeat.target, turns) {
            (one, Turns::Items) => std::slice::from_ref(one),
            (Expr::List(two), _) if two.items.len() == 2 => &two.items,
            (Expr::Tuple(two), _) if two.items.len() == 2 => &two.items,
            _ => return None,
        };
        let (items, outer) = (self.path(items)?, self.locals.len());
        for target in targets {
            let Expr::Var(variable) = target else { return None };
            self.locals.push(variable.id);
        }
        let body = self.parts(&repeat.body)?;
        self.locals.truncate(outer);
        Some(Part::For(items, turns, body))
    }

    fn test(&self, expr: &Expr) -> Option<Test> {
        Some(match expr {
            Expr::UnaryOp(it) if matches!(it.op, UnaryOpKind::Not) => {
                Test::Not(self.test(&it.expr)?.into())
            }
            Expr::BinOp(it) => {
                let tests = || Some(Box::new([self.test(&it.left)?, self.test(&it.right)?]));
                let equal = || Some(Test::Equal(self.operands(&it.left, &it.right)?));
                match it.op {
                    BinOpKind::ScAnd => Test::And(tests()?),
                    BinOpKind::ScOr => Test::Or(tests()?),
                    BinOpKind::Eq => equal()?,
                    BinOpKind::Ne => Test::Not(equal()?.into()),
                    _ => return None,
                }
            }
            other => Test::Is(self.operand(other)?),
        })
    }

    fn operands(&self, left: &Expr, right: &Expr) -> Option<Box<[Operand; 2]>> {
        Some(Box::new([self.operand(left)?, self.operand(right)?]))
    }

    fn operand(&self, expr: &Expr) -> Option<Operand> {
        Some(match expr {
            Expr::Const(constant) => {
                let value = crate::template::data::to_data(&constant.value).ok();
                Operand::Constant(value.filter(|value| !value.has_secret())?)
            }
            Expr::BinOp(it) => {
                let operation = match it.op {
                    BinOpKind::Add => i64::checked_add,
                    BinOpKind::Sub => i64::checked_sub,
                    BinOpKind::Mul => i64::checked_mul,
                    _ => return None,
                };
                Operand::Arithmetic(operation, self.operands(&it.left, &it.right)?)
            }
            Expr::GetAttr(get) if self.is_loop(&get.expr) => Operand::Loop(match get.name {
                "index" => |index, _| Value::from(index as i64 + 1),
                "index0" => |index, _| Value::from(index as i64),
                "first" => |index, _| Value::from(index == 0),
                "last" => |index, length| Value::from(index + 1 == length),
                _ => return None,
            }),
            other => Operand::Path(self.path(other)?),
        })
    }

    fn is_loop(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::Var(it) if it.id == "loop") && !self.locals.is_empty()
    }

    fn path(&self, expr: &Expr) -> Option<Path> {
        let (container, key) = match expr {
            Expr::Var(_) if self.is_loop(expr) => return None,
            Expr::Var(it) => {
                let local = self.locals.iter().rposition(|name| *name == it.id);
                let variable = local.map_or_else(|| Variable::Outer(it.id.into()), Variable::Local);
                return Some(Path { variable, keys: Vec::new() });
            }
            Expr::GetAttr(get) => (&get.expr, get.name.into()),
            Expr::GetItem(get) => match &get.subscript_expr {
                Expr::Const(key) => (&get.expr, key.value.as_str()?.into()),
                _ => return None,
            },
            _ => return None,
        };
        let mut path = self.path(container)?;
        path.keys.push(key);
        Some(path)
    }
}
