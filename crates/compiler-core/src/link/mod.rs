//! Turns what was declared into a flat list of resources in apply order, with their edges.

mod draft;
mod duplicates;
mod edges;
mod ends;
mod expand;
mod fragments;
mod implied;
mod noop;
mod order;
mod reference;
mod stand_ins;

use std::collections::BTreeSet;

use cm_catalog::{Edge, Resource};
use cm_diagnostic::Diagnostic;
use draft::Declared;
pub use draft::{Draft, Member, Members, Meta, Names, Place, Placeholder, ROOM};
pub use noop::Noop;
pub use reference::{Reference, Relation, container_name};

use crate::meter;

pub struct Linked {
    pub resources: Vec<Resource>,
    pub edges: Vec<Edge>,
    pub warnings: Vec<Diagnostic>,
}

pub fn link(mut draft: Draft) -> Result<Linked, Vec<Diagnostic>> {
    let one = |error| vec![error];
    let none = |errors: Vec<Diagnostic>| {
        meter::check().map_err(one)?;
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    };
    none(draft.check())?;
    none(expand::expand(&mut draft))?;
    draft.spread_tags().map_err(one)?;
    let warnings = noop::spread(&mut draft).map_err(one)?;
    let mut edges = edges::resolve(&draft)?;
    let mut implied = implied::find(&draft, &edges).map_err(one)?;
    fragments::add_edges(&draft, &mut implied).map_err(one)?;
    duplicates::add_edges(&draft, &mut implied).map_err(one)?;
    let order = order::arrange(&draft, &mut edges, implied.0).map_err(one)?;

    let mut rank = vec![0; draft.resources.len()];
    order.iter().enumerate().for_each(|(position, index)| rank[*index] = position);
    let ranked = |side: Vec<usize>| {
        let mut side: Vec<usize> = side.into_iter().map(|index| rank[index]).collect();
        side.sort_unstable();
        side
    };
    let edges = edges.into_iter().map(|edge| (ranked(edge.to), ranked(edge.from), edge.kind));
    let edges: BTreeSet<_> = edges.collect();
    let edges = edges.into_iter().map(|(to, from, kind)| Edge { kind, from, to }).collect();

    let finished = |it: Declared| Resource { noop: it.noop == Some(true), ..it.resource };
    if order.iter().copied().eq(0..draft.len()) {
        let resources = draft.resources.into_iter().map(finished).collect();
        return Ok(Linked { resources, edges, warnings });
    }
    let mut unplaced: Vec<_> = draft.resources.into_iter().map(Some).collect();
    let resources = order.iter().filter_map(|index| unplaced[*index].take());
    Ok(Linked { resources: resources.map(finished).collect(), edges, warnings })
}
