//! Lets order pass through classes and instances that hold no resource.

use std::collections::BTreeMap;

use cm_catalog::{Edge, EdgeKind};
use cm_diagnostic::Diagnostic;

use super::ends::Ends;

/// Joins what comes before each stand-in to what comes after it, and takes it out. The stand-ins are
/// the indexes from `first` on, and `passed` has the most that each passes on.
pub fn remove(
    mut edges: Vec<Edge>,
    first: usize,
    passed: &[EdgeKind],
    ends: &mut Ends,
) -> Result<Vec<Edge>, Diagnostic> {
    // The last stand-in is removed first: being the largest index, it ends each side that holds it.
    let last_of = |edge: &Edge| edge.from.last().max(edge.to.last())?.checked_sub(first);
    let count = passed.len();
    let mut waiting = vec![Vec::new(); count];
    let mut touched: Vec<usize> = (0..if count > 0 { edges.len() } else { 0 }).collect();
    for number in (0..count).rev() {
        for index in touched {
            last_of(&edges[index]).into_iter().for_each(|last| waiting[last].push(index));
        }
        touched = std::mem::take(&mut waiting[number]);
        let (mut entering, mut leaving) = (Vec::new(), Vec::new());
        for &index in &touched {
            let is_it = |last: &mut usize| *last == first + number;
            leaving.extend(edges[index].from.pop_if(is_it).map(|_| index));
            entering.extend(edges[index].to.pop_if(is_it).map(|_| index));
        }
        if entering.is_empty() || leaving.is_empty() {
            continue;
        }
        let before = by_kind(entering.iter().map(|it| (edges[*it].kind, &edges[*it].from)));
        let after = by_kind(leaving.iter().map(|it| (edges[*it].kind, &edges[*it].to)));
        for ((one, from), (other, to)) in
            before.iter().flat_map(|a| after.iter().map(move |b| (a, b)))
        {
            ends.add(from.len() + to.len())?;
            touched.push(edges.len());
            let kind = passed[number].min(*one).min(*other);
            edges.push(Edge { kind, from: from.clone(), to: to.clone() });
        }
    }
    edges.retain(|edge| !edge.from.is_empty() && !edge.to.is_empty());
    Ok(edges)
}

/// Merges the sides into one for each kind of edge. An edge for each pair of sides would multiply from one stand-in to the next.
fn by_kind<'a>(
    sides: impl Iterator<Item = (EdgeKind, &'a Vec<usize>)>,
) -> BTreeMap<EdgeKind, Vec<usize>> {
    let mut merged: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    sides.for_each(|(kind, side)| merged.entry(kind).or_default().extend(side));
    for side in merged.values_mut() {
        side.sort();
        side.dedup();
    }
    merged
}
