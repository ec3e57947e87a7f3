//! Carries the edges of an instance over to the files that its fragments are part of.
//!
//! A define that wraps a fragment would otherwise ignore `require` and `notify`. These edges are
//! implied, so they give way where two instances of one file are ordered against each other.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::draft::Role;
use super::implied::Pair;
use super::reference::Target;
use super::{Draft, Member, Reference};

pub fn through_instances(draft: &Draft) -> Vec<Pair> {
    let is_wrapped = |it: &super::draft::Declared| {
        matches!(it.role, Role::PartOf(_)) && it.resource.instance.is_some()
    };
    if !draft.resources.iter().any(is_wrapped) {
        return Vec::new();
    }
    let names = draft.by_container_name.iter();
    let classes: HashSet<usize> =
        names.filter(|(name, _)| name.starts_with("Class[")).map(|(_, id)| *id).collect();
    let mut pairs = BTreeSet::new();
    for (members, meta) in draft.annotations.iter().filter(|(_, it)| !it.references.is_empty()) {
        let own_files = files(draft, &classes, members);
        for Reference { relation, target, .. } in &meta.references {
            let is_instance =
                matches!(target, Target::Container(name) if !name.starts_with("Class["));
            if own_files.is_empty() && !is_instance {
                continue;
            }
            let targets = members_of(draft, target);
            let target_files = files(draft, &classes, &targets);
            let mut join = |own: &[usize], others: &[usize]| {
                for (own, other) in own.iter().flat_map(|a| others.iter().map(move |b| (*a, *b))) {
                    let (from, to) =
                        if relation.target_comes_first { (other, own) } else { (own, other) };
                    pairs.extend((from != to).then_some((from, to, relation.kind)));
                }
            };
            if !own_files.is_empty() {
                join(&own_files, &[draft.flatten(&targets), target_files.clone()].concat());
            }
            if !target_files.is_empty() {
                join(&draft.flatten(members), &target_files);
            }
        }
    }
    pairs.into_iter().map(|(from, to, kind)| Pair { kind, from, to }).collect()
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

/// Written edges are resolved first, so a target that is not declared has been refused by now.
fn members_of(draft: &Draft, target: &Target) -> Vec<Member> {
    match target {
        Target::Resource(kind, title) => {
            draft.find_resource(*kind, title).map(Member::Resource).into_iter().collect()
        }
        Target::Container(name) => draft.find_container(name).into_iter().collect(),
        Target::Tag(tag) => draft.tagged(tag),
    }
}
