//! Declares the instances of defines.

use std::rc::Rc;
use std::sync::Arc;

use cm_diagnostic::{Diagnostic, Position};
use cm_value::Value;

use super::entry::Declaration;
use super::{Argument, Evaluator, Scope, Within};
use crate::link::{Member, Members, spell_container_name};
use crate::manifest::{Manifest, ManifestKind};
use crate::meter;

/// As in `Lb::Pool[web]`.
pub type InstanceName = Arc<str>;

#[derive(Clone)]
pub struct Instance {
    pub define: Arc<str>,
    pub title: Arc<str>,
    pub position: Position,
    pub container: usize,
    pub is_exported: bool,
    /// Declared by an entry that was deferred.
    pub is_late: bool,
    arguments: Rc<Vec<Argument>>,
}

impl Evaluator {
    pub(super) fn declare_instances(
        &self,
        define: &str,
        mut declaration: Declaration,
        members: &mut Members,
    ) -> Result<(), Diagnostic> {
        let written = Rc::new(std::mem::take(&mut declaration.arguments));
        let Declaration { titles, within: outer, position, .. } = &declaration;
        let manifest =
            self.repo.manifest(define, ManifestKind::Define).map_err(|e| self.last_of(e))?;
        for title in titles {
            self.budget.step()?;
            let name =
                self.with_scratch(|it| spell_container_name(it, &manifest.capitalised, title));
            if let Some(first) = self.instances.borrow_mut().get_mut(&name) {
                self.merge_duplicate(&name, first, &written, outer.exports)?;
                self.draft.borrow_mut().share(outer.container, Member::Container(first.container));
                members.push(Member::Container(first.container));
                continue;
            }
            let mut arguments = written.clone();
            if let Some(late) = self.late_findings.borrow().arguments.get(&name) {
                Rc::make_mut(&mut arguments).extend_from_slice(late);
            }
            let container = self.draft.borrow_mut().open_container(name.clone(), outer.container);
            self.draft.borrow_mut().contain(outer.container, Member::Container(container));
            members.push(Member::Container(container));
            if outer.exports {
                self.draft.borrow_mut().note_export(container);
            }
            let scope = self.instance_scope(manifest, title);
            let instance = Instance {
                define: manifest.name.clone(),
                title: title.clone(),
                position: *position,
                container,
                is_exported: outer.exports,
                is_late: self.later.is_last(),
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

    fn instance_scope(&self, manifest: &Manifest, title: &Arc<str>) -> Scope {
        let variables = smallvec::smallvec![(self.title.clone(), title.clone().into())];
        self.globals.with(variables, Some(&manifest.bindings))
    }

    /// In written order.
    pub(super) fn instances_where(&self, wanted: impl Fn(&Instance) -> bool) -> Vec<Instance> {
        let mut found: Vec<_> =
            self.instances.borrow().values().filter(|it| wanted(it)).cloned().collect();
        found.sort_by_key(|instance| instance.container);
        found
    }

    /// Defaults included. They are bound anew: keeping every instance's would slow all compiles.
    pub(super) fn parameters_of(
        &self,
        instance: &Instance,
    ) -> Result<Vec<(Arc<str>, Value)>, Diagnostic> {
        let manifest = self.repo.manifest(&instance.define, ManifestKind::Define);
        let manifest = manifest.map_err(|errors| self.last_of(errors))?;
        let scope = self.instance_scope(manifest, &instance.title);
        self.budget.nest(|| self.bind(manifest, &scope, &instance.arguments))?;
        let parameters = manifest.parameters().map(|(binding, _)| binding);
        let value = |index| self.force(&scope, index);
        parameters
            .enumerate()
            .map(|(index, it)| Ok((it.name.clone(), value(index)?.clone())))
            .collect()
    }

    /// The first one's resources were made without any arguments that only this declaration has, so
    /// those are kept for another round of the compile.
    #[cold]
    fn merge_duplicate(
        &self,
        name: &InstanceName,
        first: &mut Instance,
        arguments: &[Argument],
        is_exported: bool,
    ) -> Result<(), Diagnostic> {
        if first.is_exported != is_exported {
            return Err(Diagnostic::error(format!("{name} is declared with and without `export`"))
                .note(format!("it is first declared at {}", first.position)));
        }
        for argument in arguments {
            meter::check()?;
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
                    Rc::make_mut(&mut first.arguments).push(argument.clone());
                    let mut late_findings = self.late_findings.borrow_mut();
                    late_findings.arguments.entry(name.clone()).or_default().push(argument.clone());
                    late_findings.grew = true;
                }
            }
        }
        Ok(())
    }
}
