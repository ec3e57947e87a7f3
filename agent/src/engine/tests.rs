//! What cannot be brought about through the programs, and properties of many small catalogs.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cm_catalog::attribute::Blob;
use cm_catalog::report::{Event, Outcome, Status};
use cm_catalog::{Digest, Report};
use cm_system::command::Command;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::Observer;
use crate::change::Sign;
use crate::host::{ContentSource, NoContent};
use crate::options::Options;
use crate::state::{StateDir, backups};

struct Site {
    state: StateDir,
    dir: tempfile::TempDir,
}

#[derive(Default)]
struct Diffs(String);

impl Observer for Diffs {
    fn event(&mut self, _: &Event, _: Sign, diff: Option<&str>) {
        self.0.push_str(diff.unwrap_or_default());
    }
}

impl Site {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        std::fs::create_dir(dir.path().join("root")).unwrap();
        Self { state: StateDir::lock(dir.path().join("state")).unwrap(), dir }
    }

    fn at(&self, name: &str) -> PathBuf {
        self.dir.path().join("root").join(name)
    }

    fn file(&self, name: &str, attributes: Value) -> Value {
        json!({"type": "file", "title": self.at(name), "attributes": attributes})
    }

    fn run(
        &self,
        resources: &[Value],
        content: &dyn ContentSource,
        noop: bool,
    ) -> (Report, String) {
        let catalog = json!({
            "format": 1, "node": "n", "environment": "production", "revision": "r", "classes": [],
            "resources": resources, "edges": [],
        });
        let (catalog, mut diffs) = (serde_json::from_value(catalog).unwrap(), Diffs::default());
        let options = Options { noop, ..Options::default() };
        (super::apply(&catalog, content, &self.state, &options, &mut diffs).report, diffs.0)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.at(name)).unwrap()
    }

    fn tree(&self) -> String {
        let find = Command::new("find").arg(self.at("")).args(["-printf", "%P %y %m %i %C@\n"]);
        find.run_checked().unwrap().stdout_text().into()
    }
}

impl<F: Fn(&mut dyn Write) -> io::Result<()>> ContentSource for F {
    fn fetch(&self, _: &Blob, into: &mut dyn Write) -> io::Result<()> {
        self(into)
    }
}

/// A file whose content comes from `content` must fail, with `message`, and alone.
fn fails_alone(content: impl Fn(&mut dyn Write) -> io::Result<()>, message: &str) {
    let site = Site::new();
    std::fs::write(site.at("a"), "old").unwrap();
    let source = json!({"sha256": Digest::of("whole"), "size": 5});
    let resources = [site.file("a", json!({"source": source})), site.file("b", json!({}))];
    let (report, _) = site.run(&resources, &content, false);
    assert_eq!(
        (report.status, report.counts.failed, report.counts.changed),
        (Status::Failed, 1, 1)
    );
    assert!(report.events[0].message.as_ref().unwrap().contains(message), "{report:?}");
    assert_eq!((site.read("a").as_str(), site.tree().lines().count()), ("old", 3));
}

#[test]
fn a_panic_fails_one_resource() {
    fails_alone(|_| panic!("on purpose"), "cm panicked");
}

#[test]
fn content_that_arrives_damaged_is_not_used() {
    fails_alone(|into| into.write_all(b"who"), "checksum is wrong");
    fails_alone(|into| into.write_all(b"whale"), "checksum is wrong");
}

