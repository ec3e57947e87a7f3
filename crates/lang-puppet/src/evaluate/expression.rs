//! Evaluates expressions and blocks.

use std::borrow::Cow;
use std::cmp::Ordering;

use cm_compiler_core::meter;
use cm_diagnostic::Diagnostic;
use cm_puppet_catalog::{Reference, ScopeId};
use cm_puppet_functions::{Interrupt, Outcome};
use cm_puppet_query::refuse_unknown_field;
use cm_puppet_value::compare::{self, is_true};
use cm_puppet_value::{Items, Object, Type, bounded, operators};
use cm_ruby_library::regexp::{Options, Regexp};
use cm_value::{Kind as ValueKind, Map, Value};
use smallvec::SmallVec;

use super::facts::Watched;
use super::{Evaluator, located};
use crate::program::{Expression, Kind, Operator};

/// The arguments of a call, or the items of a short list.
pub type Values = SmallVec<[Value; 3]>;

impl Evaluator {
    pub(super) fn evaluate(&self, expression: &Expression, scope: ScopeId) -> Outcome {
        self.value_of(expression, scope).map_err(|it| located(it, expression.position))
    }

    /// Evaluates statements, and gives the value of the last.
    pub(super) fn block(&self, statements: &[Expression], scope: ScopeId) -> Outcome {
        let Some((last, others)) = statements.split_last() else { return Ok(Value::NULL) };
        self.run(others, scope)?;
        self.evaluate(last, scope)
    }

