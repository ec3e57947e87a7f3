//! Evaluates classes, and binds the parameters of classes and defines.

use cm_diagnostic::{Diagnostic, Position, did_you_mean};
use cm_value::Value;

use super::scope::{Scope, Variables};
use super::{Argument, Evaluator, Within};
use crate::limits::ERRORS;
use crate::link::{Members, container_name};
use crate::manifest::{Binding, Manifest, ManifestKind, Parameter};
use crate::meter;
use crate::provenance::record;

#[derive(Clone)]
pub struct Class {
    pub container: usize,
    pub scope: Scope,
    pub first_mention: Option<Position>,
    /// Why its parameters could not be bound.
    failure: Option<Diagnostic>,
}

impl Evaluator {
    /// Evaluates the class, unless that has been done or begun.
    pub(super) fn include(
        &self,
        name: &str,
        arguments: &[Argument],
        position: Option<Position>,
    ) -> Result<Class, Diagnostic> {
        let manifest = self.repo.manifest(name, ManifestKind::Class);
        let manifest = manifest.map_err(|errors| self.last_of(errors).at(position))?;
        let known = self.classes.borrow().get(&manifest.name).cloned();
        if let Some(class) = known {
            self.draft.borrow_mut().include(self.container.get(), class.container);
            class.failure.clone().map_or(Ok(()), Err)?;
            return self.check_late(manifest, &class, arguments).map(|()| class);
        }
        record::class(&manifest.name);
        let (outer, title) = (self.container.get(), container_name("class", &manifest.name));
        let container = self.draft.borrow_mut().open_container(title, outer);
        self.draft.borrow_mut().include(outer, container);
        let scope = self.globals.with(Variables::new(), Some(&manifest.bindings));
        let class = Class { container, scope, first_mention: position, failure: None };
        self.classes.borrow_mut().insert(manifest.name.clone(), class.clone());
        let within = Within {
            module: manifest.module.clone(),
            class: Some(manifest.name.clone()),
            instance: None,
            container: Some(container),
            exports: false,
        };
        let evaluate = || self.evaluate_body(manifest, &class.scope, arguments, &within);
        let evaluated = if arguments.is_empty() { self.apart(evaluate).0 } else { evaluate() };
        evaluated.map(|()| class).map_err(|error| {
            let error = error.at(position);
            self.classes.borrow_mut()[&manifest.name].failure = Some(error.clone());
            error
        })
    }

    /// A `class:` for one that is already evaluated may only repeat its values.
    fn check_late(
        &self,
        manifest: &Manifest,
        class: &Class,
        arguments: &[Argument],
    ) -> Result<(), Diagnostic> {
        for argument in arguments {
            let index = parameter_index(manifest, argument)?;
            let given = conform_argument(&manifest.bindings[index], argument)?;
            if *self.force(&class.scope, index)? != given {
                let message =
                    format!("this is too late to set `{}` of `{}`", argument.name, manifest.name);
                let first =
                    class.first_mention.map_or("by `params()`".into(), |at| format!("at {at}"));
                return Err(Diagnostic::error(message)
                    .at(argument.position)
                    .masked()
                    .note(format!("the class was evaluated {first}, with another value"))
                    .hint("put this `class:` before that, or set the parameter in Hiera"));
            }
        }
        Ok(())
    }

    /// An exported instance gets its parameters, and no more.
    pub(super) fn evaluate_body(
        &self,
        manifest: &Manifest,
        scope: &Scope,
        arguments: &[Argument],
        within: &Within,
    ) -> Result<(), Diagnostic> {
        self.budget.nest(|| {
            let outer = self.container.replace(within.container);
            let bound = self.bind(manifest, scope, arguments);
            self.container.set(outer);
            bound?;
            if !within.exports {
                self.entries(&manifest.entries, scope, within, &mut Members::new());
            }
            Ok(())
        })
    }

