//! Gathers the verdicts on nodes into groups.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use cm_catalog::NodeName;
use cm_diagnostic::{Diagnostic, Location};
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::causes::merge_adjacent;
use crate::node::{NodeChange, Verdict};
use crate::plan::*;

const FORMAT: u32 = 1;

/// What failures are grouped by: whether the node failed before, and its errors without the notes
/// that name it.
type FailureKind = (bool, Vec<(String, Option<Location>)>);

#[derive(Default)]
pub struct Tally {
    most_variants: usize,
    summary: Summary,
    nodes: Vec<NodeOutcome>,
    changes: IndexMap<Shape, Occurrences, RandomState>,
    failures: IndexMap<FailureKind, FailureGroup, RandomState>,
    repaired: Vec<NodeName>,
    without_facts: Vec<NodeName>,
}

#[derive(Default)]
struct Occurrences {
    /// Indexes into [`Tally::nodes`].
    nodes: Vec<u32>,
    causes: BTreeSet<Cause>,
    variants: Vec<(u64, Variant)>,
}

impl Tally {
    pub fn new(most_variants: usize) -> Self {
        Self { most_variants, ..Self::default() }
    }

    pub fn add(&mut self, name: &NodeName, verdict: Option<Verdict>) {
        let Some(verdict) = verdict else { return self.without_facts.push(name.clone()) };
        let mut error = None;
        let status = match verdict {
            Verdict::Untouched => {
                self.summary.untouched += 1;
                Status::Unchanged
            }
            Verdict::Compared(changes) if changes.is_empty() => Status::Unchanged,
            Verdict::Compared(changes) => {
                changes.into_iter().for_each(|change| self.add_change(name, change));
                Status::Changed
            }
            Verdict::Repaired => {
                self.repaired.push(name.clone());
                Status::Changed
            }
            Verdict::Failed { errors, failed_before } => {
                error = errors.first().map(one_line);
                let kind =
                    errors.iter().map(|it| (it.message.clone(), it.location.clone())).collect();
                let group = FailureGroup { nodes: Vec::new(), failed_before, errors };
                self.failures
                    .entry((failed_before, kind))
                    .or_insert(group)
                    .nodes
                    .push(name.clone());
                Status::Failed
            }
        };
        *match status {
            Status::Changed => &mut self.summary.changed,
            Status::Unchanged => &mut self.summary.unchanged,
            Status::Failed => &mut self.summary.failed,
        } += 1;
        self.nodes.push(NodeOutcome { name: name.clone(), status, groups: Vec::new(), error });
    }

    fn add_change(&mut self, name: &NodeName, NodeChange { shape, details, causes }: NodeChange) {
        let seen = self.changes.entry(shape).or_default();
        seen.nodes.push(self.nodes.len() as u32);
        seen.causes.extend(causes.iter().cloned());
        let digest = digest(&details);
        if let Some((_, variant)) = seen.variants.iter_mut().find(|(known, _)| *known == digest) {
            variant.nodes += 1;
        } else if seen.variants.len() < self.most_variants {
            seen.variants.push((digest, Variant { nodes: 1, example: name.clone(), details }));
        }
    }

    pub fn finish(self, warnings: Vec<String>) -> Plan {
        let Self { summary, mut nodes, changes, failures, repaired, without_facts, .. } = self;
        let mut by_nodes = IndexMap::<Vec<u32>, Vec<Change>, RandomState>::default();
        for (shape, seen) in changes {
            let variants: Vec<_> = seen.variants.into_iter().map(|(_, variant)| variant).collect();
            let other_nodes = seen.nodes.len() - variants.iter().map(|it| it.nodes).sum::<usize>();
            let change =
                Change { shape, causes: merge_adjacent(seen.causes), variants, other_nodes };
            by_nodes.entry(seen.nodes).or_default().push(change);
        }
        by_nodes.sort_by_cached_key(|members, _| Reverse(members.len()));
        let group = |(number, (members, changes)): (usize, (Vec<u32>, _))| {
            let enter = |index: u32| {
                let node = &mut nodes[index as usize];
                node.groups.push(number);
                node.name.clone()
            };
            Group { nodes: members.into_iter().map(enter).collect(), changes }
        };
        let groups = by_nodes.into_iter().enumerate().map(group).collect();
        let mut failures: Vec<_> = failures.into_values().collect();
        failures.sort_by_key(|group| (group.failed_before, Reverse(group.nodes.len())));
        Plan { format: FORMAT, summary, nodes, groups, failures, repaired, without_facts, warnings }
    }
}

/// Leaves out the unchanged lines of a diff, which often name the node.
fn digest(details: &[Detail]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for Detail { attribute, difference } in details {
        (attribute, std::mem::discriminant(difference)).hash(&mut hasher);
        match difference {
            Difference::Value { before, after } => (before, after).hash(&mut hasher),
            Difference::Text { diff } => {
                diff.lines()
                    .filter(|line| !line.starts_with([' ', '@']))
                    .for_each(|line| line.hash(&mut hasher));
            }
            Difference::Secret | Difference::Hidden => {}
        }
    }
    hasher.finish()
}

fn one_line(error: &Diagnostic) -> String {
    match &error.location {
        Some(location) => format!("{location}: {}", error.message),
        None => error.message.clone(),
    }
}
