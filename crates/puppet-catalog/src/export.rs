//! An exported resource in the form in which other nodes get it, which is that of a PuppetDB.

use cm_api::Export;
use cm_catalog::NodeName;
use cm_compiler_core::declaration::no_secrets;
use cm_compiler_core::{meter, secret_in_export};
use cm_diagnostic::Diagnostic;
use cm_value::{Kind, Secrets, Value};
use serde_json::{Map, Value as Json};

use crate::{Attribute, Catalog, ResourceId, TypeKind, json, to_data};

/// The lists whose order means nothing, and which a PuppetDB therefore has sorted.
const UNORDERED: [&str; 7] = ["alias", "audit", "before", "notify", "require", "subscribe", "tag"];

/// The export has the parameters as they were given, and references as text.
pub fn to_export(catalog: &Catalog, id: ResourceId, node: &NodeName) -> Result<Export, Diagnostic> {
    let resource = &catalog[id];
    if resource.has_secret_title {
        return Err(no_secrets("the title of an export").hint("pass it through `cm::reveal`"));
    }
    for attribute in &resource.attributes {
        check(attribute).map_err(|error| error.at(attribute.position))?;
    }
    let (mut parameters, _) = json::parameters(catalog, id, Secrets::Redact);
    add_key_as_alias(catalog, id, &mut parameters);
    for name in UNORDERED {
        if let Some(Json::Array(items)) = parameters.get_mut(name) {
            items.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
        }
    }
    Ok(Export {
        node: node.clone(),
        define: catalog.type_of(id).name.to_string(),
        title: resource.title.to_string(),
        tags: catalog.tags(id).into_iter().collect(),
        parameters,
    })
}

fn check(Attribute { name, value, .. }: &Attribute) -> Result<(), Diagnostic> {
    fn has_binary(value: &Value) -> bool {
        matches!(value.kind(), Kind::Binary(_)) || value.parts().any(has_binary)
    }
    // The JSON has a copy of all that the value shares.
    meter::make_room((value.weight() as usize).saturating_mul(2))?;
    let data = to_data(value)?;
    if data.has_secret() {
        return Err(secret_in_export(name, "cm::reveal"));
    }
    if has_binary(&data) {
        return Err(Diagnostic::error(format!("`{name}` of an export cannot be binary"))
            .hint("export a `source`, or text"));
    }
    Ok(())
}

/// A resource whose one key differs from its title has that key among its aliases.
fn add_key_as_alias(catalog: &Catalog, id: ResourceId, parameters: &mut Map<String, Json>) {
    let key = match &catalog.type_of(id).kind {
        TypeKind::Native(schema) => match schema.keys.as_slice() {
            [key] if !schema.allows_equal_keys => Some(&**key),
            _ => None,
        },
        _ => Some("name"),
    };
    let mut aliases = match parameters.shift_remove("alias") {
        Some(Json::Array(aliases)) => aliases,
        single => Vec::from_iter(single),
    };
    let name = key.and_then(|key| parameters.get(key)).filter(|name| !aliases.contains(name));
    aliases.extend(name.cloned());
    if !aliases.is_empty() {
        parameters.insert("alias".into(), aliases.into());
    }
}
