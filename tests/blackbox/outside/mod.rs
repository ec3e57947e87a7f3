//! cm as a client of other people's servers, here a stand-in with OpenSSL behind it.

mod certificates;
mod downloads;

use std::process::Command;

use tempfile::TempDir;

use crate::support::{Background, Output, Repo, Run, checkout};

/// A running `peer.py`.
struct Peer {
    process: Background,
    port: String,
    _dir: TempDir,
}

impl Peer {
    /// `files` are its arguments, in the repo's root. Without any, it speaks plain HTTP.
    fn start(repo: &Repo, files: &[&str]) -> Self {
        let (dir, mut python) = (tempfile::tempdir().unwrap(), Command::new("python3"));
        python.arg(checkout().join("tests/blackbox/outside/peer.py"));
        python.args(files).current_dir(repo.root());
        let mut process = Background::start(&mut python, dir.path().join("log"));
        process.logs("is ready", 1);
        let port = process.log().split(' ').nth(1).unwrap().to_owned();
        Self { process, port, _dir: dir }
    }

    fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    fn log(&self) -> String {
        self.process.log()
    }
}

/// Runs a script in the repo's root, and gives what it printed.
#[track_caller]
fn sh(repo: &Repo, script: &str) -> String {
    Command::new("sh").args(["-ec", script]).current_dir(repo.root()).run().succeeds().stdout
}

/// `cm apply` of one resource, with these variables and none of this machine's.
#[track_caller]
fn apply(repo: &Repo, resource: &str, variables: &[(&str, &str)]) -> Output {
    let mut cm = repo.resources(resource).cm("apply --node test --detailed-exitcodes --state-dir");
    cm.arg(repo.state()).env_clear().envs(variables.iter().copied()).run()
}
