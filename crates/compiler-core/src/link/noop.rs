//! Spreads `noop: true` over all that an entry brings in.
//!
//! Invariant: it fails closed. What is wanted both with and without `noop` is only observed, and the
//! compile says so. Only a `noop: false` inside the entry makes an exception.

use cm_diagnostic::{Diagnostic, Position};
use foldhash::{HashMap, HashSet};

use super::draft::Role;
use super::{Draft, Member};
use crate::meter;

/// The `noop` of one entry.
#[derive(Clone, Copy)]
pub struct Noop {
    pub only_observes: bool,
    /// The class or instance in which the entry stands.
    pub within: Option<usize>,
    pub position: Position,
    /// The position of the last entry of its group, or else its own.
    pub end: Position,
}

impl Noop {
    fn encloses(&self, inner: &Self) -> bool {
        self.position < inner.position && inner.position <= self.end
    }
}

type Entry<'a> = (&'a [Member], Noop);

/// Marks the resources that are only observed, and gives the warnings about them.
pub fn spread(draft: &mut Draft) -> Result<Vec<Diagnostic>, Diagnostic> {
    let entries = draft.annotations.iter().filter_map(|(all, meta)| Some((&**all, meta.written?)));
    let (observing, enforcing): (Vec<_>, Vec<_>) = entries.partition(|it| it.1.only_observes);
    if observing.is_empty() {
        return Ok(Vec::new());
    }
    let mut exceptions: HashMap<Option<usize>, Vec<Entry>> = HashMap::default();
    enforcing.into_iter().for_each(|it| exceptions.entry(it.1.within).or_default().push(it));

    let (mut observed, mut warnings) = (HashMap::default(), Vec::new());
    for (members, noop) in &observing {
        let (reached, lifted) = reach(draft, (members, *noop), &exceptions)?;
        let elsewhere = lifted.iter().filter(|(_, it)| it.position.file != noop.position.file);
        let applied =
            elsewhere.filter(|(members, _)| members.iter().any(|it| !reached.contains(it)));
        warnings.extend(applied.map(|(_, exception)| overruled(noop, exception)));
        observed.extend(reached.into_iter().map(|member| (member, noop.position)));
    }
    let named = observing.iter().flat_map(|(members, _)| *members).collect();
    warnings.extend(also_wanted(draft, &observed, &named));

    warnings.extend(still_exported(draft, &observed));
    let mut resources: Vec<_> = observed.iter().map(|(member, at)| (*member, *at)).collect();
    resources.sort_unstable();
    for (member, at) in resources {
        let Member::Resource(index) = member else { continue };
        let applied = match &draft.resources[index].role {
            Role::Applied => vec![index],
            Role::Expanded(parts) => parts.clone(),
            Role::PartOf(file) => {
                let whole = &draft.resources[*file];
                if whole.noop != Some(true) && !is_part_of_observed(draft, &observed, *file) {
                    warnings.push(only_observed(&whole.resource.to_string(), at).note(format!(
                        "{} is a part of it, and cannot be left out of it",
                        draft.resources[index].resource
                    )));
                }
                vec![*file]
            }
        };
        applied.into_iter().for_each(|index| draft.resources[index].noop = Some(true));
    }
    Ok(warnings)
}

/// Finds what an entry brings in by any way that has no `noop: false`, and the entries that have one.
fn reach<'a>(
    draft: &Draft,
    (members, noop): Entry,
    exceptions: &HashMap<Option<usize>, Vec<Entry<'a>>>,
) -> Result<(HashSet<Member>, Vec<Entry<'a>>), Diagnostic> {
    let of = |container| exceptions.get(&container).into_iter().flatten().copied();
    let mut lifted = Vec::from_iter(of(noop.within).filter(|(_, inner)| noop.encloses(inner)));
    let (mut reached, mut pending) = (HashSet::default(), without(members.to_vec(), &lifted));
    while let Some(member) = pending.pop() {
        meter::check()?;
        if let (true, Member::Container(id)) = (reached.insert(member), member) {
            let own = Vec::from_iter(of(Some(id)));
            pending.extend(without(draft.declared_by(id), &own));
            lifted.extend(own);
        }
    }
    Ok((reached, lifted))
}

