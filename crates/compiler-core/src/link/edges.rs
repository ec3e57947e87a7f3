//! Resolves the written edges into sets of resources.

use cm_catalog::Edge;
use cm_diagnostic::Diagnostic;
use foldhash::HashMap;
use indexmap::IndexMap;

use super::draft::Role;
use super::reference::Target;
use super::{Draft, Member, Reference, Relation, stand_ins};
use crate::limits::{EDGE_ENDS, ERRORS};
use crate::meter;

pub fn resolve(draft: &Draft) -> Result<Vec<Edge>, Vec<Diagnostic>> {
    let mut resolver =
        Resolver { draft, edges: Vec::new(), ends: Ends::default(), stand_ins: HashMap::default() };
    // All the resources that require one class become one edge, so its resources are listed once.
    let mut by_target: IndexMap<(Relation, Member), Vec<Member>> = IndexMap::new();
    let mut errors = Vec::new();
    for (members, meta) in &draft.annotations {
        for Reference { relation, target, position } in &meta.references {
            meter::check().map_err(|error| vec![error.at(*position)])?;
            if errors.len() == ERRORS {
                return Err(errors);
            }
            let target = match target {
                Target::Resource(kind, title) => {
                    draft.find_resource(*kind, title).map(Member::Resource)
                }
                Target::Container(name) => draft.find_container(name),
                Target::Tag(tag) => {
                    resolver.add(*relation, members, &draft.tagged(tag), true)?;
                    continue;
                }
            };
            match target {
                Ok(target) => by_target.entry((*relation, target)).or_default().extend(members),
                Err(error) => {
                    let error = error.at(*position);
                    if !errors.contains(&error) {
                        errors.push(error);
                    }
                }
            }
        }
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    for ((relation, target), members) in by_target {
        let (fragments, others): (Vec<_>, Vec<_>) =
            members.iter().partition(|member| resolver.file_of(**member).is_some());
        resolver.add(relation, &fragments, &[target], true)?;
        resolver.add(relation, &others, &[target], resolver.file_of(target).is_some())?;
    }
    resolver.finish().map_err(|error| vec![error])
}

struct Resolver<'a> {
    draft: &'a Draft,
    edges: Vec<Edge>,
    ends: Ends,
    /// An index beyond the resources for each empty container, so that order passes through it.
    stand_ins: HashMap<usize, usize>,
}

impl Resolver<'_> {
    /// With `spare_self`, a resource on both sides is no cycle: it did not name itself.
    fn add(
        &mut self,
        relation: Relation,
        own: &[Member],
        targets: &[Member],
        spare_self: bool,
    ) -> Result<(), Vec<Diagnostic>> {
        if own.is_empty() {
            return Ok(());
        }
        let (own, mut targets) = (self.side(own), self.side(targets));
        targets.retain(|target| !spare_self || own.binary_search(target).is_err());
        self.ends.add(own.len() + targets.len()).map_err(|error| vec![error])?;
        let (from, to) = if relation.target_comes_first { (targets, own) } else { (own, targets) };
        self.edges.push(Edge { kind: relation.kind, from, to });
        Ok(())
    }

    fn side(&mut self, members: &[Member]) -> Vec<usize> {
        let mut side = Vec::new();
        for member in members.iter().take_while(|_| !meter::has_run_out()) {
            let contained = self.draft.flatten(&[*member]);
            if let (Member::Container(id), true) = (member, contained.is_empty()) {
                let next = self.draft.resources.len() + self.stand_ins.len();
                side.push(*self.stand_ins.entry(*id).or_insert(next));
            }
            side.extend(contained.into_iter().chain(self.file_of(*member)));
        }
        side.sort_unstable();
        side.dedup();
        side
    }

    fn file_of(&self, member: Member) -> Option<usize> {
        let Member::Resource(index) = member else { return None };
        if let Role::PartOf(file) = self.draft.resources[index].role { Some(file) } else { None }
    }

    fn finish(mut self) -> Result<Vec<Edge>, Diagnostic> {
        let (first, count) = (self.draft.resources.len(), self.stand_ins.len());
        stand_ins::remove(self.edges, first, count, &mut self.ends)
    }
}

/// Counts the resources on both sides of all edges.
#[derive(Default)]
pub struct Ends(usize);

impl Ends {
    pub fn add(&mut self, ends: usize) -> Result<(), Diagnostic> {
        self.0 += ends;
        if self.0 > EDGE_ENDS {
            let message =
                format!("the catalog's edges reach more than {EDGE_ENDS} resources in all");
            return Err(Diagnostic::error(message));
        }
        meter::check()
    }
}
