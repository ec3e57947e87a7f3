//! The types for accounts and for the host's own tables, against the real programs in a lab node.

mod cron;
mod homes;
mod hosts;
mod keys;
mod mounts;
mod shared_files;
mod sysctl;
mod users;

use crate::support::lab::{self, Shared};

/// Tests share this node, so each uses names and paths of its own.
fn node() -> Option<Shared> {
    lab::shared("host types", |host| host.install("cron libnss-extrausers openssh-client strace"))
}

/// What is wrong with these resources, as the compiler says it.
#[track_caller]
fn refusal(resources: &str) -> crate::support::Output {
    use crate::support::{Repo, Run};
    let repo = Repo::with(resources);
    repo.write("facts.json", "{}")
        .cm("compile a --facts facts.json")
        .run()
        .exits(2)
        .says("init.yaml:")
}
