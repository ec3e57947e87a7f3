//! All that a site stores, in each format version, as `scripts/format-fixtures` recorded it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cm_test_postgres::Postgres;
use serde_json::Value;

use super::maintain;
use crate::support::{Host, Output, Run, Server, checkout, lab, new_database};

/// The tables that may be empty in a fixture, and why.
const TRANSIENT: [(&str, &str); 1] =
    [("moved_to", "it marks a database that has been left, and that nothing opens again")];

fn fixtures_dir() -> PathBuf {
    checkout().join("tests/fixtures/formats")
}

/// Returns the fixtures, oldest first.
fn fixtures() -> Vec<PathBuf> {
    let paths = (1..).map(|version| fixtures_dir().join(format!("{version}.tar.gz")));
    let fixtures: Vec<_> = paths.take_while(|path| path.exists()).collect();
    assert!(!fixtures.is_empty());
    fixtures
}

#[test]
fn the_backup_of_every_version_is_restored_and_the_latest_fills_every_table() {
    let fixtures = fixtures();
    for fixture in &fixtures {
        let (_dir, site) = unpacked(fixture);
        let settings = fs::read_to_string(site.join("server.yaml")).unwrap();
        // The remote of a locked module is gone, so the server can serve only the files in the
        // database.
        let remote = format!("file://{}", site.join("repo").display());
        let database = new_database();
        let mut server = Server::unstarted(Some(database.clone()), remote.as_ref(), &settings);
        maintain(&server, "restore").arg(site.join("site.backup")).run().succeeds();
        if Some(fixture) == fixtures.last() {
            assert_fills_the_schema(&database, fixtures.len());
        }
        server.restart();
        for (command, then) in answers(&site, "lasting") {
            assert_holds(&command, server.cm(command.strip_prefix("cm ").unwrap()).run(), &then);
        }
    }
}

fn assert_fills_the_schema(database: &str, version: usize) {
    let sql = |statement: &str| Postgres::shared().unwrap().sql(database, statement).unwrap();
    let latest = sql("SELECT MAX(version) FROM schema_versions");
    assert_eq!(latest, version.to_string(), "run scripts/format-fixtures {latest}");
    let tables = sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1");
    let if_empty = |table| format!("SELECT '{table}' WHERE NOT EXISTS (SELECT FROM {table})");
    let empty = sql(&Vec::from_iter(tables.lines().map(if_empty)).join(" UNION ALL "));
    let excused = TRANSIENT.map(|(table, _why)| table);
    assert_eq!(Vec::from_iter(empty.lines()), excused, "have record.sh use what fills the others");
}

#[test]
fn the_site_of_every_version_goes_on_where_it_stopped() {
    for fixture in fixtures() {
        let Some(site) = Revived::from(&fixture) else { return };
        site.agent_has_its_state();
        site.killed_change_goes_back();
        site.ok("start_server");
        let (_dir, recorded) = unpacked(&fixture);
        for (command, then) in ["lasting", "fleeting"].iter().flat_map(|it| answers(&recorded, it))
        {
            assert_holds(&command, site.sh(&command), &then);
        }
        site.credentials_work();
        site.rollouts_go_on();
        site.node_goes_on();
        site.schedule_is_remembered();
        site.modules_install();
        site.alerts_are_sent();
    }
}

/// A fixture in a lab node, at its own paths and five minutes after it was recorded.
struct Revived(Host);