    pub(super) fn bind(
        &self,
        manifest: &Manifest,
        scope: &Scope,
        arguments: &[Argument],
    ) -> Result<(), Diagnostic> {
        let mut errors = Vec::new();
        let (mut count, mut used) = (0, 0);
        for (index, (binding, parameter)) in manifest.parameters().enumerate() {
            meter::check()?;
            let argument = arguments.iter().find(|argument| argument.name == binding.name);
            (count, used) = (count + 1, used + usize::from(argument.is_some()));
            let given = match argument {
                Some(argument) => conform_argument(binding, argument).map(Some),
                None if parameter.key.is_none() && binding.value.is_some() => Ok(None),
                None => self.looked_up(binding, parameter),
            };
            match given {
                Ok(Some(value)) => scope.bind(index, value),
                Ok(None) => {}
                Err(error) => errors.push(error),
            }
        }
        if used < arguments.len() {
            let unknown = arguments.iter().filter_map(|it| parameter_index(manifest, it).err());
            errors.splice(..0, unknown.take(ERRORS));
        }
        if !errors.is_empty() {
            return Err(self.last_of(errors));
        }
        // Defaults come last, as they may use the other parameters.
        (0..count).try_for_each(|index| self.default(scope, index))
    }

    /// One that calls `collect` waits, and so does each entry that uses it.
    fn default(&self, scope: &Scope, index: usize) -> Result<(), Diagnostic> {
        if scope.is_bound(index) {
            return Ok(());
        }
        let (forced, _) = self.apart(|| self.force(scope, index));
        if forced.is_ok() || !self.later.was_too_early() {
            return forced.map(drop);
        }
        let scope = scope.clone();
        self.defer(&mut Members::new(), move |evaluator, _| {
            evaluator.default(&scope, index).unwrap_or_else(|error| evaluator.report(error));
        });
        Ok(())
    }

    /// A parameter's value from Hiera. None leaves it to its default.
    #[inline(never)]
    fn looked_up(
        &self,
        binding: &Binding,
        parameter: &Parameter,
    ) -> Result<Option<Value>, Diagnostic> {
        let Parameter { full_name, key, merge, r#type, .. } = parameter;
        let node = &self.node;
        let explain =
            |key| format!("`cm lookup {key} --node {node} --explain` shows each level tried");
        if let Some(key) = key {
            let found = self.session.borrow_mut().lookup(key, merge.as_ref());
            if let Some(value) = found.map_err(|e| e.at(binding.position))?.filter(|v| !v.is_null())
            {
                let value = conform(binding, value).map_err(|error| {
                    let hint = error.hint.is_none().then(|| explain(key));
                    error.at(binding.position).maybe_hint(hint)
                });
                return value.map(Some);
            }
        }
        if binding.value.is_some() || r#type.is_optional() {
            return Ok(None);
        }
        let error = Diagnostic::error(format!("`{full_name}` needs a value")).at(binding.position);
        Err(error.hint(match key {
            Some(key) => format!("set `{key}` in Hiera; {}", explain(key)),
            None => format!("give `{}` where the instance is declared", binding.name),
        }))
    }
}

fn parameter_index(manifest: &Manifest, argument: &Argument) -> Result<usize, Diagnostic> {
    let index = manifest.parameters().position(|(binding, _)| binding.name == argument.name);
    index.ok_or_else(|| {
        let error = no_such_parameter(manifest, argument.shown_name()).at(argument.position);
        // It may have been meant for a secret parameter.
        error.masked()
    })
}

pub fn no_such_parameter(manifest: &Manifest, name: &str) -> Diagnostic {
    let names: Vec<&str> = manifest.parameters().map(|(binding, _)| &*binding.name).collect();
    let all =
        || (!names.is_empty()).then(|| format!("its parameters are `{}`", names.join("`, `")));
    Diagnostic::error(format!("`{}` has no parameter `{name}`", manifest.name))
        .maybe_hint(did_you_mean(name, &names).or_else(all))
}

pub fn conform_argument(binding: &Binding, argument: &Argument) -> Result<Value, Diagnostic> {
    conform(binding, argument.value.clone()).map_err(|error| argument.refuse(error))
}

/// Checks a parameter's value against its type. A `let` takes anything.
pub fn conform(binding: &Binding, value: Value) -> Result<Value, Diagnostic> {
    let Some(Parameter { r#type, key, full_name, is_sensitive, .. }) = &binding.parameter else {
        return Ok(value);
    };
    if !is_sensitive && r#type.accepts(&value) {
        return Ok(value);
    }
    r#type.conform(&value).map_err(|mismatch| {
        let error = mismatch.explain(key.as_ref().unwrap_or(full_name), *is_sensitive);
        let error = error.at(value.position()).note(format!("declared at {}", binding.position));
        if value.has_secret() { error.masked() } else { error }
    })
}
