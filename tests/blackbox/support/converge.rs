//! The one test that holds for every resource type.

use std::collections::BTreeSet;

use super::Output;

/// How `find` lists an entry. Any change to it, even one that is undone, moves its ctime.
pub const ENTRY_FORMAT: &str = "%p %y %m %U:%G %s inode %i changed %C@\\n";

/// Asserts that noop changes nothing and names just the resources that a run then changes, and
/// that a second run is quiet. Returns the output of the run that made the changes.
///
/// `run` applies the catalog with `--detailed-exitcodes` and the given flags; `state` describes,
/// an item a line, all that a run could change.
#[track_caller]
pub fn converges(run: impl Fn(&str) -> Output, state: impl Fn() -> String) -> Output {
    let before = state();
    let noop = run("--noop").exits(2);
    assert_same("noop", &before, &state());

    let real = run("").exits(2);
    assert!(!changed(&real).is_empty(), "the run names no change:\n{real}");
    assert!(changed(&noop) == changed(&real), "noop said:\n{noop}\nbut the run did:\n{real}");

    let after = state();
    let second = run("").exits(0);
    assert!(changed(&second).is_empty(), "the second run is not quiet:\n{second}");
    assert_same("the second run", &after, &state());
    real
}

/// The resources that a run says it changed, or would change.
fn changed(output: &Output) -> BTreeSet<&str> {
    let lines = output.stdout.lines();
    let changes = lines.filter_map(|line| line.strip_prefix(['+', '~', '-'])?.strip_prefix(' '));
    changes.map(|change| change.split_once("]  ").map_or(change, |(name, _)| name)).collect()
}

#[track_caller]
fn assert_same(actor: &str, before: &str, after: &str) {
    let [before, after] = [before, after].map(|state| state.lines().collect::<BTreeSet<_>>());
    let (gone, new): (Vec<_>, Vec<_>) =
        (before.difference(&after).collect(), after.difference(&before).collect());
    assert!(gone.is_empty() && new.is_empty(), "{actor} changed {gone:#?} into {new:#?}");
}
