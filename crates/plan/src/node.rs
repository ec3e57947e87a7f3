//! Compiles one node under both revisions, and finds the causes of its changes.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

use cm_compiler::{Compiled, Footprint, Node, OtherNodes, Snapshot};
use cm_diagnostic::{Diagnostic, Position};
use foldhash::HashMap;

use crate::causes::Tracer;
use crate::compare::{CatalogChange, Comparer};
use crate::edits::{AFTER, BEFORE, EditedFile, Edits, Sides};
use crate::plan::{Cause, Detail, Shape};

const REMEMBERED_CAUSES: usize = 100_000;
const SHOWN_WARNINGS: usize = 20;

pub enum Verdict {
    /// The node uses no edited file.
    Untouched,
    Compared(Vec<NodeChange>),
    /// The node compiles only under the new revision.
    Repaired,
    Failed {
        errors: Vec<Diagnostic>,
        failed_before: bool,
    },
}

pub struct NodeChange {
    pub shape: Shape,
    pub details: Vec<Detail>,
    pub causes: Arc<[Cause]>,
}

pub struct Planner<'a> {
    snapshots: Sides<&'a Snapshot>,
    others: &'a Sides<Arc<dyn OtherNodes>>,
    edits: Edits,
    comparer: Comparer<'a>,
    /// A cache, because a trace is slow. The key is a hash of the change's shape and of
    /// [`Self::hash_of_used_edits`].
    causes: Mutex<HashMap<u64, Arc<[Cause]>>>,
    /// The warnings of the new revision's compiles.
    compile_warnings: Mutex<BTreeSet<String>>,
}

impl<'a> Planner<'a> {
    pub fn new(snapshots: Sides<&'a Snapshot>, others: &'a Sides<Arc<dyn OtherNodes>>) -> Self {
        Self {
            snapshots,
            others,
            edits: Edits::between(snapshots),
            comparer: Comparer::new(snapshots),
            causes: Mutex::default(),
            compile_warnings: Mutex::default(),
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        let [before, after] = self.snapshots.map(Snapshot::fact_files);
        let warning = "a module's facts.d differs: both revisions were compiled with the facts that the nodes have now";
        let of_compiles = self.compile_warnings.lock().unwrap_or_else(PoisonError::into_inner);
        let of_facts = if before == after { None } else { Some(warning.to_owned()) };
        of_facts.into_iter().chain(of_compiles.iter().cloned()).collect()
    }

    /// Keeps the warnings that sort first, so that the result does not depend on the threads'
    /// timing.
    fn note_warnings(&self, compiled: &Compiled) {
        for warning in &compiled.warnings {
            let mut noted = self.compile_warnings.lock().unwrap_or_else(PoisonError::into_inner);
            noted.insert(warning.in_one_line());
            if noted.len() > SHOWN_WARNINGS {
                noted.pop_last();
            }
        }
    }

    pub fn compare(&self, node: &Node) -> Verdict {
        let node = self.others.each_ref().map(|others| Node { others: Some(others), ..*node });
        let (after, after_used) = match self.snapshots[AFTER].compile_with_footprint(&node[AFTER]) {
            Ok(compiled) => compiled,
            Err(errors) => {
                return Verdict::Failed {
                    errors,
                    failed_before: self.snapshots[BEFORE].compile(&node[BEFORE]).is_err(),
                };
            }
        };
        self.note_warnings(&after);
        if self.edits.cannot_affect(&after_used) && !after.is_volatile {
            return Verdict::Untouched;
        }
        let Ok((before, before_used)) =
            self.snapshots[BEFORE].compile_with_footprint(&node[BEFORE])
        else {
            return Verdict::Repaired;
        };
        let changes = self.comparer.changes([&before.catalog, &after.catalog]);
        Verdict::Compared(self.explain(
            node,
            changes,
            [&before, &after],
            [&before_used, &after_used],
        ))
    }

    fn explain(
        &self,
        node: Sides<Node>,
        changes: Vec<CatalogChange>,
        compiled: Sides<&Compiled>,
        footprints: Sides<&Footprint>,
    ) -> Vec<NodeChange> {
        let mut used: Vec<&EditedFile> =
            footprints.into_iter().flat_map(|it| self.edits.used_by(it)).collect();
        used.sort_by_key(|file| file.name);
        used.dedup_by_key(|file| file.name);
        let used_edits = self.hash_of_used_edits(compiled, &used);
        let remembered = || self.causes.lock().unwrap_or_else(PoisonError::into_inner);
        let mut tracer = None;
        let explain = |change: CatalogChange| {
            let mut hasher = used_edits.clone();
            change.shape.hash(&mut hasher);
            let known = remembered().get(&hasher.finish()).cloned();
            let causes = known.unwrap_or_else(|| {
                let trace = || {
                    Tracer::new(
                        &self.edits,
                        [BEFORE, AFTER].map(|side| self.snapshots[side].trace(&node[side])),
                        &used,
                    )
                };
                let causes: Arc<[Cause]> = tracer.get_or_insert_with(trace).causes(&change).into();
                let mut remembered = remembered();
                if remembered.len() == REMEMBERED_CAUSES {
                    remembered.clear();
                }
                remembered.insert(hasher.finish(), causes.clone());
                causes
            });
            NodeChange { shape: change.shape, details: change.details, causes }
        };
        changes.into_iter().map(explain).collect()
    }

    /// Hashes the edited files that a node uses, and for each edited key all the levels that gave
    /// it a part. Nodes with the same hash have the same causes for the same change.
    fn hash_of_used_edits(
        &self,
        compiled: Sides<&Compiled>,
        used: &[&EditedFile],
    ) -> DefaultHasher {
        let mut hasher = DefaultHasher::new();
        used.iter().for_each(|file| file.name.hash(&mut hasher));
        let (keys, mut edited_keys) = (compiled.map(|it| it.reads.keys()), Vec::new());
        for (side, keys) in keys.iter().enumerate() {
            let is_edited = |at: &Position| {
                self.edits.get(at.file).is_some_and(|it| it.lines().edits_key(side, at.line))
            };
            let edited = keys.iter().filter(|read| read.found.iter().any(is_edited));
            edited_keys.extend(edited.map(|read| &read.key));
        }
        edited_keys.sort_unstable();
        for read in keys.iter().flatten() {
            if edited_keys.binary_search(&&read.key).is_ok() {
                read.found.hash(&mut hasher);
            }
        }
        hasher
    }
}
