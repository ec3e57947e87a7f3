//! What a publisher may do, and all that it may not.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{cm, module, publish, site};
use crate::support::{Connection, Run, Server, checkout};

const OPEN_TO_ALL: [&str; 3] = ["GET /healthz", "POST /v1/enrol", "POST /v1/webhook"];
const OPEN_TO_PUBLISHERS: [&str; 5] = [
    "GET /v1/modules",
    "POST /v1/modules",
    "GET /v1/modules/{name}",
    "GET /v1/modules/{name}/{version}/archive",
    "POST /v1/modules/{name}/{version}/yank",
];

/// Read from the router, so that a new route is tried without anybody thinking of it.
fn routes() -> Vec<String> {
    let source = fs::read_to_string(checkout().join("server/src/http/routes/mod.rs")).unwrap();
    let mut routes = Vec::new();
    for call in source.split(".fallback(").next().unwrap().split(".route(").skip(1) {
        let (path, known) = (call.split('"').nth(1).unwrap(), routes.len());
        for method in ["get", "post", "put", "patch", "delete"] {
            routes.extend(
                call.contains(&format!("{method}("))
                    .then(|| format!("{} {path}", method.to_uppercase())),
            );
        }
        assert!(routes.len() > known, "no method was found for {path}");
    }
    routes
}

#[test]
fn a_publisher_can_call_the_registry_and_no_other_route() {
    let site = site();
    let server = Server::start(&site);
    let yaml = server.cm("operator create ci --role publisher").run().succeeds().stdout;
    let own = yaml.split_once("\ncertificate:").unwrap().1;
    let identity: String = own.lines().map(|line| format!("{}\n", line.trim())).collect();
    let (routes, node) = (routes(), server.agent("ci"));
    assert!(
        OPEN_TO_ALL.iter().chain(&OPEN_TO_PUBLISHERS).all(|it| routes.contains(&it.to_string()))
    );
    for route in routes.iter().filter(|route| !OPEN_TO_ALL.contains(&route.as_str())) {
        let request = route
            .replace("{name}", "ci")
            .replace("{version}", "1.0.0")
            .replace("{digest}", &"0".repeat(64));
        let outcome = Connection::open(&server, Some(&identity)).ask(&request, "").outcome();
        if OPEN_TO_PUBLISHERS.contains(&route.as_str()) {
            assert!(
                ["200", "400 bad_request", "404 not_found"].contains(&&*outcome),
                "{route}: {outcome}"
            );
        } else {
            assert_eq!(outcome, "403 forbidden", "{route}");
        }
        if route.contains("/modules") || route.contains("/operators") {
            assert_eq!(Connection::of(&node, &server).ask(&request, "").outcome(), "403 forbidden");
            assert_eq!(Connection::anonymous(&server).ask(&request, "").status, 401, "{route}");
        }
    }
}

#[test]
fn a_publisher_is_made_used_and_revoked() {
    let (site, web) = (site(), module("web", "1.0.0", ""));
    let server = Server::start(&site);
    let create = |name: &str| {
        let arguments =
            format!("operator create {name} --role publisher --output ../root/{name}.yaml");
        cm(&web, Some(&server), &arguments).run()
    };
    let ci = |arguments: &str| cm(&web, None, arguments).env("CM_CONFIG", "../root/ci.yaml").run();
    create("ci").succeeds();
    assert_eq!(web.root().join("ci.yaml").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    create("ci").exits(2).says("already exists");
    create("admin").exits(2).says("not `admin`");
    server
        .cm("operator create ci --role publisher")
        .run()
        .exits(2)
        .says("already has a credential");

    ci("module publish").succeeds();
    assert_eq!(ci("module show web --json").json()["publisher"], "ci");
    publish(&server, "web", "1.1.0", "");
    ci("module yank web@1.1.0").exits(2).says("only an admin or its publisher");
    ci("module yank web@1.0.0").succeeds();
    ci("module yank web@1.0.0 --undo").exits(2).says("only an admin");

    server.cm("operator revoke ci").run().succeeds();
    ci("module search").exits(2).says("revoked");
    server.cm("operator list").run().succeeds().says("ci    publisher  revoked");
    server.cm("operator revoke nobody").run().exits(2).says("there is no operator");
    server.cm("operator create ci --role publisher").run().succeeds();
}
