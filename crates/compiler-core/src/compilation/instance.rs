//! Declares the instances of defines.

use std::rc::Rc;
use std::sync::Arc;

use cm_diagnostic::{Diagnostic, Position};
use cm_value::Value;

use super::{Compilation, Definition};
use crate::declaration::{Argument, Declaration, Placement, Within};
use crate::link::{Member, Members};
use crate::signature::DefinitionKind;
use crate::{Stop, meter};

/// The name of an instance, as in `Lb::Pool[web]`.
pub(super) type InstanceName = Arc<str>;

#[derive(Clone)]
pub(super) struct Instance {
    pub define: Arc<str>,
    pub title: Arc<str>,
    pub position: Position,
    pub container: usize,
    pub is_exported: bool,
    /// The instance was declared by deferred work.
    pub is_late: bool,
    arguments: Rc<Vec<Argument>>,
}

impl Compilation {
    pub(super) fn declare_instances(
        &self,
        define: &str,
        Declaration { titles, arguments }: Declaration,
        placement: Placement,
        members: &mut Members,
    ) -> Result<(), Stop> {
        let definition = self.definition(define, DefinitionKind::Define)?;
        let (signature, written) = (&definition.signature, Rc::new(arguments));
        let Placement { position, within: outer, .. } = placement;
        for title in &titles {
            self.budget.step()?;
            let name: InstanceName = [&signature.reference_start, &**title, "]"].concat().into();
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
            let container = self.open_instance(&name, outer);
            members.push(Member::Container(container));
            let instance = Instance {
                define: signature.name.clone(),
                title: title.clone(),
                position,
                container,
                is_exported: outer.exports,
                is_late: self.queue.has_started(),
                arguments: arguments.clone(),
            };
            self.instances.borrow_mut().insert(name.clone(), instance);

            let within = Within {
                module: signature.module.clone(),
                class: outer.class.clone(),
                instance: Some(name.clone()),
                container: Some(container),
                exports: outer.exports,
            };
            if let Err(stop) = self.call(&definition, &arguments, Some((title, placement)), &within)
            {
                if matches!(stop, Stop::Waits) {
                    // When the queue declares the instance, it must not pass for a duplicate.
                    self.instances.borrow_mut().remove(&name);
                }
                return Err(stop.map(|it| it.note(format!("for {name}, declared at {position}"))));
            }
        }
        Ok(())
    }

    fn open_instance(&self, name: &InstanceName, outer: &Within) -> usize {
        let mut draft = self.draft.borrow_mut();
        let container = draft.open_container(name.clone(), outer.container);
        draft.contain(outer.container, Member::Container(container));
        if outer.exports {
            draft.note_export(container);
        }
        container
    }

    /// The instances that are `wanted`, in written order.
    pub(super) fn instances_where(&self, wanted: impl Fn(&Instance) -> bool) -> Vec<Instance> {
        let mut found: Vec<_> =
            self.instances.borrow().values().filter(|it| wanted(it)).cloned().collect();
        found.sort_by_key(|instance| instance.container);
        found
    }

    /// All the parameters of an instance, defaults included. They are worked out again, as keeping
    /// those of every instance would slow all compiles.
    pub(super) fn parameters_of(
        &self,
        instance: &Instance,
    ) -> Result<Vec<(Arc<str>, Value)>, Diagnostic> {
        self.parameters_for(&instance.define, &instance.title, &instance.arguments)
    }

    /// The parameters that an instance with these arguments would have.
    pub fn parameters_for(
        &self,
        define: &str,
        title: &Arc<str>,
        arguments: &[Argument],
    ) -> Result<Vec<(Arc<str>, Value)>, Diagnostic> {
        let Definition { language, signature } = self.definition(define, DefinitionKind::Define)?;
        let values = self.budget.nest(|| {
            let given = self.given(&signature, arguments)?;
            language.parameter_values(&signature, title, given)
        });
        let names = signature.parameters.iter().map(|parameter| parameter.name.clone());
        Ok(names.zip(values.map_err(Stop::into_error)?).collect())
    }

    /// The first instance was evaluated without the arguments that only this declaration has, so
    /// those are kept for another pass.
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
