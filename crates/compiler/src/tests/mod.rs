//! Compiles small repos. A manifest is given as its text, and a catalog read as a few lines.

mod classes;
mod docs;
mod entries;
mod expansions;
mod expressions;
mod limits;
mod noop;
mod order;
mod others;
mod puppet;
mod remedies;
mod reuse;
mod secrets;
mod validate;

use std::fmt::Debug;

use cm_api::Labels;
use cm_catalog::Catalog;
use cm_diagnostic::Diagnostic;
use cm_lookup::Access;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value as Json, json};

use crate::{Node, Snapshot};

const HIERA: &str = "\
version: 5
defaults: { datadir: data, data_hash: yaml_data }
hierarchy:
  - { name: node, path: 'nodes/%{trusted.certname}.yaml' }
  - { name: common, path: common.yaml }
";

/// A repo in which every node has the class `app`.
struct Repo(tempfile::TempDir, Option<std::sync::Arc<dyn crate::OtherNodes>>);

impl Repo {
    fn new(manifest: &str) -> Self {
        Self(tempfile::tempdir().unwrap(), None)
            .file("hiera.yaml", HIERA)
            .file("site.yaml", "classes: [app]")
            .manifest("app", manifest)
    }

    /// The class `app` with just these entries.
    fn of(entries: &str) -> Self {
        Self::new(&format!("resources:{entries}"))
    }

    fn file(self, path: &str, text: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
        self
    }

    fn manifest(self, name: &str, text: &str) -> Self {
        let (module, path) = name.split_once("::").unwrap_or((name, "init"));
        self.file(&format!("modules/{module}/module.yaml"), format!("name: {module}"))
            .file(&format!("modules/{module}/manifests/{}.yaml", path.replace("::", "/")), text)
    }

    fn data(self, text: &str) -> Self {
        self.file("data/common.yaml", text)
    }

    fn snapshot(&self) -> Result<Snapshot, Vec<Diagnostic>> {
        Snapshot::load(self.0.path(), &Access::local())
    }

    fn try_compile(&self) -> Result<crate::Compiled, Vec<Diagnostic>> {
        let facts =
            json!({"os": {"family": "Debian", "release": {"major": "12"}}, "role": "faked"});
        self.snapshot()?.compile(&Node {
            name: &"web1.example.com".parse().unwrap(),
            facts: facts.as_object().unwrap(),
            labels: &Labels::new(),
            environment: "production",
            others: self.1.as_ref(),
            facts_incomplete: false,
        })
    }

    #[track_caller]
    fn compile(&self) -> Catalog {
        let catalog = self.try_compile().map_err(|errors| text(&errors)).unwrap().catalog;
        let sent = serde_json::to_string(&catalog).unwrap();
        assert_eq!(serde_json::from_str::<Catalog>(&sent).unwrap(), catalog);
        catalog
    }

    /// Asserts that the compile fails, and that its errors have each of these texts.
    #[track_caller]
    fn fails(&self, expected: &[&str]) -> String {
        let errors = text(&self.try_compile().map(|it| it.catalog).unwrap_err());
        for part in expected {
            assert!(errors.contains(part), "expected {part:?} in:\n{errors}");
        }
        errors
    }

    #[track_caller]
    fn warnings(&self) -> String {
        text(&self.try_compile().map_err(|errors| text(&errors)).unwrap().warnings)
    }

    /// The references of the resources, in apply order.
    #[track_caller]
    fn order(&self) -> String {
        self.compile().resources.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
    }

    /// The attributes of each resource, with secrets redacted.
    #[track_caller]
    fn attributes(&self) -> Json {
        let catalog = self.compile().redacted().unwrap();
        catalog["resources"].as_array().unwrap().iter().map(|it| it["attributes"].clone()).collect()
    }

    /// As `a,b -Order-> c`, by title.
    #[track_caller]
    fn edges(&self) -> Vec<String> {
        let Catalog { resources, edges, .. } = self.compile();
        let side = |side: &[usize]| {
            side.iter().map(|index| &*resources[*index].title).collect::<Vec<_>>().join(",")
        };
        edges
            .iter()
            .map(|it| format!("{} -{:?}-> {}", side(&it.from), it.kind, side(&it.to)))
            .collect()
    }
}

fn text(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(|diagnostic| format!("{diagnostic}\n")).collect()
}

/// Runs `test` on the same inputs every time.
fn for_all<T: Debug>(cases: u32, inputs: impl Strategy<Value = T>, test: impl Fn(T)) {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::XorShift))
        .run(&inputs, |input| {
            test(input);
            Ok(())
        })
        .unwrap();
}
