//! Carries the edges of a class or an instance over to what it declared second.
//!
//! A merged duplicate keeps its first place. So these edges are implied, which makes them give way
//! on a cycle, and none of them moves the duplicate behind what was written after it.

use cm_diagnostic::Diagnostic;

use super::implied::{Pair, Pairs};
use super::{Draft, Member, Reference};

pub fn add_edges(draft: &Draft, pairs: &mut Pairs) -> Result<(), Diagnostic> {
    if draft.shared.is_empty() {
        return Ok(());
    }
    for (members, meta) in &draft.annotations {
        for Reference { relation, target, .. } in &meta.references {
            let (own, other) =
                (Side::of(draft, members), Side::of(draft, &draft.members_of(target)));
            let (first, then) =
                if relation.target_comes_first { (other, own) } else { (own, other) };
            let mut add =
                |from: usize, to: usize| pairs.add(Pair { kind: relation.kind, from, to });
            for &from in first.second.iter().filter(|it| !then.has(**it)) {
                then.first.iter().try_for_each(|&to| add(from, to))?;
            }
            let place = |index: usize| draft.resources[index].place;
            for &to in then.second.iter().filter(|it| !first.has(**it)) {
                let earlier = first.first.iter().chain(&first.second);
                earlier.filter(|it| place(**it) < place(to)).try_for_each(|&from| add(from, to))?;
            }
            crate::meter::check()?;
        }
    }
    Ok(())
}

/// The resources at one end of an edge, ascending.
struct Side {
    /// The resources that this end declared first. The written edge has them already.
    first: Vec<usize>,
    /// The resources that something else had declared before.
    second: Vec<usize>,
}

impl Side {
    fn of(draft: &Draft, members: &[Member]) -> Self {
        let first = draft.flatten(members);
        let mut second = draft.flatten_with_duplicates(members);
        second.retain(|index| first.binary_search(index).is_err());
        Self { first, second }
    }

    fn has(&self, index: usize) -> bool {
        [&self.first, &self.second].iter().any(|side| side.binary_search(&index).is_ok())
    }
}
