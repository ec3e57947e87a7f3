//! Writes a tree in one line, with parentheses around each node that has parts.

use crate::ast::{Attribute, AttributeKind, Expression, ExpressionKind as Kind};

pub(super) fn all(expressions: &[Expression]) -> String {
    joined(expressions, one)
}

fn joined<T>(items: &[T], write: impl Fn(&T) -> String) -> String {
    items.iter().map(write).collect::<Vec<_>>().join(" ")
}

fn pairs(pairs: &[(Expression, Expression)]) -> String {
    joined(pairs, |(key, value)| format!("{}=>{}", one(key), one(value)))
}

fn attributes(attributes: &[Attribute]) -> String {
    joined(attributes, |Attribute { kind, value, .. }| match kind {
        AttributeKind::Set(name) => format!("{name}=>{}", one(value)),
        AttributeKind::Append(name) => format!("{name}+>{}", one(value)),
        AttributeKind::Splat => format!("*=>{}", one(value)),
    })
}

fn one(expression: &Expression) -> String {
    let node = match &expression.kind {
        Kind::Undef => return "Undef".to_owned(),
        Kind::Default => return "Default".to_owned(),
        Kind::Boolean(value) => return value.to_string(),
        Kind::Integer(value) => return value.to_string(),
        Kind::Float(value) => return format!("{value:?}"),
        Kind::String(text) => return format!("'{text}'"),
        Kind::RenderText(text) => return format!("<{text}>"),
        Kind::Regex(source) => return format!("/{source}/"),
        Kind::Word(name) | Kind::TypeName(name) => return name.clone(),
        Kind::Variable(name) => return format!("${name}"),
        Kind::Array(items) => return format!("[{}]", all(items)),
        Kind::Hash(entries) => return format!("{{{}}}", pairs(entries)),
        Kind::Interpolated(parts) => format!("join {}", all(parts)),
        Kind::Heredoc { syntax, text } => format!("{syntax} {}", one(text)),
        Kind::Not(operand) => format!("! {}", one(operand)),
        Kind::Negate(operand) => format!("- {}", one(operand)),
        Kind::Splat(operand) => format!("* {}", one(operand)),
        Kind::Render(printed) => format!("print {}", one(printed)),
        Kind::Binary { operator, left, right } => {
            format!("{} {operator:?} {}", one(left), one(right))
        }
        Kind::Relationship { arrow, left, right } => {
            format!("{} {arrow:?} {}", one(left), one(right))
        }
        Kind::Assign { target, value } => format!("{} = {}", one(target), one(value)),
        Kind::Access { target, keys } => format!("{} at {}", one(target), all(keys)),
        Kind::Call(call) => {
            let lambda = call.lambda.as_ref().map(|lambda| {
                let names = joined(&lambda.parameters, |parameter| parameter.name.clone());
                format!(" |{names}| {}", all(&lambda.body))
            });
            format!("{}: {}{}", call.name, all(&call.arguments), lambda.unwrap_or_default())
        }
        Kind::If { condition, then, otherwise } => {
            format!("if {} then {} else {}", one(condition), all(then), all(otherwise))
        }
        Kind::Unless { condition, then, otherwise } => {
            format!("unless {} then {} else {}", one(condition), all(then), all(otherwise))
        }
        Kind::Case { subject, branches } => {
            let branches =
                joined(branches, |b| format!("when {}: {}", all(&b.options), all(&b.body)));
            format!("case {} {branches}", one(subject))
        }
        Kind::Selector { subject, branches } => format!("{} ? {}", one(subject), pairs(branches)),
        Kind::Resource { form, r#type, bodies } => {
            let bodies =
                joined(bodies, |b| format!("{}: {};", one(&b.title), attributes(&b.attributes)));
            format!("{form:?} {} {bodies}", one(r#type))
        }
        Kind::Defaults { r#type, attributes: set } => {
            format!("defaults {} {}", one(r#type), attributes(set))
        }
        Kind::Override { target, attributes: set } => {
            format!("override {} {}", one(target), attributes(set))
        }
        Kind::Collect(collector) => {
            let verb = if collector.is_exported { "import" } else { "collect" };
            let (query, set) = (all(collector.query.as_slice()), attributes(&collector.attributes));
            format!("{verb} {} {query} {set}", collector.type_name)
        }
    };
    format!("({})", node.trim_end())
}
