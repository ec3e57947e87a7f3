//! Most strings only put variables in place. Those need no virtual machine.
//!
//! Invariant: a shortcut gives exactly what running the program would, or nothing. Every error is
//! left to the program to find.

use cm_diagnostic::Diagnostic;
use cm_lookup::{Kind, Value};
use minijinja::machinery::ast::{Expr, Stmt};

/// Reads a variable.
pub type Variables<'a> = &'a dyn Fn(&str) -> Result<Option<Value>, Diagnostic>;

pub enum Shortcut {
    Value(Path),
    Text(Vec<Part>),
}

pub enum Part {
    Raw(Box<str>),
    Path(Path),
}

/// A variable, and the keys after it: `facts.os['family']`.
pub struct Path {
    variable: Box<str>,
    keys: Vec<Box<str>>,
}

impl Shortcut {
    pub fn of_expression(expr: &Expr) -> Option<Self> {
        Path::of(expr).map(Self::Value)
    }

    pub fn of_text(statements: &[Stmt]) -> Option<Self> {
        let part = |statement: &Stmt| match statement {
            Stmt::EmitRaw(raw) => Some(Part::Raw(raw.raw.into())),
            Stmt::EmitExpr(emit) => Path::of(&emit.expr).map(Part::Path),
            _ => None,
        };
        statements.iter().map(part).collect::<Option<_>>().map(Self::Text)
    }

    /// Gives up on text of more than `most` bytes.
    pub fn take(&self, variables: Variables, most: usize) -> Result<Option<Value>, Diagnostic> {
        let parts = match self {
            Self::Value(path) => return path.read(variables),
            Self::Text(parts) => parts,
        };
        let (mut text, mut secret) = (String::with_capacity(64), false);
        for part in parts {
            match part {
                Part::Raw(raw) => text.push_str(raw),
                Part::Path(path) => {
                    let Some(value) = path.read(variables)? else { return Ok(None) };
                    let Some(printed) = value.scalar_text() else { return Ok(None) };
                    text.push_str(&printed);
                    secret |= value.is_secret();
                }
            }
            if text.len() > most {
                return Ok(None);
            }
        }
        Ok(Some(Value::new(Kind::Str(text.into())).secret_if(secret)))
    }
}

impl Path {
    fn of(expr: &Expr) -> Option<Self> {
        let (container, key) = match expr {
            Expr::Var(var) => return Some(Self { variable: var.id.into(), keys: Vec::new() }),
            Expr::GetAttr(get) => (&get.expr, get.name.into()),
            Expr::GetItem(get) => match &get.subscript_expr {
                Expr::Const(key) => (&get.expr, key.value.as_str()?.into()),
                _ => return None,
            },
            _ => return None,
        };
        let mut path = Self::of(container)?;
        path.keys.push(key);
        Some(path)
    }

    fn read(&self, variables: Variables) -> Result<Option<Value>, Diagnostic> {
        Ok(variables(&self.variable)?.and_then(|value| match self.keys.as_slice() {
            [] => Some(value),
            keys => keys.iter().try_fold(&value, |value, key| value.get(key)).cloned(),
        }))
    }
}
