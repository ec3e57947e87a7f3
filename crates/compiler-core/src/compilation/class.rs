//! Includes classes, each of which is evaluated once.

use std::sync::Arc;

use cm_diagnostic::{Diagnostic, Position};
use cm_value::Value;

use super::{Compilation, Definition};
use crate::declaration::{Argument, Placement, Within};
use crate::link::Member;
use crate::signature::DefinitionKind;
use crate::{Call, Stop};

#[derive(Clone)]
pub(super) struct Class {
    pub container: usize,
    /// Where it was first included. There is no such place if an expression first read its variables.
    first_mention: Option<Position>,
    /// The error that its parameters gave.
    failure: Option<Stop>,
}

impl Compilation {
    /// Evaluates the class, unless that has been done or begun.
    pub fn include(
        &self,
        name: &str,
        arguments: &[Argument],
        position: Option<Position>,
    ) -> Result<Member, Stop> {
        let definition =
            self.definition(name, DefinitionKind::Class).map_err(|e| e.at(position))?;
        let (name, outer) = (&definition.signature.name, self.container.get());
        let known = self.classes.borrow().get(name).cloned();
        if let Some(class) = known {
            self.note_inclusion(outer, class.container);
            if let Some(failure) = class.failure {
                return Err(failure);
            }
            self.check_late_arguments(&definition, class.first_mention, arguments)?;
            return Ok(Member::Container(class.container));
        }
        let container = self.open_class(name, position, outer);
        let within = Within {
            module: definition.signature.module.clone(),
            class: Some(name.clone()),
            container: Some(container),
            instance: None,
            exports: false,
        };
        let evaluate = || self.call(&definition, arguments, None, &within);
        // Only through its arguments can a class be made from what its includer read of other nodes.
        let evaluated =
            if arguments.is_empty() { self.with_own_origins(evaluate).0 } else { evaluate() };
        if let Err(stop) = evaluated {
            let stop = stop.at(position);
            self.classes.borrow_mut()[name].failure = Some(stop.clone());
            return Err(stop);
        }
        Ok(Member::Container(container))
    }

    pub(super) fn add_class(&self, name: Arc<str>, container: usize, at: Option<Position>) {
        self.classes
            .borrow_mut()
            .insert(name, Class { container, first_mention: at, failure: None });
    }

    /// The names of the variables of a class that has been included.
    pub fn class_variable_names(&self, class: &str) -> Result<Vec<Arc<str>>, Diagnostic> {
        let Definition { language, signature } = self.definition(class, DefinitionKind::Class)?;
        Ok(language.class_variable_names(&signature.name))
    }

    /// A parameter or another variable of a class that has been included.
    pub fn class_variable(&self, class: &str, name: &str) -> Result<Option<Value>, Stop> {
        let Definition { language, signature } = self.definition(class, DefinitionKind::Class)?;
        language.class_variable(&signature.name, name)
    }

    pub fn class_count(&self) -> usize {
        self.classes.borrow().len()
    }

    /// The classes from the index `first` on that were evaluated only because `container` read
    /// their variables.
    pub fn classes_only_read(&self, first: usize, container: Option<usize>) -> Vec<Arc<str>> {
        let (classes, draft) = (self.classes.borrow(), self.draft.borrow());
        let only_read = classes.iter().skip(first).filter(|(_, class)| {
            class.first_mention.is_none() && draft.declarers_of(class.container).next() == container
        });
        only_read.map(|(name, _)| name.clone()).collect()
    }

    /// Finds the values of the parameters, and has the language evaluate the body.
    pub(super) fn call(
        &self,
        Definition { language, signature }: &Definition,
        arguments: &[Argument],
        instance: Option<(&Arc<str>, Placement)>,
        within: &Within,
    ) -> Result<(), Stop> {
        self.budget.nest(|| {
            let call =
                Call { signature, given: self.given(signature, arguments)?, instance, within };
            self.inside(within.container, || language.clone().evaluate(call))
        })
    }

    /// Arguments for a class that is already evaluated may only repeat its values.
    fn check_late_arguments(
        &self,
        Definition { language, signature }: &Definition,
        first_mention: Option<Position>,
        arguments: &[Argument],
    ) -> Result<(), Stop> {
        for argument in arguments {
            let given = signature.parameter_for(argument)?.conform_argument(argument)?;
            if language.clone().class_variable(&signature.name, &argument.name)? != Some(given) {
                let message =
                    format!("this is too late to set `{}` of `{}`", argument.name, signature.name);
                let first = first_mention.map_or("by `params()`".into(), |at| format!("at {at}"));
                let error = Diagnostic::error(message)
                    .at(argument.position)
                    .masked()
                    .note(format!("the class was evaluated {first}, with another value"))
                    .hint("put this `class:` before that, or set the parameter in Hiera");
                return Err(error.into());
            }
        }
        Ok(())
    }
}
