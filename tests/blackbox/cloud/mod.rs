//! The `state_bucket` and `provision` modules, on the real MinIO and the real `tofu`.

mod bucket;
mod machines;
mod minio;

use std::process::Command;

use crate::support::{Repo, Run, checkout};

/// A repo with the two modules, whose data is in hieradata/common.yaml.
fn site() -> Repo {
    let repo = Repo::with("[]");
    let modules = ["state_bucket", "provision"].map(|name| checkout().join("modules").join(name));
    Command::new("cp").arg("-r").args(modules).arg(repo.path().join("modules")).run().succeeds();
    repo
}
