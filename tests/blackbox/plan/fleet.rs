//! The benchmark's fleet.

use std::fs;
use std::process::Command;

use super::{having, list, text};
use crate::support::{Repo, Run, checkout};

const ROLE: &str = "hieradata/roles/role3.yaml";
const NODES: usize = 80;

#[test]
fn a_change_to_one_roles_data_names_exactly_its_affected_nodes_and_the_line() {
    let out = Repo::empty();
    let mut generate = Command::new(checkout().join("bench/fleet"));
    generate
        .arg(out.path())
        .args(["--nodes", &NODES.to_string(), "--modules", "15"])
        .run()
        .succeeds();
    Command::new("cp").args(["-r", "cm", "new"]).current_dir(out.path()).run().succeeds();
    let read =
        |path: &str| fs::read_to_string(out.path().join("cm").join(path)).unwrap_or_default();
    let of_role = || (3..NODES).step_by(10);
    let name = |index: usize| format!("node{index:05}.fleet.test");
    let overrides = |index: usize, key: &str| {
        let levels = [format!("nodes/{}", name(index)), format!("sites/site{}/role3", index % 4)];
        levels.iter().any(|level| read(&format!("hieradata/{level}.yaml")).contains(key))
    };

    // This edits a key that a higher level overrides for some of the role's nodes. The plan must
    // not name those nodes.
    let mut lines: Vec<String> = read(ROLE).lines().map(Into::into).collect();
    let key_of = |line: &str| {
        line.split('"').nth(1).filter(|key| key.ends_with("::workers")).map(String::from)
    };
    let affected =
        |key: &str| of_role().filter(|index| !overrides(*index, key)).map(name).collect::<Vec<_>>();
    let is_partial = |key: &String| (1..of_role().count()).contains(&affected(key).len());
    let (index, key) = lines
        .iter()
        .enumerate()
        .find_map(|(i, line)| Some((i, key_of(line).filter(is_partial)?)))
        .unwrap();
    lines[index] = format!("\"{key}\": 99");
    out.write(&format!("new/{ROLE}"), lines.join("\n") + "\n");

    let plan =
        out.cm("plan --repo new --against cm --facts-dir facts --json").run().succeeds().json();
    assert_eq!(having(&plan, "changed"), affected(&key));
    assert_eq!(having(&plan, "unchanged").len(), NODES - affected(&key).len());
    assert_eq!(plan["summary"]["untouched"], NODES - of_role().count());
    let changes: Vec<_> = list(&plan["groups"]).flat_map(|group| list(&group["changes"])).collect();
    let [change] = changes[..] else { panic!("{plan:#}") };
    let app = key.trim_end_matches("::workers");
    assert_eq!(text(&change["resource"]), format!("File[/srv/fleet/{app}/main.conf]"));
    assert_eq!(change["refreshes"][0]["resource"], format!("Exec[{app}-reload]"));
    let line = index + 1;
    let cause = serde_json::json!([{"file": ROLE, "line": line, "last_line": line, "edit": "changed", "key": key, "traced": true}]);
    assert_eq!(change["causes"], cause);
}
