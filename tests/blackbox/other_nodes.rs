//! Nodes that know of each other, through a real server.

use std::fs;

use cm_test_postgres::Postgres;

use crate::environments::Origin;
use crate::support::{Agent, Repo, Run, Server, checkout, eventually, lab, new_database};

const BALANCER: &str = r#"
resources:
  - file: $ROOT/members
    content: "{% for m in collect('web::member', from_class='web') %}{{ m.title }}={{ m.weight }} {% endfor %}"
  - file: $ROOT/nodes
    content: "{% for n in nodes(class='web') %}{{ n.name }}={{ n.facts.weight }} {% endfor %}"
"#;

const WEB: &str = r#"
params: { title: { type: String, default: "{{ trusted.certname }}" } }
resources:
  - { web::member: "{{ title }}", weight: "{{ facts.weight }}", export: true }
"#;

fn site() -> Repo {
    let repo = Repo::with(&BALANCER.replace("\nresources:", ""));
    repo.write("hieradata/common.yaml", "{}")
        .write(
            "site.yaml",
            "nodes: [{ match: ^lb, classes: [site] }, { match: ^web, classes: [web] }]",
        )
        .write("modules/web/module.yaml", "name: web")
        .write("modules/web/manifests/init.yaml", WEB)
        .write(
            "modules/web/manifests/member.yaml",
            "{ kind: define, params: { weight: { type: Integer } } }",
        );
    repo
}

/// Asks for a catalog as a run with this fact would.
fn check_in(server: &Server, agent: &Agent, request: serde_json::Value) -> String {
    crate::support::Connection::of(agent, server).ask("POST /v1/catalog", request).outcome()
}

fn weighing(weight: u32) -> serde_json::Value {
    serde_json::json!({"facts": {"weight": weight}})
}

/// The two files, after a run of the balancer.
fn seen(repo: &Repo, balancer: &Agent) -> [String; 2] {
    balancer.command("").run().succeeds();
    ["members", "nodes"].map(|name| fs::read_to_string(repo.root().join(name)).unwrap())
}

#[test]
fn a_database_that_fails_a_collection_fails_the_run_and_empties_no_file() {
    let (repo, database) = (site(), new_database());
    let server = Server::on(Some(database.clone()), &repo.path(), "");
    let [lb, web1] = ["lb", "web1"].map(|name| server.agent(name));
    assert_eq!(check_in(&server, &web1, weighing(1)), "200");
    assert_eq!(seen(&repo, &lb), ["web1=1 "; 2]);

    // The rest of the database goes on working, so only the compile's own query fails.
    let rename = |from: &str, to: &str| {
        let statement = format!("ALTER TABLE {from} RENAME TO {to}");
        Postgres::shared().unwrap().sql(&database, &statement).unwrap();
    };
    lb.settings("request_timeout: 1s");
    for table in ["exports", "node_classes"] {
        rename(table, "away");
        assert_eq!(check_in(&server, &lb, weighing(0)), "503 unavailable", "without {table}");
        lb.run("").exits(1).says("cannot use its database");
        assert_eq!(fs::read_to_string(repo.root().join("members")).unwrap(), "web1=1 ");
        rename("away", table);
    }
    lb.settings("");
    lb.run("").exits(0);
}

#[test]
fn a_run_in_another_environment_neither_publishes_nor_collects_across() {
    let origin = Origin::of(site());
    origin.git("branch staging");
    let server = origin.serve("environments: {staging: {open_to: ['*']}}");
    let [lb, web1] = ["lb", "web1"].map(|name| server.agent(name));
    assert_eq!(check_in(&server, &web1, weighing(1)), "200");
    let trial = serde_json::json!({"facts": {"weight": 7}, "environment": "staging"});
    assert_eq!(check_in(&server, &web1, trial), "200");
    assert_eq!(seen(&origin.0, &lb), ["web1=1 "; 2]);
    lb.settings("environment: staging");
    assert_eq!(seen(&origin.0, &lb), ["", ""]);

    // A pin makes staging the node's own environment, so its next run publishes there.
    server.cm("nodes set web1 --environment staging").run().succeeds();
    assert_eq!(check_in(&server, &web1, weighing(7)), "200");
    assert_eq!(seen(&origin.0, &lb), ["web1=7 "; 2]);
    lb.settings("");
    assert_eq!(seen(&origin.0, &lb), ["", ""]);
}

