//! The changes between two catalogs of one node. Positions and the revision do not count.

mod attributes;
mod edges;

use cm_catalog::{Catalog, Resource};
use cm_compiler::Snapshot;
use foldhash::HashMap;
use serde_json::{Value, json};

use crate::edits::Sides;
use crate::plan::{Action, Detail, Difference, Shape};
use attributes::Contents;
use edges::{EdgeChanges, Refreshes};

pub struct Comparer<'a>(Contents<'a>);

pub struct CatalogChange<'a> {
    pub shape: Shape,
    pub details: Vec<Detail>,
    pub subject: Subject<'a>,
}

pub enum Subject<'a> {
    Class(&'a str),
    Resource {
        sides: Sides<Option<&'a Resource>>,
        /// Some of the resources to which its edges differ.
        neighbours: Vec<&'a Resource>,
    },
}

impl<'a> Comparer<'a> {
    pub fn new(snapshots: Sides<&'a Snapshot>) -> Self {
        Self(Contents::new(snapshots))
    }

    /// Returns the changes in the new catalog's order, followed by the removals.
    pub fn changes<'c>(
        &self,
        catalogs @ [before, after]: Sides<&'c Catalog>,
    ) -> Vec<CatalogChange<'c>> {
        let places = new_places(catalogs);
        let mut earlier = vec![None; after.resources.len()];
        for (resource, place) in before.resources.iter().zip(&places) {
            place.iter().for_each(|place| earlier[*place] = Some(resource));
        }
        let mut edge_changes = edges::differences(catalogs, &places);
        let refreshes = Refreshes::new(after, &earlier);
        let mut changes = class_changes(catalogs);
        for (index, (new, old)) in after.resources.iter().zip(&earlier).enumerate() {
            let resources = [*old, Some(new)];
            let attributes_differ = old.is_none_or(|old| old.attributes != new.attributes);
            let mut details =
                if attributes_differ { self.0.differences(resources) } else { Vec::new() };
            details.extend(old.iter().flat_map(|old| metadata_changes(old, new)));
            let EdgeChanges { details: of_edges, neighbours } =
                edge_changes.remove(&index).unwrap_or_default();
            details.extend(of_edges);
            if attributes_differ || !details.is_empty() {
                let action = if old.is_some() { Action::Changed } else { Action::Added };
                let neighbours =
                    neighbours.into_iter().map(|index| &after.resources[index]).collect();
                let subject = Subject::Resource { sides: resources, neighbours };
                let mut change = CatalogChange::new(new.to_string(), action, details, subject);
                if attributes_differ && !new.noop {
                    change.shape.refreshes = refreshes.after(index);
                }
                changes.push(change);
            }
        }
        let removed = before.resources.iter().zip(&places).filter(|(_, place)| place.is_none());
        changes.extend(removed.map(|(old, _)| {
            CatalogChange::new(
                old.to_string(),
                Action::Removed,
                Vec::new(),
                Subject::Resource { sides: [Some(old), None], neighbours: Vec::new() },
            )
        }));
        changes
    }
}

impl<'a> CatalogChange<'a> {
    fn new(resource: String, action: Action, details: Vec<Detail>, subject: Subject<'a>) -> Self {
        let attributes = details.iter().map(|detail| detail.attribute.clone()).collect();
        Self {
            shape: Shape { resource, action, attributes, refreshes: Vec::new() },
            details,
            subject,
        }
    }
}

fn value_detail(attribute: &str, before: Value, after: Value) -> Detail {
    Detail { attribute: attribute.into(), difference: Difference::Value { before, after } }
}

/// Where each old resource is in the new catalog.
fn new_places([before, after]: Sides<&Catalog>) -> Vec<Option<usize>> {
    fn name(resource: &Resource) -> (cm_catalog::types::Kind, &str) {
        (resource.kind(), &resource.title)
    }
    if before.resources.iter().map(name).eq(after.resources.iter().map(name)) {
        return (0..after.resources.len()).map(Some).collect();
    }
    let places: HashMap<_, _> = after.resources.iter().map(name).zip(0..).collect();
    before.resources.iter().map(|old| places.get(&name(old)).copied()).collect()
}

/// Compares what a resource has besides its attributes.
fn metadata_changes(old: &Resource, new: &Resource) -> Vec<Detail> {
    let mut details = Vec::new();
    let mut compare = |name: &str, differs: bool, of: fn(&Resource) -> Value| {
        if differs && of(old) != of(new) {
            details.push(value_detail(name, of(old), of(new)));
        }
    };
    compare("noop", old.noop != new.noop, |it| json!(it.noop));
    compare("schedule", old.schedule != new.schedule, |it| json!(it.schedule));
    compare("tag", old.tags != new.tags, |it| json!(it.tags));
    compare("class", old.class != new.class, |it| json!(it.class));
    compare("instance", old.instance != new.instance, |it| json!(it.instance));
    compare("sensitive", old.sensitive != new.sensitive, |it| {
        json!(it.sensitive.iter().collect::<std::collections::BTreeSet<_>>())
    });
    details
}

fn class_changes([before, after]: Sides<&Catalog>) -> Vec<CatalogChange<'_>> {
    if before.classes == after.classes {
        return Vec::new();
    }
    let mut changes = Vec::new();
    for (action, has, lacks) in [(Action::Added, after, before), (Action::Removed, before, after)] {
        let own = has.classes.iter().filter(|class| !lacks.classes.contains(class));
        changes.extend(own.map(|class| {
            CatalogChange::new(format!("Class[{class}]"), action, Vec::new(), Subject::Class(class))
        }));
    }
    let moved = before.classes.iter().zip(&after.classes).position(|(old, new)| old != new);
    if changes.is_empty()
        && let Some(place) = moved
    {
        let class = &after.classes[place];
        let was = before.classes.iter().position(|old| old == class).map(|old| old + 1);
        let details = vec![value_detail("place", json!(was), json!(place + 1))];
        changes.push(CatalogChange::new(
            format!("Class[{class}]"),
            Action::Changed,
            details,
            Subject::Class(class),
        ));
    }
    changes
}
