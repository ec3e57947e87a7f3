//! Reads and assigns variables.

use std::rc::Weak;

use cm_compiler_core::Stop;
use cm_diagnostic::{Diagnostic, Position};
use cm_lookup::CodeVariables;
use cm_puppet_catalog::{Name, Reference, ScopeId};
use cm_puppet_value::Type;
use cm_value::Value;

use super::agent_facts::is_added;
use super::facts::Watched;
use super::scope::Binding;
use super::{Evaluator, TOP};
use crate::program::{Expression, Kind, Variable};

impl Evaluator {
    /// An unknown variable is undef, with a warning, unless the site is strict.
    pub(super) fn variable(
        &self,
        variable: &Variable,
        scope: ScopeId,
        position: Position,
    ) -> Result<Watched, Diagnostic> {
        if let Some(found) = self.find_variable(variable, scope)? {
            self.compilation.recorder.value(&found.value);
            return Ok(found);
        }
        let mut unknown =
            Diagnostic::error(format!("the variable `{variable}` is not set")).at(position);
        if let Variable::OfClass(parts) = variable
            && !self.scopes.borrow().of_classes.contains_key(&*parts.0)
        {
            unknown = unknown.hint(format!("`include {}` before this", parts.0));
        }
        if self.code.settings.strict {
            return Err(unknown);
        }
        self.compilation.report(unknown.into_warning());
        Ok(Value::NULL.into())
    }

    /// Gives `None` for a variable that does not exist. One that exists may be undef.
    pub(super) fn find_variable(
        &self,
        variable: &Variable,
        scope: ScopeId,
    ) -> Result<Option<Watched>, Diagnostic> {
        if let Some(value) = self.assigned(variable, scope)? {
            return Ok(Some(value.into()));
        }
        match variable {
            Variable::Plain(name) | Variable::Top(name) => Ok(self.predefined(name)),
            Variable::Capture(_) => Ok(Some(Value::NULL.into())),
            Variable::OfClass(parts) if &*parts.0 == "settings" => {
                Ok(self.setting(&parts.1).map(Watched::from))
            }
            Variable::OfClass(parts) => {
                Ok(self.of_yaml_class(&parts.0, &parts.1)?.map(Watched::from))
            }
        }
    }

    /// The value that Puppet code has given to a variable.
    fn assigned(&self, variable: &Variable, scope: ScopeId) -> Result<Option<Value>, Diagnostic> {
        let scopes = self.scopes.borrow();
        let binding = match variable {
            Variable::Plain(name) => scopes.outwards(scope).find_map(|it| it.visible(name)),
            Variable::Top(name) => scopes[TOP].own(name),
            Variable::OfClass(parts) => {
                let Some(class) = scopes.of_classes.get(&*parts.0) else { return Ok(None) };
                scopes
                    .lineage(*class)
                    .find_map(|it| it.own(&parts.1).or_else(|| it.visible(&parts.1)))
            }
            Variable::Capture(index) => {
                return Ok(scopes.outwards(scope).find_map(|it| it.capture(*index)));
            }
        };
        match binding {
            None => Ok(None),
            Some(Binding { value: Some(value), .. }) => Ok(Some(value.clone())),
            Some(_) if matches!(variable, Variable::OfClass(_)) => Ok(None),
            Some(Binding { name, .. }) => Err(Diagnostic::error(format!(
                "`${name}` has no value yet"
            ))
            .hint("a default can use only the parameters before it, and those that are given")),
        }
    }

    fn of_yaml_class(&self, class: &str, name: &str) -> Result<Option<Value>, Diagnostic> {
        if !self.compilation.is_defined_before(self, class)
            || self.compilation.find("class", &class.into()).is_none()
        {
            return Ok(None);
        }
        let value = self.compilation.class_variable(class, name).map_err(Stop::into_error)?;
        Ok(value.map(|value| self.hiera_copies.borrow_mut().own(value)))
    }

