//! Environments from git: branches, deploys, rollbacks and canaries.

mod branches;
mod deploys;
mod nodes;
mod outages;
mod promotion;

use std::process::Command;

use serde_json::Value;

use crate::support::{Agent, Connection, Repo, Run, Server};

const GREETING: &str = "- { file: $ROOT/motd, content: \"{{ lookup('greeting') }}\" }";

/// A working copy whose commits a server fetches. Its default branch is `main`.
pub struct Origin(pub Repo);

impl Origin {
    pub fn of(repo: Repo) -> Self {
        let origin = Self(repo);
        origin.git("init --quiet --initial-branch=main");
        origin.commit();
        origin
    }

    /// Makes a repo that has every node write `greeting` to `$ROOT/motd`.
    fn greeting(greeting: &str) -> Self {
        let repo = Repo::with(GREETING);
        repo.write("hieradata/common.yaml", data(greeting));
        Self::of(repo)
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        let mut git = Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .current_dir(self.0.path());
        git.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "protocol.file.allow=always",
        ]);
        git.args(arguments.split(' ')).run().succeeds().stdout.trim().to_owned()
    }

    /// Commits all there is, and gives the commit.
    pub fn commit(&self) -> String {
        self.git("add --all");
        self.git("commit --quiet --allow-empty --message=edit");
        self.git("rev-parse HEAD")
    }

    /// Commits `edit` on a branch, which is made from `main` if it is new.
    pub fn on(&self, branch: &str, edit: impl FnOnce(&Repo)) -> String {
        let is_new = self.git(&format!("branch --list {branch}")).is_empty();
        self.git(&format!("switch --quiet {}{branch}", if is_new { "--create " } else { "" }));
        edit(&self.0);
        let commit = self.commit();
        self.git("switch --quiet main");
        commit
    }

    fn greet(&self, branch: &str, greeting: &str) -> String {
        self.on(branch, |repo| _ = repo.write("hieradata/common.yaml", data(greeting)))
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.0.path().display())
    }

    /// A server that polls only if `settings` say so.
    pub fn serve(&self, settings: &str) -> Server {
        let poll = if settings.contains("poll:") { "" } else { "poll: 0s\n" };
        Server::serving(self.url().as_ref(), &format!("{poll}{settings}"))
    }

    /// What a run leaves in `$ROOT/motd`.
    #[track_caller]
    fn motd(&self, agent: &Agent, flags: &str) -> String {
        agent.command(flags).run().succeeds();
        std::fs::read_to_string(self.0.root().join("motd")).unwrap()
    }
}

fn data(greeting: &str) -> String {
    format!("classes: [site]\ngreeting: {greeting}\n")
}

fn environments(server: &Server) -> Vec<Value> {
    Connection::admin(server).ask("GET /v1/environments", "").json().as_array().unwrap().clone()
}

fn names(server: &Server) -> Vec<String> {
    environments(server).iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect()
}

/// Returns the server's listing of the environment, or null if there is none.
fn environment(server: &Server, name: &str) -> Value {
    environments(server).into_iter().find(|it| it["name"] == name).unwrap_or_default()
}
