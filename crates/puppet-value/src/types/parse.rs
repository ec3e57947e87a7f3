//! Reads a type that is written in a string.

use cm_diagnostic::{Diagnostic, FileName};
use cm_puppet_syntax::ast::{Expression, ExpressionKind};
use cm_ruby_library::regexp::{Options, Regexp};
use cm_value::{Map, Value};

use super::Type;
use crate::object::Object;
use crate::operators::{access, negate};

type Resolve<'a> = &'a dyn Fn(&str) -> Result<Type, Diagnostic>;

impl Type {
    /// `resolve` gives the types that are not built in, by their names as written.
    pub fn parse(text: &str, resolve: Resolve) -> Result<Self, Diagnostic> {
        if let Some(built_in) =
            Self::built_in(text).filter(|_| text.starts_with(char::is_uppercase))
        {
            return Ok(built_in);
        }
        // The parser's own error would point into a file that does not exist.
        let expression = cm_puppet_syntax::parse_expression(text, FileName::new("type"))
            .map_err(|_| not_a_type())?;
        Self::of(&evaluate(&expression, resolve)?).cloned().ok_or_else(not_a_type)
    }
}

fn not_a_type() -> Diagnostic {
    Diagnostic::error("the string is not a type").hint("write a type such as `Array[String, 1]`")
}

fn evaluate(expression: &Expression, resolve: Resolve) -> Result<Value, Diagnostic> {
    let inner = |expression: &Expression| evaluate(expression, resolve);
    let list = |items: &[Expression]| items.iter().map(inner).collect::<Result<Vec<_>, _>>();
    Ok(match &expression.kind {
        ExpressionKind::Undef => Value::NULL,
        ExpressionKind::Default => Object::Default.into(),
        ExpressionKind::Boolean(flag) => (*flag).into(),
        ExpressionKind::Integer(number) => (*number).into(),
        ExpressionKind::Float(number) => (*number).into(),
        ExpressionKind::String(text) | ExpressionKind::Word(text) => text.as_str().into(),
        ExpressionKind::Regex(source) => {
            Object::Regexp(Regexp::new(source, Options::default())?).into()
        }
        ExpressionKind::TypeName(name) => {
            Type::built_in(name).map_or_else(|| resolve(name), Ok)?.into()
        }
        ExpressionKind::Negate(number) => negate(&inner(number)?, true)?,
        ExpressionKind::Array(items) => list(items)?.into(),
        ExpressionKind::Hash(entries) => {
            let entries = entries.iter().map(|(key, item)| Ok((inner(key)?, inner(item)?)));
            entries.collect::<Result<Map, Diagnostic>>()?.into()
        }
        ExpressionKind::Access { target, keys }
            if matches!(target.kind, ExpressionKind::TypeName(_)) =>
        {
            access(&inner(target)?, &list(keys)?)?
        }
        _ => return Err(not_a_type()),
    })
}