impl Revived {
    fn from(fixture: &Path) -> Option<Self> {
        let host = lab::fresh()?;
        host.install("git libfaketime");
        host.copy_in(&fixtures_dir().join("site.sh"), "/root/site.sh");
        host.command(&["tar", "-xzC", "/"]).run_with_input(&fs::read(fixture).unwrap()).succeeds();
        let site = Self(host);
        site.ok("set_clock $(($(cat recorded_at) + 300))
            systemctl daemon-reload; systemctl start halted returning changing");
        Some(site)
    }

    #[track_caller]
    fn sh(&self, script: &str) -> Output {
        self.0.sh(&format!(". /root/site.sh; {script}"))
    }

    #[track_caller]
    fn ok(&self, script: &str) -> Output {
        self.sh(script).succeeds()
    }

    #[track_caller]
    fn run(&self, node: &str, flags: &str) -> Output {
        self.sh(&format!("agent {node} --detailed-exitcodes {flags}")).never_says("damaged")
    }

    fn agent_has_its_state(&self) {
        self.run("web1", "").exits(1).says("disabled: for the fixture");
        let old = self.ok("agent web1 restore /srv/site/host/replaced --to /run/old; cat /run/old");
        assert!(old.stdout.ends_with("old\n"), "{old}");
    }

    /// The server is down, so the agent rolls back from its journal and its cached catalog alone.
    fn killed_change_goes_back(&self) {
        assert_eq!(self.0.read("/srv/site/host/changing.conf"), "sick");
        self.run("changing", "--cached-catalog server_away").says("its files are put back");
        assert_eq!(self.0.read("/srv/site/host/changing.conf"), "good");
    }

    /// The site of format 1 has no schedule.
    fn schedule_is_remembered(&self) {
        self.ok("test ! -e repo/modules/monthly || test $(wc -l <host/monthly) = 1");
    }

    fn credentials_work(&self) {
        self.ok("curl_server /dashboard --cookie cookies").says("web1");
        self.ok(
            "agent late enrol --no-start --certname late --server $SERVER --token $(<late.token)",
        );
        self.ok("cm nodes --label role=late").says("late");
        self.ok("cm ca sign unsigned
            agent unsigned enrol --no-start --certname unsigned --server $SERVER \
                --ca-fingerprint $(cm ca fingerprint)");
        self.run("revoked", "").exits(1).says("is revoked");
        self.ok("cm token create --config tofu.yaml --certname web2 --label zone=dmz");
        self.sh("cm token create --config tofu.yaml --certname db1 --label zone=dmz").exits(2);
    }

    fn rollouts_go_on(&self) {
        let states = || {
            let groups = self.ok("cm rollout status --json").json();
            let state = |it: &Value| format!("{}:{}", it["group"], it["state"]).replace('"', "");
            Vec::from_iter(groups.as_array().unwrap().iter().map(state))
        };
        assert_eq!(states()[..2], ["changing:paused", "halted:halted"]);
        assert_ne!(states()[2], "returning:halted", "only its journal knows that yet");
        self.run("returning", "").says("back on its previous files, and healthy");
        // A halt outlasts a deploy that leaves its resources as they were.
        self.ok("(cd repo; commit); cm deploy production");
        self.run("halted", "").says("deploy a fix");
        assert_eq!(states(), ["changing:paused", "halted:halted", "returning:halted"]);
    }

    fn node_goes_on(&self) {
        let reports = || self.ok("cm reports web1 --json").json().as_array().unwrap().len();
        let before = reports();
        self.ok("agent web1 --enable; touch /run/mended");
        self.run("web1", "").exits(2).says("Exec[owed]").never_says("warning");
        assert_eq!(reports(), before + 2, "with the one that was spooled");
        // The named CA's key can be decrypted, and is the one that the node has trusted all along.
        self.run("web1", "--replace 'Certificate[/srv/site/host/tls.crt]'").exits(2);
        self.ok("timed openssl verify -CAfile first-ca.crt host/tls.crt");

        self.ok("sed -i '/site:large/d' repo/modules/site/manifests/init.yaml
            (cd repo; commit); cm deploy production");
        self.run("web1", "--prune").exits(2);
        self.ok("test ! -e host/large");
    }

    fn modules_install(&self) {
        self.ok("cm module install --locked --repo repo; cm validate --repo repo");
        self.ok("cm module publish packed.tar.gz").says("already");
    }

    fn alerts_are_sent(&self) {
        self.ok("await grep 'web1 has started failing' /run/site.log
            await grep 'has halted at halted' /run/site.log");
    }
}

fn unpacked(fixture: &Path) -> (tempfile::TempDir, PathBuf) {
    let dir = tempfile::tempdir().unwrap();
    let mut tar = Command::new("tar");
    tar.args(["--extract", "--no-same-owner", "--file"]).arg(fixture);
    tar.current_dir(dir.path()).run().succeeds();
    let site = dir.path().join("srv/site");
    (dir, site)
}

/// Commands, and the JSON that each gave.
fn answers(site: &Path, kind: &str) -> Vec<(String, Value)> {
    let files = fs::read_dir(site.join("answers").join(kind)).unwrap().flatten();
    let answers = Vec::from_iter(files.map(|file| {
        let text = fs::read_to_string(file.path()).unwrap();
        let (command, json) = text.split_once('\n').unwrap();
        (command.to_owned(), serde_json::from_str(json).unwrap())
    }));
    assert!(answers.len() >= 8);
    answers
}

#[track_caller]
fn assert_holds(command: &str, output: Output, then: &Value) {
    let now = output.succeeds().json();
    assert!(holds(&now, then), "{command}:\n{then}\nis now\n{now}");
}

/// Whether `now` has all that `then` has. A later version may say more.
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
