//! A status never looks better than it is: in the dashboard, `cm`, the API and the metrics.

use serde_json::json;

use super::{Store, link, on_both_stores, report};
use crate::support::{Browser, Connection, Repo, Run};

const CHECKED: &str = "
- { exec: check, command: 'false', onlyif: 'test -e $ROOT/broken' }
- { file: $ROOT/motd, content: a }";

on_both_stores!(a_partial_run_or_a_disabled_agent_never_passes_for_a_good_one);
fn a_partial_run_or_a_disabled_agent_never_passes_for_a_good_one(store: Store) {
    let repo = Repo::with(CHECKED);
    let (server, other) = store.servers(&repo);
    let (agent, broken) =
        (other.as_ref().unwrap_or(&server).agent("web1"), repo.root().join("broken"));
    let is = |status: &str| {
        assert_eq!(server.status("web1"), status);
        let metrics = Connection::admin(&server).ask("GET /metrics", "").body;
        assert!(metrics.contains(&format!("cm_nodes{{status=\"{status}\"}} 1")), "{metrics}");
        server.cm(&format!("nodes --status {status}")).run().says("web1")
    };
    std::fs::write(&broken, "").unwrap();
    agent.run("").exits(6);
    agent.run("--tags file").exits(0);
    is("failed");
    std::fs::remove_file(&broken).unwrap();
    agent.run("").exits(0);
    is("unchanged");

    agent.command("--disable rebuilding").run().succeeds();
    is("disabled").says("rebuilding");
    agent.command("--enable").run().succeeds();
    is("unchanged");

    let applied = server.node("web1")["revision"].take();
    repo.resources(&CHECKED.replace("content: a", "content: b"));
    server.deploy();
    for _ in 0..2 {
        agent.run("--tags exec").exits(0);
    }
    assert_eq!(server.node("web1")["revision"], applied);

    repo.write("modules/site/facts.d/big.txt", format!("big={}", "x".repeat(5 << 20)));
    server.deploy();
    agent.run("--cached-catalog any_failure").says("cached catalog");
    is("failed");
    repo.write("modules/site/facts.d/big.txt", "");
    server.deploy();
    agent.run("").exits(0);
    is("unchanged");

    repo.resources("- { notice: '{{ facts.missing }}' }");
    server.cm("deploy").run().succeeds().says("the catalog of web1 does not compile");
    agent.run("--cached-catalog any_failure").says("cached catalog");
    is("failed");
}

on_both_stores!(thirty_nodes_in_a_browser);
fn thirty_nodes_in_a_browser(store: Store) {
    let Some(mut browser) = Browser::start() else { return };
    let repo = Repo::with("- { notice: '{{ facts.dc }}' }");
    let (server, other) = store.servers(&repo);
    let (front, home) = (other.as_ref().unwrap_or(&server), format!("{}/dashboard", server.url()));
    let long = format!("{0}.{0}.example", "n".repeat(46));
    let names = Vec::from_iter((0..29).map(|it| format!("n{it:02}")).chain([long]));
    let odd =
        [json!("0 * * * *"), json!(null), json!([]), json!(" x "), json!("0 1 2 3 4"), json!("x")];
    let agents = Vec::from_iter(names.iter().map(|name| front.agent(name)));
    let mut nodes = Vec::from_iter(agents.iter().map(|agent| Connection::of(agent, front)));
    let revision = server.cm("environments --json").run().json()[0]["revision"].take();
    for (number, node) in nodes.iter_mut().enumerate() {
        let dc = Some(if number < 2 { "Frankfurt Main" } else { "Oslo" });
        let mut facts = json!({"cpus": number, "odd": odd[number % 6], "dc": dc});
        (number >= 25).then(|| facts.as_object_mut().unwrap().remove("dc"));
        let answer = node.ask("POST /v1/catalog", json!({"facts": facts})).json();
        report(
            node,
            match answer["diagnostics"].is_array() {
                true => {
                    json!({"status": "failed", "revision": revision, "errors": answer["diagnostics"]})
                }
                false => json!({"revision": revision}),
            },
        );
    }

    browser.look(1280, "light");
    browser.open(&format!("{home}/nodes/n29?x=1")).shows("h1", "Sign in");
    browser
        .open(&format!("{home}/nodes/n25"))
        .open(&link(server.cm("dashboard")))
        .shows("h1", "n25");
    browser.click(".notice a", "Its last real run failed").shows("main", "facts.dc");
    assert!(browser.evaluate("location.pathname").as_str().unwrap().contains("/n25/reports/"));
    browser
        .open(&home)
        .shows("#deployed", "On 25 of 30 nodes")
        .shows(".heading p", "5 of 30 nodes need attention");
    // A node reports `pending`, as when a rollout has halted.
    report(&mut nodes[24], json!({"id": "2", "status": "pending", "revision": revision}));
    browser.open(&home).shows("#deployed", "On 24 of 30 nodes");

    for (number, (name, node)) in names.iter().zip(&mut nodes).enumerate().skip(13) {
        let resource = if number < 24 {
            format!("File[/own/{number}]")
        } else {
            format!("File[/etc/{name}.pem]")
        };
        let event = json!({"resource": resource, "outcome": "failed", "message": "it is missing"});
        report(node, json!({"id": "3", "status": "failed", "events": [event]}));
    }
    browser
        .open(&home)
        .shows("#failures li:first-child", "6 File[/etc/NODE.pem]")
        .shows("#failures footer", "and 2 more");
    report(
        &mut nodes[29],
        json!({"id": "4", "status": "failed", "events": [{"resource": "Exec[a]", "outcome": "failed"}]}),
    );
    let widths = "[...document.querySelectorAll('.cause')].map(it => it.children[2].offsetWidth / it.offsetWidth)";
    let widths = browser.open(&home).evaluate(widths);
    assert!(widths.as_array().unwrap().iter().all(|it| it.as_f64().unwrap() < 0.35), "{widths}");

    for (number, value) in odd.iter().enumerate().take(4) {
        browser.open(&format!("{home}/nodes/n{number:02}/facts?q=odd")).click("td a", "");
        let alike = Vec::from_iter(names.iter().skip(number).step_by(6).cloned());
        assert_eq!(browser.texts("td .name"), alike, "{value}");
    }
    browser.search("cpus >= 8").shows("main h2", "22 nodes");
    browser.search("dc=Frankfurt Main").shows(".empty", "Put quotes around");
    browser.search("dc=\"Frankfurt Main\"").shows("main h2", "2 nodes");
    for path in ["/dashboard/no/such/page", "/nowhere"] {
        browser.open(&format!("{}{path}", server.url())).shows("main", "no such page");
    }
    browser.look(360, "light");
    browser.open(&format!("{home}/nodes/n00/resources")).shows("tbody", "init.yaml:2");
}
