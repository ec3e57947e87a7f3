use serde_json::json;

use super::{cm, daemons, own_file, statuses};
use crate::support::{Connection, Repo, Run, Server};

#[test]
fn a_deploy_runs_just_the_nodes_whose_catalogs_changed() {
    let resources = |web: &str| {
        own_file(&format!("{{{{ \"{web}\" if \"web\" in trusted.certname else \"db\" }}}}"))
    };
    let repo = Repo::with(&resources("one"));
    let mut server = Server::start(&repo);
    let _daemons = daemons(&server, ["db1", "web1", "web2"]);
    let _never_ran = server.agent("web3");
    let deploy = |server: &Server, flags: &str| {
        statuses(&cm(server, &format!("deploy --run --json {flags}")).succeeds().json()["push"])
    };

    repo.resources(&format!("# Every resource moves down a line.\n{}", resources("one")));
    cm(&server, "deploy --run").succeeds().says("is now at").says("no node's catalog has changed");
    repo.resources(&resources("two"));
    assert_eq!(deploy(&server, "--noop"), "web1:changed web2:changed");
    let page = |after: &str| {
        let request = format!("GET /v1/outdated?environment=production&limit=2&after={after}");
        Connection::admin(&server).ask(&request, "").json()
    };
    assert_eq!(page(""), json!({"nodes": ["web1"], "next": "web1"}));
    assert_eq!(page("web1"), json!({"nodes": ["web2"], "next": "web3"}));
    assert_eq!(page("web3"), json!({"nodes": [], "next": null}));
    // The comparison is with the catalog that a node last got, and not with what this command
    // deployed.
    server.restart();
    cm(&server, "run web1").succeeds().says("1 changed");
    assert_eq!(deploy(&server, "--canary 1"), "web2:changed");
    assert_eq!(server.reports("db1").len(), 1);

    repo.resources("- { file: $ROOT/a, content: '{{ facts.nothing.here }}' }");
    cm(&server, "deploy --run --canary 1").exits(1).says("3 nodes: 1 failed, 2 skipped");
    repo.resources("- { flie: a }");
    cm(&server, "deploy --run").exits(2).says("refused").never_says("nodes:");
    server.cm("deploy --noop").run().exits(2).says("--run");
}
