//! Who may call which route, and what the OpenAPI document and the audit log say about it.

mod audit;
mod openapi;
mod roles;

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::{Agent, Connection, Run, Server, checkout};

const ROLES: [&str; 5] = ["admin", "operator", "read-only", "publisher", "provisioner"];

/// An entry of routes.txt.
struct Route {
    method: String,
    path: String,
    who: Vec<String>,
    calls: Vec<String>,
}

/// Reads routes.txt, and fails unless it lists exactly the routes of the server's OpenAPI document,
/// which comes from the router's table.
fn routes(document: &Value) -> Vec<Route> {
    let text = fs::read_to_string(checkout().join("tests/blackbox/access/routes.txt")).unwrap();
    let mut routes: Vec<Route> = Vec::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(call) = line.strip_prefix("    ") {
            routes.last_mut().unwrap().calls.push(call.to_owned());
            continue;
        }
        let mut words = line.split(' ').map(String::from);
        let (method, path) = (words.next().unwrap(), words.next().unwrap());
        routes.push(Route { method, path, who: words.collect(), calls: Vec::new() });
    }
    let ours: BTreeSet<_> = routes.iter().map(|it| format!("{} {}", it.method, it.path)).collect();
    let mut theirs = BTreeSet::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        let methods = methods.as_object().unwrap().keys();
        theirs.extend(methods.map(|method| format!("{} {path}", method.to_uppercase())));
    }
    let odd = Vec::from_iter(ours.symmetric_difference(&theirs));
    assert!(
        odd.is_empty(),
        "not in both the server and tests/blackbox/access/routes.txt: {odd:#?}"
    );
    routes
}

fn document(server: &Server) -> Value {
    Connection::anonymous(server).ask("GET /v1/openapi.json", "").json()
}

/// A caller of the API.
struct Identity {
    /// The word in routes.txt that admits this caller, if there is one.
    kind: String,
    /// A certificate and its key.
    pem: Option<String>,
    header: Option<String>,
}

impl Identity {
    fn new(kind: &str, pem: Option<String>) -> Self {
        Self { kind: kind.to_owned(), pem, header: None }
    }

    fn node(kind: &str, agent: &Agent) -> Self {
        let read = |name| fs::read_to_string(agent.state().join("ssl").join(name)).unwrap();
        Self::new(kind, Some(read("cert.pem") + &read("key.pem")))
    }

    /// Makes an operator named `the-KIND`. A provisioner's scope is the names `vm*`.
    fn operator(kind: &str, role: &str, server: &Server) -> Self {
        let scope = if role == "provisioner" { "--certname vm*" } else { "" };
        let create = format!("operator create the-{kind} --role {role} {scope}");
        let yaml = server.cm(&create).run().succeeds().stdout;
        let own = yaml.split_once("\ncertificate:").unwrap().1;
        Self::new(kind, Some(own.lines().map(|line| format!("{}\n", line.trim())).collect()))
    }

    /// A browser that this operator has signed in.
    fn session(&self, server: &Server) -> Self {
        let link = self.ask(server, "POST /v1/dashboard/links", "").json();
        let request = format!("GET {}", link["path"].as_str().unwrap());
        let answer = Connection::anonymous(server).ask(&request, "");
        let cookie = answer.header("set-cookie").split(';').next().unwrap();
        Self { header: Some(format!("cookie: {cookie}")), ..Self::new("session", None) }
    }

    /// Returns one caller of each kind that has a certificate or needs none. The first is an admin.
    fn of_each_kind(server: &Server, node: &Agent) -> Vec<Self> {
        let mut all = Vec::from(ROLES.map(|role| Self::operator(role, role, server)));
        all.extend([Self::new("anyone", None), Self::node("node", node)]);
        all
    }

    fn ask(&self, server: &Server, request: &str, body: &str) -> crate::support::https::Answer {
        let headers = Vec::from_iter(self.header.as_deref());
        Connection::open(server, self.pem.as_deref()).ask_with(request, &headers, body)
    }
}
