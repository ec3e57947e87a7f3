//! Resolves the written edges into sets of resources.

use cm_catalog::{Edge, EdgeKind};
use cm_diagnostic::Diagnostic;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::draft::Role;
use super::ends::Ends;
use super::reference::Target;
use super::{Draft, Member, Reference, Relation, stand_ins};
use crate::limits::ERRORS;
use crate::meter;

pub fn resolve(draft: &Draft) -> Result<Vec<Edge>, Vec<Diagnostic>> {
    let is_empty = |id: &usize| draft.flatten(&[Member::Container(*id)]).is_empty();
    let empty_passages = draft.passages.keys().copied().filter(is_empty).collect();
    let mut resolver = Resolver {
        draft,
        empty_passages,
        edges: Vec::new(),
        ends: Ends::default(),
        stand_ins: HashMap::default(),
    };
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
                Target::Member(member) => Ok(*member),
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
    /// The empty containers that have a stand-in in the edges of those around them too.
    empty_passages: HashSet<usize>,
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
                side.push(self.stand_in(*id));
            }
            if !self.empty_passages.is_empty() {
                let draft = self.draft;
                draft.walk(&[*member], &[], |inner| match inner {
                    Member::Container(id) if self.empty_passages.contains(&id) => {
                        side.push(self.stand_in(id));
                    }
                    _ => {}
                });
            }
            side.extend(contained.into_iter().chain(self.file_of(*member)));
        }
        side.sort_unstable();
        side.dedup();
        side
    }

    fn stand_in(&mut self, container: usize) -> usize {
        let next = self.draft.resources.len() + self.stand_ins.len();
        *self.stand_ins.entry(container).or_insert(next)
    }

    fn file_of(&self, member: Member) -> Option<usize> {
        let Member::Resource(index) = member else { return None };
        if let Role::PartOf(file) = self.draft.resources[index].role { Some(file) } else { None }
    }

    fn finish(mut self) -> Result<Vec<Edge>, Diagnostic> {
        let first = self.draft.resources.len();
        let mut passed = vec![EdgeKind::Restart; self.stand_ins.len()];
        for (container, index) in &self.stand_ins {
            if let Some(kind) = self.draft.passages.get(container) {
                passed[index - first] = *kind;
            }
        }
        stand_ins::remove(self.edges, first, &passed, &mut self.ends)
    }
}
