//! Every route against every kind of identity, and the bounds of a provisioner.

use std::fs;

use serde_json::json;

use super::{Identity, Route, document, routes};
use crate::support::https::Answer;
use crate::support::{Connection, Repo, Run, Server};

/// Why the caller was turned away before the route's own code ran, if it was.
fn turned_away(answer: &Answer) -> Option<&'static str> {
    match answer.status {
        401 => Some("unknown"),
        403 if answer.json()["code"] == "certificate_revoked" => Some("revoked"),
        403 if answer.body.contains("this needs the role") => Some("wrong role"),
        _ => None,
    }
}

fn expected(route: &Route, identity: &Identity) -> Option<&'static str> {
    let is_for = |kind: &str| route.who.iter().any(|who| who == kind);
    if is_for("anyone") || is_for(&identity.kind) {
        None
    } else if is_for("session") || is_for("link") || identity.pem.is_none() {
        Some("unknown")
    } else if identity.kind.starts_with("revoked") {
        Some("revoked")
    } else {
        Some("wrong role")
    }
}

#[test]
fn every_route_lets_in_just_those_of_the_table() {
    let repo = Repo::with("[]");
    let (server, other) = (Server::start(&repo), Server::start(&repo));
    let mut identities = Identity::of_each_kind(&server, &server.agent("web1"));
    let bearer = format!("authorization: Bearer {}", server.token(""));
    identities.extend([
        // Even a node that is called admin is only a node.
        Identity::node("node", &server.agent("admin")),
        Identity::node("revoked-node", &server.agent("gone")),
        Identity::operator("revoked-admin", "admin", &server),
        Identity { header: Some(bearer), ..Identity::new("token", None) },
    ]);
    server.cm("ca revoke gone").run().succeeds();
    server.cm("operator revoke the-revoked-admin").run().succeeds();
    // A push gives the nodes an order, so that their requests for one do not wait.
    let push = json!({"nodes": ["web1", "admin"], "connect_timeout_seconds": 600});
    assert_eq!(Connection::admin(&server).ask("POST /v1/pushes", push).outcome(), "200");
    let strangers = [
        Identity::node("", &other.agent("web1")).pem.unwrap(),
        Identity::operator("admin", "admin", &other).pem.unwrap(),
        fs::read_to_string(server.state().join("server.pem")).unwrap(),
    ];

    let document = document(&server);
    for route in routes(&document) {
        let parts = route.path.split('/').map(|part| match part {
            "{id}" | "{number}" => "999".to_owned(),
            "{version}" => "1.0.0".to_owned(),
            "{digest}" => "0".repeat(64),
            _ if part.starts_with('{') => "vm0".to_owned(),
            _ => part.to_owned(),
        });
        let request = format!("{} {}", route.method, Vec::from_iter(parts).join("/"));
        let session = identities[0].session(&server);
        for identity in identities.iter().chain([&session]) {
            let answer = identity.ask(&server, &request, "");
            let context = format!("{request} as {}: {answer:?}", identity.kind);
            assert_eq!(turned_away(&answer), expected(&route, identity), "{context}");
            assert!(answer.status < 500 && answer.status != 405, "{context}");
            assert!(!answer.body.contains("there is no such route"), "{context}");
        }
        for pem in &strangers {
            let answer = Connection::open(&server, Some(pem)).try_ask(&request, "");
            assert!(answer.is_err(), "{request}: {answer:?}");
        }

        let security = &document["paths"][&route.path][route.method.to_lowercase()]["security"];
        let way = |who: &String| match who.as_str() {
            "anyone" | "link" => None,
            "session" => Some(json!({"session": []})),
            role => Some(json!({"certificate": [role]})),
        };
        let ways = Vec::from_iter(route.who.iter().filter_map(way));
        let documented = security.as_array().unwrap();
        let agree = ways.len() == documented.len() && ways.iter().all(|it| documented.contains(it));
        assert!(agree, "{request} is documented with {security}");
    }
}

#[test]
fn a_provisioner_stays_within_its_names_and_labels() {
    let repo = Repo::with("[]");
    let server = Server::start(&repo);
    server.cm("operator create ci --role provisioner").run().exits(2).says("--certname");
    server
        .cm("operator create ci --role operator --certname a")
        .run()
        .exits(2)
        .says("no other role");
    let file = server.operator("ci", "--role provisioner --certname vm-*.lab --label zone=dmz");
    let ci = |arguments: &str| server.cm(arguments).env("CM_CONFIG", &file).run();
    server.cm("operator list").run().says("vm-*.lab zone=dmz");

    for flags in [
        "--certname *",
        "--certname vm-*",
        "--certname db.lab",
        "--label zone=core",
        "--label role=db",
    ] {
        ci(&format!("token create {flags}")).exits(2).says("only for vm-*.lab zone=dmz");
    }
    let enrol = |name: &str, token: &str| {
        server.stranger().command(&format!("enrol --certname {name} --token {token}")).run()
    };
    let token = ci("token create --uses 9").succeeds().never_says("any unused name").stdout;
    enrol("db.lab", &token).exits(1).says("the token is for `vm-*.lab`");
    enrol("vm-1.lab", &token).succeeds();
    assert_eq!(server.node("vm-1.lab")["labels"], json!({"zone": "dmz"}));
    ci("token create --certname vm-2?.lab --label zone=dmz").succeeds();

    enrol("db.lab", &server.token("--label zone=dmz")).succeeds();
    server.agent("vm-unlabelled.lab");
    for other in ["db.lab", "vm-unlabelled.lab"] {
        ci(&format!("nodes retire {other}")).exits(2).says("ci may act only on");
        assert_eq!(server.node(other)["revoked"], false);
    }
    ci("nodes retire vm-1.lab").succeeds();

    server.cm("operator revoke ci").run().succeeds();
    enrol("vm-2.lab", &token).exits(1).says("the token is unknown");
}
