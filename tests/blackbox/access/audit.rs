//! `cm audit`.

use serde_json::Value;

use crate::support::{Connection, Repo, Run, Server};

#[test]
fn the_log_of_all_servers_says_who_did_what_and_holds_no_token() {
    let repo = Repo::with("[]");
    let (a, b) = Server::pair(&repo);
    let ada = a.operator("ada", "--role operator");
    let as_ada =
        |server: &Server, arguments: &str| server.cm(arguments).env("CM_CONFIG", &ada).run();
    let token = as_ada(&b, "token create --certname web? --label zone=dmz").succeeds().stdout;
    a.stranger().command(&format!("enrol --certname web1 --token {token}")).run().succeeds();
    repo.resources("- notice: hello");
    as_ada(&a, "deploy").succeeds();
    as_ada(&b, "ca revoke web1").succeeds();
    as_ada(&b, "ca revoke web9").exits(2);
    as_ada(&a, "ca rotate start").exits(2).says("this needs the role admin, and ada has operator");

    let read = |flags: &str| -> Vec<String> {
        let entries = b.cm(&format!("audit --json {flags}")).run().succeeds().json();
        let line = |it: &Value| format!("{} {} {}", it["actor"], it["action"], it["subject"]);
        entries.as_array().unwrap().iter().map(|it| line(it).replace('"', "")).collect()
    };
    let (revoked, enrolled) = ("ada node.revoke web1", "node:web1 node.enrol web1");
    let deployed = "ada environment.deploy production";
    assert_eq!(read("--actor ada"), [revoked, deployed, "ada token.create web?"]);
    assert_eq!(read("--action node"), [revoked, enrolled]);
    assert_eq!(read("--action nod"), [""; 0]);
    assert_eq!(
        read("--action environment.deploy"),
        [deployed, "(server) environment.deploy production"]
    );
    assert_eq!(read("--subject web1 --limit 1 --since 1h"), [revoked]);
    a.cm("audit")
        .run()
        .says("with a token of ada label:zone=dmz")
        .says(" -> ")
        .never_says(&token[4..44]);

    let page = |query: &str| Connection::admin(&a).ask(&format!("GET /v1/audit?{query}"), "");
    let all = page("").json();
    assert_eq!(page(&format!("limit=1&after={}", all[1]["number"])).json()[0], all[2]);
    assert_eq!(page("since=2999-01-01T00:00:00Z").body, "[]");
    assert_eq!(page("actr=ada").outcome(), "400 bad_request");
}
