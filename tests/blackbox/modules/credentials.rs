//! What a publisher may do, and all that it may not.

use std::os::unix::fs::PermissionsExt;

use super::{cm, module, publish, site};
use crate::support::{Run, Server};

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
