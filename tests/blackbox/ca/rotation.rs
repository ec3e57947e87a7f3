//! Replacing the CA.

use std::fs;

use super::{NOTHING, fingerprint, listed, openssl, ssl, status};
use crate::support::{Agent, Connection, Repo, Run, Server, eventually};

fn cas(pem: &str) -> usize {
    pem.matches("BEGIN CERTIFICATE").count()
}

fn catches_up(server: &Server, with: &Server) {
    // admin.yaml is written last, so a server already uses the CAs that it lists.
    let cas_of = |server: &Server| {
        let yaml = fs::read_to_string(server.state().join("admin.yaml")).unwrap();
        yaml.split_once("\nca:").unwrap().1.split_once("\ncertificate:").unwrap().0.to_owned()
    };
    eventually("the other server has the same CAs", || cas_of(server) == cas_of(with));
}

#[test]
fn a_rotation_completes_on_two_servers_with_no_node_enrolled_again() {
    let repo = Repo::with(NOTHING);
    let (a, b) = Server::pair(&repo);
    let mut asleep = a.another();
    asleep.stop();
    let nodes = [a.agent("web1"), b.agent("web2"), a.agent("web3")];
    let keys = nodes.each_ref().map(|node| ssl(node, "key"));
    let old_identity = ssl(&nodes[0], "cert") + &keys[0];
    let ada = a.operator("ada", "--role read-only");
    let as_ada = |command: &str| a.cm(command).env("CM_CONFIG", &ada).run();
    let (old_ca, early_token) = (fingerprint(&a), a.token("--certname early"));
    a.cm("ca rotate finish").run().exits(2).says("no rotation is under way");

    a.cm("ca rotate start").run().succeeds().says("outgoing").never_says("warning");
    catches_up(&b, &a);
    b.cm("ca rotate start").run().exits(2).says("a rotation is under way");
    assert_ne!(fingerprint(&b), old_ca);
    let everyone = ["node web1", "node web2", "node web3", "read-only ada", "token early"];
    assert_eq!(listed(&b, "waiting_for"), everyone);
    b.cm("ca rotate finish").run().exits(2).says("still needed by node web1, node web2");

    // A certificate that was issued and never arrived does not count.
    assert_eq!(Connection::of(&nodes[2], &a).ask("POST /v1/renew", "").outcome(), "200");
    assert_eq!(listed(&a, "waiting_for"), everyone);
    // The node has the CAs but not its new certificate, as after a crash between the agent's two
    // writes.
    fs::copy(a.state().join("ca/cert.pem"), nodes[2].state().join("ssl/ca.pem")).unwrap();
    for node in &nodes {
        node.run("--noop").exits(0).says("this node now trusts");
        node.run("").exits(0).never_says("now trusts");
        assert_eq!(cas(&ssl(node, "ca")), 2);
    }
    as_ada("nodes").succeeds().says("run `cm operator renew`");
    as_ada("operator renew").succeeds().never_says("warning");
    as_ada("nodes").succeeds().never_says("warning");
    let enrol = |server: &Server, name: &str, token: &str| -> Agent {
        let agent = server.stranger();
        agent.run(&format!("--certname {name} --token {token}")).exits(0);
        agent
    };
    let lasting_token = b.token("--uses 2");
    let joined = [enrol(&b, "early", &early_token), enrol(&a, "during", &lasting_token)];
    assert_eq!(listed(&a, "waiting_for"), [""; 0]);

    let mut still_open = Connection::open(&a, Some(&old_identity));
    assert_eq!(still_open.ask("POST /v1/renew", "").outcome(), "200");
    b.cm("ca rotate finish").run().succeeds();
    catches_up(&a, &b);
    // The open connection is refused too, unless the server has closed it for being idle.
    if let Ok(answer) = still_open.try_ask("POST /v1/renew", "") {
        assert_eq!(answer.outcome(), "403 certificate_expired");
    }
    asleep.restart();
    for server in [&a, &b, &asleep] {
        assert!(Connection::open(server, Some(&old_identity)).try_ask("GET /healthz", "").is_err());
        assert_eq!(status(server)["authorities"].as_array().unwrap().len(), 1);
        for node in nodes.iter().chain(&joined) {
            node.run(&format!("--server {}", server.url())).exits(0);
            assert_eq!(cas(&ssl(node, "ca")), 1);
        }
    }
    enrol(&b, "after", &lasting_token);
    as_ada("operator renew").succeeds();
    openssl(&nodes[0].state().join("ssl"), "verify -CAfile ca.pem cert.pem").succeeds();

    assert!(nodes.each_ref().map(|node| ssl(node, "key")) == keys);
    let enrolments = a.cm("audit --action node.enrol --json").run().json();
    assert_eq!(enrolments.as_array().unwrap().len(), 6, "{enrolments}");
    let dump = cm_test_postgres::Postgres::shared().unwrap().dump(a.database.as_ref().unwrap());
    assert!(dump.is_ok_and(|sql| sql.contains("sealed-1:") && !sql.contains("PRIVATE KEY")));
}

#[test]
fn a_forced_finish_names_who_is_left_and_they_have_a_way_back() {
    let repo = Repo::with(NOTHING);
    let server = Server::start(&repo);
    let (off, revoked) = (server.agent("off"), server.agent("gone"));
    server.cm("ca revoke gone").run().succeeds();
    server.cm("ca rotate start").run().succeeds();
    revoked.run("").exits(1).says("is revoked");
    // Other programs can verify the server's certificate from either CA alone.
    for ca in fs::read_to_string(server.state().join("ca/cert.pem"))
        .unwrap()
        .split_inclusive("END CERTIFICATE-----\n")
    {
        fs::write(repo.root().join("ca.pem"), ca).unwrap();
        let connect =
            format!("s_client -verify_return_error -CAfile ca.pem -connect {}", server.address);
        openssl(&repo.root(), &connect).succeeds();
    }

    server.cm("ca rotate finish --force").run().succeeds();
    server.cm("audit --action ca").run().says("without node off\n");
    off.run("").exits(1).says("has a new CA");
    let with_token = format!("--certname off --token {}", server.token(""));
    fs::remove_file(off.state().join("ssl/cert.pem")).unwrap();
    off.run(&with_token).exits(1).says("remove ca.pem and cert.pem");
    fs::remove_file(off.state().join("ssl/ca.pem")).unwrap();
    off.run(&with_token).exits(0);
}
