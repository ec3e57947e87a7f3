//! The functions that declare resources, or ask about them.

use cm_compiler_core::meter;
use cm_diagnostic::Diagnostic;
use cm_puppet_catalog::Reference;
use cm_puppet_functions::Outcome;
use cm_puppet_value::{Type, flatten};
use cm_value::{Secrets, Value};
use smallvec::SmallVec;

use super::{Arguments, Caller};
use crate::evaluate::fail;
use crate::evaluate::resource::{Declaration, add_missing};
use crate::program::{DefinitionKind, Form, Variable};

pub fn create_resources(caller: &Caller, arguments: Arguments) -> Outcome {
    let Caller { evaluator, scope, position, .. } = *caller;
    let written = super::files::name(arguments, 0)?;
    let name = written.trim_start_matches('@');
    let form = match written.len() - name.len() {
        0 => Form::Regular,
        1 => Form::Virtual,
        _ => Form::Exported,
    };
    arguments.optional_hash(2)?;
    let mut declared = SmallVec::new();
    for (title, hash) in arguments.optional_hash(1)?.into_iter().flatten() {
        let r#type =
            evaluator.existing_resource_type(&name.trim_start_matches("::").to_lowercase())?;
        let mut attributes = evaluator.attributes_of_hash(hash, position, scope)?;
        if let Some(defaults) = arguments.get(2) {
            add_missing(
                &mut attributes,
                evaluator.attributes_of_hash(defaults, position, scope)?.iter(),
            );
        }
        let titles = title.as_array().unwrap_or(std::slice::from_ref(title));
        evaluator.declare(
            Declaration { r#type, form, titles, attributes, position },
            scope,
            &mut declared,
        )?;
    }
    Ok(Value::NULL)
}

pub fn realize(caller: &Caller, arguments: Arguments) -> Outcome {
    for value in flatten(arguments.values).into_owned() {
        let Some(reference) = Reference::of(&value) else {
            return fail(format!(
                "`realize` takes references such as `User['app']`, not {}",
                value.describe()
            ));
        };
        caller.evaluator.realize(reference, value, caller.position);
    }
    Ok(Value::NULL)
}

pub fn defined(caller: &Caller, arguments: Arguments) -> Outcome {
    for (index, value) in arguments.values.iter().enumerate() {
        let is_defined = match (value.as_str(), Type::of(value)) {
            (Some(name), _) => caller.is_name_defined(name)?,
            (_, Some(r#type)) => caller
                .is_entry_defined(r#type)?
                .ok_or_else(|| arguments.wrong(index, "a reference or a name"))?,
            _ => return Err(arguments.wrong(index, "a reference or a name").into()),
        };
        if is_defined {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

pub fn tag(caller: &Caller, arguments: Arguments) -> Outcome {
    let container = caller.container();
    for tag in arguments.values {
        meter::check()?;
        caller.evaluator.catalog.borrow_mut()[container].add_tags(tag)?;
    }
    Ok(Value::NULL)
}

/// As in Puppet, the name of any class that is in the catalog by now counts as a tag.
pub fn tagged(caller: &Caller, arguments: Arguments) -> Outcome {
    let (catalog, container) = (caller.evaluator.catalog.borrow(), caller.container());
    for tag in arguments.values {
        meter::check()?;
        let tag = tag.to_text(Secrets::Show).to_lowercase();
        if tag != "settings"
            && !catalog.has_tag(container, &tag)
            && !catalog.has_class_with_tag(&tag)
        {
            return Ok(false.into());
        }
    }
    Ok(true.into())
}

impl Caller<'_> {
    fn is_name_defined(&self, name: &str) -> Result<bool, Diagnostic> {
        let evaluator = self.evaluator;
        if let Some(variable) =
            name.strip_prefix('$').filter(|it| !it.is_empty()).map(Variable::parse)
        {
            if let Variable::Capture(index) = variable {
                return Ok(evaluator
                    .scopes
                    .borrow()
                    .outwards(self.scope)
                    .any(|it| it.capture(index).is_some()));
            }
            return Ok(evaluator
                .find_variable(&variable, self.scope)?
                .map(|it| evaluator.whole(it))
                .is_some());
        }
        let name = name.trim_start_matches("::").to_lowercase();
        match &*name {
            "" | "class" | "node" => Ok(false),
            "main" | "settings" => Ok(true),
            _ => Ok(evaluator.resource_type(&name)?.is_some() || self.has_class(&name)?),
        }
    }

    /// Gives `None` for a type that says nothing of the catalog.
    fn is_entry_defined(&self, r#type: &Type) -> Result<Option<bool>, Diagnostic> {
        let evaluator = self.evaluator;
        if let Some(reference) = Reference::of_type(r#type) {
            let is_declared = match (&*reference.type_name, &*reference.title) {
                ("class", "main") => false,
                ("class", "settings") => true,
                (type_name, _) => {
                    evaluator.catalog.borrow().find_reference(&reference).is_some()
                        || evaluator.compilation.find(type_name, &reference.title).is_some()
                }
            };
            return Ok(Some(is_declared));
        }
        let described = if let Type::Type(inner) = r#type { inner.as_deref() } else { None };
        match (r#type, described) {
            (Type::Resource { type_name: Some(name), .. }, _) => {
                Ok(Some(evaluator.resource_type(name)?.is_some()))
            }
            (_, Some(Type::Class(Some(name)))) => self.has_class(name).map(Some),
            (_, Some(inner @ Type::Resource { .. })) => self.is_entry_defined(inner),
            _ => Ok(None),
        }
    }

    fn has_class(&self, name: &str) -> Result<bool, Diagnostic> {
        let evaluator = self.evaluator;
        Ok(evaluator.compilation.is_defined_before(evaluator, name)
            || evaluator.definition(DefinitionKind::Class, name)?.is_some())
    }
}
