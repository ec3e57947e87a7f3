//! How a server is watched: its metrics, its log, the alert webhook, and how it stops.

pub mod alerts;

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::support::{Connection, Repo, Run, Server, eventually};

/// This resource fails on the nodes for which `NAME.breaks` exists.
const CHECK: &str =
    "- { exec: check, command: 'false', onlyif: 'test -e $ROOT/{{ trusted.certname }}.breaks' }";

fn scrape(server: &Server) -> String {
    Connection::admin(server).ask("GET /metrics", "").body
}

#[test]
fn metrics_count_what_happened_and_the_log_is_json() {
    let repo = Repo::with(CHECK);
    let settings = "{metrics_listen: '127.0.0.1:0', log_format: json, log_level: debug}";
    let server = Server::serving(&repo.path(), settings);
    let [good, bad, _new] = ["good", "bad", "new"].map(|name| server.agent(name));
    std::fs::write(repo.root().join("bad.breaks"), "").unwrap();
    bad.run("").exits(4);
    good.run("").exits(0);
    good.run("--noop").exits(0);
    Connection::anonymous(&server).ask("GET /no/such/route?code=hunter2", "");
    let metrics = scrape(&server);
    for line in [
        "cm_nodes{status=\"failed\"} 1",
        "cm_nodes{status=\"new\"} 1",
        "cm_nodes{status=\"stale\"} 0",
        "cm_catalogs_total{result=\"compiled\"} 2",
        "cm_catalogs_total{result=\"reused\"} 1",
        "cm_reports_total{status=\"unchanged\",noop=\"true\",trigger=\"none\"} 1",
        "cm_http_requests_total{route=\"/v1/enrol\",code=\"200\"} 3",
        "cm_http_requests_total{route=\"none\",code=\"404\"} 1",
        "cm_http_request_duration_seconds_count{route=\"/v1/catalog\"} 3",
        "cm_environments{state=\"deployed\"} 1",
        "cm_connected_daemons 0",
        "cm_rollouts{state=\"halted\"} 0",
        "cm_expiring_certificates{kind=\"node\"} 0",
        "cm_store_up 1",
        "# EOF",
    ] {
        assert!(metrics.lines().any(|it| it == line), "no {line} in:\n{metrics}");
    }
    let page =
        std::fs::read_to_string(crate::support::checkout().join("docs/guides/monitoring.md"))
            .unwrap();
    for declared in metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")) {
        let name = declared.split(' ').next().unwrap();
        assert!(page.contains(&format!("`{name}")), "docs/guides/monitoring.md lacks {name}");
    }

    let log = server.log();
    let lines = log.lines().filter(|line| !line.starts_with("listening on"));
    let entries: Vec<Value> = lines.map(|line| serde_json::from_str(line).expect(line)).collect();
    assert!(entries.iter().any(|it| it["node"] == "bad" && it["status"] == "failed"), "{log}");
    assert!(entries.iter().any(|it| it["route"] == "/v1/catalog" && it["code"] == 200), "{log}");
    assert!(!log.contains("hunter2") && !metrics.contains("good"));

    let address = log.split("metrics are at http://").nth(1).unwrap().split('/').next().unwrap();
    let plain = |path: &str| {
        let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
        stream.write_all(format!("GET {path} HTTP/1.1\r\nhost: test\r\n\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer
    };
    assert!(plain("/metrics").contains("cm_nodes{status=\"failed\"} 1"));
    assert!(plain("/v1/nodes").starts_with("HTTP/1.1 404"));
}

#[test]
fn a_stopping_server_fails_its_health_check_first_and_finishes_its_requests() {
    let repo = Repo::with(CHECK);
    let mut server = Server::serving(&repo.path(), "{shutdown_delay: 1h, shutdown_timeout: 1h}");
    let agent = server.agent("web1");
    let mut daemon = Connection::of(&agent, &server);
    let waiting = std::thread::spawn(move || daemon.ask("GET /v1/orders", ""));
    eventually("it waits", || scrape(&server).contains("cm_connected_daemons 1"));

    server.process().signal("TERM");
    let health = || Connection::anonymous(&server).ask("GET /healthz", "").outcome();
    eventually("it is draining", || health() == "503 unavailable");
    agent.run("").exits(0);

    // The server has begun on this request once it asks for the body.
    let mut slow = Connection::admin(&server);
    let head = "POST /v1/tokens HTTP/1.1\r\nhost: test\r\nexpect: 100-continue\r\ncontent-length: 2\r\n\r\n";
    assert_eq!(slow.send(head).unwrap().status, 100);
    server.process().signal("TERM");
    assert_eq!(waiting.join().unwrap().body, "null");
    eventually("it takes no connection", || TcpStream::connect(server.address).is_err());
    assert!(slow.send("{}").unwrap().json()["token"].is_string());
    assert_eq!(server.process().exit_code(), Some(0));
    assert!(server.log().trim_end().ends_with("stopped"), "{}", server.log());
}

#[test]
fn settings_that_cannot_work_are_refused_at_start() {
    let repo = Repo::with(CHECK);
    for (settings, why) in [
        ("alert_webhook: {url: 'ftp://hunter2'}", "`url` is not an http or https URL"),
        (
            "alert_webhook: {url: 'https://localhost/hunter2', ca_file: /dev/null}",
            "no PEM certificate",
        ),
        ("log_format: xml", "`text` or `json`"),
    ] {
        let server = Server::unstarted(None, &repo.path(), settings);
        server.command().run().exits(1).says(why).never_says("hunter2");
    }
}
