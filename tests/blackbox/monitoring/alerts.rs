use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;

use serde_json::Value;

use super::{CHECK, scrape};
use crate::support::{Repo, Run, Server, eventually, new_database};

const SECRET: &str = "0123456789abcdef";

/// A site's webhook, which answers a call only when a test tells it to.
pub struct Webhook(TcpListener);

impl Webhook {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    pub fn url(&self) -> String {
        format!("http://{}/hunter2", self.0.local_addr().unwrap())
    }

    /// Answers the next call with that status, and gives its head and its body.
    pub fn answer(&self, status: u16) -> (String, String) {
        let mut call = None;
        eventually("the webhook is called", || {
            call = self.0.accept().ok();
            call.is_some()
        });
        let (mut stream, mut head) = (BufReader::new(call.unwrap().0), String::new());
        while stream.read_line(&mut head).unwrap() > 2 {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        stream.read_exact(&mut body).unwrap();
        let answer =
            format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
        stream.get_mut().write_all(answer.as_bytes()).unwrap();
        (head, String::from_utf8(body).unwrap())
    }
}

#[test]
fn a_node_that_starts_failing_is_told_of_once_by_two_servers_and_until_it_is_heard() {
    let (repo, webhook) = (Repo::with(CHECK), Webhook::new());
    let secret = repo.root().join("secret");
    fs::write(&secret, SECRET).unwrap();
    let settings =
        format!("alert_webhook: {{url: '{}', secret_file: {}}}", webhook.url(), secret.display());
    let first = Server::on(Some(new_database()), &repo.path(), &settings);
    let second = first.another();
    let (agent, breaks) = (first.agent("web1"), repo.root().join("web1.breaks"));
    let on_second = format!("--server {}", second.url());
    let none_waits =
        || eventually("no alert waits", || scrape(&first).contains("cm_alerts_waiting 0"));

    fs::write(&breaks, "").unwrap();
    agent.run("").exits(4);
    let (_, refused) = webhook.answer(500);
    let (head, body) = webhook.answer(204);
    assert_eq!(refused, body);
    let alert: Value = serde_json::from_str(&body).unwrap();
    assert!(alert["event"] == "node_failing" && alert["node"] == "web1", "{alert}");
    assert_eq!(alert["report"], first.reports("web1")[0]["id"]);
    assert!(alert["text"].as_str().unwrap().starts_with("web1 has started failing: Exec[check]"));
    let mut openssl = Command::new("openssl");
    let signed =
        openssl.args(["dgst", "-sha256", "-r", "-hmac", SECRET]).run_with_input(body.as_bytes());
    assert!(
        head.contains(&format!("x-cm-signature-256: sha256={}", &signed.stdout[..64])),
        "{head}"
    );
    none_waits();

    // This second failure must raise no alert. If it did, that would be the webhook's next call.
    agent.run(&on_second).exits(4);
    fs::remove_file(&breaks).unwrap();
    agent.run("").exits(0);
    fs::write(&breaks, "").unwrap();
    agent.run(&on_second).exits(4);
    let again: Value = serde_json::from_str(&webhook.answer(200).1).unwrap();
    assert!(again["report"] == first.reports("web1")[0]["id"] && again["id"] != alert["id"]);
    none_waits();
    assert!(webhook.0.accept().is_err(), "an alert was sent twice");
    let logs = first.log() + &second.log();
    assert!(logs.contains("it answered 500") && !logs.contains("hunter2"), "{logs}");
}

#[test]
fn a_server_without_a_webhook_keeps_no_alert_for_a_later_one() {
    let repo = Repo::with(CHECK);
    let server = Server::start(&repo);
    fs::write(repo.root().join("web1.breaks"), "").unwrap();
    server.agent("web1").run("").exits(4);
    let metrics = scrape(&server);
    assert!(metrics.contains("cm_alerts_waiting 0"), "{metrics}");
    // Readers of the classic text format know no other types.
    for declared in metrics.lines().filter(|line| line.starts_with("# TYPE")) {
        assert!(["counter", "gauge", "histogram"].iter().any(|it| declared.ends_with(it)));
    }
}
