//! A catalog as a test sees it: by reference, each resource's attributes and edges, in apply order.
//! It has no positions, so moving an entry in its file changes no snapshot.

use cm_catalog::{Catalog, EdgeKind, REDACTED};
use cm_value::Secrets;
use serde_json::{Map, Value};

/// The keys whose lists come from edges, and the tags.
pub const SETS: [&str; 4] = ["before", "notify", "reload", "tag"];

pub struct View {
    /// The resources by reference, with their secrets in the clear.
    pub resources: Map<String, Value>,
    pub redacted: Map<String, Value>,
}

impl View {
    pub fn of(catalog: &Catalog) -> serde_json::Result<Self> {
        let mut view = Self { resources: Map::new(), redacted: Map::new() };
        for (index, resource) in catalog.resources.iter().enumerate() {
            let mut fields: Map<String, Value> =
                serde_json::from_value(serde_json::to_value(&resource.attributes)?)?;
            fields.retain(|_, value| !value.is_null());
            let [before, notify, reload] = [EdgeKind::Order, EdgeKind::Restart, EdgeKind::Reload]
                .map(|kind| successors(catalog, index, kind));
            let tags = resource.tags.iter().map(ToString::to_string).collect();
            for (key, set) in SETS.into_iter().zip([before, notify, reload, tags]) {
                if !set.is_empty() {
                    fields.insert(key.into(), set.into());
                }
            }
            if resource.noop {
                fields.insert("noop".into(), true.into());
            }
            view.resources.insert(resource.to_string(), fields.clone().into());
            fields.extend(resource.sensitive.iter().map(|name| ((*name).into(), REDACTED.into())));
            view.redacted.insert(resource.to_string(), fields.into());
        }
        Ok(view)
    }

    pub fn snapshot(&self) -> String {
        cm_value::yaml::to_yaml(&cm_value::Map::from(&self.redacted).into(), Secrets::Redact)
    }
}

fn successors(catalog: &Catalog, index: usize, kind: EdgeKind) -> Vec<String> {
    let edges = catalog.edges.iter();
    let edges = edges.filter(|edge| edge.kind == kind && edge.from.binary_search(&index).is_ok());
    let mut indexes: Vec<usize> = edges.flat_map(|edge| edge.to.iter().copied()).collect();
    indexes.sort_unstable();
    indexes.dedup();
    indexes.into_iter().map(|index| catalog.resources[index].to_string()).collect()
}