    /// Evaluates statements whose values nothing needs.
    pub(super) fn run(&self, statements: &[Expression], scope: ScopeId) -> Result<(), Interrupt> {
        for statement @ Expression { kind, position, .. } in statements {
            let _reads = self.statement_frame();
            let ran = if let Kind::Resource { form, r#type, bodies } = kind {
                self.declare_bodies(*form, r#type, bodies, *position, scope)
                    .map(drop)
                    .map_err(|it| located(it, *position))
            } else {
                self.evaluate(statement, scope).map(drop)
            };
            ran.or_else(|interrupt| self.pass_over(statement, interrupt))?;
        }
        Ok(())
    }

    /// Does not copy a literal or a constant, whose count of uses all threads share.
    pub(super) fn borrow<'a>(
        &self,
        expression: &'a Expression,
        scope: ScopeId,
    ) -> Result<Cow<'a, Value>, Interrupt> {
        let known = match &expression.kind {
            Kind::Literal(value) => value,
            Kind::Constant(constant) => match constant.value.get() {
                Some(value) => value,
                None => {
                    let value = self.evaluate(&constant.expression, scope)?;
                    // An alias that is still being resolved may yet fail, and be dropped.
                    if !self.resolving.borrow().is_empty() {
                        return Ok(Cow::Owned(value));
                    }
                    constant.value.get_or_init(|| value.at(expression.position))
                }
            },
            _ => return self.evaluate(expression, scope).map(Cow::Owned),
        };
        self.compilation.recorder.value(known);
        Ok(Cow::Borrowed(known))
    }

    /// Evaluates an expression without counting a fact that it gives as read.
    pub(super) fn watch(
        &self,
        expression: &Expression,
        scope: ScopeId,
    ) -> Result<Watched, Interrupt> {
        let watched = match &expression.kind {
            Kind::Variable(variable) => {
                self.variable(variable, scope, expression.position).map_err(Into::into)
            }
            Kind::Access { target, keys } => self.access(target, keys, scope),
            _ => return self.evaluate(expression, scope).map(Watched::from),
        };
        watched.map_err(|it| located(it, expression.position))
    }

    /// Evaluates arguments or items, and unfolds those that have a `*`.
    pub(super) fn values(
        &self,
        expressions: &[Expression],
        scope: ScopeId,
        all: &mut Values,
    ) -> Result<(), Interrupt> {
        for expression in expressions {
            let value = self.evaluate(expression, scope)?;
            match (&expression.kind, value.as_array()) {
                (Kind::Splat(_), Some(items)) => {
                    meter::make_room((all.len() + items.len()) * size_of::<Value>())?;
                    all.extend(items.iter().cloned());
                }
                _ => all.push(value),
            }
        }
        Ok(())
    }

    fn value_of(&self, expression: &Expression, scope: ScopeId) -> Outcome {
        let position = expression.position;
        match &expression.kind {
            Kind::Literal(_) | Kind::Constant(_) => {
                self.borrow(expression, scope).map(Cow::into_owned)
            }
            Kind::Variable(_) | Kind::Access { .. } => {
                Ok(self.whole(self.watch(expression, scope)?))
            }
            Kind::Regex(source) => {
                Ok(Object::Regexp(Regexp::new(source, Options::default())?).into())
            }
            Kind::TypeName(name) => Ok(self.type_named(name)?.into()),
            Kind::Interpolated(parts) => self.interpolate(parts, scope),
            Kind::Heredoc { syntax, text } => self.heredoc(syntax, text, scope),
            Kind::Array(items) => self.array(items, scope),
            Kind::Hash(entries) => self.hash(entries, scope),
            Kind::Not(inner) => Ok((!self.is_true(inner, scope)?).into()),
            Kind::Negate(inner) => {
                Ok(operators::negate(&self.evaluate(inner, scope)?, self.code.settings.strict)?)
            }
            Kind::Splat(inner) => Ok(unfolded(self.evaluate(inner, scope)?)),
            Kind::Binary { operator, left, right } => self.binary(*operator, left, right, scope),
            Kind::Assign { target, value } => {
                let value = self.assigned_value(value, scope)?;
                self.assign(target, value.clone(), scope)?;
                Ok(value)
            }
            Kind::Call(call) => self.call(call, position, scope),
            Kind::If { condition, then, otherwise } => self.r#if(condition, then, otherwise, scope),
            Kind::Case(case) => self.case(case, scope),
            Kind::Resource { form, r#type, bodies } => {
                self.resource_expression(*form, r#type, bodies, position, scope)
            }
            Kind::Defaults { r#type, settings } => self.defaults(r#type, settings, scope),
            Kind::Override { target, settings } => {
                self.r#override(target, settings, position, scope)
            }
            Kind::Collect(_) | Kind::Relationship { .. } => self.chain(expression, scope),
            Kind::RenderText(text) => self.render_text(text),
            Kind::Render(inner) => self.render(inner, scope),
        }
    }

    pub(super) fn is_true(
        &self,
        expression: &Expression,
        scope: ScopeId,
    ) -> Result<bool, Interrupt> {
        Ok(is_true(&self.evaluate(expression, scope)?))
    }

    #[inline(never)]
    fn array(&self, items: &[Expression], scope: ScopeId) -> Outcome {
        let mut values = Values::new();
        self.values(items, scope, &mut values)?;
        Ok(bounded(values.into_iter().collect())?)
    }

    #[inline(never)]
    fn hash(&self, entries: &[(Expression, Expression)], scope: ScopeId) -> Outcome {
        let mut map = Map::with_capacity(entries.len());
        for (key, item) in entries {
            map.insert(self.evaluate(key, scope)?, self.evaluate(item, scope)?);
        }
        Ok(bounded(map.into())?)
    }

    fn access(
        &self,
        target: &Expression,
        keys: &[Expression],
        scope: ScopeId,
    ) -> Result<Watched, Interrupt> {
        let Watched { value: target, fact } = self.watch(target, scope)?;
        if let ([key], Some(map)) = (keys, target.as_hash()) {
            let key = self.borrow(key, scope)?;
            let fact = match key.as_str().filter(|_| !key.has_secret()) {
                Some(key) => self.step_into(fact, key),
                None => {
                    self.read_whole(fact);
                    None
                }
            };
            let value = map.find(&key).map_or(Value::NULL, |(_, value)| value.clone());
            refuse_unknown_field(&value)?;
            self.compilation.recorder.value(&value);
            return Ok(Watched { value, fact });
        }
        self.read_whole(fact);
        let keys =
            keys.iter().map(|key| self.evaluate(key, scope)).collect::<Result<Values, _>>()?;
        let value = match Type::of(&target).and_then(Reference::of_type) {
            Some(reference) => self.parameters_of(&reference, &target, &keys)?,
            None => operators::access(&target, &keys)?,
        };
        self.compilation.recorder.value(&value);
        Ok(value.into())
    }

    #[inline(never)]
    fn binary(
        &self,
        operator: Operator,
        left: &Expression,
        right: &Expression,
        scope: ScopeId,
    ) -> Outcome {
        match operator {
            Operator::And => {
                return Ok((self.is_true(left, scope)? && self.is_true(right, scope)?).into());
            }
            Operator::Or => {
                return Ok((self.is_true(left, scope)? || self.is_true(right, scope)?).into());
            }
            _ => {}
        }
        let (left, right) = (&*self.borrow(left, scope)?, &*self.borrow(right, scope)?);
        self.compilation.recorder.whole(left);
        self.compilation.recorder.whole(right);
        meter::check()?;
        let strict = self.code.settings.strict;
        let is_ordered = |wanted: fn(Ordering) -> bool| {
            Ok::<_, Diagnostic>(compare::order(left, right)?.is_some_and(wanted).into())
        };
        Ok(match operator {
            Operator::Equal => compare::equals(left, right).into(),
            Operator::NotEqual => (!compare::equals(left, right)).into(),
            Operator::Less => is_ordered(Ordering::is_lt)?,
            Operator::LessOrEqual => is_ordered(Ordering::is_le)?,
            Operator::Greater => is_ordered(Ordering::is_gt)?,
            Operator::GreaterOrEqual => is_ordered(Ordering::is_ge)?,
            Operator::Match => self.has_matched(compare::matches(left, right)?, scope).into(),
            Operator::NoMatch => (!self.has_matched(compare::matches(left, right)?, scope)).into(),
            Operator::In => self.has_matched(compare::contains(right, left)?, scope).into(),
            Operator::Add => operators::add(left, right, strict)?,
            Operator::Subtract => operators::subtract(left, right, strict)?,
            Operator::Multiply => operators::multiply(left, right, strict)?,
            Operator::Divide => operators::divide(left, right, strict)?,
            Operator::Modulo => operators::modulo(left, right, strict)?,
            Operator::ShiftLeft => operators::shift_left(left, right, strict)?,
            Operator::ShiftRight => operators::shift_right(left, right, strict)?,
            Operator::And | Operator::Or => (is_true(right)).into(),
        })
    }
}

/// The list that `*value` stands for in Puppet's language, which also unfolds an iterator.
fn unfolded(value: Value) -> Value {
    match Object::of(&value) {
        _ if value.as_array().is_some() => value,
        Some(Object::Iterator(_)) => {
            Items::of(&value).iter().flat_map(Items::iter).map(Cow::into_owned).collect()
        }
        _ => splat(&value).into(),
    }
}

/// What Ruby's `*value` gives.
pub(super) fn splat(value: &Value) -> Vec<Value> {
    match value.kind() {
        ValueKind::Null => Vec::new(),
        ValueKind::Array(items) => items.to_vec(),
        ValueKind::Hash(map) => {
            map.iter().map(|(key, item)| vec![key.clone(), item.clone()].into()).collect()
        }
        _ => vec![value.clone()],
    }
}
