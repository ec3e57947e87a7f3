//! The functions of stdlib that declare a resource unless it is declared, or ask about one.

use cm_diagnostic::Diagnostic;
use cm_puppet_catalog::{Name, Reference, ResourceId};
use cm_puppet_functions::stdlib::Api;
use cm_puppet_functions::{Outcome, legacy_argument, legacy_text};
use cm_puppet_value::compare::{is_true, ruby_equals};
use cm_puppet_value::{Type, flatten};
use cm_value::{Map, Value};

use super::super::resources::create_resources;
use super::super::{Arguments, Caller};
use crate::evaluate::{TOP, fail};

const PACKAGE: &str = "package";

pub fn defined_with_params(caller: &Caller, arguments: Arguments, _: Api) -> Outcome {
    let none = Map::new();
    let wanted = match arguments.get(1).filter(|it| is_true(it) && it.as_str() != Some("")) {
        Some(given) => given.as_hash().ok_or_else(|| arguments.wrong(1, "a hash"))?,
        None => &none,
    };
    let Some(Type::Resource { type_name: Some(name), title: None }) =
        arguments.get(0).and_then(Type::of)
    else {
        // These releases never find a class by its reference.
        let is_missed = matches!(arguments.get(0).and_then(Type::of), Some(Type::Class(_)))
            && caller.has_stdlib((4, 17))
            && !caller.has_stdlib((5, 2));
        return Ok((caller.is_declared_with(&reference(arguments)?, wanted)? && !is_missed).into());
    };
    // A type without a title asks for any of its resources.
    let catalog = caller.evaluator.catalog.borrow();
    let r#type = catalog.type_named(name).filter(|_| caller.has_stdlib((6, 4)));
    for id in r#type.map_or(&[][..], |r#type| catalog.of_type(r#type)) {
        caller.evaluator.compilation.budget.burn(1)?;
        if caller.has_parameters(*id, wanted)? {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

/// Gives the empty string where there is no such resource or parameter.
pub fn getparam(caller: &Caller, arguments: Arguments, _: Api) -> Outcome {
    let name = arguments.text(1)?;
    if name.is_empty() {
        return Ok("".into());
    }
    let id = caller.evaluator.catalog.borrow().find_reference(&reference(arguments)?);
    let found = id.and_then(|id| caller.parameter(id, name));
    Ok(found.filter(|it| is_true(it) || caller.has_stdlib((4, 13))).unwrap_or_else(|| "".into()))
}

pub fn str2resource(caller: &Caller, arguments: Arguments, _: Api) -> Outcome {
    arguments.text(0)?;
    let (reference, source) = (reference(arguments)?, &arguments.values[0]);
    let found = caller.evaluator.catalog.borrow().find_reference(&reference);
    match found {
        Some(id) => Ok(caller.evaluator.reference_to(id)),
        None if caller.is_declared_in_yaml(&reference) => {
            Ok(reference.to_value().secret_if(source.is_secret()))
        }
        None => fail(format!("{} is not declared yet", reference.shown(source))),
    }
}

pub fn ensure_resource(caller: &Caller, arguments: Arguments, _: Api) -> Outcome {
    let none = Map::new().into();
    let parameters = arguments.get(2).filter(|it| is_true(it)).unwrap_or(&none);
    caller.ensure(arguments.text(0)?, &arguments.values[1], parameters)
}

pub fn ensure_resources(caller: &Caller, arguments: Arguments, _: Api) -> Outcome {
    let none = Map::new().into();
    let defaults = arguments.get(2).filter(|it| is_true(it)).unwrap_or(&none);
    for (title, own) in arguments.optional_hash(1)?.into_iter().flatten() {
        caller.ensure(arguments.text(0)?, title, &merged(defaults, own)?)?;
    }
    Ok(Value::NULL)
}

pub fn ensure_packages(caller: &Caller, arguments: Arguments, api: Api) -> Outcome {
    // The former name loses its caller's scope in these releases.
    let loses_scope = arguments.function == "ensure_packages"
        && caller.has_stdlib((9, 0))
        && !caller.has_stdlib((9, 2));
    let caller = Caller { scope: if loses_scope { TOP } else { caller.scope }, ..*caller };
    let (packages, given) = (&arguments.values[0], arguments.optional_hash(1)?);
    let usual = if caller.has_stdlib((8, 0)) { "installed" } else { "present" };
    let mut defaults = Map::from_iter([("ensure", usual.into())]);
    defaults.extend(given.into_iter().flatten().map(|(key, item)| (key.clone(), item.clone())));
    if caller.has_stdlib((4, 19)) && is_installed(&defaults) {
        defaults.insert("ensure", usual.into());
    }
    let defaults = legacy_argument(&defaults.into())?;
    let check = |title: &Value| match title.as_str() {
        Some("") | None if api == Api::Modern || title.as_array().is_none() => {
            Err(arguments.wrong(0, "a name, a list of names, or a hash with names as keys"))
        }
        _ => Ok(()),
    };
    if let Some(each) = packages.as_hash().filter(|_| caller.has_stdlib((4, 12))) {
        for (title, own) in each {
            check(title)?;
            if caller.has_stdlib((8, 6)) && own.as_hash().is_none() {
                return Err(not_parameters(own).into());
            }
            let own = if own.is_null() { own.clone() } else { legacy_argument(own)? };
            caller.ensure_package(title, &merged(&defaults, &own)?)?;
        }
        return Ok(Value::NULL);
    }
    let spares_declared = caller.has_stdlib((4, 16)) && !caller.has_stdlib((5, 2));
    for title in packages.as_array().unwrap_or(std::slice::from_ref(packages)) {
        check(title)?;
        if !(spares_declared && caller.is_declared_with(&titled(PACKAGE, title), &Map::new())?) {
            caller.ensure_package(title, &defaults)?;
        }
    }
    Ok(Value::NULL)
}

fn is_installed(parameters: &Map) -> bool {
    matches!(parameters.get("ensure").and_then(Value::as_str), Some("installed" | "present"))
}

fn reference(arguments: Arguments) -> Result<Reference, Diagnostic> {
    let found = arguments.get(0).and_then(Reference::of);
    let found = found.filter(|it| !it.type_name.is_empty() && !it.title.is_empty());
    found.ok_or_else(|| arguments.wrong(0, "a reference such as `User['app']`"))
}

fn titled(type_name: &str, title: &Value) -> Reference {
    match title.as_str() {
        Some(text) => Reference::new(type_name, text),
        None => Reference::new(type_name, &legacy_text(title)),
    }
}

/// `own` may be undef.
fn merged(defaults: &Value, own: &Value) -> Result<Value, Diagnostic> {
    if !is_true(own) {
        return Ok(defaults.clone());
    }
    let mut all = defaults.as_hash().ok_or_else(|| not_parameters(defaults))?.clone();
    let own = own.as_hash().ok_or_else(|| not_parameters(own))?;
    all.extend(own.iter().map(|(key, item)| (key.clone(), item.clone())));
    Ok(all.into())
}

fn not_parameters(value: &Value) -> Diagnostic {
    Diagnostic::error(format!("the parameters must be a hash, but are {}", value.describe()))
}

impl Caller<'_> {
    /// Since stdlib 8.6, `present` and `installed` are the same: it takes whichever is declared.
    fn ensure_package(&self, title: &Value, parameters: &Value) -> Outcome {
        let Some(all) =
            parameters.as_hash().filter(|it| self.has_stdlib((8, 6)) && is_installed(it))
        else {
            return self.ensure(PACKAGE, title, parameters);
        };
        let present = Map::from_iter([("ensure", "present".into())]);
        let is_present = self.is_declared_with(&titled(PACKAGE, title), &present)?;
        let mut all = all.clone();
        all.insert("ensure", if is_present { "present" } else { "installed" }.into());
        self.ensure(PACKAGE, title, &all.into())
    }

    /// A resource that is declared with other parameters is declared again, which fails.
    fn ensure(&self, type_name: &str, titles: &Value, parameters: &Value) -> Outcome {
        let none = Map::new();
        let wanted = parameters.as_hash().or((parameters.as_str() == Some("")).then_some(&none));
        let wanted = wanted.ok_or_else(|| not_parameters(parameters))?;
        for title in flatten(std::slice::from_ref(titles)).iter() {
            self.evaluator.compilation.budget.burn(1)?;
            let reference = titled(type_name, title);
            if reference.title.is_empty() {
                return fail("a title is empty or undef");
            }
            if !self.is_declared_with(&reference, wanted)? {
                let resources = Map::from_iter([(title.clone(), parameters.clone())]);
                let values = [type_name.into(), resources.into()];
                let arguments =
                    Arguments { function: "ensure_resource", values: &values, block: None };
                create_resources(self, arguments)?;
            }
        }
        Ok(Value::NULL)
    }

    /// What a YAML module has declared has no parameters of Puppet's that could be compared.
    fn is_declared_with(&self, reference: &Reference, wanted: &Map) -> Result<bool, Diagnostic> {
        let found = self.evaluator.catalog.borrow().find_reference(reference);
        match found {
            Some(id) => self.has_parameters(id, wanted),
            None => Ok(wanted.is_empty() && self.is_declared_in_yaml(reference)),
        }
    }

    fn is_declared_in_yaml(&self, reference: &Reference) -> bool {
        self.evaluator.compilation.find(&reference.type_name, &reference.title).is_some()
    }

    /// Since stdlib 6.4, the class or the instance that asks does not count.
    fn has_parameters(&self, id: ResourceId, wanted: &Map) -> Result<bool, Diagnostic> {
        if self.has_stdlib((6, 4)) && id == self.evaluator.scopes.borrow()[self.scope].resource {
            return Ok(false);
        }
        wanted.iter().try_fold(true, |has_all, (key, value)| {
            let name = key.as_str().ok_or_else(|| {
                Diagnostic::error(format!("{} is not the name of a parameter", key.describe()))
            })?;
            Ok(has_all && ruby_equals(&self.parameter(id, name).unwrap_or(Value::NULL), value))
        })
    }

    fn parameter(&self, id: ResourceId, name: &str) -> Option<Value> {
        let resource = &self.evaluator.catalog.borrow()[id];
        let found = match name {
            "title" => resource.title_value(),
            _ => resource.value(&Name::new(name))?.clone(),
        };
        self.evaluator.compilation.recorder.value(&found);
        Some(found)
    }
}
