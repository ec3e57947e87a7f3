//! Enrolment without a token.

use serde_json::{Value, json};

use super::{NOTHING, fingerprint, ssl};
use crate::support::{Agent, Background, Repo, Run, Server, eventually};

/// Asks to be signed, and gives the fingerprint of its key as the host prints it.
fn ask(agent: &Agent, server: &Server, name: &str) -> String {
    let flags = format!("enrol --certname {name} --ca-fingerprint {}", fingerprint(server));
    let said = agent.command(&flags).run().exits(1).says("waits to be signed").stderr;
    said.split_once("--fingerprint ").unwrap().1[..64].to_owned()
}

fn states(server: &Server, flags: &str) -> Vec<String> {
    let keys = server.cm(&format!("ca list --json {flags}")).run().succeeds().json();
    let line = |key: &Value| format!("{} {}", key["name"], key["state"]).replace('"', "");
    keys.as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_host_waits_until_an_operator_signs_the_key_that_it_shows() {
    let repo = Repo::with("- { file: $ROOT/zone, content: '{{ trusted.extensions.zone }}' }");
    let server = Server::start(&repo);
    let (web1, ca) = (server.stranger(), fingerprint(&server));
    let wrong = "0".repeat(64);
    web1.run(&format!("--certname web1 --ca-fingerprint {wrong}"))
        .exits(1)
        .says("nothing was sent");
    assert_eq!(states(&server, ""), [""; 0]);

    let key = ask(&web1, &server, "web1");
    assert_eq!(ask(&web1, &server, "web1"), key);
    server.cm("ca list").run().succeeds().says("web1  waiting").says(&key);
    assert_eq!(server.cm("nodes --json").run().json(), json!([]));
    let flags = format!("enrol --wait 2m --certname web1 --ca-fingerprint {ca}");
    let mut waiting = Background::start(&mut web1.command(&flags), repo.root().join("log"));
    waiting.logs(&key, 1);

    server.cm(&format!("ca sign web1 --fingerprint {wrong}")).run().exits(2).says("no key with");
    server.cm("ca sign web2").run().exits(2).says("no key asks for the name web2");
    server.cm(&format!("ca sign web1 --fingerprint {key} --label zone=dmz")).run().succeeds();
    assert_eq!(waiting.exit_code(), Some(0));
    web1.run("").exits(2);
    assert_eq!(std::fs::read_to_string(repo.root().join("zone")).unwrap(), "dmz");
    assert_eq!(states(&server, "--all"), ["web1 signed"]);
    server.cm("ca list --all").run().says(&key);

    server.cm("ca clean web1").run().succeeds().says("revoked web1");
    assert_eq!(states(&server, "--all"), ["web1 revoked"]);
    assert_ne!(ask(&web1, &server, "web1"), key);
    server.cm("ca sign --all --label zone=dmz").run().succeeds().says("signed web1");
    web1.run(&format!("--certname web1 --ca-fingerprint {ca}")).exits(0);
}

#[test]
fn a_daemon_that_waits_runs_once_it_is_signed() {
    let repo = Repo::with(NOTHING);
    let (server, web1) = (Server::start(&repo), "web1");
    let (agent, url, ca) = (server.stranger(), server.url(), fingerprint(&server));
    agent.settings(&format!(
        "{{server: '{url}', certname: web1, ca_fingerprint: '{ca}', interval: 1s}}"
    ));
    let mut daemon = agent.daemon();
    daemon.logs("waits to be signed", 1);
    server.cm("ca sign web1").run().succeeds();
    eventually("it has run", || server.status(web1) == "unchanged");
}

#[test]
fn a_second_key_replaces_neither_a_waiting_nor_a_signed_one_and_is_shown() {
    let repo = Repo::with(NOTHING);
    let (a, b) = Server::pair(&repo);
    let (first, second) = (a.stranger(), b.stranger());
    let keys = [ask(&first, &a, "web1"), ask(&second, &b, "web1")];
    assert_eq!(states(&a, ""), ["web1 conflict"; 2]);
    a.cm("ca sign web1").run().exits(2).says("2 keys ask for the name web1");
    a.cm("ca sign --all").run().succeeds().says("is left alone").never_says("signed web1");

    b.cm(&format!("ca sign web1 --fingerprint {}", keys[0])).run().succeeds();
    let flags = format!("--certname web1 --ca-fingerprint {}", fingerprint(&a));
    first.run(&flags).exits(0);
    second.run(&flags).exits(1).says("already enrolled with another key");
    assert_eq!(states(&b, "--all"), ["web1 conflict", "web1 signed"]);
    a.cm("ca sign web1").run().exits(2).says("already enrolled with another key");

    // The certificate is missing, as after a crash before the answer was saved.
    let issued = ssl(&first, "cert");
    std::fs::remove_file(first.state().join("ssl/cert.pem")).unwrap();
    first.run(&flags).exits(0);
    assert_eq!(ssl(&first, "cert"), issued);

    a.cm(&format!("ca clean web1 --fingerprint {}", keys[1]))
        .run()
        .succeeds()
        .never_says("revoked");
    assert_eq!(states(&b, "--all"), ["web1 signed"]);
    first.run("").exits(0);
}

#[test]
fn requests_are_limited_and_keep_no_token_out() {
    let repo = Repo::with(NOTHING);
    let server = Server::serving(&repo.path(), "max_pending_requests: 1");
    ask(&server.stranger(), &server, "web1");
    let flags = format!("--certname web2 --ca-fingerprint {}", fingerprint(&server));
    server.stranger().run(&flags).exits(1).says("has no room for another request");
    server.agent("web1").run("").exits(0);
    assert_eq!(states(&server, ""), ["web1 conflict"]);
}