    /// `target` is a variable, or a list of targets.
    pub(super) fn assign(
        &self,
        target: &Expression,
        value: Value,
        scope: ScopeId,
    ) -> Result<(), Diagnostic> {
        let targets = match &target.kind {
            Kind::Variable(Variable::Plain(name)) => return self.set_variable(name, value, scope),
            Kind::Array(targets) => targets,
            Kind::Literal(list) if list.as_array().is_some_and(<[Value]>::is_empty) => &[][..],
            _ => return Err(Diagnostic::error("only a variable of this scope can be assigned")),
        };
        let class =
            Type::of(&value).and_then(Reference::of_type).filter(|it| &*it.type_name == "class");
        if value.as_hash().is_none() && class.is_none() {
            let values = value.as_array().unwrap_or(std::slice::from_ref(&value));
            if values.len() != targets.len() {
                let (wanted, given) = (targets.len(), values.len());
                return Err(Diagnostic::error(format!(
                    "{wanted} variables are assigned {given} values"
                )));
            }
            return targets
                .iter()
                .zip(values)
                .try_for_each(|(it, value)| self.assign(it, value.clone(), scope));
        }
        targets.iter().try_for_each(|target| {
            let Kind::Variable(Variable::Plain(name)) = &target.kind else {
                return Err(Diagnostic::error(
                    "a hash or a class can be assigned only to variables",
                ));
            };
            let found = match &class {
                Some(class) => self
                    .find_variable(&Variable::parse(&format!("{}::{name}", class.title)), scope)?
                    .map(|it| it.value),
                None => value.get(name).cloned(),
            };
            let missing = || Diagnostic::error(format!("what is assigned has no `{name}`"));
            self.set_variable(name, found.ok_or_else(missing)?, scope)
        })
    }

    pub(super) fn set_variable(
        &self,
        name: &Name,
        value: Value,
        id: ScopeId,
    ) -> Result<(), Diagnostic> {
        if matches!(&**name, "facts" | "server_facts" | "trusted") {
            return Err(Diagnostic::error(format!(
                "`${name}` is reserved, and cannot be assigned"
            )));
        }
        let scope = &mut self.scopes.borrow_mut()[id];
        if scope.innermost().iter().any(|binding| binding.name == *name) {
            return Err(Diagnostic::error(format!("`${name}` is assigned twice"))
                .hint("a variable never changes: give the second value another name"));
        }
        if id == TOP
            && !scope.is_in_frame()
            && self.predefined(name).is_some_and(|it| !self.whole(it).is_null())
        {
            return Err(Diagnostic::error(format!(
                "`${name}` cannot be assigned in the top scope"
            ))
            .note("it is a fact of this node, or is set by cm or by site.yaml"));
        }
        scope.bind(name.clone(), Some(value));
        Ok(())
    }
}

/// Lets Hiera read the variables of the scope that looks something up.
pub struct VariablesForHiera(pub Weak<Evaluator>);

impl CodeVariables for VariablesForHiera {
    fn get(&self, name: &str) -> Option<Value> {
        let evaluator = self.0.upgrade()?;
        let overridden =
            evaluator.lookup_overrides.borrow().as_ref().and_then(|it| it.get(name).cloned());
        let assigned =
            || evaluator.assigned(&Variable::parse(name), evaluator.calling_scope.get()).ok()?;
        overridden.or_else(assigned).or_else(|| evaluator.known_only_to_puppet(name))
    }
}

impl Evaluator {
    /// A variable that Hiera would not find by itself.
    fn known_only_to_puppet(&self, name: &str) -> Option<Value> {
        let name = name.trim_start_matches("::");
        match name.strip_prefix("settings::") {
            _ if !self.code.has_main_manifest() => None,
            Some(setting) => self.setting(setting),
            None if is_added(name) => self.predefined(name).map(|found| self.whole(found)),
            None => None,
        }
    }
}
