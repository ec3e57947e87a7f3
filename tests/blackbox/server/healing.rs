//! The server mends what it can, and it and `cm` say what they cannot do.

use std::process::Command;

use serde_json::json;

use super::MOTD;
use crate::support::{
    Background, Connection, Repo, Run, Server, eventually, new_database, programs_dir,
};

#[test]
fn content_that_is_damaged_or_gone_is_made_again() {
    let repo = Repo::with("- { file: $ROOT/big, source: big }");
    let content = "0123456789".repeat(50_000);
    repo.write("modules/site/files/big", &content);
    let server = Server::start(&repo);
    let (agent, delivered) = (server.agent("web1"), repo.root().join("big"));
    for damage in ["truncate -s 1000 content/*", "sed -i s/0/x/ content/*", "rm -r content"] {
        Command::new("sh").args(["-c", damage]).current_dir(server.state()).run().succeeds();
        agent.run("").exits(2);
        assert!(std::fs::read_to_string(&delivered).unwrap() == content, "{damage}");
        std::fs::remove_file(&delivered).unwrap();
    }
    assert!(server.log().contains("is damaged, and is made again"));
}

#[test]
fn while_writes_fail_the_health_check_does_and_cm_says_what_it_waits_for() {
    let (repo, database) = (Repo::with(MOTD), new_database());
    let server = Server::on(Some(database.clone()), &repo.path(), "");
    let sql = |statement: &str| {
        cm_test_postgres::Postgres::shared().unwrap().sql(&database, statement).unwrap()
    };
    let health = || Connection::anonymous(&server).ask("GET /healthz", "").status;
    for table in ["topics", "tokens"] {
        sql(&format!("ALTER TABLE {table} ADD CONSTRAINT full_disk CHECK (false) NOT VALID"));
    }
    eventually("it is unhealthy", || health() == 503);
    assert!(Connection::admin(&server).ask("GET /metrics", "").body.contains("cm_store_up 0"));
    let mut waiting = Background::start(&mut server.cm("token create"), repo.root().join("log"));
    waiting.logs("trying again for up to", 1);
    for table in ["topics", "tokens"] {
        sql(&format!("ALTER TABLE {table} DROP CONSTRAINT full_disk"));
    }
    assert_eq!(waiting.exit_code(), Some(0));
    eventually("it is healthy", || health() == 200);

    // A write that hangs counts as failed too.
    sql("CREATE FUNCTION hang() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(5); RETURN NEW; END' LANGUAGE plpgsql;
         CREATE TRIGGER hang BEFORE INSERT ON topics FOR EACH ROW EXECUTE FUNCTION hang()");
    eventually("it is unhealthy again", || health() == 503);
}

#[test]
fn cm_ends_without_a_panic_when_nobody_reads_its_output() {
    let repo = Repo::with(MOTD);
    let server = Server::start(&repo);
    server.agent("web1").run("").exits(2);
    for arguments in [
        "run web1 --connect-timeout 1s",
        "nodes",
        "nodes --json",
        "reports web1",
        "facts web1",
        "resources --node web1",
        "audit",
        "environments",
        "deploy",
        "token create",
        "dashboard",
        "ca list --all",
        "ca status",
        "ca fingerprint",
        "operator list",
        "rollout status",
        "compile web1",
        "lookup classes",
        "validate",
        "plan",
        "types",
        "types file",
        "module list",
        "no-such-command",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut cm = Command::new("timeout");
        cm.arg("120")
            .arg(programs_dir().join("cm"))
            .args(arguments.split(' '))
            .current_dir(repo.path());
        cm.env("CM_CONFIG", server.state().join("admin.yaml"));
        let status = cm.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert!(matches!(status.code(), Some(0..=2)), "{arguments}: {status}");
    }
}

#[test]
fn a_fact_never_reaches_a_terminal_raw_through_a_compile() {
    let repo = Repo::with("- { file: /a, content: '{{ facts.odd }}' }");
    let server = Server::start(&repo);
    let odd = "\u{1b}]0;title\u{7}\u{9b}2J\u{202e}";
    let agent = server.agent("web1");
    agent.run("--noop");
    let mut node = Connection::of(&agent, &server);
    assert_eq!(node.ask("POST /v1/catalog", json!({"facts": {"odd": odd}})).status, 200);
    repo.write("hieradata/common.yaml", "classes: [site]\nodd: '%{facts.odd}'");
    for resources in [
        "- { file: /a, content: 'new {{ facts.odd }}' }\n- { file: /b, owner: '{{ facts.odd | to_json }}' }",
        "- { file: /a, content: 'new {{ facts.odd }}' }",
        "- { notice: '{{ fail(facts.odd) }}' }",
    ] {
        repo.resources(resources);
        for arguments in [
            "plan",
            "plan --markdown",
            "compile web1",
            "lookup odd --node web1",
            "lookup odd --node web1 --explain",
            "facts web1 odd",
        ] {
            let mut terminal = Command::new("script");
            terminal.args([
                "-qec",
                &format!("{} {arguments}", programs_dir().join("cm").display()),
                "/dev/null",
            ]);
            terminal
                .env("CM_CONFIG", server.state().join("admin.yaml"))
                .envs([("NO_COLOR", "1"), ("TERM", "dumb")]);
            let output = terminal.current_dir(repo.path()).run().says("title");
            assert!(
                !output.to_string().contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']),
                "{arguments}: {output:?}"
            );
        }
    }
    let deployed = server.cm("deploy").run().succeeds().says("title");
    assert!(!format!("{deployed}{}", server.log()).contains(['\u{1b}', '\u{9b}']));
}
