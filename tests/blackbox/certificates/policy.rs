//! What a named CA refuses, and what its certificates are no good for.

use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use serde_json::json;

use super::{Fleet, POLICY};
use crate::support::{Connection, Repo, Run};

#[test]
fn what_the_policy_does_not_allow_is_not_signed_whatever_the_catalog_says() {
    let fleet = Fleet::with("");
    let agents = ["web1", "app1", "db1"].map(|name| fleet.server.agent(name));
    for (node, attributes, said) in [
        (0, "names: [web1, web2]", "the rule at site.yaml:4 does not allow the name web2"),
        (0, "names: a.b.example.com", "the name a.b.example.com"),
        (0, "names: 192.0.2.1", "the name 192.0.2.1"),
        (0, "lifetime: 101d", "so long a `lifetime`"),
        (1, "usage: [client, server]", "does not allow server usage"),
        (2, "", "none of its rules in site.yaml matches db1"),
    ] {
        fleet.declare(attributes);
        for flags in ["--noop", ""] {
            let output = agents[node].run(flags).says(said);
            assert!(output.code & 4 != 0, "{output}");
        }
    }
    assert_eq!(fleet.sh("find . -type f").stdout, "");
    fleet.server.cm("audit").run().says("certificate.refuse").never_says("certificate.sign");

    fleet.repo.write("site.yaml", POLICY.replace("  web:", "  webs:"));
    fleet.declare("");
    agents[0].run("").exits(4).says("has no CA web").says("webs");
}

#[test]
fn only_the_key_of_a_request_counts_and_a_fact_widens_nothing() {
    let fleet = Fleet::with("names: '{{ facts.alias | default(trusted.certname) }}'");
    let agent = fleet.server.agent("web1");
    let mut node = Connection::of(&agent, &fleet.server);
    let mut asked = CertificateParams::new(["other.example.com".to_owned()]).unwrap();
    asked.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let csr = asked.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap();
    let request = |file: &str| json!({"path": fleet.path(file), "csr": csr});
    let sign = "POST /v1/certificates";

    assert_eq!(node.ask(sign, request("web1/crt")).outcome(), "403 forbidden");
    node.ask("POST /v1/catalog", json!({"facts": {"alias": "web2"}}));
    assert!(node.ask(sign, request("web1/crt")).body.contains("does not allow the name web2"));
    node.ask("POST /v1/catalog", json!({"facts": {}}));
    assert!(node.ask(sign, request("web2/crt")).body.contains("asks for no certificate"));
    let broken = json!({"path": fleet.path("web1/crt"), "csr": "x"});
    assert_eq!(node.ask(sign, broken).outcome(), "400 bad_request");

    let signed = node.ask(sign, request("web1/crt")).json();
    std::fs::write(fleet.path("got"), signed["certificate"].as_str().unwrap()).unwrap();
    let shown = fleet.sh("openssl x509 -in got -noout -text");
    shown.says(" DNS:web1\n").says("CA:FALSE").never_says("other").never_says("Client");

    fleet.declare("noop: true");
    assert!(node.ask(sign, request("web1/crt")).body.contains("asks for no certificate"));
}

#[test]
fn the_two_kinds_of_certificate_are_apart_and_the_key_stays_on_its_node() {
    let fleet = Fleet::with("usage: client");
    let agent = fleet.server.agent("web1");
    let printed = [agent.run("--noop").exits(2), agent.run("--diff").exits(2)];
    let key = fleet.read("web1/key");

    let mut service = Connection::open(&fleet.server, Some(&(fleet.read("web1/crt") + &key)));
    assert!(service.try_ask("POST /v1/catalog", json!({"facts": {}})).is_err());
    let own = agent.state().join("ssl/cert.pem");
    let verified = fleet.sh(&format!("openssl verify -CAfile web1/ca {}", own.display()));
    verified.says("unable to get local issuer");

    // The first line of a key's base64 ends in secret bytes.
    let line = key.lines().nth(1).unwrap();
    let (state, log) = (fleet.server.state(), fleet.server.log());
    let dirs = format!(". {} {}", state.display(), agent.state().display());
    assert_eq!(fleet.sh(&format!("grep -rlF -e '{line}' {dirs}")).stdout, "./web1/key\n");
    assert!(!log.contains(line) && !printed.iter().any(|output| output.contains(line)));
    let database = format!("cat {}/cm.db* | grep -c 'PRIVATE KEY'", state.display());
    assert_eq!(fleet.sh(&database).stdout, "0\n");
}

#[test]
fn a_wrong_policy_fails_validation_at_its_line() {
    for (rule, said) in [
        ("{ names: a, usage: client }", "needs `match`"),
        ("{ match: a, usage: client }", "needs `names`"),
        ("{ match: a, names: a, usage: any }", "`server` or `client`"),
        ("{ match: a, names: '%{facts.fqdn}', usage: client }", "%{trusted.certname}"),
        ("{ match: a, names: a, usage: client, lifetime: 1d }", "no key `lifetime`"),
    ] {
        let repo = Repo::with("- notice: hello");
        repo.write("site.yaml", format!("certificate_authorities:\n  web:\n    - {rule}\n"));
        repo.cm("validate").run().exits(2).says(said).says("site.yaml:3");
    }
}
