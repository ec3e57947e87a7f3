//! Calls from Ruby to Puppet's functions, and the blocks and lambdas that pass between the two.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use cm_diagnostic::Diagnostic;
use cm_puppet_catalog::ScopeId;
use cm_puppet_functions::{Block, Context, Interrupt, Outcome};
use cm_ruby::{Arity, Heap, HostCall, Object, Ruby, Stop};
use cm_value::Value;

use super::Bridge;
use crate::code::ruby::constants::{LOOKUP_ERROR, PARSE_ERROR};
use crate::evaluate::functions::Caller;

/// A Ruby block, as the lambda of one of Puppet's functions.
struct RubyBlock<'a, 'b> {
    running: RefCell<Running<'a, 'b>>,
    block: Object,
    arity: Option<Arity>,
}

struct Running<'a, 'b> {
    heap: &'a mut Heap,
    bridge: &'a mut Bridge<'b>,
    /// What has ended the block, which goes on in Ruby once the function has ended too.
    stop: Option<Stop>,
}

impl<'a> Bridge<'a> {
    /// The caller of a function that Ruby calls by `call_function`.
    pub(super) fn caller_in(&self, scope: ScopeId) -> Caller<'a> {
        Caller { scope, is_legacy_ruby: false, ..*self.caller }
    }

    pub(super) fn call_function(
        &mut self,
        heap: &mut Heap,
        name: &str,
        values: &[Value],
        block: Option<Object>,
        caller: Caller,
    ) -> Result<Object, Stop> {
        // The function may be a template that reads what this code has just changed.
        self.keep_changes(heap).map_err(|it| self.stop(it))?;
        if name == "template"
            && caller.scope == self.caller.scope
            && let Some(text) = self.nested_template(heap, values)?
        {
            return Ok(text);
        }
        if let Some(result) = self.call_helper(heap, &caller, name, values)? {
            return Ok(result);
        }
        let outcome = match block {
            None => caller.call(name, values, None),
            Some(block) if heap.tag(block) == Some(super::LAMBDA) => {
                caller.call(name, values, self.lambda)
            }
            Some(block) => {
                let arity = Ruby::new(heap, self).block_arity(block);
                let block = RubyBlock {
                    running: Running { heap, bridge: self, stop: None }.into(),
                    block,
                    arity,
                };
                let outcome = caller.call(name, values, Some(&block));
                block.running.into_inner().stop.map_or(Ok(outcome), Err)?
            }
        };
        match (outcome, exception_of(name)) {
            (Ok(value), _) => Ok(self.import(heap, value)),
            (Err(Interrupt::Error(error)), Some(class))
                if !caller.evaluator.compilation.budget.is_halted()
                    && !caller.evaluator.has_hiera_failed.get() =>
            {
                Err(Ruby::new(heap, self).raise(class, error))
            }
            (Err(interrupt), _) => Err(self.stop(interrupt)),
        }
    }

    pub(super) fn of_lambda(
        &mut self,
        heap: &mut Heap,
        call: &HostCall,
    ) -> Result<Option<Object>, Stop> {
        let Some(lambda) = self.lambda else { return Ok(None) };
        let value = match call.name {
            "call" | "[]" | "yield" => {
                lambda.call(&self.arguments(heap, call.arguments)?).map_err(|it| self.stop(it))?
            }
            "parameter_count" => (lambda.parameter_count() as i64).into(),
            "arity" => match lambda.arity().into_inner() {
                (least, most) if least == most => (least as i64).into(),
                (least, _) => (-1 - least as i64).into(),
            },
            _ => return Ok(None),
        };
        Ok(Some(self.import(heap, value)))
    }
}

/// The exception that code can rescue from a function whose job it is to refuse. The error of any
/// other may be one of cm's own, which must never turn into a result.
fn exception_of(function: &str) -> Option<&'static str> {
    match function {
        "lookup" | "hiera" | "hiera_array" | "hiera_hash" => Some(LOOKUP_ERROR),
        "assert_type" | "fail" => Some(PARSE_ERROR),
        "validate_augeas" | "validate_cmd" => None,
        _ if function.starts_with("validate_") => Some(PARSE_ERROR),
        _ => None,
    }
}

impl Block for RubyBlock<'_, '_> {
    fn call(&self, arguments: &[Value]) -> Outcome {
        let failed = || Diagnostic::error("a Ruby block has ended the function");
        let Running { heap, bridge, stop } =
            &mut *self.running.try_borrow_mut().map_err(|_| failed())?;
        let mut ruby = Ruby::new(heap, *bridge);
        let objects: Vec<_> = arguments.iter().map(|value| ruby.import(value.clone())).collect();
        ruby.yield_to(self.block, &objects).and_then(|result| ruby.export(result)).map_err(
            |found| {
                *stop = Some(found);
                failed().into()
            },
        )
    }

    fn arity(&self) -> RangeInclusive<usize> {
        match self.arity {
            Some(Arity { required, has_rest: true, .. }) => required..=usize::MAX,
            Some(Arity { required, optional, .. }) => required..=required + optional,
            None => 1..=1,
        }
    }

    fn parameter_count(&self) -> usize {
        self.arity.map_or(1, |it| it.required + it.optional + usize::from(it.has_rest))
    }
}
