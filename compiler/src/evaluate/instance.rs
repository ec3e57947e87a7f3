//! Declares the instances of defines.

use std::sync::Arc;

use cm_diagnostic::{Diagnostic, Position};
use cm_lookup::Value;

use super::entry::Declaration;
use super::{Argument, Evaluator, Scope, Within};
use crate::link::{Member, container_name};
use crate::manifest::ManifestKind;

/// As in `Lb::Pool[web]`.
pub type InstanceName = Arc<str>;

#[derive(Clone)]
pub struct Instance {
    pub define: Arc<str>,
    pub title: Arc<str>,
    pub position: Position,
    pub container: usize,
    pub is_exported: bool,
    /// Declared by an entry that was put off.
    pub is_late: bool,
    scope: Scope,
    arguments: Vec<Argument>,
}

impl Evaluator {
    pub(super) fn declare_instances(
        &self,
        define: &str,
        declaration: Declaration,
        members: &mut Vec<Member>,
    ) -> Result<(), Diagnostic> {
        let Declaration { titles, arguments, within: outer, position, .. } = &declaration;
        let manifest =
            self.repo.manifest(define, ManifestKind::Define).map_err(|e| self.last_of(e))?;
        for title in titles {
            let name = container_name(&manifest.name, title);
            if let Some(container) = self.merge_duplicate(&name, &declaration)? {
                members.push(Member::Container(container));
                continue;
            }
            let mut arguments = arguments.clone();
            arguments.extend(
                self.hindsight.borrow().arguments.get(&name).into_iter().flatten().cloned(),
            );
            let container = self.draft.borrow_mut().open_container(name.clone());
            self.draft.borrow_mut().contain(outer.container, Member::Container(container));
            members.push(Member::Container(container));
            let variables = vec![("title".into(), title.clone().into())];
            let scope = self.globals.with(variables, Some(&manifest.bindings));
            let instance = Instance {
                define: manifest.name.clone(),
                title: title.clone(),
                position: *position,
                container,
                is_exported: outer.exports,
                is_late: self.later.is_last(),
                scope: scope.clone(),
                arguments: arguments.clone(),
            };
            self.instances.borrow_mut().insert(name.clone(), instance);

            let within = Within {
                module: manifest.module.clone(),
                class: outer.class.clone(),
                instance: Some(name.clone()),
                container: Some(container),
                exports: outer.exports,
            };
            self.evaluate_body(manifest, &scope, &arguments, &within)
                .and_then(|()| match manifest.script.as_ref().filter(|_| !outer.exports) {
                    Some(script) => self.declare_script(
                        (manifest, script),
                        title,
                        (&scope, container),
                        &declaration,
                    ),
                    None => Ok(()),
                })
                .map_err(|error| {
                    if self.later.was_too_early() {
                        // When it is tried again, it must not pass for a duplicate.
                        self.instances.borrow_mut().remove(&name);
                    }
                    error.note(format!("for {name}, declared at {position}"))
                })?;
        }
        Ok(())
    }

    /// In written order.
    pub(super) fn instances_where(&self, wanted: impl Fn(&Instance) -> bool) -> Vec<Instance> {
        let mut found: Vec<_> =
            self.instances.borrow().values().filter(|it| wanted(it)).cloned().collect();
        found.sort_by_key(|instance| instance.container);
        found
    }

    /// Defaults included.
    pub(super) fn parameters_of(
        &self,
        instance: &Instance,
    ) -> Result<Vec<(Arc<str>, Value)>, Diagnostic> {
        let parameters = instance.scope.bindings().iter().take_while(|it| it.parameter.is_some());
        let value = |index| self.force(&instance.scope, index);
        parameters.enumerate().map(|(index, it)| Ok((it.name.clone(), value(index)?))).collect()
    }

    /// Gives the instance's container if it is already declared. Its resources were made without any
    /// arguments that only this declaration has, so those are kept for another round of the compile.
    fn merge_duplicate(
        &self,
        name: &InstanceName,
        declaration: &Declaration,
    ) -> Result<Option<usize>, Diagnostic> {
        let mut instances = self.instances.borrow_mut();
        let Some(first) = instances.get_mut(name) else { return Ok(None) };
        if first.is_exported != declaration.within.exports {
            return Err(Diagnostic::error(format!("{name} is declared with and without `export`"))
                .note(format!("it is first declared at {}", first.position)));
        }
        for argument in &declaration.arguments {
            match first.arguments.iter().find(|other| other.name == argument.name) {
                Some(other) if other.value == argument.value => {}
                Some(other) => {
                    let message =
                        format!("{name} is declared twice, with a different `{}`", other.name);
                    return Err(Diagnostic::error(message)
                        .at(argument.position)
                        .masked()
                        .note(format!("the other value is given at {}", other.position)));
                }
                None => {
                    first.arguments.push(argument.clone());
                    let mut hindsight = self.hindsight.borrow_mut();
                    hindsight.arguments.entry(name.clone()).or_default().push(argument.clone());
                    hindsight.grew = true;
                }
            }
        }
        Ok(Some(first.container))
    }
}
