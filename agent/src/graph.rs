//! The catalog's edges, as a run uses them: which resources a failure holds up, and which a change
//! refreshes.

use cm_catalog::{Catalog, EdgeKind};

use crate::state::RefreshKind;
use crate::types;

/// The resource, by its index, that keeps its dependents from being applied. A failure outranks
/// a wait.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Blocker {
    Pending(usize),
    Failed(usize),
}

pub(crate) struct Graph<'a> {
    catalog: &'a Catalog,
    /// The edges into and out of each resource, as indexes into the catalog's edges.
    incoming: Vec<Vec<usize>>,
    outgoing: Vec<Vec<usize>>,
    /// The resource that blocks each edge, if one does.
    blockers: Vec<Option<Blocker>>,
}

impl<'a> Graph<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        let mut incoming = vec![Vec::new(); catalog.resources.len()];
        let mut outgoing = incoming.clone();
        for (index, edge) in catalog.edges.iter().enumerate() {
            edge.from.iter().for_each(|from| outgoing[*from].push(index));
            edge.to.iter().for_each(|to| incoming[*to].push(index));
        }
        Self { catalog, incoming, outgoing, blockers: vec![None; catalog.edges.len()] }
    }

    pub fn blocker(&self, resource: usize) -> Option<Blocker> {
        self.incoming[resource].iter().filter_map(|edge| self.blockers[*edge]).max()
    }

    /// Holds up the direct dependents of `resource`, which pass it on when their turn comes.
    pub fn block_after(&mut self, resource: usize, blocker: Blocker) {
        for edge in &self.outgoing[resource] {
            let held = &mut self.blockers[*edge];
            if !matches!(held, Some(Blocker::Failed(_))) {
                *held = Some(blocker);
            }
        }
    }

    /// Whether `resource` depends on one at `first` or later.
    pub fn depends_from(&self, resource: usize, first: usize) -> bool {
        let mut edges = self.incoming[resource].iter().map(|edge| &self.catalog.edges[*edge]);
        edges.any(|edge| edge.from.last().is_some_and(|last| *last >= first))
    }

    /// The resources that a change of `resource` refreshes.
    pub fn refreshed_by(&self, resource: usize) -> Vec<(usize, RefreshKind)> {
        let mut targets = Vec::new();
        for edge in self.outgoing[resource].iter().map(|edge| &self.catalog.edges[*edge]) {
            let kind = match edge.kind {
                EdgeKind::Order => continue,
                EdgeKind::Reload => RefreshKind::Reload,
                EdgeKind::Restart => RefreshKind::Restart,
            };
            let refreshes = |to: &&usize| types::refreshes(&self.catalog.resources[**to]);
            targets.extend(edge.to.iter().filter(refreshes).map(|to| (*to, kind)));
        }
        targets
    }
}