#[test]
fn the_latest_backups_are_kept_restored_and_in_time_removed() {
    let site = Site::new();
    let (path, state) = (site.at("f"), &site.state);
    let declared = |version: u8| [site.file("f", json!({"content": format!("v{version}")}))];
    for version in 1..=8 {
        site.run(&declared(version), &NoContent, false);
    }
    let numbers = || -> Vec<u64> {
        backups::list(state.path(), None).unwrap().iter().map(|it| it.number).collect()
    };
    assert_eq!(numbers(), [3, 4, 5, 6, 7]);
    let refusal = backups::restore(state, &path, Some(1), None).unwrap_err();
    assert!(refusal.to_string().ends_with("its backups are 3, 4, 5, 6, 7"), "{refusal}");

    backups::restore(state, &path, Some(3), None).unwrap();
    assert_eq!(site.read("f"), "v3");
    assert!(site.run(&declared(8), &NoContent, true).1.contains("-v3"));
    backups::restore(state, &path, None, Some(&site.at("copy"))).unwrap();
    assert_eq!(site.read("copy"), "v8");

    let in_days = |days: i64| jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days);
    backups::expire(state, in_days(89)).unwrap();
    assert_eq!(numbers().len(), 5);
    backups::expire(state, in_days(91)).unwrap();
    assert_eq!(std::fs::read_dir(state.path().join("backups")).unwrap().count(), 0);
}

#[test]
fn a_restored_secret_is_still_a_secret() {
    let site = Site::new();
    let mut secret = site.file("f", json!({"content": "hunter2", "mode": "0644"}));
    secret["sensitive"] = json!(["content"]);
    let plain = [site.file("f", json!({"content": "plain"}))];
    site.run(&[secret], &NoContent, false);
    site.run(&plain, &NoContent, false);
    backups::restore(&site.state, &site.at("f"), None, None).unwrap();
    let (report, diffs) = site.run(&plain, &NoContent, true);
    assert_eq!((site.read("f").as_str(), report.counts.would_change, &*diffs), ("hunter2", 1, ""));
}

const PATHS: [&str; 5] = ["a", "a/b", "a/b/c", "a/d", "e"];

/// Generates the attributes, if any, of each of [`PATHS`].
fn declarations() -> impl Strategy<Value = Vec<Option<Value>>> {
    let shapes = vec![
        json!({}),
        json!({"ensure": "absent"}),
        json!({"ensure": "directory"}),
        json!({"ensure": "directory"}),
        json!({"ensure": "directory", "recurse": true}),
        json!({"ensure": "directory", "recurse": true, "purge": true}),
        json!({"content": "one"}),
        json!({"content": "two"}),
        json!({"content": "two", "replace": false}),
        json!({"target": "nowhere"}),
    ];
    let modes = prop::option::of(prop::sample::select(vec!["0700", "0640", "g+w"]));
    let one =
        (prop::sample::select(shapes), modes, any::<bool>()).prop_map(|(mut it, mode, force)| {
            it["force"] = force.into();
            mode.into_iter().for_each(|mode| it["mode"] = mode.into());
            it
        });
    prop::collection::vec(prop::option::weighted(0.7, one), PATHS.len())
}

/// Each resource that was not in sync, and its steps or that it failed.
fn outcomes(report: &Report, root: &Path) -> Vec<String> {
    let line = |event: &Event| {
        let resource = event.resource.replace(root.to_str().unwrap(), "");
        let steps: Vec<String> = event.changes.iter().map(ToString::to_string).collect();
        let what = if event.outcome == Outcome::Failed { "fails".into() } else { steps.join(", ") };
        // Only a run that shows diffs says why it withholds one.
        format!(
            "{resource} {}",
            what.replace(" (a private file that cm did not write, so no diff)", "")
        )
    };
    report.events.iter().map(line).collect()
}

proptest! {
    #![proptest_config(Config {
        cases: 150,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn noop_predicts_the_run_and_a_second_run_changes_nothing(
        catalogs in prop::collection::vec(declarations(), 2),
    ) {
        let site = Site::new();
        for declarations in catalogs {
            let declared = PATHS.iter().zip(declarations);
            let resources: Vec<Value> =
                declared.filter_map(|(path, it)| Some(site.file(path, it?))).collect();
            let before = site.tree();
            let noop = site.run(&resources, &NoContent, true).0;
            prop_assert_eq!(site.tree(), before);
            let real = site.run(&resources, &NoContent, false).0;
            prop_assert_eq!(outcomes(&noop, &site.at("")), outcomes(&real, &site.at("")));
            if real.status != Status::Failed {
                let second = site.run(&resources, &NoContent, false).0;
                prop_assert_eq!(outcomes(&second, &site.at("")), Vec::<String>::new());
            }
        }
    }
}
