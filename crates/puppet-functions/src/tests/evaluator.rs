//! Evaluates plain expressions, so that the tests can be written in Puppet's language.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::sync::Arc;

use cm_diagnostic::{Diagnostic, FileName};
use cm_puppet_syntax::ast::{DefinitionKind, Expression, ExpressionKind, Lambda, Operator};
use cm_puppet_value::compare::{self, is_true};
use cm_puppet_value::{Alias, Object, Type, bounded, member, operators, text};
use cm_ruby_library::regexp::{Options, Regexp};
use cm_ruby_library::time::Time;
use cm_value::{Map, Value};

use crate::framework::error;
use crate::stdlib::{self, Api, Version};
use crate::{Block, Call, Context, Interrupt, Outcome};

/// The text of the variable `$secret`.
pub const SECRET: &str = "canary";

pub struct Evaluator {
    variables: RefCell<Vec<(String, Value)>>,
    aliases: Vec<Arc<Alias>>,
    pub warnings: RefCell<Vec<Value>>,
    pub stdlib_version: Version,
}

impl Evaluator {
    /// `definitions` is a manifest of type aliases.
    pub fn new(definitions: &str) -> Result<Self, Interrupt> {
        let manifest = cm_puppet_syntax::parse_manifest(definitions, FileName::new("test.pp"))?;
        let written = manifest.definitions.iter().filter_map(|definition| match &definition.kind {
            DefinitionKind::TypeAlias { name, r#type } => Some((name, r#type)),
            _ => None,
        });
        let evaluator = Self {
            variables: vec![
                ("secret".to_owned(), Value::from(SECRET).into_secret()),
                ("::fqdn".to_owned(), "web1.example.net".into()),
            ]
            .into(),
            aliases: written.clone().map(|(name, _)| Alias::new(name)).collect(),
            warnings: RefCell::default(),
            stdlib_version: (8, 5),
        };
        for (alias, (_, meaning)) in evaluator.aliases.iter().zip(written) {
            alias.define(Type::of(&evaluator.evaluate(meaning)?).unwrap().clone())?;
        }
        Ok(evaluator)
    }

    pub fn with_aliases() -> Self {
        Self::new(include_str!("tables/aliases.pp")).unwrap()
    }

    pub fn run(&self, source: &str) -> Outcome {
        self.evaluate(&cm_puppet_syntax::parse_expression(source, FileName::new("test.pp"))?)
    }

    fn list(&self, expressions: &[Expression]) -> Result<Vec<Value>, Interrupt> {
        expressions.iter().map(|expression| self.evaluate(expression)).collect()
    }

    fn block(&self, statements: &[Expression]) -> Outcome {
        Ok(self.list(statements)?.pop().unwrap_or(Value::NULL))
    }

    fn evaluate(&self, expression: &Expression) -> Outcome {
        Ok(bounded(match &expression.kind {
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
                Type::built_in(name).map_or_else(|| self.type_named(name), Ok)?.into()
            }
            ExpressionKind::Variable(name) => self.variable(name)?.unwrap_or(Value::NULL),
            ExpressionKind::Interpolated(parts) => {
                let (mut out, mut is_secret) = (String::new(), false);
                for part in self.list(parts)? {
                    is_secret |= text::interpolate(&part, &mut out)?;
                }
                Value::from(out).secret_if(is_secret)
            }
            ExpressionKind::Array(items) => self.list(items)?.into(),
            ExpressionKind::Hash(entries) => {
                let entries = entries
                    .iter()
                    .map(|(key, item)| Ok((self.evaluate(key)?, self.evaluate(item)?)));
                entries.collect::<Result<Map, Interrupt>>()?.into()
            }
            ExpressionKind::Negate(inner) => operators::negate(&self.evaluate(inner)?, false)?,
            ExpressionKind::Binary { operator, left, right } => {
                operate(*operator, &self.evaluate(left)?, &self.evaluate(right)?)?
            }
            ExpressionKind::Access { target, keys } => {
                operators::access(&self.evaluate(target)?, &self.list(keys)?)?
            }
            ExpressionKind::If { condition, then, otherwise } => {
                self.block(if is_true(&self.evaluate(condition)?) { then } else { otherwise })?
            }
            ExpressionKind::Selector { subject, branches } => {
                let subject = self.evaluate(subject)?;
                for (option, result) in branches {
                    if compare::case_matches(&subject, &self.evaluate(option)?)?.is_yes() {
                        return self.evaluate(result);
                    }
                }
                return Err(error("no option matches"));
            }
            ExpressionKind::Call(call) => {
                let arguments = self.list(&call.arguments)?;
                let block = call.lambda.as_ref().map(|lambda| Closure { evaluator: self, lambda });
                match arguments.first().and_then(|receiver| member(receiver, &call.name)) {
                    Some(found) => found,
                    None => self.call(
                        &call.name,
                        &arguments,
                        block.as_ref().map(|block| block as &dyn Block),
                    )?,
                }
            }
            other => panic!("the tests do not evaluate {other:?}"),
        })?)
    }
}