#[test]
fn only_a_good_real_run_or_a_retirement_changes_what_others_see() {
    let repo = site();
    let mut server = Server::start(&repo);
    let [lb, web1, web2] = ["lb", "web1", "web2"].map(|name| server.agent(name));
    assert_eq!(seen(&repo, &lb), ["", ""]);
    assert_eq!(check_in(&server, &web2, weighing(2)), "200");
    assert_eq!(check_in(&server, &web1, weighing(1)), "200");
    lb.run("").exits(2).says("members] (from web1, web2)");
    assert_eq!(
        server.reports("lb")[0]["events"][0]["origins"],
        serde_json::json!(["web1", "web2"])
    );
    let both = ["web1=1 web2=2 "; 2];
    assert_eq!(seen(&repo, &lb), both);

    let noop = serde_json::json!({"facts": {"weight": 7}, "noop": true});
    assert_eq!(check_in(&server, &web1, noop), "200");
    let broken = serde_json::json!({"facts": {"weight": "heavy"}});
    assert_eq!(check_in(&server, &web2, broken), "422 compile_failed");
    server.cm("compile web1 --repo").arg(repo.path()).run().succeeds();
    server.cm("ca revoke web2").run().succeeds();
    server.settings("stale_after: 1s");
    server.restart();
    assert_eq!(seen(&repo, &lb), both);
    server.cm("compile lb --repo").arg(repo.path()).run().succeeds().says("web1=1 web2=2 ");

    assert_eq!(check_in(&server, &web1, weighing(3)), "200");
    server.cm("nodes retire web2").run().succeeds().says("web2 is retired, with 1 export");
    assert_eq!(seen(&repo, &lb), ["web1=3 "; 2]);
    server.cm("nodes").run().succeeds().says("web1").never_says("web2");
    server.cm("nodes retire web1").run().succeeds();
    assert_eq!(check_in(&server, &web1, weighing(3)), "403 certificate_revoked");
    server.cm("nodes retire web9").run().exits(2).says("no node is enrolled as web9");

    assert_eq!(check_in(&server, &server.agent("web2"), weighing(4)), "200");
    assert_eq!(seen(&repo, &lb), ["web2=4 "; 2]);
}

#[test]
fn a_plan_shows_what_a_change_to_one_node_does_to_its_collectors() {
    let (before, after) = (site(), Repo::empty());
    std::process::Command::new("cp")
        .arg("-rT")
        .args([before.path(), after.path()])
        .run()
        .succeeds();
    after.write(
        "site.yaml",
        "nodes: [{ match: ^lb, classes: [site] }, { match: ^(web|new), classes: [web] }]",
    );
    for (name, weight) in [("lb", 0), ("web1", 1), ("new1", 5)] {
        after.write(&format!("facts/{name}.json"), weighing(weight)["facts"].to_string());
    }
    let plan = |flags: &str| {
        after.cm(&format!("plan --facts-dir facts {flags} --against")).arg(before.path()).run()
    };
    plan("--node lb").succeeds().says("members]").says("new1=5 web1=1");
    let nodes = plan("--json").succeeds().json()["nodes"].take();
    let statuses: Vec<_> =
        nodes.as_array().unwrap().iter().map(|it| it["status"].clone()).collect();
    assert_eq!(statuses, ["changed", "changed", "unchanged"]);

    after.write("site.yaml", fs::read(before.path().join("site.yaml")).unwrap());
    after.write("hieradata/common.yaml", "web::title: renamed");
    plan("--node lb").succeeds().says("renamed=1");
}

