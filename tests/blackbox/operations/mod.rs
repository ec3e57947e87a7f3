//! Running cm for years: several servers on PostgreSQL, outages, moving, backups and formats.

mod backups;
mod deploys;
mod formats;
mod load;
mod moving;
mod outages;
mod retention;
mod sharing;

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Agent, Repo, Run, Server};

/// Content this large is fetched by its hash.
const LARGE: usize = 20_000;

/// Every node gets `$ROOT/motd`, which the server must hand out by hash.
fn site(greeting: &str) -> Repo {
    let repo = Repo::with("- { file: $ROOT/motd, source: 'site:motd' }");
    greet(&repo, greeting);
    repo
}

fn greet(repo: &Repo, greeting: &str) {
    repo.write("modules/site/files/motd", format!("{greeting}{}", "\n".repeat(LARGE)));
}

/// What a run against `server` leaves in `$ROOT/motd`.
#[track_caller]
fn motd(repo: &Repo, agent: &Agent, server: &Server) -> String {
    fs::remove_file(repo.root().join("motd")).ok();
    agent.run(&format!("--server {}", server.url())).exits(2);
    fs::read_to_string(repo.root().join("motd")).unwrap().trim_end().to_owned()
}

fn report(id: impl ToString) -> Value {
    json!({"format": 1, "id": id.to_string(), "status": "changed", "noop": false,
           "started": "2026-01-01T00:00:00Z", "duration_ms": 1})
}

/// Returns a `cm-server` command with that server's settings. The arguments are split at spaces.
fn maintain(server: &Server, arguments: &str) -> Command {
    let mut command = server.command();
    command.args(arguments.split(' '));
    command
}

/// What operators see of a site.
fn listings(server: &Server) -> [Value; 2] {
    ["nodes --json", "reports web1 --json"].map(|it| server.cm(it).run().succeeds().json())
}
