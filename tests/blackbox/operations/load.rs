//! More compiles than a server has room for.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use super::report;
use crate::support::{Connection, Repo, Run, Server};

const RUNAWAY: &str = r#"{"facts": {"rounds": 9999}}"#;

#[test]
fn runaway_compiles_fill_the_queue_and_all_else_is_still_answered() {
    let repo = Repo::with("- { file: $ROOT/motd, template: 'site:motd.j2' }");
    let endless = "{% for a in range(facts.rounds) %}{% for b in range(facts.rounds) %}";
    repo.write("modules/site/templates/motd.j2", format!("{endless}{{% endfor %}}{{% endfor %}}"));
    let server = Server::serving(&repo.path(), "{compile_threads: 1, compile_queue: 0}");
    let agent = server.agent("web1");
    let ask = |route, body: &str| Connection::of(&agent, &server).ask(route, body).outcome();
    assert_eq!(ask("POST /v1/catalog", RUNAWAY), "422 compile_failed");

    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::SeqCst) {
                ask("POST /v1/catalog", RUNAWAY);
            }
        });
        let checks = scope.spawn(|| {
            let mut curl = Command::new("curl");
            curl.current_dir(agent.state().join("ssl")).args(["-si", "--noproxy", "*"]);
            curl.args(["--cacert", "ca.pem", "--cert", "cert.pem", "--key", "key.pem"]);
            curl.args(["--data", r#"{"facts": {"rounds": 1}}"#]).arg(server.url() + "/v1/catalog");
            let refusal = (0..100).map(|_| curl.run()).find(|it| it.contains("HTTP/1.1 503"));
            refusal.expect("none was turned away").says("retry-after: 2");
            assert_eq!(ask("GET /healthz", ""), "200");
            assert_eq!(ask("POST /v1/reports", &report("busy").to_string()), "204");
            server.agent("web2");
        });
        let checked = checks.join();
        is_over.store(true, Ordering::SeqCst);
        checked.unwrap();
    });
    assert_eq!(ask("POST /v1/catalog", r#"{"facts": {"rounds": 1}}"#), "200");
}
