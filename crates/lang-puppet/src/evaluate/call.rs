//! Calls functions and lambdas.

use std::ops::RangeInclusive;

use cm_compiler_core::limits::{CALL_DEPTH, has_stack_for_a_call};
use cm_diagnostic::{Diagnostic, Position};
use cm_puppet_catalog::ScopeId;
use cm_puppet_functions::{Block, Interrupt, Outcome};
use cm_puppet_query::refuse_unknown_field;
use cm_puppet_value::{bounded, member};
use cm_value::Value;

use super::expression::Values;
use super::functions::Caller;
use super::scope::Sight;
use super::{Evaluator, TOP, with_cause};
use crate::program::{Call, Callable, Definition, Kind};

/// A lambda, with the scope in which it is written.
struct Lambda<'a> {
    evaluator: &'a Evaluator,
    callable: &'a Callable,
    scope: ScopeId,
    /// The function drops what the lambda gives, so the references to its last resources need not be made.
    is_result_unused: bool,
}

impl Evaluator {
    #[inline(never)]
    pub(super) fn call(&self, call: &Call, position: Position, scope: ScopeId) -> Outcome {
        let arguments = self.arguments(call, scope)?;
        if let [object] = &*arguments
            && let Some(value) = member(object, &call.name)
        {
            return Ok(value);
        }
        let core = call.core.filter(|_| !self.code.is_main_function(&call.name));
        let lambda = call.lambda.as_ref().map(|callable| {
            let is_result_unused =
                core.is_some() && &*call.name == "each" && callable.return_type.is_none();
            Lambda { evaluator: self, callable, scope, is_result_unused }
        });
        let block = lambda.as_ref().map(|lambda| lambda as &dyn Block);
        let caller = Caller { evaluator: self, scope, position, is_legacy_ruby: false };
        let outcome = self.nested(|| match core {
            Some(function) => function.call(cm_puppet_functions::Call {
                context: &caller,
                arguments: &arguments,
                block,
            }),
            None => caller.call_named(&call.name, &arguments, block),
        });
        match outcome {
            Ok(value) => Ok(refuse_unknown_field(&value).and_then(|()| bounded(value))?),
            Err(Interrupt::Error(error)) => Err(called_at(error, &call.name, position).into()),
            Err(jump) => {
                if matches!(&*call.name, "break" | "next" | "return") {
                    self.last_jump.set(Some(position));
                }
                Err(jump)
            }
        }
    }

    /// Runs `work` one call deeper.
    pub(super) fn nested<T>(
        &self,
        work: impl FnOnce() -> Result<T, Interrupt>,
    ) -> Result<T, Interrupt> {
        if self.depth.get() == CALL_DEPTH || !has_stack_for_a_call() {
            return Err(Diagnostic::error(
                "classes, functions and templates call one another too deeply",
            )
            .note(format!("the limit is {CALL_DEPTH} levels"))
            .hint("look for one that uses itself")
            .into());
        }
        self.compilation.budget.burn(1)?;
        self.depth.update(|depth| depth + 1);
        let result = work();
        self.depth.update(|depth| depth - 1);
        result
    }

    /// Calls a function that is written in Puppet's language. It sees only the top scope.
    pub(super) fn call_function(&self, function: &Definition, arguments: &[Value]) -> Outcome {
        let Definition { name, callable, .. } = function;
        self.in_frame(TOP, Sight::OnlyScope, || {
            self.bind_by_position(callable, name, arguments, TOP)?;
            match self.block(&callable.body, TOP) {
                Ok(value) | Err(Interrupt::Next(value) | Interrupt::Return(value)) => {
                    self.returned(callable, name, value, TOP)
                }
                other => other,
            }
        })
    }

    fn arguments(&self, call: &Call, scope: ScopeId) -> Result<Values, Interrupt> {
        let mut values = Values::new();
        match &*call.arguments {
            [first, others @ ..] if !matches!(first.kind, Kind::Splat(_)) => {
                let first = self.watch(first, scope)?;
                values.push(first.value);
                self.values(others, scope, &mut values)?;
                self.read_for_call(first.fact, &call.name, &values[1..]);
            }
            all => self.values(all, scope, &mut values)?,
        }
        // A lambda is given single items, and what it reads of those is noted as it does so.
        if self.compilation.recorder.is_tracing()
            && call.lambda.is_none()
            && !keeps_values_apart(&call.name)
        {
            values.iter().for_each(|value| self.compilation.recorder.whole(value));
        }
        Ok(values)
    }
}

/// Whether a function hands on the members of its arguments, each with its own position.
fn keeps_values_apart(function: &str) -> bool {
    matches!(function, "create_resources" | "ensure_resource" | "ensure_resources" | "epp")
}

impl Block for Lambda<'_> {
    fn call(&self, arguments: &[Value]) -> Outcome {
        const NAME: &str = "the lambda";
        let Self { evaluator, callable, scope, is_result_unused } = *self;
        evaluator.compilation.budget.burn(1)?;
        let _reads = evaluator.statement_frame();
        evaluator.in_frame(scope, Sight::Enclosing, || {
            // As in Puppet, a lambda drops the arguments for which it has no parameter.
            let arguments = &arguments[..arguments.len().min(*self.arity().end())];
            evaluator.bind_by_position(callable, NAME, arguments, scope)?;
            let body = || {
                if is_result_unused {
                    evaluator.run(&callable.body, scope).map(|()| Value::NULL)
                } else {
                    evaluator.block(&callable.body, scope)
                }
            };
            let run = || match body() {
                Ok(value) | Err(Interrupt::Next(value)) => {
                    evaluator.returned(callable, NAME, value, scope)
                }
                other => other,
            };
            if evaluator.output.borrow().is_some() {
                run()
            } else {
                evaluator.compilation.recorder.derive(run)
            }
        })
    }

    fn arity(&self) -> RangeInclusive<usize> {
        super::arguments::arity(self.callable)
    }

    fn parameter_count(&self) -> usize {
        self.callable.parameters.len()
    }
}

/// Points an error at the call, or else says which call led to it.
#[cold]
fn called_at(error: Diagnostic, function: &str, position: Position) -> Diagnostic {
    match &error.location {
        Some(at) if at.file != position.file.as_str() || at.line != position.line => {
            with_cause(error, || format!("`{function}` is called at {position}"))
        }
        _ => error.at(position),
    }
}
