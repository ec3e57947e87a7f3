//! Revisions from git and from a server, and the server's facts.

use super::having;
use crate::environments::Origin;
use crate::support::{Repo, Run, Server};

const RESOURCES: &str = "\
- { file: $ROOT/motd, content: \"{{ lookup('greeting') }} {{ facts.kernel }}\" }
- { file: $ROOT/binary, source: binary }";

fn repo() -> Repo {
    let repo = Repo::with(RESOURCES);
    repo.write("hieradata/common.yaml", "classes: [site]\ngreeting: hello\n")
        .write("modules/site/files/binary", b"\xff\0");
    repo
}

#[test]
fn git_refs_are_compared_with_the_working_copy_or_each_other() {
    let origin = Origin::of(repo());
    std::fs::write(origin.0.root().join("web1.json"), r#"{"kernel": "Linux"}"#).unwrap();
    origin.on("feature", |repo| _ = repo.write("hieradata/nodes/web1.yaml", "greeting: feature"));
    origin.0.write("hieradata/nodes/web1.yaml", "greeting: uncommitted");
    let plan = |flags: &str| {
        let mut command = origin.0.cm(&format!("plan --facts-dir ../root {flags}"));
        command.env("XDG_CACHE_HOME", origin.0.state()).run()
    };
    plan("--against HEAD").succeeds().says(r#""hello Linux" -> "uncommitted Linux""#);
    plan("--against main --revision git:feature")
        .succeeds()
        .says(r#""hello Linux" -> "feature Linux""#);
    plan("--against git:gone").exits(2).says("has no git ref `gone`");
}

#[test]
fn by_default_the_repo_is_compared_with_production_on_the_servers_facts() {
    let repo = repo();
    let server = Server::start(&repo);
    let _without_facts = server.agent("new1");
    for name in ["web1", "web2", "retired"] {
        server.agent(name).run("--noop").exits(2);
    }
    server.cm("ca revoke retired").run().succeeds();
    let plan = |flags: &str| server.cm(&format!("plan {flags}")).current_dir(repo.path()).run();
    plan("--detailed-exitcodes").succeeds().says("2 unchanged").says("with no facts yet: new1");

    repo.write("hieradata/nodes/web2.yaml", "greeting: edited");
    assert_eq!(having(&plan("--json").json(), "changed"), ["web2"]);
    repo.write("modules/site/files/binary", b"\xff\0\0");
    plan("--against production")
        .says(r#""hello Linux" -> "edited Linux""#)
        .says("-> 3 bytes, sha256");
    plan("--against env:staging").exits(2).says("there is no environment \"staging\"");
}
