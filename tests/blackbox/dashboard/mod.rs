//! The dashboard, and the queries that it shares with `cm`.

mod pages;
mod queries;
mod sign_in;
mod status;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Agent, Connection, Repo, Run, Server};

/// This text would run in a page or a terminal if it were not escaped.
const MARKUP: &str = "\"'><img src=/x onerror=alert(1)><script>alert(2)</script>{{7*7}}";
const CONTROLS: &str = "\u{1b}]0;title\u{7}\u{9b}2J\u{202e}";

const RESOURCES: &str = r#"
- { file: "$ROOT/{{ trusted.certname }}.conf", content: "name = a\nport = 80\n", mode: "0644" }
- { exec: greet, command: [sleep, "0.02"] }
"#;

#[derive(Clone, Copy)]
enum Store {
    Embedded,
    /// Two servers that share a PostgreSQL database.
    Shared,
}

impl Store {
    fn servers(self, repo: &Repo) -> (Server, Option<Server>) {
        match self {
            Self::Embedded => (Server::start(repo), None),
            Self::Shared => {
                let (first, second) = Server::pair(repo);
                (first, Some(second))
            }
        }
    }
}

/// Makes a test for each [`Store`] of a function that takes one.
macro_rules! on_both_stores {
    ($test:ident) => {
        mod $test {
            #[test]
            fn embedded() {
                super::$test(super::Store::Embedded);
            }

            #[test]
            fn on_postgres_with_two_servers() {
                super::$test(super::Store::Shared);
            }
        }
    };
}
use on_both_stores;

/// `web1` has run twice, `web2` and `web3` fail alike, and `db1` has had only a noop run.
struct Fleet {
    repo: Repo,
    /// The server that operators and browsers use.
    server: Server,
    /// A second server. If there is one, it gets the first runs.
    other: Option<Server>,
    web1: Agent,
    web3: Agent,
}

impl Fleet {
    fn new(store: Store) -> Self {
        let repo = Repo::with(RESOURCES);
        repo.write("hieradata/nodes/web3.yaml", "classes: [site, extra]")
            .write("modules/extra/module.yaml", "name: extra\nversion: 1.0.0\nsummary: More.\n")
            .write("modules/extra/manifests/init.yaml", "resources: [{notice: more}]");
        let (server, other) = store.servers(&repo);
        let web1 = other.as_ref().unwrap_or(&server).agent("web1");
        web1.run("").exits(2);
        repo.resources(&RESOURCES.replace("80", "443").replace("0644", "0640"));
        server.deploy();
        web1.settings("report_diffs: true");
        web1.run("").exits(2);
        server.agent("db1").run("--noop").exits(2);
        let [_, web3] = [("web2", 9), ("web3", 10)].map(|(name, rack)| {
            let agent = server.agent(name);
            let mut node = Connection::of(&agent, &server);
            let facts = json!({"rack": rack, "odd": {MARKUP: format!("{MARKUP}{CONTROLS}")}});
            assert_eq!(node.ask("POST /v1/catalog", json!({"facts": facts})).status, 200);
            let failed = json!({"resource": "Exec[greet]", "outcome": "failed",
                "message": format!("the disk of {name} is full:\nblock {rack}")});
            report(&mut node, json!({"status": "failed", "events": [failed]}));
            agent
        });
        Self { repo, server, other, web1, web3 }
    }

    /// Adds a node that puts [`MARKUP`] into every text that it sends.
    fn add_odd_node(&self) {
        let odd = format!("{MARKUP}{CONTROLS}");
        let mut node = Connection::of(&self.server.agent("odd"), &self.server);
        let facts = json!({"os": {"name": odd}, "networking": {"ip": odd}, odd.as_str(): [odd]});
        assert_eq!(node.ask("POST /v1/catalog", json!({"facts": facts})).status, 200);
        let laps = json!([{"name": odd, "ms": 1}]);
        for (status, resource) in [("changed", "Exec[greet]"), ("changed", &odd), ("failed", &odd)]
        {
            let event = json!({"resource": resource, "outcome": status, "message": odd, "diff": odd,
                "position": odd, "changes": [{"what": odd, "from": odd, "to": odd, "note": odd}]});
            let fields = json!({"id": format!("{status}{}", resource.len()), "status": status,
                "events": [event], "environment": odd, "revision": odd, "agent_version": odd,
                "errors": [{"severity": "error", "message": odd}],
                "warnings": [odd], "orphans": [odd], "cached_catalog": odd,
                "timings": {"types": laps, "slowest": laps}});
            report(&mut node, fields);
        }
    }
}

/// Sends a report of a real run, with `fields` in place of the usual ones.
fn report(node: &mut Connection, fields: Value) {
    let mut report = json!({"format": 1, "id": "1", "status": "unchanged", "noop": false,
        "started": "2026-01-01T00:00:00Z", "duration_ms": 1});
    report.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    assert_eq!(node.ask("POST /v1/reports", report).outcome(), "204");
}

#[track_caller]
fn link(mut cm_dashboard: Command) -> String {
    cm_dashboard.run().succeeds().stdout.trim_end().to_owned()
}
