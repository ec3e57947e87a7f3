//! Hiera data: `cm lookup`, `cm secret`, and what `cm validate` says about data.

mod docs;
mod explain;
mod files;
mod limits;
mod lookup;
mod recorded;
mod secrets;
mod validate;

use crate::support::{Output, Repo, Run};

const HIERA: &str = "\
version: 5
hierarchy:
  - { name: node, path: 'nodes/%{trusted.certname}.yaml' }
  - { name: role, path: 'roles/%{role}.yaml' }
  - { name: common, path: common.yaml }
";

/// Three levels under data/, and the fact `role: web`.
fn site(common: impl AsRef<[u8]>) -> Repo {
    let repo = Repo::empty();
    repo.write("hiera.yaml", HIERA).write("data/common.yaml", common);
    repo.write("facts.json", r#"{"role": "web"}"#);
    repo
}

#[track_caller]
fn lookup(repo: &Repo, arguments: &str) -> Output {
    repo.cm(&format!("lookup --node web1.example.com --facts facts.json {arguments}")).run()
}

#[track_caller]
fn text(repo: &Repo, key: &str) -> String {
    let found = lookup(repo, &format!("{key} --render-as s --show-secrets")).succeeds();
    found.stdout.strip_suffix('\n').unwrap().to_owned()
}

fn read(repo: &Repo, path: &str) -> String {
    std::fs::read_to_string(repo.path().join(path)).unwrap()
}
