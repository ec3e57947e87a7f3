//! `cm-agent` as a program: its commands, its daemon, and what it does when the server fails.

mod commands;
mod daemon;
mod later_versions;
mod outages;

use std::path::PathBuf;

use crate::support::{Agent, Repo, Server};

/// A server, and its node `web1`, which has not run yet.
fn site(resources: &str) -> (Repo, Server, Agent) {
    let repo = Repo::with(resources);
    let server = Server::start(&repo);
    let agent = server.agent("web1");
    (repo, server, agent)
}

const MOTD: &str = "- { file: $ROOT/motd, content: \"hello\\n\" }";

fn motd(repo: &Repo) -> PathBuf {
    repo.root().join("motd")
}
