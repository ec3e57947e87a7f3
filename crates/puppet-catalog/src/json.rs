//! What was declared, in the shape of Puppet's catalog.

use std::collections::BTreeSet;

use cm_catalog::capitalised;
use cm_compiler_core::{Compilation, meter};
use cm_diagnostic::Diagnostic;
use cm_puppet_value::{Object, Type, catalog_json};
use cm_value::{REDACTED, Secrets, Value};
use serde_json::{Map, Value as Json, json};

use crate::{Catalog, Name, Reference, ResourceId, State, TypeKind};

/// The classes and resources of other languages follow Puppet's own, with cm's attributes.
pub fn to_json(
    catalog: &Catalog,
    compilation: &Compilation,
    secrets: Secrets,
) -> Result<Json, Diagnostic> {
    let is_listed = |id: &ResourceId| {
        catalog[*id].state != State::Virtual
            && !matches!(catalog.type_of(*id).kind, TypeKind::Foreign)
    };
    let resources = catalog.ids().filter(is_listed).map(|id| {
        // The JSON has a copy of all that the values share.
        let weight = catalog[id].attributes.iter().map(|it| it.value.weight() as usize).sum();
        meter::make_room(weight).map(|()| resource(catalog, id, secrets))
    });
    let mut resources = resources.collect::<Result<Vec<_>, _>>()?;
    let reference = |id| format!("{}[{}]", type_name(catalog, id), title(catalog, id, secrets));
    let mut seen = BTreeSet::new();
    let edges = catalog
        .containment
        .iter()
        .filter(|edge| is_listed(&edge.0) && is_listed(&edge.1) && seen.insert(**edge));
    let mut edges: Vec<Json> = edges
        .map(|(source, target)| json!({"source": reference(*source), "target": reference(*target)}))
        .collect();

    let classes = compilation.classes();
    for (name, _) in &classes {
        if catalog.find_reference(&Reference::new("class", name)).is_none() {
            resources.push(
                json!({"type": "Class", "title": capitalised(name), "tags": ["class", name]}),
            );
        }
    }
    for foreign in compilation.resources() {
        let class = foreign.class.as_deref().map(|name| format!("Class[{}]", capitalised(name)));
        let source = class.unwrap_or_else(|| "Class[main]".into());
        edges.push(json!({"source": source, "target": foreign.to_string()}));
        resources.push(foreign_resource(&foreign, secrets));
    }
    let classes: Vec<_> = classes.into_iter().map(|(name, _)| name).collect();
    let mut json = json!({"name": compilation.node, "classes": classes});
    (json["resources"], json["edges"]) = (resources.into(), edges.into());
    Ok(json)
}

/// The parameters of a resource, and the names of those that are `Sensitive`.
pub(crate) fn parameters(
    catalog: &Catalog,
    id: ResourceId,
    secrets: Secrets,
) -> (Map<String, Json>, Vec<String>) {
    let resource = &catalog[id];
    let (mut parameters, mut sensitive) = (Map::new(), Vec::new());
    let mut key = Some(&const { Name::fixed("name") });
    if let TypeKind::Native(schema) = &catalog.type_of(id).kind {
        if let [only] = schema.keys.as_slice() {
            key = Some(only);
        }
        // The title was checked when the resource was declared.
        drop(schema.read_title(&resource.title, |name, text| {
            let value = Value::from(text).secret_if(resource.has_secret_title);
            if Some(name) != key
                || *text != *resource.title
                || resource.title_of_other_type.is_some()
            {
                parameters.insert(name.to_string(), value.to_json(secrets));
            }
        }));
    } else if resource.title_of_other_type.is_some() {
        parameters.insert("name".into(), title(catalog, id, secrets).into());
    }
    for attribute in resource.attributes.iter().filter(|it| !it.value.is_null()) {
        // `name` stands for the key of a type that calls it otherwise.
        let name = key.filter(|_| &*attribute.name == "name").unwrap_or(&attribute.name);
        let mut value = &attribute.value;
        if let Some(Object::Sensitive(inner)) = Object::of(value) {
            sensitive.push(attribute.name.to_string());
            value = inner;
        }
        if Some(name) == key && value.as_str() == Some(&title(catalog, id, Secrets::Show)) {
            parameters.shift_remove(&**name);
        } else if !value.is_null() {
            parameters.insert(name.to_string(), catalog_json(&flattened(name, value), secrets));
        }
    }
    (parameters, sensitive)
}

fn resource(catalog: &Catalog, id: ResourceId, secrets: Secrets) -> Json {
    let (resource, (parameters, sensitive)) = (&catalog[id], parameters(catalog, id, secrets));
    let mut json = json!({
        "type": type_name(catalog, id),
        "title": title(catalog, id, secrets),
        "tags": catalog.tags(id),
        "exported": resource.is_exported,
    });
    if id > Catalog::MAIN_CLASS {
        json["file"] = resource.position.file.as_str().into();
        json["line"] = resource.position.line.into();
    }
    if !parameters.is_empty() {
        json["parameters"] = parameters.into();
    }
    if !sensitive.is_empty() {
        json["sensitive_parameters"] = sensitive.into();
    }
    json
}

/// Puppet flattens the lists of relationships, and any other that holds a reference.
fn flattened(name: &str, value: &Value) -> Value {
    fn leaves<'a>(value: &'a Value, all: &mut Vec<&'a Value>) {
        match value.as_array() {
            Some(items) => items.iter().for_each(|item| leaves(item, all)),
            None => all.push(value),
        }
    }
    let is_relationship = matches!(name, "before" | "notify" | "require" | "subscribe");
    if value.as_array().is_none() || !is_relationship && !value.has_rich() {
        return value.clone();
    }
    let mut all = Vec::new();
    leaves(value, &mut all);
    let is_reference =
        |it: &&Value| matches!(Type::of(it), Some(Type::Class(_) | Type::Resource { .. }));
    if !is_relationship && !all.iter().any(is_reference) {
        return value.clone();
    }
    all.into_iter().filter(|it| !is_relationship || !it.is_null()).cloned().collect()
}

fn foreign_resource(resource: &cm_catalog::Resource, secrets: Secrets) -> Json {
    let mut parameters = json!(resource.attributes);
    for name in resource.sensitive.iter().filter(|_| secrets == Secrets::Redact) {
        parameters[name] = REDACTED.into();
    }
    let tags: Vec<&str> =
        [resource.kind().name()].into_iter().chain(resource.class.as_deref()).collect();
    json!({
        "type": resource.kind().to_string(),
        "title": resource.title,
        "tags": tags,
        "parameters": parameters,
        "sensitive_parameters": resource.sensitive,
    })
}

fn type_name(catalog: &Catalog, id: ResourceId) -> String {
    capitalised(&catalog.type_of(id).name)
}

fn title(catalog: &Catalog, id: ResourceId, secrets: Secrets) -> String {
    match catalog.type_of(id).kind {
        TypeKind::Class if id != Catalog::MAIN_CLASS => capitalised(&catalog[id].title),
        _ => catalog[id].title_value().to_text(secrets).into_owned(),
    }
}
