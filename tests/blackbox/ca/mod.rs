//! The CA's whole life, with real servers and agents on loopback.

mod clocks;
mod clones;
mod puppet;
mod revocation;
mod rotation;
mod signing;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{Agent, Output, Run, Server};

const NOTHING: &str = "[]";

fn fingerprint(server: &Server) -> String {
    server.cm("ca fingerprint").run().succeeds().stdout.trim_end().to_owned()
}

fn status(server: &Server) -> Value {
    server.cm("ca status --json").run().succeeds().json()
}

/// One of the lists of `cm ca status`, as in `node web1`.
fn listed(server: &Server, list: &str) -> Vec<String> {
    let line = |it: &Value| format!("{} {}", it["kind"], it["name"]).replace('"', "");
    status(server)[list].as_array().unwrap().iter().map(line).collect()
}

fn ssl(agent: &Agent, name: &str) -> String {
    fs::read_to_string(agent.state().join(format!("ssl/{name}.pem"))).unwrap()
}

/// The arguments are split at spaces.
fn openssl(dir: &Path, arguments: &str) -> Output {
    Command::new("openssl").args(arguments.split_whitespace()).current_dir(dir).run()
}
