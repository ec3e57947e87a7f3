//! Declares resources, and reads their parameters back.

use std::sync::Arc;

use cm_compiler_core::declaration::no_secrets;
use cm_diagnostic::{Diagnostic, Position};
use cm_puppet_catalog::{
    Attribute, Name, Reference, Resource, ResourceId, ScopeId, State, TypeId, TypeKind,
};
use cm_puppet_functions::{Interrupt, Outcome};
use cm_puppet_value::{Object, Type, flatten};
use cm_value::{Kind as ValueKind, Value};
use smallvec::{SmallVec, smallvec};

use super::expression::Values;
use super::{Evaluator, fail, located};
use crate::program::{Expression, Form, Kind, ResourceBody, Setting};

/// Attributes are kept in a list, so each is compared with all the others.
const MOST_ATTRIBUTES: usize = 2000;
/// A title is copied into names, tags and the notes of errors.
const TITLE_BYTES: usize = 1 << 20;

/// Titles of one type that share their attributes.
pub struct Declaration<'a> {
    pub r#type: TypeId,
    pub form: Form,
    pub titles: &'a [Value],
    pub attributes: Vec<Attribute>,
    pub position: Position,
}

impl Evaluator {
    /// Gives the references to what it has declared.
    #[inline(never)]
    pub(super) fn resource_expression(
        &self,
        form: Form,
        r#type: &Expression,
        bodies: &[ResourceBody],
        position: Position,
        scope: ScopeId,
    ) -> Outcome {
        let declared = self.declare_bodies(form, r#type, bodies, position, scope)?;
        Ok(declared.into_iter().map(|id| self.reference_to(id)).collect())
    }

    pub(super) fn declare_bodies(
        &self,
        form: Form,
        r#type: &Expression,
        bodies: &[ResourceBody],
        position: Position,
        scope: ScopeId,
    ) -> Result<SmallVec<[ResourceId; 2]>, Interrupt> {
        if matches!(r#type.kind, Kind::Variable(_) | Kind::Interpolated(_)) {
            return Err(Diagnostic::error("a variable cannot stand for a type of resources")
                .hint("write `Resource[$type] { … }`")
                .into());
        }
        let r#type = self.type_of_declaration(&*self.borrow(r#type, scope)?)?;
        let mut evaluated = SmallVec::<[(Values, Vec<Attribute>); 1]>::new();
        let mut defaults = None;
        for ResourceBody { title, settings } in bodies {
            let mut titles = self.titles(title, scope).map_err(|it| located(it, title.position))?;
            let attributes = self.attributes(settings, scope)?;
            let is_default = |title: &mut Value| matches!(Object::of(title), Some(Object::Default));
            let count = titles.len();
            titles.retain(|title| !is_default(title));
            if titles.len() < count
                && (defaults.replace(attributes.clone()).is_some() || titles.len() + 1 < count)
            {
                return fail("the title `default` is given twice");
            }
            evaluated.push((titles, attributes));
        }
        let mut declared = SmallVec::new();
        for (titles, mut attributes) in evaluated {
            add_missing(&mut attributes, defaults.iter().flatten());
            self.declare(
                Declaration { r#type, form, titles: &titles, attributes, position },
                scope,
                &mut declared,
            )?;
        }
        Ok(declared)
    }

    /// Adds each title's resource to the catalog and to `declared`. A class is evaluated at once.
    pub(super) fn declare(
        &self,
        declaration: Declaration,
        scope: ScopeId,
        declared: &mut SmallVec<[ResourceId; 2]>,
    ) -> Result<(), Diagnostic> {
        let Declaration { r#type, form, titles, attributes, position } = declaration;
        let is_class = matches!(self.catalog.borrow()[r#type].kind, TypeKind::Class);
        if is_class && form != Form::Regular {
            return Err(Diagnostic::error("a class cannot be virtual or exported"));
        }
        for (title, attributes) in titles.iter().zip(std::iter::repeat_n(attributes, titles.len()))
        {
            // `create_resources` takes any key of a hash as a title, such as a port's number.
            let text = match (title.kind(), title.scalar_text()) {
                (ValueKind::Str(text), _) => text.clone(),
                (_, Some(text)) => text.into(),
                _ => {
                    return Err(Diagnostic::error(format!(
                        "a title must be a string, but is {}",
                        title.describe()
                    )));
                }
            };
            if text.len() > TITLE_BYTES {
                return Err(Diagnostic::error("a title may have at most 1 MiB"));
            }
            if is_class {
                declared.push(self.declare_class(title, attributes, position, scope)?);
                continue;
            }
            let _reads = self.compilation.recorder.frame();
            self.compilation.recorder.value(title);
            let mut resource = self.new_resource(r#type, text, attributes, position, scope);
            resource.has_secret_title = title.is_secret();
            if title.as_str().is_none() {
                resource.title_of_other_type = Some(Box::new(title.clone()));
            }
            resource.is_exported = form == Form::Exported;
            if form != Form::Regular {
                resource.state = State::Virtual;
            }
            declared.push(self.add_resource(resource)?);
        }
        Ok(())
    }

    /// A resource with the defaults that are in force in `scope`.
    pub(super) fn new_resource(
        &self,
        r#type: TypeId,
        title: Arc<str>,
        mut attributes: Vec<Attribute>,
        position: Position,
        scope: ScopeId,
    ) -> Resource {
        let scopes = self.scopes.borrow();
        add_missing(&mut attributes, scopes.defaults(scope, r#type));
        let mut resource = Resource::new(r#type, title, position, scope);
        resource.attributes = attributes;
        resource.declarer = Some(scopes[scope].resource);
        resource.place = self.compilation.place();
        resource.context = self.compilation.recorder.context();
        resource
    }

    /// Adds a resource that is no class.
    pub(super) fn add_resource(&self, resource: Resource) -> Result<ResourceId, Diagnostic> {
        let mut catalog = self.catalog.borrow_mut();
        let declarer = resource.declarer;
        let id = catalog.add(resource)?;
        self.compilation.budget.count_declared(catalog.ids().len())?;
        if catalog[id].value(&const { Name::fixed("stage") }).is_some() {
            return Err(Diagnostic::error(format!(
                "only a class can have a `stage`, and {} is none",
                catalog.shown(id)
            )));
        }
        let r#type = catalog.type_of(id);
        if let TypeKind::Define = r#type.kind {
            self.waiting.borrow_mut().push(id);
        }
        if let Some(declarer) = declarer.filter(|_| &*r#type.name != "stage") {
            catalog.contain(declarer, id);
        }
        Ok(id)
    }

    /// Evaluates settings. None may append, and no name may be given twice.
    pub(super) fn attributes(
        &self,
        settings: &[Setting],
        scope: ScopeId,
    ) -> Result<Vec<Attribute>, Interrupt> {
        let mut attributes: Vec<Attribute> = Vec::with_capacity(settings.len());
        for setting in settings {
            self.each_attribute(setting, scope, &mut |attribute| {
                if attributes.iter().any(|other| other.name == attribute.name) {
                    return Err(Diagnostic::error(format!("`{}` is given twice", attribute.name)));
                }
                attributes.push(attribute);
                Ok(())
            })?;
        }
        Ok(attributes)
    }

    /// Gives `take` the attribute of a setting, or each of a splat.
    pub(super) fn each_attribute(
        &self,
        setting: &Setting,
        scope: ScopeId,
        take: &mut dyn FnMut(Attribute) -> Result<(), Diagnostic>,
    ) -> Result<(), Interrupt> {
        let position = setting.position;
        let Some(name) = &setting.name else {
            let hash = self.evaluate(&setting.value, scope)?;
            let attributes = self.attributes_of_hash(&hash, position, scope);
            return Ok(attributes
                .map_err(|error| error.at(setting.value.position))?
                .into_iter()
                .try_for_each(take)?);
        };
        let value = self.kept_value(&setting.value, scope)?;
        if let Some(Object::Iterator(_)) = Object::of(&value) {
            return Err(Diagnostic::error("an iterator cannot be the value of an attribute")
                .at(position)
                .hint("make a list of it with `Array(…)`")
                .into());
        }
        Ok(take(self.new_attribute(name.clone(), value, position, scope))?)
    }

    pub(super) fn attributes_of_hash(
        &self,
        hash: &Value,
        position: Position,
        scope: ScopeId,
    ) -> Result<Vec<Attribute>, Diagnostic> {
        let wrong = |what: &Value| {
            Diagnostic::error(format!(
                "attributes must be a hash with strings as keys, not {}",
                what.describe()
            ))
        };
        let entries = hash.as_hash().ok_or_else(|| wrong(hash))?.iter();
        if entries.len() > MOST_ATTRIBUTES {
            let message = format!("a resource cannot have more than {MOST_ATTRIBUTES} attributes");
            return Err(Diagnostic::error(message));
        }
        let attribute = |(key, value): (&Value, &Value)| {
            let name = key.as_str().ok_or_else(|| wrong(key))?;
            if key.is_secret() {
                return Err(no_secrets("the name of an attribute"));
            }
            Ok(self.new_attribute(Name::new(name), value.clone(), position, scope))
        };
        entries.map(attribute).collect()
    }

    pub(super) fn new_attribute(
        &self,
        name: Name,
        value: Value,
        position: Position,
        scope: ScopeId,
    ) -> Attribute {
        self.serial.update(|serial| serial.wrapping_add(1));
        Attribute { name, value, position, scope, serial: self.serial.get() }
    }

    pub(super) fn reference_to(&self, id: ResourceId) -> Value {
        let catalog = self.catalog.borrow();
        let reference = Reference {
            type_name: catalog.type_of(id).name.clone(),
            title: catalog[id].title.clone(),
        };
        reference.to_value().secret_if(catalog[id].has_secret_title)
    }

    /// `File['/a']['mode']`. `source` is the value that holds the reference.
    pub(super) fn parameters_of(
        &self,
        reference: &Reference,
        source: &Value,
        keys: &[Value],
    ) -> Result<Value, Diagnostic> {
        let shown = reference.shown(source);
        let found = self.catalog.borrow().find_reference(reference);
        let id = found.ok_or_else(|| Diagnostic::error(format!("{shown} is not declared yet")))?;
        let parameter = |key: &Value| {
            let name = key.as_str().map(Name::new).filter(|name| self.takes(id, name));
            let name = name.ok_or_else(|| {
                Diagnostic::error(format!("{shown} has no parameter {}", key.describe_key()))
            })?;
            let (catalog, scopes) = (self.catalog.borrow(), self.scopes.borrow());
            let resource = &catalog[id];
            let default = || {
                scopes
                    .defaults(resource.scope, resource.r#type)
                    .find(|it| it.name == name)
                    .map(|it| &it.value)
            };
            Ok(resource.value(&name).or_else(default).cloned().unwrap_or(Value::NULL))
        };
        match keys {
            [key] if key.is_null() => Ok(Value::NULL),
            [key] if key.as_array().is_none() => parameter(key),
            _ => flatten(keys).iter().filter(|key| !key.is_null()).map(parameter).collect(),
        }
    }

    fn type_of_declaration(&self, r#type: &Value) -> Result<TypeId, Diagnostic> {
        match (r#type.as_str(), Type::of(r#type)) {
            _ if r#type.has_secret() => Err(no_secrets("the name of a type")),
            (Some(name), _) if !name.contains(|it: char| it.is_ascii_uppercase()) => {
                self.existing_resource_type(name.trim_start_matches("::"))
            }
            (Some(name), _) => {
                self.existing_resource_type(&name.trim_start_matches("::").to_lowercase())
            }
            (_, Some(Type::Class(None))) => self.existing_resource_type("class"),
            (_, Some(Type::Resource { type_name: Some(name), title: None })) => {
                self.existing_resource_type(name)
            }
            _ => {
                Err(Diagnostic::error(format!("{} is not a type of resources", r#type.describe())))
            }
        }
    }

    /// The titles of a body, among which may be `default`.
    fn titles(&self, expression: &Expression, scope: ScopeId) -> Result<Values, Interrupt> {
        self.note_source(expression);
        let value = self.evaluate(expression, scope)?;
        let titles: Values = match value.as_array() {
            Some(items) => flatten(items).iter().cloned().collect(),
            None => smallvec![value],
        };
        let is_title = |title: &&Value| {
            title.as_str().is_some_and(|text| !text.is_empty())
                || matches!(Object::of(title), Some(Object::Default))
        };
        match titles.iter().find(|title| !is_title(title)) {
            Some(wrong) if wrong.is_null() => fail("a title is undef"),
            Some(wrong) => fail(format!(
                "a title must be a string that is not empty, but is {}",
                wrong.describe()
            )),
            None => Ok(titles),
        }
    }
}

/// Adds the `others` whose names `attributes` does not have yet.
pub fn add_missing<'a>(
    attributes: &mut Vec<Attribute>,
    others: impl Iterator<Item = &'a Attribute>,
) {
    for other in others {
        if attributes.iter().all(|own| own.name != other.name) {
            attributes.push(other.clone());
        }
    }
}