/// `members` has one item for each declaration, and loses those that the `exceptions` made.
fn without(mut members: Vec<Member>, exceptions: &[Entry]) -> Vec<Member> {
    let mut by_place = exceptions.to_vec();
    by_place.sort_by_key(|(_, it)| it.position);
    let (mut spared, mut outer) = (HashMap::<Member, usize>::default(), None::<Noop>);
    for (own, exception) in by_place {
        // A group's members are also those of the entries in it.
        if outer.is_none_or(|outer| !outer.encloses(&exception)) {
            outer = Some(exception);
            own.iter().for_each(|member| *spared.entry(*member).or_default() += 1);
        }
    }
    members.retain(|member| match spared.get_mut(member) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    });
    members
}

/// Whether the `concat` that became this file is observed in its own right.
fn is_part_of_observed(draft: &Draft, observed: &HashMap<Member, Position>, file: usize) -> bool {
    let concat =
        draft.titled(cm_catalog::types::Kind::Concat, &draft.resources[file].resource.title);
    concat.is_some_and(|index| observed.contains_key(&Member::Resource(index)))
}

/// Warns of what is only observed because something else that wants it has `noop`. What such an
/// entry `named` itself needs no warning.
fn also_wanted(
    draft: &Draft,
    observed: &HashMap<Member, Position>,
    named: &HashSet<&Member>,
) -> Vec<Diagnostic> {
    let is_enforced =
        |by: &Option<usize>| by.is_none_or(|id| !observed.contains_key(&Member::Container(id)));
    let own = draft.containers.iter().enumerate().map(|(id, members)| (Some(id), members));
    let others = draft.included.iter().chain(&draft.shared).map(|(by, members)| (*by, members));
    let wanted = own.chain(others).filter(|(by, _)| is_enforced(by)).flat_map(|(_, all)| all);
    let mut shared: Vec<_> = wanted
        .filter(|member| !named.contains(member))
        .filter_map(|member| Some((*member, *observed.get(member)?)))
        .collect();
    shared.sort_unstable();
    shared.dedup();
    let warning = |(member, at): (Member, Position)| {
        only_observed(&draft.name_of(member), at)
            .note("it is also declared without `noop`, and cannot be both applied and left alone")
    };
    shared.into_iter().take(crate::limits::ERRORS).map(warning).collect()
}

/// To withhold an export would change the nodes that have collected it, just as publishing it does.
fn still_exported(draft: &Draft, observed: &HashMap<Member, Position>) -> Vec<Diagnostic> {
    let exports = draft.exported.iter().map(|id| Member::Container(*id));
    let under_noop = exports.filter_map(|member| Some((member, *observed.get(&member)?)));
    let warning = |(member, at)| {
        Diagnostic::warning(format!(
            "this `noop: true` cannot hold for the export {}",
            draft.name_of(member)
        ))
        .at(at)
        .note("other nodes collect it, and apply what they make of it")
        .hint("give `noop` to their entry too, or put the export under a `when`")
    };
    under_noop.take(crate::limits::ERRORS).map(warning).collect()
}

fn only_observed(name: &str, at: Position) -> Diagnostic {
    Diagnostic::warning(format!("{name} is only observed, because of this `noop: true`"))
        .at(at)
        .hint("to have it applied, give the entry that brings it in here `noop: false`")
}

fn overruled(noop: &Noop, exception: &Noop) -> Diagnostic {
    Diagnostic::warning("this `noop: true` does not hold for all that it brings in")
        .at(noop.position)
        .note(format!("the entry at {} has `noop: false`, and is applied", exception.position))
}