#[test]
fn the_manuals_example_compiles() {
    let repo = Repo::empty();
    repo.cm("init .").run().succeeds();
    let page = fs::read_to_string(checkout().join("docs/guides/other-nodes.md")).unwrap();
    for block in page.split("```yaml\n# ").skip(1) {
        let (path, rest) = block.split_once('\n').unwrap();
        let module = path.split('/').nth(1).unwrap();
        let about = format!("{{ name: {module}, version: 1.0.0, requires: {{ haproxy: '1' }} }}");
        repo.write(path, rest.split_once("```").unwrap().0)
            .write(&format!("modules/{module}/module.yaml"), about);
    }
    repo.write("site.yaml", "classes: [balancer, web]");
    repo.write("facts.json", r#"{"networking": {"ip": "192.0.2.1"}}"#);
    repo.cm("compile web1 --facts facts.json").run().succeeds().says("web1 192.0.2.1:8080");
}

/// The backends' agents have no resources, so they share the balancer's lab node.
#[test]
fn a_backend_comes_with_its_class_and_goes_with_its_node() {
    let Some(host) = lab::fresh() else { return };
    let repo = Repo::empty();
    repo.cm("init .").run().succeeds();
    let readme = fs::read_to_string(repo.path().join("modules/haproxy/README.md")).unwrap();
    let block = |index| readme.split("```yaml\n").nth(index).unwrap().split("```").next().unwrap();
    let answers = |port: u16, text: &str| {
        format!(
            "  {text}: {{ bind: ':{port}', directives: {{ http-request: 'return status 200 content-type text/plain string {text}' }} }}\n"
        )
    };
    let frontends =
        format!("haproxy::frontends:\n{}{}", answers(8081, "one"), answers(8082, "two"));
    let web = block(2).replace("8080", "\"{{ lookup('port') }}\"");
    let web = web.replace("trusted.certname", "lookup('title', default=trusted.certname)");
    repo.write(
        "hiera.yaml",
        "{ version: 5, hierarchy: [{ name: n, path: '%{trusted.certname}.yaml' }] }",
    )
    .write("modules/web/module.yaml", "{ name: web, version: 1.0.0, requires: { haproxy: '1' } }")
    .write("modules/web/manifests/init.yaml", web)
    .write("data/lb.yaml", block(1).replace("haproxy::frontends:\n", &frontends))
    .write("data/web1.yaml", "{ classes: [web], port: 8081 }");
    host.load(&repo);
    host.ok(&format!(
        "systemd-run cm-server --repo {} --state-dir /srv/server --listen 127.0.0.1:8140 --name localhost",
        lab::REPO
    ));
    let cm = |arguments: &str| host.sh(&format!("CM_CONFIG=/srv/server/admin.yaml cm {arguments}"));
    eventually("the server answers", || cm("nodes").code == 0);
    let token = cm("token create --uses 4").succeeds().stdout;
    let run = |name: &str| {
        let flags = format!("--certname {name} --state-dir /srv/{name} --token {}", token.trim());
        host.sh(&format!("cm-agent --server https://localhost:8140 {flags}"))
    };
    let classify = |name: &str, data: &str| {
        host.write(&format!("{}/data/{name}.yaml", lab::REPO), data);
        cm("deploy").succeeds();
        run(name).succeeds();
    };
    let serves = |wanted: &str| {
        run("lb").succeeds();
        let answers = "for _ in 1 2 3 4; do curl -s localhost; echo; done | sort -u | xargs";
        eventually(wanted, || host.sh(answers).stdout.trim() == wanted);
    };

    run("lb").exits(1).says("The backend app has 0 members");
    ["web1", "web2"].into_iter().for_each(|name| drop(run(name).succeeds()));
    serves("one");
    classify("web2", "{ classes: [web], port: 8082 }");
    serves("one two");
    classify("web3", "{ classes: [web], port: 8082, title: web1 }");
    run("lb").exits(1).says("Haproxy::Member[web1] is declared by both web1 and web3");
    cm("nodes retire web1").succeeds();
    serves("two");
}
