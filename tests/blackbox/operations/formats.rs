//! A store and an agent's state directory of each format version, from `scripts/format-fixtures`.

use std::fs;
use std::path::Path;
use std::process::Command;

use cm_test_postgres::Postgres;
use serde_json::Value;

use super::maintain;
use crate::support::{Run, Server, checkout, new_database};

#[test]
fn d8_the_state_of_every_format_version_opens_whole() {
    let fixture = |version| checkout().join(format!("tests/fixtures/formats/{version}.tar.gz"));
    let mut latest = String::new();
    for fixture in (1..).map(fixture).take_while(|fixture| fixture.exists()) {
        let dir = tempfile::tempdir().unwrap();
        let mut tar = Command::new("tar");
        tar.args(["--extract", "--no-same-owner", "--file"]).arg(&fixture);
        tar.current_dir(dir.path()).run().succeeds();
        let mut server = open_store(dir.path());
        open_agent(dir.path(), &mut server);
        let version = "SELECT MAX(version) FROM schema_versions";
        latest = Postgres::shared().unwrap().sql(&server.database.unwrap(), version).unwrap();
    }
    let latest: u32 = latest.parse().expect("there is no fixture");
    assert!(fixture(latest).exists(), "run scripts/format-fixtures {latest}");
}

/// First where it is, and then moved to PostgreSQL, which reads every column of every table.
fn open_store(dir: &Path) -> Server {
    let settings = fs::read_to_string(dir.join("server.yaml")).unwrap();
    let mut server = Server::unstarted(None, &dir.join("repo"), &settings);
    fs::rename(dir.join("server"), server.state()).unwrap();
    server.restart();
    answers_as_recorded(dir, &server);
    server.stop();
    server.database = Some(new_database());
    maintain(&server, "move-database").run().succeeds();
    server.restart();
    answers_as_recorded(dir, &server);

    let token = fs::read_to_string(dir.join("token")).unwrap();
    server
        .stranger()
        .command(&format!("enrol --no-start --certname new --token {token}"))
        .run()
        .succeeds();
    server
}

fn answers_as_recorded(dir: &Path, server: &Server) {
    let recorded: Vec<_> = fs::read_dir(dir.join("expected")).unwrap().flatten().collect();
    assert!(recorded.len() >= 6);
    for file in recorded {
        let command = format!("{} --json", file.file_name().display());
        assert_holds(&server.cm(&command).run().succeeds().json(), &file.path());
    }
}

fn open_agent(dir: &Path, server: &mut Server) {
    let agent = server.stranger();
    fs::rename(dir.join("agent"), agent.state()).unwrap();
    agent.settings("");
    assert_holds(&agent.command("status --json").run().succeeds().json(), &dir.join("status.json"));
    agent.command("backups").run().succeeds().says("/host/replaced");
    agent.command("--enable").run().succeeds();

    // Only under noop, as the files of its catalog were on the machine that recorded it.
    server.stop();
    agent.settings(&format!("server: {}", server.url()));
    let cached = agent.run("--noop --cached-catalog server_away");
    cached.says("cached catalog").says("Exec[owed]").never_says("damaged");
    server.restart();
    agent.run("--noop").says("Exec[owed]").never_says("warning");
    assert_eq!(server.reports("web1").len(), 4, "with the two that were spooled");
}

#[track_caller]
fn assert_holds(now: &Value, recorded: &Path) {
    let then = serde_json::from_slice(&fs::read(recorded).unwrap()).unwrap();
    assert!(holds(now, &then), "{}:\n{then}\nis now\n{now}", recorded.display());
}

/// A later version may say more.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            then.iter().all(|(key, it)| holds(&now[key], it))
        }
        (Value::Array(now), Value::Array(then)) => {
            then.iter().all(|old| now.iter().any(|new| holds(new, old)))
        }
        _ => now == then,
    }
}
