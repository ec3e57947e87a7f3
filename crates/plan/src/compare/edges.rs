//! Edges and order: how they differ, and what a change sets off.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use cm_catalog::types::{Attributes, Kind};
use cm_catalog::{Catalog, Edge, EdgeKind, Resource};
use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::value_detail;
use crate::edits::Sides;
use crate::plan::{Detail, Refresh};

const TRACED_NEIGHBOURS: usize = 20;

/// How the edges to one resource, or its place in the order, differ.
#[derive(Default)]
pub struct EdgeChanges {
    pub details: Vec<Detail>,
    /// The other ends of the edges.
    pub neighbours: Vec<usize>,
}

/// Returns the differences by the resource's index in the new catalog. Only resources that both
/// catalogs have count. Otherwise one that joins a class would change all that depends on the
/// class.
pub fn differences(
    [before, after]: Sides<&Catalog>,
    places: &[Option<usize>],
) -> HashMap<usize, EdgeChanges> {
    let mut details = HashMap::<usize, EdgeChanges>::default();
    let kept: Vec<usize> = places.iter().flatten().copied().collect();
    if before.edges == after.edges
        && kept.len() == places.len()
        && kept.iter().copied().eq(0..places.len())
    {
        return details;
    }
    let name = |index: usize| after.resources[index].to_string();
    let is_kept: HashSet<usize> = kept.iter().copied().collect();
    let sides = [
        renumbered(&before.edges, |index| places[index]),
        renumbered(&after.edges, |index| is_kept.contains(&index).then_some(index)),
    ];
    let targets: BTreeSet<usize> =
        sides[0].symmetric_difference(&sides[1]).flat_map(|edge| edge.to.clone()).collect();
    for target in targets {
        let [old, new] = sides.each_ref().map(|edges| prerequisites(edges, target));
        let differing = old.keys().chain(new.keys()).filter(|from| old.get(from) != new.get(from));
        details.entry(target).or_default().neighbours.extend(differing.take(TRACED_NEIGHBOURS));
        for (attribute, kind) in [
            ("require", EdgeKind::Order),
            ("reloaded_by", EdgeKind::Reload),
            ("subscribe", EdgeKind::Restart),
        ] {
            let only_in = |one: &BTreeMap<usize, EdgeKind>, other: &BTreeMap<usize, EdgeKind>| {
                let own =
                    one.iter().filter(|(from, own)| **own == kind && other.get(from) != Some(own));
                let names: Vec<String> = own.map(|(from, _)| name(*from)).collect();
                if names.is_empty() { Value::Null } else { json!(names) }
            };
            let (lost, gained) = (only_in(&old, &new), only_in(&new, &old));
            if lost != gained {
                details
                    .entry(target)
                    .or_default()
                    .details
                    .push(value_detail(attribute, lost, gained));
            }
        }
    }
    // `kept` has the new indexes in the old order. Where they fall, a resource now runs before the
    // one that it followed.
    for pair in kept.windows(2).filter(|pair| pair[0] > pair[1]) {
        let [was, is] = ["after", "before"].map(|word| json!(format!("{word} {}", name(pair[0]))));
        details.entry(pair[1]).or_default().details.push(value_detail("order", was, is));
    }
    details
}

fn renumbered(edges: &[Edge], place: impl Fn(usize) -> Option<usize>) -> HashSet<Edge> {
    let side = |indexes: &[usize]| {
        let mut side: Vec<usize> = indexes.iter().filter_map(|index| place(*index)).collect();
        side.sort_unstable();
        side
    };
    edges
        .iter()
        .map(|edge| Edge { kind: edge.kind, from: side(&edge.from), to: side(&edge.to) })
        .collect()
}

fn prerequisites(edges: &HashSet<Edge>, target: usize) -> BTreeMap<usize, EdgeKind> {
    let mut strongest = BTreeMap::new();
    for edge in edges.iter().filter(|edge| edge.to.binary_search(&target).is_ok()) {
        for from in &edge.from {
            let kind = strongest.entry(*from).or_insert(edge.kind);
            *kind = edge.kind.max(*kind);
        }
    }
    strongest
}

pub struct Refreshes<'a> {
    catalog: &'a Catalog,
    /// What each resource was in the old catalog.
    earlier: &'a [Option<&'a Resource>],
    by_source: OnceCell<HashMap<usize, Vec<&'a Edge>>>,
}

impl<'a> Refreshes<'a> {
    pub fn new(catalog: &'a Catalog, earlier: &'a [Option<&'a Resource>]) -> Self {
        Self { catalog, earlier, by_source: OnceCell::new() }
    }

    /// What a change of this resource refreshes, directly or through others, in the order of the run.
    pub fn after(&self, changed: usize) -> Vec<Refresh> {
        let by_source = self.by_source.get_or_init(|| {
            let mut by_source = HashMap::<usize, Vec<&Edge>>::default();
            for edge in self.catalog.edges.iter().filter(|edge| edge.kind != EdgeKind::Order) {
                edge.from.iter().for_each(|from| by_source.entry(*from).or_default().push(edge));
            }
            by_source
        });
        let (mut owed, mut refreshes) = (BTreeMap::<usize, EdgeKind>::new(), Vec::new());
        let mut source = Some(changed);
        loop {
            for edge in source.and_then(|index| by_source.get(&index)).into_iter().flatten() {
                for target in &edge.to {
                    let kind = owed.entry(*target).or_insert(edge.kind);
                    *kind = edge.kind.max(*kind);
                }
            }
            let Some((index, kind)) = owed.pop_first() else { return refreshes };
            let resource = &self.catalog.resources[index];
            let effect = effect(resource, kind, self.earlier[index].is_none());
            source = effect.map(|_| index);
            refreshes
                .extend(effect.map(|effect| Refresh { resource: resource.to_string(), effect }));
        }
    }
}

fn effect(resource: &Resource, kind: EdgeKind, is_new: bool) -> Option<&'static str> {
    match (&resource.attributes, resource.kind()) {
        _ if resource.noop => None,
        (Attributes::Service(service), _) if json!(service.ensure) == "stopped" => None,
        (_, Kind::Service) if is_new => Some("starts"),
        (_, Kind::Service) if kind == EdgeKind::Reload => Some("reloads"),
        (_, Kind::Service) => Some("restarts"),
        (_, Kind::Exec) => Some("runs"),
        (Attributes::Script(script), _) if script.program.refresh => Some("refreshes"),
        (_, Kind::Mount) => Some("remounts"),
        _ => None,
    }
}