fn operate(operator: Operator, left: &Value, right: &Value) -> Result<Value, Diagnostic> {
    let order = |wanted: fn(std::cmp::Ordering) -> bool| {
        Ok(compare::order(left, right)?.is_some_and(wanted).into())
    };
    match operator {
        Operator::And => Ok((is_true(left) && is_true(right)).into()),
        Operator::Or => Ok((is_true(left) || is_true(right)).into()),
        Operator::In => Ok(compare::contains(right, left)?.is_yes().into()),
        Operator::Equal => Ok(compare::equals(left, right).into()),
        Operator::NotEqual => Ok((!compare::equals(left, right)).into()),
        Operator::Less => order(|ordering| ordering.is_lt()),
        Operator::LessOrEqual => order(|ordering| ordering.is_le()),
        Operator::Greater => order(|ordering| ordering.is_gt()),
        Operator::GreaterOrEqual => order(|ordering| ordering.is_ge()),
        Operator::Match => Ok(compare::matches(left, right)?.is_yes().into()),
        Operator::NoMatch => Ok((!compare::matches(left, right)?.is_yes()).into()),
        Operator::Add => operators::add(left, right, false),
        Operator::Subtract => operators::subtract(left, right, false),
        Operator::Multiply => operators::multiply(left, right, false),
        Operator::Divide => operators::divide(left, right, false),
        Operator::Modulo => operators::modulo(left, right, false),
        Operator::ShiftLeft => operators::shift_left(left, right, false),
        Operator::ShiftRight => operators::shift_right(left, right, false),
    }
}

/// The first stdlib that has the function in the modern API, if it has it there at all.
fn first_modern(name: &str) -> Version {
    match name {
        "time" => (9, 5),
        "fqdn_rotate" => (9, 4),
        "fqdn_rand_string" | "seeded_rand" => (9, 0),
        "validate_domain_name" | "validate_email_address" => (9, 0),
        "shell_escape" => (8, 2),
        "merge" => (6, 0),
        _ if stdlib::function(name, Api::Legacy).is_some() => (4, 13),
        _ => (4, 0),
    }
}

impl Context for Evaluator {
    fn call(&self, name: &str, arguments: &[Value], block: Option<&dyn Block>) -> Outcome {
        let is_modern = self.stdlib_version >= first_modern(name);
        let function = crate::core(name)
            .or_else(|| stdlib::function(name, Api::Modern).filter(|_| is_modern))
            .or_else(|| stdlib::function(name, Api::Legacy))
            .ok_or_else(|| error(format!("there is no function `{name}`")))?;
        function.call(Call { context: self, arguments, block })
    }

    fn variable(&self, name: &str) -> Result<Option<Value>, Diagnostic> {
        let variables = self.variables.borrow();
        Ok(variables.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.clone()))
    }

    fn fact(&self, path: &[&str]) -> Option<Value> {
        if path == ["networking", "fqdn"] { Some("Web1.example.org".into()) } else { None }
    }

    fn type_named(&self, name: &str) -> Result<Type, Diagnostic> {
        match self.aliases.iter().find(|alias| alias.name() == name) {
            Some(alias) => Ok(alias.reference()),
            None if matches!(name, "File" | "Notify") => {
                Ok(Type::Resource { type_name: Some(name.to_lowercase().into()), title: None })
            }
            None => Err(Diagnostic::error(format!("there is no type `{name}`"))),
        }
    }

    fn warn(&self, message: &Value) {
        self.warnings.borrow_mut().push(message.clone());
    }

    fn now(&self) -> Time {
        Time::from_seconds(1_000_000_000).unwrap()
    }

    fn random_seed(&self) -> u64 {
        1
    }

    fn stdlib_version(&self) -> (u32, u32) {
        self.stdlib_version
    }
}

struct Closure<'a> {
    evaluator: &'a Evaluator,
    lambda: &'a Lambda,
}

impl Block for Closure<'_> {
    fn call(&self, arguments: &[Value]) -> Outcome {
        if arguments.len() < *self.arity().start() {
            return Err(error("the block needs more arguments"));
        }
        let variables = &self.evaluator.variables;
        let outer = variables.borrow().len();
        for (index, parameter) in self.lambda.parameters.iter().enumerate() {
            let value = match (arguments.get(index), &parameter.default) {
                _ if parameter.captures_rest => arguments.iter().skip(index).cloned().collect(),
                (Some(given), _) => given.clone(),
                (None, default) => self.evaluator.evaluate(default.as_ref().unwrap())?,
            };
            variables.borrow_mut().push((parameter.name.clone(), value));
        }
        let outcome = self.evaluator.block(&self.lambda.body);
        variables.borrow_mut().truncate(outer);
        if let Err(Interrupt::Next(value)) = outcome { Ok(value) } else { outcome }
    }

    fn arity(&self) -> RangeInclusive<usize> {
        let all = &self.lambda.parameters;
        let least = all.iter().filter(|own| own.default.is_none() && !own.captures_rest).count();
        least..=if all.iter().any(|own| own.captures_rest) { usize::MAX } else { all.len() }
    }

    fn parameter_count(&self) -> usize {
        self.lambda.parameters.len()
    }
}
