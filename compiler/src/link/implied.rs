//! The edges that nobody has to write.

use cm_catalog::EdgeKind;
use cm_catalog::types::{Attributes, Implied, Kind, Unit};
use foldhash::HashMap;

use super::Draft;

#[derive(Debug, Clone, Copy)]
pub struct Pair {
    pub kind: EdgeKind,
    pub from: usize,
    pub to: usize,
}

pub fn find(draft: &Draft) -> Vec<Pair> {
    let mut by_title: HashMap<(Kind, &str), usize> = HashMap::default();
    by_title.reserve(draft.resources.len());
    let mut by_kind: HashMap<Kind, Vec<usize>> = HashMap::default();
    let mut by_unit: HashMap<&str, Vec<usize>> = HashMap::default();
    for (index, resource) in draft.applied() {
        by_title.insert((resource.kind(), &resource.title), index);
        by_kind.entry(resource.kind()).or_default().push(index);
        if resource.kind() == Kind::Unit {
            by_unit.entry(Unit::split_title(&resource.title).0).or_default().push(index);
        }
    }
    let resource = |index: usize| &draft.resources[index].resource;
    let (mut pairs, mut implied) = (Vec::new(), Vec::new());
    for (index, own) in draft.applied() {
        own.attributes.implied(&own.title, &mut implied);
        for prerequisite in implied.drain(..) {
            let mut add = |other: usize, kind, reverse: bool| {
                let (from, to) = if reverse { (index, other) } else { (other, index) };
                pairs.extend((from != to).then_some(Pair { kind, from, to }));
            };
            let mut after = |other: &usize| {
                add(*other, EdgeKind::Order, resource(*other).attributes.is_absent());
            };
            match prerequisite {
                Implied::Resource(kind, title) => {
                    by_title.get(&(kind, &*title)).into_iter().for_each(after);
                }
                Implied::Parent(path) => {
                    let mut parents = path.rmatch_indices('/').map(|(end, _)| &path[..end]);
                    parents.find_map(|path| by_title.get(&(Kind::File, path))).map(&mut after);
                }
                Implied::All(kind) => by_kind.get(&kind).into_iter().flatten().for_each(after),
                Implied::Units { unit, stopping } => {
                    let names = [template_of(&unit), Some(unit)].into_iter().flatten();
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
    pairs
}

/// `app@.service` for `app@one.service`.
fn template_of(unit: &str) -> Option<String> {
    let (name, rest) = unit.split_once('@')?;
    let (instance, suffix) = rest.rsplit_once('.')?;
    (!instance.is_empty()).then(|| format!("{name}@.{suffix}"))
}
