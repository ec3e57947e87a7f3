//! Time passes, or a clock is wrong. libfaketime moves the clock of the real programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{NOTHING, listed, ssl};
use crate::support::{Background, Repo, Run, Server, eventually};

/// A clock that some programs share, and that can be moved while they run.
struct Clock(PathBuf);

impl Clock {
    fn new(repo: &Repo) -> Self {
        let clock = Self(repo.root().join("clock"));
        clock.set("+0");
        clock
    }

    /// Sets the clock's offset from the real time, as in `+200d`.
    fn set(&self, offset: &str) {
        fs::write(self.0.with_extension("new"), offset).unwrap();
        fs::rename(self.0.with_extension("new"), &self.0).unwrap();
    }

    fn on(&self, mut command: Command) -> Command {
        let library =
            format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
        assert!(
            Path::new(&library).exists(),
            "this needs libfaketime, which scripts/test installs"
        );
        command.env("LD_PRELOAD", library).env("FAKETIME_TIMESTAMP_FILE", &self.0);
        command.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        command.env("NO_FAKE_STAT", "1");
        command
    }
}

#[test]
fn every_certificate_is_renewed_or_warned_of_well_ahead_without_a_restart() {
    let repo = Repo::with(NOTHING);
    let (mut server, clock) = (Server::start(&repo), Clock::new(&repo));
    let [busy, idle] = ["busy", "idle"].map(|name| server.agent(name));
    server.agent("spare");
    let ada = server.operator("ada", "--role operator");
    server.stop();
    let mut process = Background::start(&mut clock.on(server.command()), repo.root().join("log"));
    process.logs("listening", 1);
    let cm = |arguments: &str| clock.on(server.cm(arguments)).run();
    let as_ada = |arguments: &str| clock.on(server.cm(arguments)).env("CM_CONFIG", &ada).run();
    let own = || ["server.pem", "admin.yaml"].map(|it| fs::read(server.state().join(it)).unwrap());
    let (first, own_first) = (ssl(&busy, "cert"), own());

    clock.set("+170d");
    clock.on(busy.command("")).run().succeeds();
    assert_eq!(ssl(&busy, "cert"), first);
    as_ada("nodes").succeeds().never_says("warning");

    clock.set("+200d");
    clock.on(busy.command("")).run().succeeds();
    assert_ne!(ssl(&busy, "cert"), first);
    as_ada("nodes").succeeds().says("this credential expires on");
    // The server checks its own certificates every hour, and also after each revocation.
    cm("ca revoke spare").succeeds();
    eventually("the server renews its own", || own().iter().zip(&own_first).all(|(a, b)| a != b));
    cm("ca status").succeeds().never_says("about to");

    clock.set("+280d");
    cm("ca status")
        .says("about to")
        .says("idle")
        .says("ada")
        .never_says("busy")
        .never_says("spare");
    as_ada("operator renew").succeeds();
    as_ada("ca status").succeeds().never_says("ada").never_says("warning");

    clock.set("+400d");
    clock.on(busy.command("")).run().succeeds();
    clock.on(idle.command("")).run().exits(1).says("is valid from").says("cm-agent enrol");
    let (key, token) = (ssl(&idle, "key"), as_ada("token create").succeeds().stdout);
    clock.on(idle.command(&format!("--token {token}"))).run().succeeds();
    assert!(ssl(&idle, "key") == key);
}

#[test]
fn a_ca_in_its_last_year_is_warned_of_until_it_is_replaced() {
    let repo = Repo::with(NOTHING);
    let mut server = Server::serving(&repo.path(), "ca_lifetime: 300d");
    server.cm("nodes").run().succeeds().says("replace it with `cm ca rotate`");
    assert!(listed(&server, "expiring")[0].starts_with("ca cm CA"));
    eventually("it is logged", || server.log().contains("replace it with `cm ca rotate`"));

    server.settings("");
    server.restart();
    server.cm("ca rotate start").run().succeeds();
    server.cm("ca rotate finish").run().succeeds();
    server.cm("nodes").run().succeeds().never_says("warning");
    assert_eq!(listed(&server, "expiring"), [""; 0]);
}

#[test]
fn a_wrong_clock_is_borne_or_named_and_costs_no_key() {
    let repo = Repo::with(NOTHING);
    let (server, clock) = (Server::start(&repo), Clock::new(&repo));
    let web1 = server.stranger();
    let run =
        |token: &str| clock.on(web1.command(&format!("--certname web1 --token {token}"))).run();
    let token = server.token("");
    clock.set("-3d");
    run(&token).exits(1).says("is valid from").says("this host's clock says");
    let key = ssl(&web1, "key");
    clock.set("-14h");
    run(&token).succeeds();

    let identity = || ["key", "cert", "ca"].map(|name| ssl(&web1, name));
    let (before, spare) = (identity(), server.token(""));
    assert!(before[0] == key);
    for offset in ["-3d", "+400d"] {
        clock.set(offset);
        run(&spare).exits(1).says("the certificate of web1 is valid from").says("clock says");
        assert!(identity() == before);
    }
    // The agent thinks that its certificate is due for renewal, but the server's clock disagrees.
    clock.set("+300d");
    run(&spare).succeeds();
    assert!(identity() == before);
}

#[test]
fn a_clock_that_was_ahead_for_a_while_locks_nobody_out_and_deletes_nothing() {
    let repo = Repo::with(NOTHING);
    let (mut server, clock) = (Server::start(&repo), Clock::new(&repo));
    let agent = server.agent("web1");
    for _ in 0..3 {
        agent.run("").succeeds();
    }
    server.stop();
    clock.set("+200d");
    let mut process = Background::start(&mut clock.on(server.command()), repo.root().join("log"));
    process.logs("listening", 1);
    process.logs("in case it is wrong", 1);
    let first = ssl(&agent, "cert");
    clock.on(agent.command("")).run().succeeds();
    assert_ne!(ssl(&agent, "cert"), first);
    drop(process);

    server.settings("stale_after: 1s");
    server.restart();
    crate::support::eventually("its silence shows", || server.status("web1") == "stale");
    agent.run("").succeeds();
    assert_eq!(server.reports("web1").len(), 5);
}
