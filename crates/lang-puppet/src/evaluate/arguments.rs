//! Binds arguments to parameters, fills in the defaults, and checks the types.

use std::ops::RangeInclusive;

use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_puppet_catalog::{Name, ScopeId};
use cm_puppet_functions::{Interrupt, Outcome};
use cm_puppet_value::{Object, Type};
use cm_value::Value;

use super::{Evaluator, fail};
use crate::program::{Callable, Expression, Parameter};

pub fn arity(callable: &Callable) -> RangeInclusive<usize> {
    let parameters = &callable.parameters;
    let least = parameters.iter().filter(|it| it.default.is_none() && !it.captures_rest).count();
    least..=if parameters.last().is_some_and(|it| it.captures_rest) {
        usize::MAX
    } else {
        parameters.len()
    }
}

impl Evaluator {
    /// Binds the arguments of a function or a lambda. Undef is an argument like any other.
    pub(super) fn bind_by_position(
        &self,
        callable: &Callable,
        callee: &str,
        arguments: &[Value],
        scope: ScopeId,
    ) -> Result<(), Interrupt> {
        let arity = arity(callable);
        if !arity.contains(&arguments.len()) {
            let wanted = match (*arity.start(), *arity.end()) {
                (least, usize::MAX) => format!("at least {least}"),
                (least, most) if least == most => least.to_string(),
                (least, most) => format!("{least} to {most}"),
            };
            return fail(format!(
                "{} takes {wanted} arguments, but is given {}",
                shown(callee),
                arguments.len()
            ));
        }
        {
            let scope = &mut self.scopes.borrow_mut()[scope];
            for (index, parameter) in callable.parameters.iter().enumerate() {
                let value = match arguments.get(index..).unwrap_or_default() {
                    [] if parameter.default.is_some() => None,
                    [only]
                        if parameter.captures_rest
                            && parameter.default.is_some()
                            && only.is_null() =>
                    {
                        None
                    }
                    rest if parameter.captures_rest => Some(rest.iter().cloned().collect()),
                    rest => rest.first().cloned(),
                };
                scope.bind(parameter.name.clone(), value);
            }
        }
        self.fill_defaults(callable, 0, scope, |_, _| Ok(()))?;
        self.check_types(callable, callee, 0, scope)
    }

    /// Evaluates the defaults of the parameters that have no value, in order. The parameters are
    /// the bindings of the innermost frame from `first` on.
    pub(super) fn fill_defaults(
        &self,
        callable: &Callable,
        first: usize,
        scope: ScopeId,
        mut filled: impl FnMut(&Parameter, &mut Value) -> Result<(), Diagnostic>,
    ) -> Result<(), Interrupt> {
        for (index, parameter) in callable.parameters.iter().enumerate() {
            let Some(default) = &parameter.default else { continue };
            if self.bound_value(first + index, scope).is_some() {
                continue;
            }
            let mut value = self.with_own_captures(scope, || self.kept_value(default, scope))?;
            if parameter.captures_rest && value.as_array().is_none() {
                value = vec![value].into();
            }
            filled(parameter, &mut value)?;
            if let Some(binding) =
                self.scopes.borrow_mut()[scope].innermost().get_mut(first + index)
            {
                binding.value = Some(value);
            }
        }
        Ok(())
    }

    /// Checks that each parameter has a value of its type.
    pub(super) fn check_types(
        &self,
        callable: &Callable,
        callee: &str,
        first: usize,
        scope: ScopeId,
    ) -> Result<(), Interrupt> {
        for (index, parameter) in callable.parameters.iter().enumerate() {
            let Some(value) = self.bound_value(first + index, scope) else {
                return Err(missing(parameter, callee).into());
            };
            self.check_type(parameter, callee, &value, scope)?;
        }
        Ok(())
    }

    pub(super) fn check_type(
        &self,
        parameter: &Parameter,
        callee: &str,
        value: &Value,
        scope: ScopeId,
    ) -> Result<(), Interrupt> {
        let Some(r#type) = &parameter.r#type else { return Ok(()) };
        // The result of a deferred function is not known yet.
        if matches!(Object::of(value), Some(Object::Deferred(_))) {
            return Ok(());
        }
        let written = self.borrow(r#type, scope)?;
        let r#type = as_type(&written)?;
        let values = match value.as_array() {
            Some(items) if parameter.captures_rest && !matches!(r#type, Type::Array(_)) => items,
            _ => std::slice::from_ref(value),
        };
        for value in values {
            if r#type.takes(value)? {
                continue;
            }
            if written.has_secret() {
                return fail(format!(
                    "`${}` of {} is not of its secret type",
                    parameter.name,
                    shown(callee)
                ));
            }
            return Err(mismatch(parameter, callee, r#type, value).into());
        }
        Ok(())
    }

    /// Checks the result of a function or a lambda against its return type.
    pub(super) fn returned(
        &self,
        callable: &Callable,
        callee: &str,
        value: Value,
        scope: ScopeId,
    ) -> Outcome {
        let Some(r#type): Option<&Expression> = callable.return_type.as_deref() else {
            return Ok(value);
        };
        let r#type = self.borrow(r#type, scope)?;
        let r#type = as_type(&r#type)?;
        if r#type.matches(&value)? {
            return Ok(value);
        }
        fail(format!("the result of {} {}", shown(callee), r#type.mismatch(&value)))
    }

    fn bound_value(&self, index: usize, scope: ScopeId) -> Option<Value> {
        self.scopes.borrow_mut()[scope].innermost().get(index)?.value.clone()
    }
}

pub fn as_type(value: &Value) -> Result<&Type, Diagnostic> {
    Type::of(value).ok_or_else(|| {
        Diagnostic::error(format!("a type is needed here, not {}", value.describe()))
    })
}

/// A name is put in backticks, and a phrase such as `the lambda` is not.
fn shown(callee: &str) -> String {
    if callee.contains(' ') { callee.to_owned() } else { format!("`{callee}`") }
}

#[cold]
pub fn missing(parameter: &Parameter, callee: &str) -> Diagnostic {
    Diagnostic::error(format!("{} needs a value for `${}`", shown(callee), parameter.name))
        .note(format!("the parameter is declared at {}", parameter.position))
}

#[cold]
pub fn unknown(name: &Name, callable: &Callable, callee: &str) -> Diagnostic {
    let names = callable.parameters.iter().map(|parameter| &*parameter.name);
    Diagnostic::error(format!("{} has no parameter `{name}`", shown(callee)))
        .maybe_hint(did_you_mean(name, names))
}

#[cold]
fn mismatch(parameter: &Parameter, callee: &str, r#type: &Type, value: &Value) -> Diagnostic {
    // A value that was meant for a `Sensitive` parameter is a secret, though it is not marked.
    let is_secret = value.has_secret() || r#type.to_string().contains("Sensitive");
    let problem = r#type.mismatch(&value.clone().secret_if(is_secret && !value.has_secret()));
    let error = Diagnostic::error(format!("`${}` of {} {problem}", parameter.name, shown(callee)))
        .at(value.position())
        .note(format!("the parameter is declared at {}", parameter.position));
    if is_secret { error.masked() } else { error }
}
