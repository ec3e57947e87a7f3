//! The commands that write to a repo or work on one module, where that is Puppet's.

use super::{read, site, write};
use crate::support::{Repo, Run};

const APP: &str = r#"# @summary Runs the app.
#
# @param port
#   Where it listens.
class app(Integer[1] $port = 80, String $user) {
  include base
  file { '/etc/app': ensure => file, content => "${user}:${port}" }
}"#;
const CASE: &str =
    "app::port: 81\ntest: {has: {'File[/etc/app]': {content: 'www:81'}, 'Notice[base]': }}";

fn add_app(repo: &Repo, home: &str) {
    repo.write(&format!("{home}/manifests/init.pp"), APP)
        .write(
            &format!("{home}/hiera.yaml"),
            "{version: 5, hierarchy: [{name: a, path: common.yaml}]}",
        )
        .write(&format!("{home}/data/common.yaml"), "app::user: www")
        .write(&format!("{home}/tests/port.yaml"), CASE);
}

#[test]
fn a_command_that_adds_one_of_cms_own_files_keeps_the_main_manifest_evaluated() {
    for command in ["module new fresh", "module add extra --path vendor/extra", "init ."] {
        let repo = site("notify { 'from the main manifest': }");
        repo.write("vendor/extra/module.yaml", "name: extra").write("facts.json", "{}");
        repo.cm(command).env("CM_CACHE_DIR", repo.root()).run().succeeds();
        let site = std::fs::read_to_string(repo.path().join("site.yaml")).unwrap();
        assert!(site.ends_with("puppet: {}\n"), "{command} wrote {site}");
        let output = repo.cm("compile a --facts facts.json --format puppet").run();
        output.succeeds().says("from the main manifest");
    }
}

#[test]
fn a_new_module_never_takes_the_place_of_a_puppet_module() {
    let repo = site("include haproxy");
    repo.write("environment.conf", "modulepath = site")
        .write("site/haproxy/manifests/init.pp", "class haproxy { }");
    for command in ["module new haproxy", "init ."] {
        repo.cm(command).run().exits(2).says("would replace the Puppet module site/haproxy");
        assert!(!repo.path().join("site.yaml").exists() && !repo.path().join("modules").exists());
    }
}

#[test]
fn a_puppet_module_on_the_module_path_is_tested_and_described() {
    let repo = site("include app");
    add_app(&repo, "site/app");
    repo.write("environment.conf", "modulepath = site:modules")
        .write("modules/base/manifests/init.pp", "class base { notify { 'base': } }")
        .write("modules/unused/manifests/init.pp", "class unused {");
    repo.cm("module test").run().succeeds().says("ok   app port").says("1 passed, 0 failed");
    repo.cm("module doc app")
        .run()
        .succeeds()
        .says("## Class `app`\n\nRuns the app.")
        .says("| `port` | `Integer[1]` | `80` | Where it listens. |")
        .says("`www` in data/common.yaml");
    repo.write("site/app/manifests/broken.pp", "class app::broken {");
    let run = repo.cm("module test app").run().exits(1).says("the module is not valid");
    run.says("--> site/app/manifests/broken.pp:1").says("| class app::broken {");
}

#[test]
fn a_puppet_module_in_its_own_directory_finds_its_fixtures() {
    let repo = Repo::empty();
    add_app(&repo, ".");
    repo.write(
        "metadata.json",
        r#"{"name": "example-app", "dependencies": [{"name": "example/base"}]}"#,
    )
    .write("spec/fixtures/modules/base/manifests/init.pp", "class base { notify { 'base': } }");
    repo.cm("module test").run().succeeds().says("ok   app port");
}

#[test]
fn cm_apply_has_the_facts_of_the_whole_module_path() {
    let repo = site("");
    write(
        &repo,
        "manifests/site.pp",
        "file { '$ROOT/rack': ensure => file, content => $facts['rack'] }",
    );
    repo.write("environment.conf", "modulepath = site")
        .write("site/base/facts.d/rack.txt", "rack=r7");
    repo.converges();
    assert_eq!(read(&repo, "rack"), "r7");
}
