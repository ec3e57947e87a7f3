//! Resources that leave the catalog.

use super::Root;
use crate::support::Repo;

const BEFORE: &str = "\
- { file: $ROOT/created, content: x }
- { file: $ROOT/link, target: x }
- { file: $ROOT/adopted, content: x }
- { file: $ROOT/directory, ensure: directory }
- { file: $ROOT/database }
- { file: $ROOT/seeded, content: x, replace: false }
- { file: $ROOT/stays, content: x }";
const AFTER: &str = "- { file: $ROOT/stays, content: x }";

fn shrunk() -> Repo {
    let repo = Repo::with(BEFORE);
    repo.put("adopted", "old");
    repo.apply("").exits(2);
    repo.resources(AFTER);
    repo
}

#[test]
fn orphans_are_reported_and_left_until_pruning_is_asked_for() {
    let repo = shrunk();
    let orphans = || repo.apply("--json").exits(0).json()["orphans"].as_array().map(Vec::len);
    // Orphans that could be pruned stay on the list.
    assert_eq!([orphans(), orphans()], [Some(6), Some(2)]);
    repo.apply("").says("created] has left the catalog");
    repo.apply("--noop --prune").exits(2).says("2 would change");
    assert_eq!(repo.listing(), "adopted created database directory link seeded stays");

    repo.apply("--prune").exits(2).says("remove (it has left the catalog)");
    assert_eq!(repo.listing(), "adopted database directory seeded stays");
    repo.apply("--prune").exits(0).never_says("orphan");
}

#[test]
fn a_partial_or_failed_run_prunes_nothing() {
    let repo = shrunk();
    repo.resources(&format!("{AFTER}\n- exec: 'false'"));
    repo.apply("--prune").exits(4);
    repo.apply("--prune --skip-tags exec").exits(0);
    assert!(repo.has("created"));
}

#[test]
fn a_node_that_nothing_classifies_prunes_nothing() {
    let repo = shrunk();
    repo.write("hieradata/common.yaml", "");
    repo.apply("--prune").exits(0).says("no classes and no resources");
    assert!(repo.has("created") && repo.has("stays"));
}

#[test]
fn a_file_that_another_resource_has_taken_over_is_not_pruned() {
    let repo =
        Repo::with("- { file: $ROOT/d, ensure: directory }\n- { file: $ROOT/d/f, content: x }");
    repo.apply("").exits(2);
    repo.write("modules/site/files/d/f", "x");
    repo.resources("- { file: $ROOT/d, source: d, recurse: true }").apply("--prune").exits(0);
    assert_eq!(repo.read("d/f"), "x");
}
