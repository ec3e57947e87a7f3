//! Single runs while the server is unreachable, slow or wrong.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::{MOTD, motd, site};
use crate::support::https::{Peer, StandIn};
use crate::support::{Repo, Run, Server};

const CACHED: &str = "--cached-catalog server_away";

/// `missing` is how many more bytes the answer's header promises than are sent.
pub fn answer(peer: &mut Peer, status: &str, body: &str, missing: usize) -> std::io::Result<()> {
    let length = body.len() + missing;
    write!(peer, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}")
}

#[test]
fn a_server_that_stalls_or_trickles_is_given_up_on() {
    let (_repo, mut server, agent) = site(MOTD);
    agent.settings("request_timeout: 1s");
    let gives_up = || agent.run("").exits(1).says("no whole answer in 1s");
    server.stop();
    let never_shakes_hands = TcpListener::bind(server.address).unwrap();
    gives_up();
    drop(never_shakes_hands);

    let never_answers = StandIn::replacing(&mut server, |_, peer| peer.read(&mut [0]).map(drop));
    gives_up();
    drop(never_answers);

    let _trickles = StandIn::replacing(&mut server, |_, peer| {
        answer(peer, "200 OK", "", 1 << 20)?;
        loop {
            peer.write_all(b" ")?;
            std::thread::sleep(Duration::from_millis(50));
        }
    });
    gives_up();
}

#[test]
fn the_cached_catalog_stands_in_only_by_policy_and_the_report_says_why() {
    let (repo, mut server, agent) = site(MOTD);
    let cache = agent.state().join("catalog.json");
    agent.run("--noop").exits(2);
    assert!(!cache.exists());
    agent.run("").exits(2);
    assert_eq!(fs::metadata(&cache).unwrap().permissions().mode() & 0o777, 0o600);

    server.stop();
    fs::remove_file(motd(&repo)).unwrap();
    agent.run("").exits(1).says("cannot reach");
    agent.run(&format!("{CACHED} --environment staging")).exits(1).says("environment production");
    agent.settings("cached_catalog: any_failure");
    agent.run("--test").exits(1);
    assert!(!motd(&repo).exists());
    agent.run(CACHED).exits(2).says("cached catalog");

    repo.resources("- { assert: trusted.certname != 'web1', message: Not for web1. }");
    server.restart();
    agent.run(CACHED).exits(1).says("Not for web1");
    agent.run("").exits(0).says("cached catalog");
    let reports = server.reports("web1");
    assert!(reports[0]["cached_catalog"].as_str().unwrap().contains("Not for web1"));
    assert!(reports[1]["cached_catalog"].is_null());
    assert!(reports[2]["cached_catalog"].as_str().unwrap().starts_with("cannot reach"));

    let clone = server.agent("web2");
    fs::copy(&cache, clone.state().join("catalog.json")).unwrap();
    server.stop();
    clone.run(CACHED).exits(1).says("it is that of web1");
}

#[test]
fn a_cut_off_or_invalid_catalog_is_neither_applied_nor_cached() {
    let (repo, mut server, agent) = site(MOTD);
    agent.run("").exits(2);
    let cache = agent.state().join("catalog.json");
    let good = fs::read_to_string(&cache).unwrap();
    let other = good.replace("hello", "other");
    for (body, missing, complaint) in [
        (other.clone(), 1, "cut off"),
        (other[..other.len() - 1].to_owned(), 0, "EOF"),
        (other.replace("web1", "web2"), 0, "it is the catalog of web2"),
        (other.replace("\"content\"", "\"warp\""), 0, "attribute `warp`"),
        ("<html>".to_owned(), 0, "cannot use the answer"),
    ] {
        let _wrong =
            StandIn::replacing(&mut server, move |_, peer| answer(peer, "200 OK", &body, missing));
        agent.run("").exits(1).says(complaint);
        assert_eq!(fs::read_to_string(motd(&repo)).unwrap(), "hello\n");
        assert_eq!(fs::read_to_string(&cache).unwrap(), good);
    }
}

#[test]
fn a_busy_server_is_asked_again_no_sooner_than_it_says() {
    static ASKED: Mutex<Vec<Instant>> = Mutex::new(Vec::new());
    let (_repo, mut server, agent) = site(MOTD);
    agent.run("").exits(2);
    let catalog = fs::read_to_string(agent.state().join("catalog.json")).unwrap();
    let _busy = StandIn::replacing(&mut server, move |_, peer| {
        let mut asked = ASKED.lock().unwrap();
        asked.push(Instant::now());
        match asked.len() {
            1 => answer(peer, "503 Busy\r\nretry-after: 2", "", 0),
            _ => answer(peer, "200 OK", &catalog, 0),
        }
    });
    agent.run("").exits(0);
    let asked = ASKED.lock().unwrap();
    assert!(asked[1] - asked[0] >= Duration::from_secs(2));
}

#[test]
fn reports_wait_for_the_server_and_arrive_once_and_in_order() {
    let (repo, mut server, agent) = site(MOTD);
    agent.run("").exits(2);
    server.stop();
    agent.run("").exits(1);
    fs::remove_file(motd(&repo)).unwrap();
    agent.run(CACHED).exits(2);
    let spool = agent.state().join("spool");
    let waiting = fs::read_dir(&spool).unwrap().next().unwrap().unwrap().path();
    let copy = fs::read(&waiting).unwrap();
    fs::write(spool.join("0-0.json"), "{\"cut\": ").unwrap();

    server.restart();
    agent.run("").exits(0).says("dropped").says("0-0.json");
    // The report is spooled again, as if the answer to its delivery had been lost.
    fs::write(&waiting, copy).unwrap();
    agent.run("--noop").exits(0);
    let statuses: Vec<_> = server.reports("web1").iter().map(|it| it["status"].clone()).collect();
    assert_eq!(statuses, ["unchanged", "unchanged", "changed", "failed", "changed"]);
    assert_eq!(server.status("web1"), "unchanged");
    assert_eq!(fs::read_dir(&spool).unwrap().count(), 0);
}

#[test]
fn a_fact_whose_source_fails_selects_no_default() {
    let repo = Repo::with("- { file: $ROOT/motd, content: \"{{ lookup('text') }}\" }");
    let level = "{name: all, data_hash: yaml_data, paths: ['%{facts.rack}.yaml', common.yaml]}";
    repo.write("hiera.yaml", format!("version: 5\nhierarchy: [{level}]"))
        .write("data/common.yaml", "{classes: [site], text: default}")
        .write("data/a1.yaml", "text: own")
        .write("modules/site/facts.d/rack", "#!/bin/sh\nexit 3\n")
        .write("modules/site/facts.d/unread", "#!/bin/sh\nexit 4\n");
    let server = Server::start(&repo);
    let agent = server.agent("web1");
    agent.run("").exits(1).says("facts that are missing: `rack`").says("facts.d/site/rack");
    server.cm("reports web1").run().says("facts.d/site/rack");
    assert!(!motd(&repo).exists());

    repo.write("modules/site/facts.d/rack", "#!/bin/sh\necho rack=a1\n");
    server.deploy();
    agent.run("").exits(2).says("facts.d/site/unread");
    assert_eq!(fs::read_to_string(motd(&repo)).unwrap(), "own");
}
