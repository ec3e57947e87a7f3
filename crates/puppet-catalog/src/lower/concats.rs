//! Finds the `concat_file`s of a catalog by what a fragment may call them.

use std::sync::Arc;

use cm_value::Value;
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::{Catalog, Name, Resource, ResourceId, State};

pub type Targets = SmallVec<[ResourceId; 2]>;

pub struct Concats {
    by_title: HashMap<Arc<str>, ResourceId>,
    by_path: HashMap<Arc<str>, ResourceId>,
    /// A list of tags counts as one value here.
    by_tag: HashMap<Value, Targets>,
}

impl Concats {
    pub fn of(catalog: &Catalog) -> Self {
        let (by_title, by_path, by_tag) = Default::default();
        let mut concats = Self { by_title, by_path, by_tag };
        let all = catalog.type_named("concat_file").map(|it| catalog.of_type(it));
        for &id in all.into_iter().flatten().filter(|id| catalog[**id].state != State::Virtual) {
            concats.by_title.insert(catalog[id].title.clone(), id);
            concats.by_path.insert(catalog[id].path().clone(), id);
            if let Some(tag) = tag(&catalog[id]) {
                concats.by_tag.entry(tag.clone()).or_default().push(id);
            }
        }
        concats
    }

    pub fn at(&self, path: &str) -> Option<ResourceId> {
        self.by_path.get(path).copied()
    }

    /// All that a fragment goes into, in the order of their declaration.
    pub fn targets(&self, fragment: &Resource, target: Option<&str>) -> Targets {
        let tagged = tag(fragment).and_then(|tag| self.by_tag.get(tag));
        let mut found = tagged.cloned().unwrap_or_default();
        found.extend(target.and_then(|name| self.by_title.get(name).copied()));
        found.extend(target.and_then(|name| self.at(name)));
        found.sort_unstable();
        found.dedup();
        found
    }
}

pub fn tag(resource: &Resource) -> Option<&Value> {
    resource.value(&const { Name::fixed("tag") })
}
