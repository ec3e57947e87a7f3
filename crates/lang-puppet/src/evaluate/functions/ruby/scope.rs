//! What Ruby can ask of a scope: its variables, its functions and the catalog's resources.

use cm_compiler_core::facts::FactId;
use cm_diagnostic::Diagnostic;
use cm_puppet_catalog::{Name, Reference, ScopeId};
use cm_puppet_functions::Interrupt;
use cm_ruby::{Heap, HostCall, Object, Ruby, Stop};
use cm_value::{Map, Secrets, Value};

use super::Bridge;
use crate::evaluate::expression::splat;
use crate::evaluate::functions::Caller;
use crate::program::Variable;

impl Bridge<'_> {
    pub(super) fn of_scope(
        &mut self,
        heap: &mut Heap,
        call: &HostCall,
        scope: ScopeId,
    ) -> Result<Option<Object>, Stop> {
        let evaluator = self.caller.evaluator;
        let function = call.name.strip_prefix("function_");
        let is_own = [
            "[]",
            "[]=",
            "call_function",
            "exist?",
            "findresource",
            "include?",
            "lookupvar",
            "setvar",
            "to_hash",
        ];
        if function.is_none() && !is_own.contains(&call.name) {
            return self.log(heap, call);
        }
        let values = self.arguments(heap, call.arguments)?;
        let text = |index: usize| {
            values.get(index).map(|it| it.to_text(Secrets::Redact)).unwrap_or_default()
        };
        let list = |index: usize| {
            let wrong = || {
                Diagnostic::error(format!(
                    "`{}` takes the function's arguments as one array",
                    call.name
                ))
            };
            values.get(index).and_then(Value::as_array).ok_or_else(wrong)
        };
        let found = || evaluator.find_variable(&Variable::parse(&text(0)), scope);
        let value: Value = match (call.name, function) {
            (_, Some(function)) => {
                let caller = Caller { is_legacy_ruby: true, ..self.caller_in(scope) };
                return self.call_function(heap, function, list(0)?, None, caller).map(Some);
            }
            ("call_function", _) => {
                let values = splat(values.get(1).unwrap_or(&Value::NULL));
                let caller = self.caller_in(scope);
                return self.call_function(heap, &text(0), &values, call.block, caller).map(Some);
            }
            ("[]" | "lookupvar", _) => return self.read_variable(heap, &text(0), scope).map(Some),
            ("exist?", _) => found()?.map(|it| evaluator.whole(it)).is_some().into(),
            ("include?", _) => found()?.is_some_and(|it| !evaluator.whole(it).is_null()).into(),
            ("to_hash", _) => self.all_variables(scope)?,
            ("findresource", _) => {
                let reference = if values.len() > 1 {
                    Some(Reference::new(&text(0), &text(1)))
                } else {
                    values.first().and_then(Reference::of)
                };
                let found = reference.and_then(|it| evaluator.catalog.borrow().find_reference(&it));
                found.map_or(Value::NULL, |id| evaluator.reference_to(id))
            }
            _ => {
                let object = call.arguments.get(1).copied().unwrap_or(Object::Nil);
                let value = Ruby::new(heap, self).share(object)?;
                evaluator.set_variable(&Name::new(&text(0)), value.clone(), scope)?;
                value
            }
        };
        Ok(Some(self.import(heap, value)))
    }

    /// Writes what Ruby has changed in place, as by `sort!`, back to Puppet's variables. In Puppet both
    /// sides hold one object, so later code sees the change.
    pub(super) fn keep_changes(&mut self, heap: &mut Heap) -> Result<(), Interrupt> {
        if !heap.has_mutated() {
            return Ok(());
        }
        let evaluator = self.caller.evaluator;
        let mut chain: Vec<_> = std::iter::successors(Some(self.caller.scope), |id| {
            evaluator.scopes.borrow()[*id].outer
        })
        .collect();
        chain.extend(evaluator.scopes.borrow().of_classes.values());
        chain.sort_unstable_by_key(|id| id.0);
        chain.dedup();
        let mut ruby = Ruby::new(heap, self);
        for id in chain {
            let values: Vec<_> = evaluator.scopes.borrow()[id]
                .all_bindings()
                .iter()
                .map(|it| it.value.clone())
                .collect();
            for (index, old) in
                values.iter().enumerate().filter_map(|(index, it)| Some((index, it.as_ref()?)))
            {
                let Some(new) = ruby.mutated(old).map_err(|stop| ruby.diagnostic(stop))? else {
                    continue;
                };
                let scope = &mut evaluator.scopes.borrow_mut()[id];
                let name = scope.replace(index, new.clone());
                // A parameter's value is the same object in the catalog.
                let mut catalog = evaluator.catalog.borrow_mut();
                let own = name.and_then(|name| catalog[scope.resource].attribute(&name));
                if let Some(serial) = own.filter(|it| it.value == *old).map(|it| it.serial) {
                    catalog.replace_value(serial, &new);
                }
            }
        }
        Ok(())
    }

    fn read_variable(
        &mut self,
        heap: &mut Heap,
        name: &str,
        scope: ScopeId,
    ) -> Result<Object, Stop> {
        let (evaluator, variable) = (self.caller.evaluator, Variable::parse(name));
        // Templates often ask for a variable only to see if it is set, so an unknown one gets no warning.
        let found = match evaluator.find_variable(&variable, scope)? {
            Some(found) => found,
            None if evaluator.code.settings.strict => {
                evaluator.variable(&variable, scope, self.caller.position)?
            }
            None => return Ok(Object::Nil),
        };
        Ok(self.import(heap, self.given(found)))
    }

    /// The facts come first, then the top scope, and the scope's own variables last.
    pub(super) fn all_variables(&self, scope: ScopeId) -> Result<Value, Diagnostic> {
        let evaluator = self.caller.evaluator;
        let compilation = &evaluator.compilation;
        let facts = evaluator
            .all_facts()
            .as_hash()
            .into_iter()
            .flat_map(Map::keys)
            .filter_map(Value::as_str);
        let globals = compilation.globals.iter().map(|(name, _)| &**name).chain(["facts"]);
        evaluator.read_whole(Some(FactId::ALL_FACTS));
        let mut names: Vec<_> = facts.chain(globals).map(Name::new).collect();
        let scopes = evaluator.scopes.borrow();
        let chain: Vec<_> = scopes.outwards(scope).collect();
        names.extend(
            chain
                .iter()
                .rev()
                .flat_map(|it| it.all_bindings())
                .filter(|it| it.value.is_some())
                .map(|it| it.name.clone()),
        );
        let mut all = Map::new();
        for name in names {
            let value = evaluator
                .find_variable(&Variable::Plain(name.clone()), scope)?
                .map(|it| evaluator.whole(it));
            if let Some(value) = value.filter(|value| !value.is_null()) {
                compilation.note_secrets(&value);
                all.insert(&*name, value);
            }
        }
        Ok(all.into())
    }
}
