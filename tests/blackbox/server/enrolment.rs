//! Tokens, and the certificates that nodes get with them.

use std::fs;
use std::process::Command;

use rcgen::{BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};
use serde_json::json;

use super::MOTD;
use crate::support::{Connection, Repo, Run, Server, eventually};

#[test]
fn a_token_is_good_only_for_its_uses_its_time_and_its_names() {
    let repo = Repo::with(MOTD);
    let server = Server::start(&repo);
    let enrol = |name: &str, token: &str| {
        server.stranger().run(&format!("--noop --certname {name} --token {token}"))
    };
    let brief = server.token("--ttl 1s --uses 1000 --certname nobody");

    let open = server.cm("token create").run().succeeds().says("may claim any unused name");
    assert_eq!(open.stdout.lines().count(), 1);
    enrol("web1", &open.stdout).exits(2);
    enrol("web2", &open.stdout).exits(1).says("the token is spent");

    let narrow = server.cm("token create --uses 2 --certname db?").run().succeeds();
    assert_eq!(narrow.stderr, "");
    enrol("web2", &narrow.stdout).exits(1).says("the token is for `db?`, not for web2");
    enrol("db1", &narrow.stdout).exits(2);
    enrol("db2", &narrow.stdout).exits(2);
    enrol("db3", &narrow.stdout).exits(1).says("the token is spent");

    eventually("the token expires", || enrol("web2", &brief).exits(1).contains("token expired"));
    enrol("nobody", &brief).exits(1).says("the token expired");
    let unknown = format!("cm1.{}{}", "0".repeat(40), &brief[44..]);
    enrol("web2", &unknown).exits(1).says("the token is unknown");
    enrol("web2", &brief[..60]).exits(1).says("the token is not whole").never_says(&brief[..44]);
    assert_eq!(server.cm("nodes --json").run().json().as_array().unwrap().len(), 3);
}

#[test]
fn a_single_use_admits_one_of_many_at_once() {
    let repo = Repo::with(MOTD);
    let server = Server::start(&repo);
    let token = server.token("");
    let start = std::sync::Barrier::new(8);
    let enrol = |number: usize| {
        let mut connection = Connection::anonymous(&server);
        connection.ask("GET /healthz", "");
        let request = request(&token, &format!("web{number}"), &CertificateParams::default());
        start.wait();
        connection.ask("POST /v1/enrol", request).outcome()
    };
    let mut outcomes: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|number| scope.spawn(move || enrol(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    outcomes.sort();
    assert_eq!(outcomes[0], "200");
    assert_eq!(outcomes[1..], ["403 token_refused"; 7]);
}

#[test]
fn the_ca_is_checked_at_first_contact_and_then_pinned() {
    let repo = Repo::with(MOTD);
    let (ours, other) = (Server::start(&repo), Server::start(&repo));
    let token = ours.token("");
    let agent = ours.stranger();
    let elsewhere = format!("--server {} --certname web1", other.url());
    agent.run(&format!("{elsewhere} --token {token}")).exits(1).says("so nothing was sent");
    assert!(!agent.state().join("ssl/ca.pem").exists());

    agent.run(&format!("--noop --certname web1 --token {token}")).exits(2);
    let theirs = format!("{elsewhere} --token {}", other.token(""));
    agent.run(&theirs).exits(1).says("not from the CA that is trusted here");
    fs::remove_file(agent.state().join("ssl/cert.pem")).unwrap();
    agent.run(&theirs).exits(1).says("names another CA than the one in");

    let pinned = fs::read(agent.state().join("ssl/ca.pem")).unwrap();
    assert!(pinned == fs::read(ours.state().join("ca/cert.pem")).unwrap());
    assert_eq!(other.cm("nodes --json").run().json(), json!([]));
    assert!(!repo.root().join("motd").exists());
}

#[test]
fn only_the_key_of_a_request_reaches_its_certificate() {
    let repo = Repo::with(MOTD);
    let server = Server::serving(&repo.path(), "names: [cm.example.com]");
    let token = server.token("");
    let mut greedy = CertificateParams::new(["cm.example.com".to_owned()]).unwrap();
    greedy.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    greedy.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    greedy.distinguished_name.push(DnType::OrganizationalUnitName, "admin");
    let mut connection = Connection::anonymous(&server);
    let mut enrol = |name| connection.ask("POST /v1/enrol", request(&token, name, &greedy));

    assert_eq!(enrol("cm.example.com").outcome(), "409 name_taken");
    assert_eq!(enrol("../web1").outcome(), "400 bad_request");
    let issued = enrol("web1").json();
    let pem = issued["certificate"].as_str().unwrap().as_bytes();
    let x509 = |flags: &str| Command::new("openssl").args(flags.split(' ')).run_with_input(pem);
    x509("x509 -noout -text -nameopt RFC2253")
        .says("Subject: OU=node,CN=web1\n")
        .says("CA:FALSE")
        .says("TLS Web Client Authentication")
        .never_says("Server Authentication")
        .never_says("Alternative Name");
    let lasts = |days: u32| x509(&format!("x509 -noout -checkend {}", days * 86_400)).code == 0;
    assert!(lasts(364) && !lasts(366));
}

#[test]
fn a_name_stays_with_its_key_until_it_is_revoked() {
    let repo = Repo::with(MOTD);
    let server = Server::start(&repo);
    let (first, rebuilt) = (server.stranger(), server.stranger());
    let (spent, spare) = (server.token(""), server.token(""));
    let with = |token: &str| format!("--noop --certname web1 --token {token}");
    first.run(&with(&spent)).exits(2);
    rebuilt.run(&with(&spare)).exits(1).says("already enrolled").says("cm ca revoke web1");

    // The certificate is missing, as after a crash before the answer was saved.
    let [certificate, key] = ["cert", "key"].map(|n| first.state().join(format!("ssl/{n}.pem")));
    let (issued, old_key) = (fs::read(&certificate).unwrap(), fs::read(&key).unwrap());
    fs::remove_file(&certificate).unwrap();
    first.run(&with(&spent)).exits(2);
    assert!(fs::read(&certificate).unwrap() == issued);
    first.run("--certname web2").exits(1).says("enrolled as web1, and not as web2");

    server.cm("ca revoke web1").run().succeeds();
    first.run(&with(&spare)).exits(1).says("was revoked after this token was made");
    assert!(fs::read(&key).unwrap() == old_key);
    first.run(&with(&server.token(""))).exits(2);
    assert!(fs::read(&key).unwrap() != old_key);
    assert_eq!(server.node("web1")["revoked"], false);
}

fn request(token: &str, name: &str, params: &CertificateParams) -> serde_json::Value {
    let csr = params.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap();
    json!({"token": token, "name": name, "csr": csr})
}
