//! cm's commands and its server on a repo that is Puppet's.

mod canary;
mod commands;
mod exports;
mod lookup;
mod queries;
mod validate;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Agent, Connection, Repo, Server};

/// A repo with nothing but this main manifest. `$ROOT` stands for [`Repo::root`].
fn site(manifest: &str) -> Repo {
    let repo = Repo::empty();
    write(&repo, "manifests/site.pp", manifest);
    repo
}

fn write(repo: &Repo, path: &str, text: &str) {
    repo.write(path, text.replace("$ROOT", repo.root().to_str().unwrap()));
}

fn read(repo: &Repo, name: &str) -> String {
    fs::read_to_string(repo.root().join(name)).unwrap()
}

/// Has the node publish what a run with these facts would, and applies nothing.
#[track_caller]
fn check_in(server: &Server, agent: &Agent, facts: Value) {
    let answer = Connection::of(agent, server).ask("POST /v1/catalog", json!({"facts": facts}));
    assert_eq!(answer.status, 200, "{answer:?}");
}

/// The parameters of each `notify` of a compile with `--format puppet`, by its title.
fn notices(catalog: &Value) -> serde_json::Map<String, Value> {
    let all = catalog["resources"].as_array().unwrap().iter().filter(|it| it["type"] == "Notify");
    all.map(|it| (it["title"].as_str().unwrap().to_owned(), it["parameters"].clone())).collect()
}
