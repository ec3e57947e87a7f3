//! Turns what was declared into a flat list of resources in apply order, with their edges.

mod draft;
mod edges;
mod expand;
mod fragments;
mod implied;
mod order;
mod reference;

use std::collections::BTreeSet;

use cm_catalog::{Edge, Resource};
use cm_diagnostic::Diagnostic;
use draft::Declared;
pub use draft::{Draft, Member, Members, Meta, Names, Placeholder, ROOM};
pub use reference::{Reference, capitalised, container_name, spell_container_name};

pub fn link(mut draft: Draft) -> Result<(Vec<Resource>, Vec<Edge>), Vec<Diagnostic>> {
    let none = |errors: Vec<Diagnostic>| if errors.is_empty() { Ok(()) } else { Err(errors) };
    none(draft.check())?;
    none(expand::expand(&mut draft))?;
    draft.spread_tags_and_noop();
    let mut edges = edges::resolve(&draft)?;
    let mut implied = implied::find(&draft, &edges);
    implied.extend(fragments::through_instances(&draft));
    let order = order::arrange(&draft, &mut edges, implied).map_err(|e| vec![e])?;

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
        return Ok((draft.resources.into_iter().map(finished).collect(), edges));
    }
    let mut unplaced: Vec<_> = draft.resources.into_iter().map(Some).collect();
    let resources = order.iter().filter_map(|index| unplaced[*index].take());
    Ok((resources.map(finished).collect(), edges))
}
