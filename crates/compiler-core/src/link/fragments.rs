//! Carries the edges of an instance over to the files that its fragments are part of.
//!
//! A define that wraps a fragment would otherwise ignore `require` and `notify`. These edges are
//! implied, so they give way where two instances of one file are ordered against each other.

use cm_diagnostic::Diagnostic;
use foldhash::HashSet;

use super::draft::{Declared, Role};
use super::implied::{Pair, Pairs};
use super::reference::Target;
use super::{Draft, Member, Reference};
use crate::meter;

pub fn add_edges(draft: &Draft, pairs: &mut Pairs) -> Result<(), Diagnostic> {
    let is_wrapped = |(index, it): (usize, &Declared)| {
        matches!(it.role, Role::PartOf(_))
            && it.resource.instance.is_some()
            && !draft.detached_fragments.contains(&index)
    };
    if !draft.resources.iter().enumerate().any(is_wrapped) {
        return Ok(());
    }
    let names = draft.by_container_name.iter();
    let classes: HashSet<usize> =
        names.filter(|(name, _)| name.starts_with("Class[")).map(|(_, id)| *id).collect();
    let first = pairs.0.len();
    for (members, meta) in draft.annotations.iter().filter(|(_, it)| !it.references.is_empty()) {
        meter::check()?;
        let own_files = files(draft, &classes, members);
        for Reference { relation, target, .. } in &meta.references {
            let is_instance = match target {
                Target::Container(name) => !name.starts_with("Class["),
                Target::Member(Member::Container(id)) => !classes.contains(id),
                _ => false,
            };
            if own_files.is_empty() && !is_instance {
                continue;
            }
            meter::check()?;
            let targets = draft.members_of(target);
            let target_files = files(draft, &classes, &targets);
            let mut join = |own: &[usize], others: &[usize]| {
                for (own, other) in own.iter().flat_map(|a| others.iter().map(move |b| (*a, *b))) {
                    let (from, to) =
                        if relation.target_comes_first { (other, own) } else { (own, other) };
                    pairs.add(Pair { kind: relation.kind, from, to })?;
                }
                Ok::<_, Diagnostic>(())
            };
            if !own_files.is_empty() {
                join(&own_files, &[draft.flatten(&targets), target_files.clone()].concat())?;
            }
            if !target_files.is_empty() {
                join(&draft.flatten(members), &target_files)?;
            }
        }
    }
    pairs.0[first..].sort_unstable_by_key(|pair| (pair.from, pair.to, pair.kind));
    Ok(())
}

/// The files of the fragments that the instances among `members` hold.
fn files(draft: &Draft, classes: &HashSet<usize>, members: &[Member]) -> Vec<usize> {
    let (mut files, mut seen) = (Vec::new(), HashSet::default());
    let is_container = |member: &&Member| matches!(member, Member::Container(_));
    let mut pending: Vec<Member> = members.iter().filter(is_container).copied().collect();
    while let Some(member) = pending.pop() {
        match member {
            Member::Container(id) if classes.contains(&id) || !seen.insert(id) => {}
            Member::Container(id) => pending.extend(&draft.containers[id]),
            Member::Resource(index) if draft.detached_fragments.contains(&index) => {}
            Member::Resource(index) => {
                if let Role::PartOf(file) = draft.resources[index].role {
                    files.push(file);
                }
            }
        }
    }
    files.sort_unstable();
    files.dedup();
    files
}
