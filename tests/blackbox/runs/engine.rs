//! Order, failures, refreshes, selection, the lock and signals.

use super::Root;
use crate::support::{Repo, Run};

/// A file that refreshes a command, which counts its runs. `between` has the attributes of an
/// `exec` that comes between the two.
fn refreshing(between: &str) -> String {
    format!(
        "- {{ file: $ROOT/conf, content: x, notify: 'Exec[restart]', tag: conf }}
- {{ exec: between, {between}, before: 'Exec[restart]' }}
- {{ exec: restart, command: 'printf r >>$ROOT/restarts; test ! -e $ROOT/broken', refreshonly: true }}"
    )
}

const IDLE: &str = "refreshonly: true";
const WAITS: &str =
    "command: 'touch $ROOT/in; until test ! -e $ROOT/in; do sleep 0.05; done', creates: $ROOT/done";

#[test]
fn a_refresh_outlasts_a_kill() {
    let repo = Repo::with(&refreshing("command: 'kill -9 $PPID'"));
    repo.apply("").exits(137);
    assert_eq!(repo.listing(), "conf");
    repo.resources(&refreshing(IDLE)).converges().says("Exec[restart]  run (for File[");
    assert_eq!(repo.read("restarts"), "r");
}

#[test]
fn a_refresh_outlasts_a_failed_dependency_and_its_own_failure() {
    let repo = Repo::with(&refreshing("command: 'false'"));
    repo.apply("").exits(6).says("skipped: Exec[restart]");
    repo.put("broken", "");
    repo.resources(&refreshing(IDLE)).apply("").exits(4);
    repo.sh("rm broken");
    repo.converges();
    assert_eq!(repo.read("restarts"), "rr");
}

