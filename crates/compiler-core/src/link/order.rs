//! The apply order: next comes the earliest written resource whose prerequisites are done.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cm_catalog::{Edge, EdgeKind};
use cm_diagnostic::Diagnostic;

use super::Draft;
use super::implied::Pair;
use crate::meter;

const STEPS_SHOWN: usize = 12;

/// Gives the applied resources in order, and adds to `edges` the implied ones that close no cycle.
pub fn arrange(
    draft: &Draft,
    edges: &mut Vec<Edge>,
    mut implied: Vec<Pair>,
) -> Result<Vec<usize>, Diagnostic> {
    let written = edges.len();
    edges.extend(grouped(&implied));
    let stuck = match sort(draft, edges) {
        Ok(order) => return Ok(order),
        Err(stuck) => stuck,
    };
    edges.truncate(written);
    sort(draft, edges).map_err(|stuck| cycle(draft, edges, &stuck))?;

    let mut graph = Graph::new(draft.resources.len(), edges);
    implied.retain(|Pair { from, to, .. }| {
        // Only what was stuck can be on a cycle.
        let closes_cycle =
            stuck[*from] && stuck[*to] && (meter::has_run_out() || graph.reaches(*to, *from));
        if !closes_cycle {
            graph.next[*from].push(*to);
        }
        !closes_cycle
    });
    meter::check()?;
    edges.extend(grouped(&implied));
    sort(draft, edges).map_err(|stuck| cycle(draft, edges, &stuck))
}

fn grouped(pairs: &[Pair]) -> Vec<Edge> {
    let mut pairs: Vec<_> = pairs.iter().map(|pair| (pair.from, pair.kind, pair.to)).collect();
    pairs.sort();
    pairs.dedup();
    let by_source = pairs.chunk_by(|one, other| (one.0, one.1) == (other.0, other.1));
    let edge = |pairs: &[(usize, EdgeKind, usize)]| {
        let (from, kind, _) = pairs[0];
        Edge { kind, from: vec![from], to: pairs.iter().map(|(.., to)| *to).collect() }
    };
    by_source.map(edge).collect()
}

/// The resources, and after them one junction for each edge, between its two sides.
struct Graph {
    next: Vec<Vec<usize>>,
}

impl Graph {
    fn new(resources: usize, edges: &[Edge]) -> Self {
        let mut next = vec![Vec::new(); resources];
        for edge in edges {
            let junction = next.len();
            edge.from.iter().for_each(|from| next[*from].push(junction));
            next.push(edge.to.clone());
        }
        Self { next }
    }

    fn reaches(&self, start: usize, goal: usize) -> bool {
        let (mut seen, mut pending) = (foldhash::HashSet::default(), vec![start]);
        while let Some(node) = pending.pop() {
            if node == goal {
                return true;
            }
            pending.extend(self.next[node].iter().filter(|next| seen.insert(**next)));
        }
        false
    }
}

/// On a cycle, the error says of each resource whether it never became ready.
fn sort(draft: &Draft, edges: &[Edge]) -> Result<Vec<usize>, Vec<bool>> {
    let count = draft.resources.len();
    let runs_forward = |edge: &Edge| edge.from.iter().max() < edge.to.iter().min();
    if edges.iter().all(runs_forward) && draft.resources.is_sorted_by_key(|it| it.place) {
        return Ok(draft.applied().map(|(index, _)| index).collect());
    }
    let graph = Graph::new(count, edges);
    let mut waiting = vec![0_usize; graph.next.len()];
    graph.next.iter().flatten().for_each(|node| waiting[*node] += 1);
    // A junction has no place, and so goes before every resource.
    let turn = |node: usize| Reverse((draft.resources.get(node).map(|it| it.place), node));
    let free = draft.applied().map(|(index, _)| index).filter(|index| waiting[*index] == 0);
    let mut ready: BinaryHeap<_> = free.map(turn).collect();
    let mut order = Vec::with_capacity(count);
    while let Some(Reverse((_, node))) = ready.pop() {
        if node < count {
            order.push(node);
        }
        for next in &graph.next[node] {
            waiting[*next] -= 1;
            if waiting[*next] == 0 {
                ready.push(turn(*next));
            }
        }
    }
    let stuck: Vec<bool> = waiting[..count].iter().map(|left| *left > 0).collect();
    if stuck.contains(&true) { Err(stuck) } else { Ok(order) }
}

/// Whatever is stuck waits for something else that is, so walking backwards must come round.
fn cycle(draft: &Draft, edges: &[Edge], stuck: &[bool]) -> Diagnostic {
    let mut waits_for = vec![None; stuck.len()];
    for edge in edges {
        let blocker = edge.from.iter().copied().find(|from| stuck[*from]);
        edge.to.iter().for_each(|to| waits_for[*to] = waits_for[*to].or(blocker));
    }
    let start = stuck.iter().position(|stuck| *stuck);
    let walk = |start| std::iter::successors(start, |index: &usize| waits_for[*index]);
    let on_cycle = walk(start).nth(stuck.len());
    let rest = walk(on_cycle).skip(1).take_while(|index| Some(*index) != on_cycle);
    let mut path: Vec<usize> = on_cycle.into_iter().chain(rest).collect();
    path.reverse();
    let earliest = path.iter().enumerate().min_by_key(|(_, index)| **index).map_or(0, |(at, _)| at);
    path.rotate_left(earliest);

    let shown: Vec<_> =
        path.iter().take(STEPS_SHOWN).map(|index| &draft.resources[*index]).collect();
    let mut names: Vec<String> = shown.iter().map(|it| it.resource.to_string()).collect();
    if path.len() > STEPS_SHOWN {
        names.push(format!("{} more", path.len() - STEPS_SHOWN));
    }
    names.extend(names.first().cloned());
    let error = Diagnostic::error(format!("the order has a cycle: {}", names.join(" -> ")))
        .at(shown.first().map(|it| it.position))
        .hint(
            "remove one of these edges; an edge to a class or instance reaches all that is in it",
        );
    shown.iter().fold(error, |error, it| {
        let within = it.resource.instance.as_ref().or(it.resource.class.as_ref());
        let within: String = within.iter().map(|name| format!(", in {name}")).collect();
        error.note(format!("{} is declared at {}{within}", it.resource, it.position))
    })
}
