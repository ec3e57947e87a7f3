//! One certificate on several machines, and one machine under several host names.

use std::process::Command;

use serde_json::json;

use super::{NOTHING, status};
use crate::support::{Connection, Repo, Run, Server, have_root};

#[test]
fn machines_that_take_turns_under_one_certificate_are_flagged() {
    let repo = Repo::with(NOTHING);
    let server = Server::start(&repo);
    // Each case lists the machine id and UUID of each run.
    for (name, runs, expected) in [
        ("steady", &["a1", "a1", "a1"][..], false),
        ("migrated", &["a1", "a2", "a2"], false),
        ("cloned", &["a1", "a2", "a1", "a1"], true),
        ("copied", &["a1", "b1", "a1"], true),
        ("triplets", &["a1", "a2", "a3"], true),
    ] {
        let mut connection = Connection::of(&server.agent(name), &server);
        for (id, uuid) in runs.iter().map(|run| run.split_at(1)) {
            let facts = json!({"facts": {"machine_id": id, "dmi": {"product": {"uuid": uuid}}}});
            assert_eq!(connection.ask("POST /v1/catalog", facts).outcome(), "200");
        }
        assert_eq!(server.node(name)["shared"], expected, "{name}");
    }
    assert_eq!(server.cm("nodes").run().stdout.matches("(shared certificate)").count(), 3);

    server.cm("ca revoke cloned").run().succeeds();
    server.agent("cloned").run("").exits(0);
    assert_eq!(status(&server)["shared"], json!(["copied", "triplets"]));
}

#[test]
fn a_renamed_host_keeps_its_node_name() {
    if !have_root() {
        return;
    }
    let repo =
        Repo::with("- { file: $ROOT/who, content: '{{ trusted.certname }} {{ facts.hostname }}' }");
    let server = Server::start(&repo);
    let (agent, token) = (server.stranger(), server.token("--uses 2"));
    for host in ["before", "after"] {
        let run = agent.command(&format!("--token {token}"));
        let mut renamed = Command::new("unshare");
        renamed.args(["--uts", "sh", "-c", "hostname $0 && exec \"$@\"", &format!("{host}.test")]);
        renamed.arg(run.get_program()).args(run.get_args()).run().succeeds();
        let who = std::fs::read_to_string(repo.root().join("who")).unwrap();
        assert_eq!(who, format!("before.test {host}"));
    }
    assert_eq!(server.node("before.test")["shared"], false);
}
