//! `include`, `contain` and `require`.

use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use cm_puppet_catalog::{Name, Reference, ResourceId};
use cm_puppet_functions::Outcome;
use cm_puppet_value::{Type, flatten};
use cm_value::Value;

use super::{Arguments, Caller};

pub fn include(caller: &Caller, arguments: Arguments) -> Outcome {
    Ok(caller.references(&caller.include(arguments.values)?))
}

pub fn contain(caller: &Caller, arguments: Arguments) -> Outcome {
    let classes = caller.include(arguments.values)?;
    for class in &classes {
        caller.evaluator.catalog.borrow_mut().contain(caller.container(), *class);
    }
    Ok(caller.references(&classes))
}

pub fn require(caller: &Caller, arguments: Arguments) -> Outcome {
    const REQUIRE: Name = Name::fixed("require");
    let classes = caller.references(&caller.include(arguments.values)?);
    let (evaluator, container) = (caller.evaluator, caller.container());
    let given = evaluator.catalog.borrow()[container].value(&REQUIRE).cloned();
    let all = flatten(&Vec::from_iter(given.into_iter().chain([classes.clone()]))).into_owned();
    let all = all.into_iter().filter(|it| !it.is_null()).collect();
    evaluator.catalog.borrow_mut()[container].set(evaluator.new_attribute(
        REQUIRE,
        all,
        caller.position,
        caller.scope,
    ))?;
    Ok(classes)
}

impl Caller<'_> {
    /// The class, node or instance whose body holds the call.
    pub(super) fn container(&self) -> ResourceId {
        self.evaluator.scopes.borrow()[self.scope].resource
    }

    pub(super) fn include(&self, names: &[Value]) -> Result<Vec<ResourceId>, Diagnostic> {
        let names = flatten(names).iter().map(class_name).collect::<Result<Vec<_>, _>>()?;
        self.evaluator.include(&names, self.position, self.scope)
    }

    pub(super) fn references(&self, resources: &[ResourceId]) -> Value {
        resources.iter().map(|id| self.evaluator.reference_to(*id)).collect()
    }
}

fn class_name(value: &Value) -> Result<Arc<str>, Diagnostic> {
    let reference = match value.as_str() {
        Some(name) => Some(Reference::new("class", name)),
        None => Type::of(value).and_then(Reference::of_type),
    };
    let class = reference
        .filter(|it| &*it.type_name == "class" && !it.title.is_empty() && !value.has_secret());
    class.map(|it| it.title).ok_or_else(|| {
        Diagnostic::error(format!("{} is not the name of a class", value.describe()))
    })
}
