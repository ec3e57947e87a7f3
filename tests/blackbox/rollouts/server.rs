//! Slots over the API, with requests in place of runs.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::monitoring::alerts::Webhook;
use crate::support::{Agent, Connection, Repo, Run, Server};

const SLOT: &str = "POST /v1/rollouts/db/slot";
const RESOURCES: &str = r#"
- when: facts.busy
  resources:
    - notice: "{% for a in range(300) %}{% for b in range(300) %}{% endfor %}{% endfor %}done"
- when: trusted.hostname != 'stranger'
  resources:
    - { file: /etc/db.conf, content: first, notify: "Service[db]" }
    - { service: db, health: { tcp: 1 }, rollout: { group: db, members: [a, b] } }
"#;

struct Member {
    connection: Connection,
    revision: Value,
}

impl Member {
    fn new(agent: &Agent, server: &Server) -> Self {
        let mut connection = Connection::of(agent, server);
        let catalog = connection.ask("POST /v1/catalog", json!({"facts": {}})).json();
        Self { connection, revision: catalog["revision"].clone() }
    }

    fn request(&self, wish: Value) -> Value {
        json!({"environment": "production", "revision": self.revision, "members": ["a", "b"],
               "max_unavailable": 1, "wish": wish})
    }

    fn wish(&mut self, wish: Value) -> Value {
        self.connection.ask(SLOT, self.request(wish)).json()
    }

    /// A request for a slot, with proof that all is well.
    fn taking(&mut self) -> Value {
        let mut request = self.request(json!({"to": "take", "ailing": false}));
        request["stamp"] = self.wish(json!({"to": "report"}))["stamp"].clone();
        (request["health"], request["seen"]) = (json!("healthy"), json!({"a": true, "b": true}));
        request
    }

    fn take(&mut self) -> Value {
        let request = self.taking();
        self.connection.ask(SLOT, request).json()
    }
}

#[test]
fn a_slot_is_renewed_and_given_back_while_compiles_are_turned_away() {
    let repo = Repo::with(RESOURCES);
    let server = Server::serving(&repo.path(), "compile_threads: 1\ncompile_queue: 0\n");
    let agent = server.agent("a");
    let mut holder = Member::new(&agent, &server);
    let slot = holder.take()["slot"].clone();
    // After a deploy the server checks again that the caller is a member, unless the caller holds a
    // slot.
    repo.resources(&RESOURCES.replace("first", "second"));
    server.deploy();
    let (refused, renewed) = (AtomicU32::new(0), AtomicU32::new(0));
    let goes_on = || refused.load(Ordering::Relaxed) < 50 || renewed.load(Ordering::Relaxed) < 20;
    let mut answers = Vec::new();
    std::thread::scope(|scope| {
        for mut connection in [(); 3].map(|()| Connection::of(&agent, &server)) {
            let (goes_on, refused) = (&goes_on, &refused);
            scope.spawn(move || {
                while goes_on() {
                    let answer =
                        connection.ask("POST /v1/catalog", json!({"facts": {"busy": true}}));
                    refused.fetch_add(u32::from(answer.status == 503), Ordering::Relaxed);
                }
            });
        }
        while goes_on() {
            answers.push(holder.wish(json!({"to": "renew", "slot": slot})));
            renewed.fetch_add(1, Ordering::Relaxed);
        }
        assert_eq!(holder.wish(json!({"to": "release", "slot": slot}))["ruling"], "noted");
    });
    assert!(answers.iter().all(|answer| answer["ruling"] == "granted"), "{answers:?}");
}

#[test]
fn two_servers_grant_one_slot_between_them() {
    let repo = Repo::with(RESOURCES);
    let (first, second) = Server::pair(&repo);
    let mut members =
        [("a", &first), ("b", &second)].map(|(it, on)| Member::new(&on.agent(it), on));
    for _ in 0..10 {
        let requests = members.each_mut().map(Member::taking);
        let answers: Vec<Value> = std::thread::scope(|scope| {
            let asking = members.iter_mut().zip(requests).map(|(member, request)| {
                scope.spawn(move || member.connection.ask(SLOT, request).json())
            });
            asking.collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        let granted: Vec<_> = (0..2).filter(|it| answers[*it]["ruling"] == "granted").collect();
        let [holder] = granted[..] else { panic!("{answers:?}") };
        members[holder].wish(json!({"to": "release", "slot": answers[holder]["slot"]}));
    }
}

#[test]
fn only_members_reach_a_group_and_a_retired_one_gives_up_its_slot() {
    let repo = Repo::with(RESOURCES);
    let server = Server::start(&repo);
    let [mut a, mut b, mut stranger] =
        ["a", "b", "stranger"].map(|name| Member::new(&server.agent(name), &server));
    server.cm("rollout pause").run().exits(2).says("there is no rollout group");
    assert_eq!(stranger.wish(json!({"to": "report"}))["code"], "forbidden");

    assert_eq!(a.take()["ruling"], "granted");
    assert_eq!(b.take()["reason"], "a has its turn");
    server.cm("rollout resume dv").run().exits(2).says("the server knows db in production");
    server.cm("nodes retire a").run().succeeds();
    let granted = b.take();
    assert_eq!(granted["ruling"], "granted");

    // A node that has left the group can give its slot back, but cannot halt the others without a
    // slot.
    repo.resources(&RESOURCES.replace("stranger", "b"));
    server.deploy();
    assert_eq!(b.wish(json!({"to": "release", "slot": granted["slot"]}))["ruling"], "noted");
    let failure = json!({"reason": "it broke", "revision": b.revision, "digest": "0".repeat(64)});
    let answer = b.wish(json!({"to": "release", "slot": granted["slot"], "failure": failure}));
    assert_eq!(answer["code"], "forbidden");
}

#[test]
fn a_halt_calls_the_webhook_and_outlasts_the_server() {
    let (repo, webhook) = (Repo::with(RESOURCES), Webhook::new());
    let settings = format!("alert_webhook: {{ url: '{}' }}", webhook.url());
    let mut server = Server::serving(&repo.path(), &settings);
    let (mut a, b) = (Member::new(&server.agent("a"), &server), server.agent("b"));
    let slot = a.take()["slot"].clone();
    let failure = json!({"reason": "it broke", "revision": a.revision, "digest": "0".repeat(64)});
    a.wish(json!({"to": "release", "slot": slot, "failure": failure}));
    let alert: Value = serde_json::from_str(&webhook.answer(204).1).unwrap();
    let told = ["event", "group", "node", "reason"].map(|field| alert[field].clone());
    assert_eq!(told, ["rollout_halted", "db", "a", "it broke"]);

    let mut relapsed = a.request(json!({"to": "report"}));
    (relapsed["relapse"], relapsed["health"]) =
        (json!({"slot": slot, "reason": "late"}), json!("stopped"));
    a.connection.ask(SLOT, relapsed);
    assert!(webhook.answer(204).1.contains(r#""event":"rollout_member_failed""#));
    server.cm("rollout status").run().says("it failed after its last change");
    let metrics = Connection::admin(&server).ask("GET /metrics", "").body;
    for (health, count) in [("stopped", 1), ("unknown", 1), ("healthy", 0)] {
        assert!(
            metrics.contains(&format!("cm_rollout_members{{health=\"{health}\"}} {count}")),
            "{metrics}"
        );
    }

    server.restart();
    let mut b = Member::new(&b, &server);
    assert_eq!(b.take()["ruling"], "halted");
    server.cm("rollout resume db").run().succeeds();
    assert_eq!(b.take()["ruling"], "granted");
}
