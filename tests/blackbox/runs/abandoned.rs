//! Commands that a killed or failed run has left half done.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::Root;
use crate::support::Repo;

/// Starts a run, and kills it once its command has made the file `started`.
fn kill_during_command(repo: &Repo) {
    let mut run = repo.start_until("started");
    run.kill().unwrap();
    run.wait().unwrap();
}

#[test]
fn the_next_run_waits_for_the_command_of_a_killed_one() {
    let repo = Repo::with(
        "- { exec: migrate, cwd: $ROOT, creates: $ROOT/done, timeout: 120,
             command: 'echo copy >>started; cat gate; touch done' }",
    );
    repo.sh("mkfifo gate");
    kill_during_command(&repo);
    let noop = repo.apply("--noop").exits(2);
    assert!(noop.stderr.contains("Exec[migrate] is still running"), "{noop}");

    let mut next = repo.command().stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(next.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.next().unwrap().starts_with("waiting for the command of Exec[migrate]"));
    repo.put("gate", "");
    assert!(said.collect::<String>().contains("whose result is not known"));
    assert_eq!(next.wait().unwrap().code(), Some(0));
    assert_eq!(repo.read("started"), "copy\n");
    assert!(!repo.apply("").exits(0).stderr.contains("warning"));
}

#[test]
fn the_command_of_a_killed_run_is_ended_when_its_time_is_up() {
    let command = |then: &str| {
        format!("- {{ exec: job, cwd: $ROOT, timeout: 3, command: 'flock -n lock {then}' }}")
    };
    let repo = Repo::with(&command("sh -c \"touch started; exec sleep 600\""));
    kill_during_command(&repo);
    repo.resources(&command("true").replace("-n", "-w 2")).apply("").exits(2);
}

#[test]
fn a_command_that_failed_after_making_its_path_is_not_forgotten() {
    let repo = Repo::with(
        "
        - { exec: fetch, command: 'echo half >$ROOT/data; false', creates: $ROOT/data,
            notify: 'Exec[load]' }
        - { exec: load, command: touch $ROOT/loaded, refreshonly: true }",
    );
    repo.apply("").exits(4);
    for status in [2, 0] {
        let later = repo.apply("").exits(status);
        assert!(later.stderr.contains("its command failed after making"), "{later}");
    }
    assert!(repo.has("loaded"));

    repo.sh("touch data");
    assert!(!repo.apply("").exits(0).stderr.contains("warning"));
}

#[test]
fn a_command_that_never_makes_its_path_is_warned_of() {
    let repo = Repo::with("- { exec: touch $ROOT/app-1.2, creates: $ROOT/app-1.1 }");
    let output = repo.apply("").exits(2);
    assert!(output.stderr.contains("it will run in every run"), "{output}");
}