#[test]
fn a_failure_skips_all_that_depends_on_it_and_nothing_else() {
    let repo = Repo::with(
        "- { exec: 'false' }
- { file: $ROOT/a, require: 'Exec[false]' }
- { file: $ROOT/b, require: 'File[$ROOT/a]' }
- { file: $ROOT/unrelated }",
    );
    insta::assert_snapshot!(repo.masked(&repo.apply("")), @r"
    + File[/unrelated]  create
    [stderr] error: Exec[false]: it exited with status 1
    [stderr]   --> modules/site/manifests/init.yaml:2
    [stderr] skipped: File[/a]: it depends on Exec[false], which failed
    [stderr] skipped: File[/b]: it depends on Exec[false], which failed
    [stderr] 4 resources checked in [TIME]: 1 changed, 1 failed, 2 skipped
    [exit 6]
    ");
    assert_eq!(repo.apply("--json").exits(4).json()["status"], "failed");
    assert_eq!(repo.listing(), "unrelated");
}

#[test]
fn exit_codes_tell_a_run_that_was_never_made_from_one_that_changed() {
    let repo = Repo::with("- { file: $ROOT/a }");
    let plain = || repo.cm("apply --node test --state-dir").arg(repo.state()).run();
    plain().exits(0).says("1 changed");
    repo.apply("--no-such-flag").exits(1);
    repo.resources("- exec: 'false'");
    plain().exits(1);
    repo.resources("- { file: $ROOT/b }\n- { file: $ROOT/c, colour: red }").apply("").exits(1);
    assert_eq!(repo.listing(), "a");
}

#[test]
fn noop_leaves_the_agents_state_as_it_is() {
    let repo = Repo::with(&refreshing("command: 'false'"));
    repo.apply("").exits(6);
    let state = "cd ../state; find . -type f ! -name run.lock -printf '%p %C@ ' -exec cat {} ';'";
    let before = repo.sh(state);
    assert!(before.contains("Exec[restart]"), "{before}");
    repo.resources(&refreshing(IDLE)).apply("--noop").exits(2).says("Exec[restart]");
    repo.resources("- { file: $ROOT/new }").apply("--noop --prune").exits(2);
    assert_eq!((repo.sh(state), repo.listing()), (before, "conf".into()));
}

#[test]
fn a_noop_resource_is_reported_and_refreshes_nothing() {
    let repo = Repo::with(&refreshing(IDLE).replace("tag: conf", "noop: true"));
    for flags in ["--noop", ""] {
        repo.apply(flags).exits(2).says(": 1 would change");
    }
    assert_eq!(repo.listing(), "");
}

#[test]
fn runs_take_turns_and_a_killed_one_leaves_no_lock() {
    let repo = Repo::with(&refreshing(WAITS));
    let mut first = repo.start_until("in");
    repo.apply("").exits(1).says(&format!("another run (process {})", first.id()));
    first.kill().unwrap();
    first.wait().unwrap();
    // The command of the killed run is still going.
    repo.put("done", "");
    repo.apply("--noop").exits(2).says("is still running");
    repo.sh("rm in");
    repo.apply("").exits(2).says("Exec[restart]");
}

#[test]
fn damaged_state_is_set_aside_and_later_state_is_not_touched() {
    let repo = Repo::with(&refreshing("command: 'false'"));
    repo.apply("").exits(6);
    repo.sh("truncate -s 20 ../state/{owed,managed}.json; rm conf");
    let run = repo.resources(&refreshing(IDLE)).apply("").exits(2);
    run.says("owed.json is damaged").says("managed.damaged");
    repo.apply("").exits(0).never_says("warning");
    repo.put("../state/owed.json", r#"{"format": 2, "refreshes": []}"#);
    repo.apply("").exits(1).says("later version of cm");
}

#[test]
fn sigterm_ends_the_run_after_the_current_resource() {
    let repo = Repo::with(&refreshing(&WAITS.replace("done'", "done; touch $ROOT/done'")));
    let run = repo.start_until("in");
    repo.sh(&format!("kill {}; rm in", run.id()));
    let output = run.wait_with_output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("2 changed, interrupted"),
        "{output:?}"
    );
    assert_eq!((output.status.code(), repo.listing().as_str()), (Some(6), "conf done"));
    repo.converges();
    assert_eq!(repo.read("restarts"), "r");
}

#[test]
fn tags_choose_the_resources_and_leave_refreshes_owed() {
    let repo = Repo::with(&format!("{}\n- {{ file: $ROOT/other }}", refreshing(IDLE)));
    repo.apply("--tags cnof").exits(0).says("no resource has the tag `cnof`");
    repo.apply("--tags conf").exits(2).says("1 resource checked");
    assert_eq!(repo.listing(), "conf");
    repo.apply("--tags site --skip-tags exec").exits(2).never_says("orphan");
    assert_eq!(repo.listing(), "conf other");
    repo.converges();
    assert_eq!(repo.read("restarts"), "r");
}

#[test]
fn replace_refuses_all_but_a_service_of_the_catalog() {
    let repo = Repo::with("- { file: $ROOT/a }");
    repo.apply("--replace File[/a]").exits(1).says("only a service, a certificate or");
    repo.apply("--replace Service[a]").exits(1).says("no such service");
    repo.apply("--replace a").exits(1).says("Type[title]");
    assert_eq!(repo.listing(), "");
}

#[test]
fn content_cannot_drive_the_terminal_or_pass_for_a_change() {
    let repo = Repo::with("- { file: $ROOT/a, content: x }");
    repo.put("a", "\x1b[2J\r~ File[/forged]  x\n");
    repo.apply("--noop").never_says("\x1b").says("    -\\u{1b}[2J");
}

#[test]
fn what_is_only_observed_or_left_out_reads_differently_from_a_change() {
    let repo =
        Repo::with("- { file: $ROOT/watched, content: a, noop: true }\n- { include: site::role }");
    let profile = format!("resources: [{{ file: {}, content: a }}]", repo.at("deep").display());
    repo.write("modules/site/manifests/role.yaml", "resources: [{ include: site::profile }]")
        .write("modules/site/manifests/profile.yaml", profile);
    repo.apply("--skip-tags site::role")
        .says("not applied (noop: true)")
        .says("1 left out by tags");
    assert!(!repo.has("watched") && !repo.has("deep"));
    repo.apply("--tags site::role").exits(2).never_says("not applied");
    assert!(repo.has("deep"));
}
