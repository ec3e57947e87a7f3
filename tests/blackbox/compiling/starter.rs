use std::fs;
use std::process::Command;

use crate::support::{Repo, Run, checkout};

#[test]
fn init_writes_the_repo_at_the_root_of_the_sources() {
    let repo = Repo::empty();
    repo.cm("init .").run().succeeds();
    for part in ["hiera.yaml", "site.yaml", "lab.yaml", "hieradata", "modules", "templates"] {
        let mut diff = Command::new("diff");
        diff.args(["-r", "--exclude=secrets"])
            .arg(checkout().join(part))
            .arg(repo.path().join(part));
        diff.run().succeeds();
    }
    repo.cm("validate --strict").run().succeeds();
    repo.write("facts", "os: { family: Debian }");
    let compiled = repo.cm("compile k8s-cp1 --facts facts").run().succeeds();
    // The catalog has a value from the node's, the OS's and the common level, and uses the site's
    // template.
    compiled
        .says("The first member")
        .says("/usr/bin/etcd")
        .says("etcd-cluster-0")
        .says("managed by cm in")
        .says("/etc/etcd/k8s-api.crt")
        .never_says("PRIVATE KEY");
    // A token for a part of the domain must not give the role.
    repo.cm("compile k8s-cp1.dev.example.com --facts facts").run().succeeds().never_says("etcd");
}

#[test]
fn git_gets_a_new_repos_encrypted_data_and_public_key_but_no_plain_secret() {
    let repo = Repo::empty();
    repo.cm("init .").run().succeeds();
    let shared = ["hieradata/secrets/web1.yaml", "keys/public_key.pkcs7.pem"];
    let private = ["hieradata/secrets/tls.yaml", "hieradata/secrets/ca.key", "keys/private.pem"];
    shared.iter().chain(&private).for_each(|file| _ = repo.write(file, ""));
    let tracked = crate::environments::Origin::of(repo).git("ls-files hieradata/secrets keys");
    assert_eq!(Vec::from_iter(tracked.lines()), shared);
}

#[test]
fn init_replaces_nothing() {
    let repo = Repo::empty();
    repo.write("README.md", "mine").write("hiera.yaml", "mine");
    repo.cm("init .").run().exits(2).says("already has another hiera.yaml");
    assert_eq!(repo.path().read_dir().unwrap().count(), 2);
    fs::remove_file(repo.path().join("hiera.yaml")).unwrap();
    repo.cm("init .").run().succeeds();
    repo.cm("init .").run().succeeds().says("Wrote 0 files");
    assert_eq!(fs::read_to_string(repo.path().join("README.md")).unwrap(), "mine");
}
