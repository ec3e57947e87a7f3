//! `cm-agent --daemon`, without systemd.

use std::fs;
use std::io::Read;

use super::{MOTD, motd, site};
use crate::support::https::StandIn;
use crate::support::{Background, Repo, Run, Server, eventually};

/// The daemon logs this after every turn.
const IDLE: &str = "next run in";

/// This resource makes the file `started`, and then runs until the file `go` exists.
const GATE: &str = "- exec: gate\n  creates: $ROOT/go\n  \
                    command: 'touch $ROOT/started; while [ -e $ROOT/started -a ! -e $ROOT/go ]; do sleep 0.1; done'";

#[test]
fn the_daemon_enrols_by_itself_repairs_drift_and_rides_out_an_outage() {
    let repo = Repo::with(MOTD);
    let mut server = Server::start(&repo);
    let (agent, url, token) = (server.stranger(), server.url(), server.token(""));
    agent.settings(&format!("{{server: '{url}', token: {token}, certname: web1, interval: 1s}}"));
    server.stop();
    let mut daemon = agent.daemon();
    daemon.logs("cannot reach", 1);
    server.restart();
    let repaired = || {
        eventually("the file is there", || motd(&repo).exists());
        fs::remove_file(motd(&repo)).unwrap();
    };
    repaired();
    server.stop();
    repaired();
    repaired();
    server.restart();
    eventually("the runs of the outage are reported", || {
        let reports = server.reports("web1");
        reports.iter().any(|it| it["cached_catalog"].is_string() && it["status"] == "changed")
    });
    daemon.signal("TERM");
    assert_eq!(daemon.exit_code(), Some(0));
}

#[test]
fn the_daemon_runs_again_after_a_server_that_stalled() {
    let (repo, mut server, agent) = site(MOTD);
    agent.settings("{interval: 1s, request_timeout: 1s}");
    let stalls = StandIn::replacing(&mut server, |_, peer| peer.read(&mut [0]).map(drop));
    let mut daemon = agent.daemon();
    daemon.logs("no whole answer in 1s", 2);
    drop(stalls);
    agent.settings("interval: 1s");
    server.restart();
    eventually("it has run", || motd(&repo).exists());
}

#[test]
fn a_run_over_its_limit_ends_after_the_resource_at_hand() {
    let (repo, server, agent) = site(&format!("{GATE}\n{MOTD}"));
    agent.settings("run_timeout: 1s");
    let mut daemon = agent.daemon();
    daemon.logs("over run_timeout", 1);
    fs::write(repo.root().join("go"), "").unwrap();
    daemon.logs(IDLE, 2);
    assert!(!motd(&repo).exists());

    agent.settings("");
    daemon.signal("USR1");
    daemon.logs(IDLE, 3);
    assert!(motd(&repo).exists());
    assert_eq!(server.reports("web1").last().unwrap()["status"], "failed");
}

#[test]
fn a_single_run_has_that_limit_too() {
    let (repo, _server, agent) = site(&format!("{GATE}\n{MOTD}"));
    agent.settings("run_timeout: 1s");
    let mut run = Background::start(&mut agent.command(""), repo.root().join("log"));
    run.logs("over run_timeout", 1);
    fs::write(repo.root().join("go"), "").unwrap();
    assert_eq!(run.exit_code(), Some(1));
    assert!(!motd(&repo).exists());
}

#[test]
fn a_daemon_that_is_stopped_in_mid_run_still_reports() {
    let (repo, server, agent) = site(&format!("{GATE}\n{MOTD}"));
    let mut daemon = agent.daemon();
    eventually("the command runs", || repo.root().join("started").exists());
    agent.run("").exits(1).says("another run");
    daemon.signal("TERM");
    daemon.logs("told to stop", 1);
    fs::write(repo.root().join("go"), "").unwrap();
    assert_eq!(daemon.exit_code(), Some(0));
    let report = &server.reports("web1")[0];
    assert_eq!((&report["interrupted"], &report["counts"]["changed"]), (&true.into(), &1.into()));
    assert!(!motd(&repo).exists());
}

#[test]
fn the_daemon_keeps_its_last_valid_settings_and_says_so() {
    let (repo, server, agent) = site(MOTD);
    let mut gone = Server::start(&repo);
    gone.stop();
    let mut daemon = agent.daemon();
    daemon.logs(IDLE, 2);
    let dead_end = format!("server: {}", gone.url());
    let cases =
        [("server: [", "agent.yaml"), (&dead_end, "cannot reach"), ("certname: b", "as web1")];
    for (turn, (settings, why)) in cases.into_iter().enumerate() {
        agent.settings(settings);
        fs::remove_file(motd(&repo)).unwrap();
        daemon.signal("USR1");
        daemon.logs(IDLE, turn + 3);
        let report = &server.reports("web1")[0];
        let warning = report["warnings"][0].as_str().unwrap();
        assert!(
            warning.contains("keeps its last valid settings") && warning.contains(why),
            "{report}"
        );
        assert!(motd(&repo).exists() && report["cached_catalog"].is_null());
    }
    agent.settings("noop: true");
    daemon.signal("HUP");
    daemon.logs(IDLE, 6);
    daemon.signal("USR1");
    daemon.logs(IDLE, 7);
    let report = &server.reports("web1")[0];
    assert!(report["noop"] == true && report["warnings"].is_null(), "{report}");
}

#[test]
fn a_node_that_stops_reporting_goes_stale() {
    let repo = Repo::with(MOTD);
    let server = Server::serving(&repo.path(), "stale_after: 1s");
    server.agent("web1").run("").exits(2);
    eventually("it is stale", || server.status("web1") == "stale");
    server.cm("nodes").run().says("stale").never_says("changed");
}
