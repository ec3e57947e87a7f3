//! A remote that is unreachable, hangs, or rewrites its history.

use std::fs;
use std::process::Command;

use super::{Origin, environment, names};
use crate::support::Run;

#[test]
fn with_the_remote_away_all_serves_on_and_changes_follow_a_good_fetch() {
    let origin = Origin::greeting("first");
    origin.greet("staging", "staging");
    let mut server = origin.serve("");
    let agent = server.agent("web1");
    origin.greet("main", "second");
    server.deploy();

    origin.git("branch -D staging");
    origin.git("reset --quiet --hard HEAD~1");
    origin.greet("main", "rewritten");
    let (here, away) = (origin.0.path(), origin.0.root().join("away"));
    fs::rename(&here, &away).unwrap();
    server.cm("deploy").run().exits(2).says("cannot fetch").says("nothing was deployed");
    server.restart();
    assert_eq!(names(&server), ["production", "staging"]);
    assert_eq!(origin.motd(&agent, ""), "second");
    server.cm("environments").run().says("cannot fetch");
    server.cm("deploy production --rollback").run().succeeds();
    assert_eq!(origin.motd(&agent, ""), "first");

    fs::rename(&away, &here).unwrap();
    server.deploy();
    assert_eq!(names(&server), ["production"]);
    assert_eq!(origin.motd(&agent, ""), "rewritten");
}

#[test]
fn a_remote_that_hangs_times_out() {
    let origin = Origin::greeting("first");
    origin.greet("staging", "staging");
    let mut server = origin.serve("");
    let agent = server.agent("web1");
    // Git waits for ever to open this FIFO.
    Command::new("mkfifo").arg(origin.0.path().join(".git/packed-refs")).run().succeeds();
    server.settings("{poll: 0s, git_timeout: 1s}");
    server.restart();
    server.cm("deploy").run().exits(2).says("timed out");
    assert_eq!(names(&server), ["production", "staging"]);
    assert_eq!(origin.motd(&agent, ""), "first");
}

#[test]
fn a_remote_that_has_lost_its_default_branch_removes_nothing() {
    let origin = Origin::greeting("first");
    origin.greet("staging", "staging");
    let server = origin.serve("");
    let served = environment(&server, "production")["revision"].clone();
    origin.git("update-ref -d refs/heads/staging");
    origin.git("update-ref -d refs/heads/main");
    server.cm("deploy").run().exits(2).says("no default branch");
    assert_eq!(names(&server), ["production", "staging"]);
    assert_eq!(environment(&server, "production")["revision"], served);
}
