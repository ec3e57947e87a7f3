//! The edges that nobody has to write.

use std::collections::BTreeSet;

use cm_catalog::types::{Attributes, Implied, Kind, MountEnsure, Unit};
use cm_catalog::{Edge, EdgeKind};
use cm_diagnostic::Diagnostic;
use foldhash::HashMap;

use super::Draft;
use super::draft::Role;
use crate::limits::IMPLIED_EDGES;
use crate::meter;

#[derive(Debug, Clone, Copy)]
pub struct Pair {
    pub kind: EdgeKind,
    pub from: usize,
    pub to: usize,
}

/// The implied edges, in order. Where some form a cycle, the last of them is left out.
pub struct Pairs(pub Vec<Pair>);

impl Pairs {
    pub fn add(&mut self, pair: Pair) -> Result<(), Diagnostic> {
        if pair.from != pair.to {
            self.0.push(pair);
        }
        check_count(self.0.len())
    }
}

fn check_count(pairs: usize) -> Result<(), Diagnostic> {
    if pairs <= IMPLIED_EDGES {
        return Ok(());
    }
    Err(Diagnostic::error(format!("the catalog implies more than {IMPLIED_EDGES} edges"))
        .hint("look for two large sets of resources that depend on each other"))
}

pub fn find(draft: &Draft, written: &[Edge]) -> Result<Pairs, Diagnostic> {
    let resource = |index: usize| &draft.resources[index].resource;
    let is_applied = |index: &usize| matches!(draft.resources[*index].role, Role::Applied);
    let titled = |kind, title: &str| draft.titled(kind, title).filter(is_applied);
    let all = |kind| {
        let all = draft.titles(kind).into_iter().flat_map(|titles| titles.values().copied());
        all.filter(is_applied).collect::<BTreeSet<usize>>()
    };
    let mut by_kind: HashMap<Kind, BTreeSet<usize>> = HashMap::default();
    let mut absent: HashMap<Kind, Vec<usize>> = HashMap::default();
    let mut by_unit: HashMap<&str, Vec<usize>> = HashMap::default();
    for index in all(Kind::Unit) {
        by_unit.entry(Unit::split_title(&resource(index).title).0).or_default().push(index);
    }
    let (mut pairs, mut implied) = (Vec::with_capacity(draft.len()), Vec::new());
    // Weak pairs come last, so they are the first to give way on a cycle.
    let mut weak = Vec::new();
    for (index, own) in draft.applied() {
        own.attributes.implied(&own.title, &mut implied);
        for prerequisite in implied.drain(..) {
            check_count(pairs.len() + weak.len())?;
            meter::check()?;
            let mut add = |other: usize, kind, reverse: bool| {
                let (from, to) = if reverse { (index, other) } else { (other, index) };
                if from != to {
                    pairs.push(Pair { kind, from, to });
                }
            };
            let after = |other: &usize| {
                add(
                    *other,
                    EdgeKind::Order,
                    goes_first(&own.attributes, &resource(*other).attributes),
                );
            };
            let before = |&to: &usize| Pair { kind: EdgeKind::Order, from: index, to };
            match prerequisite {
                Implied::Resource(kind, title) => {
                    titled(kind, &title).iter().for_each(after);
                }
                Implied::Parent(path) => {
                    // Each parent is hashed whole, and Linux has no longer path.
                    let start = &path.as_bytes()[..path.len().min(4096)];
                    let slashes = memchr::memrchr_iter(b'/', start);
                    let mut parents = slashes.map(|end| &path[..end]);
                    parents.find_map(|path| titled(Kind::File, path)).iter().for_each(after);
                }
                Implied::All(kind) => {
                    by_kind.entry(kind).or_insert_with(|| all(kind)).iter().for_each(after)
                }
                Implied::BeforeAll(kind) if !written.iter().any(|it| it.to.contains(&index)) => {
                    weak.extend(
                        by_kind.entry(kind).or_insert_with(|| all(kind)).iter().map(before),
                    );
                }
                Implied::BeforeAll(_) => {}
                Implied::BeforeAbsent(kind) => {
                    let is_absent = |index: &usize| resource(*index).attributes.is_absent();
                    let has_namesake = |other: &usize| {
                        titled(own.kind(), &resource(*other).title).as_ref().is_some_and(is_absent)
                    };
                    let gather = || {
                        all(kind)
                            .into_iter()
                            .filter(|it| is_absent(it) && !has_namesake(it))
                            .collect()
                    };
                    weak.extend(absent.entry(kind).or_insert_with(gather).iter().map(before));
                }
                Implied::Units { unit, stopping } => {
                    let names = [Unit::template_of(&unit), Some(unit)].into_iter().flatten();
                    for other in names.filter_map(|name| by_unit.get(&*name)).flatten() {
                        let goes = resource(*other).attributes.is_absent()
                            && Unit::split_title(&resource(*other).title).1.is_none();
                        let reverse = stopping && goes;
                        let is_quiet = matches!(&resource(*other).attributes, Attributes::Unit(unit) if unit.restart == Some(false));
                        add(
                            *other,
                            if reverse || is_quiet { EdgeKind::Order } else { EdgeKind::Restart },
                            reverse,
                        );
                    }
                }
            }
        }
    }
    let mut pairs = Pairs(pairs);
    add_those_of_languages(draft, &mut pairs)?;
    pairs.0.extend(weak);
    Ok(pairs)
}

fn add_those_of_languages(draft: &Draft, pairs: &mut Pairs) -> Result<(), Diagnostic> {
    for (first, then) in &draft.implied {
        meter::check()?;
        let later = draft.flatten(&[*then]);
        for from in draft.flatten(&[*first]) {
            later.iter().try_for_each(|&to| pairs.add(Pair { kind: EdgeKind::Order, from, to }))?;
        }
    }
    Ok(())
}

/// Whether a resource has to go before what it depends on, because that is taken away.
fn goes_first(dependent: &Attributes, prerequisite: &Attributes) -> bool {
    let is_unmounted = |attributes: &Attributes| matches!(attributes, Attributes::Mount(mount) if mount.ensure == Some(MountEnsure::Unmounted));
    prerequisite.is_absent()
        || is_unmounted(prerequisite) && (dependent.is_absent() || is_unmounted(dependent))
}
