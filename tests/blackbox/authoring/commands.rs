//! `cm module new`, `test` and `doc`.

use std::fs;

use crate::support::{Output, Repo, Run, cm, have_root};

const CASE: &str = "modules/app/tests/own.yaml";

fn with_new_module() -> Repo {
    let repo = Repo::empty();
    repo.cm("module new app").run().succeeds();
    repo
}

#[track_caller]
fn run_case(repo: &Repo, case: &str) -> Output {
    repo.write(CASE, case).cm("module test app --case own").run()
}

#[test]
fn a_new_module_passes_its_tests_wherever_it_is() {
    let repo = Repo::empty();
    let dir = repo.root().join("not/yet");
    cm("module new my_app2 --repo").arg(&dir).run().succeeds();
    insta::assert_snapshot!(cm("module test my_app2 --repo").arg(&dir).run(), @r"
    ok   my_app2 default
    ok   my_app2 wrong_port
    [stderr] 2 passed, 0 failed
    [exit 0]
    ");
    // A module also works in a directory of its own, whatever that is called.
    fs::rename(dir.join("modules/my_app2"), repo.root().join("checkout")).unwrap();
    cm("module test").current_dir(repo.root().join("checkout")).run().succeeds().says("2 passed");

    let site = Repo::with("- include: app");
    site.cm("module new app").run().succeeds();
    site.cm("validate --strict").run().succeeds();
    site.cm("compile web1").run().succeeds().says("port = 8080");
}

#[test]
fn new_refuses_a_bad_name_and_replaces_nothing() {
    let repo = with_new_module();
    for name in ["App", "my-app", "../up", "1st", "a::b"] {
        repo.cm("module new").arg(name).run().exits(2).says("lower-case letter");
    }
    repo.write("modules/app/module.yaml", "mine");
    repo.cm("module new app").run().exits(2).says("already there");
    assert_eq!(fs::read_to_string(repo.path().join("modules/app/module.yaml")).unwrap(), "mine");
    repo.cm("module test ap").run().exits(2).says("did you mean `app`");
    Repo::empty().cm("module test").run().exits(2).says("has no modules");
}

#[test]
fn a_snapshot_shows_a_change_and_only_update_accepts_it() {
    let repo = with_new_module();
    repo.write("modules/app/templates/config.j2", "listen = {{ port }}\n");
    for _ in 0..2 {
        let output = repo.cm("module test").run().exits(1).says("FAIL app default");
        output.says("-    port = 8443").says("+    listen = 8443").says("1 passed, 1 failed");
    }
    repo.cm("module test --update").run().succeeds().says("1 updated");
    repo.cm("module test").run().succeeds();
    run_case(&repo, "").exits(1).says("there is no tests/own.snap yet");
    repo.write(CASE, "test: { error: anything }");
    repo.cm("module test --update").run().exits(1).says("it compiles, but must fail");
}

#[test]
fn every_kind_of_expectation_can_pass_and_can_fail() {
    let repo = with_new_module();
    repo.write(
        "modules/app/manifests/init.yaml",
        r#"
params: { key: { type: "Optional[Sensitive[String]]" } }
resources:
  - { file: /a, content: "{{ facts.os.family }} {{ facts.os.release.major }} {{ trusted.hostname }}", mode: 0644, notify: "Service[s]" }
  - { file: /key, content: "{{ key }}", when: key }
  - { file: "/{{ environment }}/{{ trusted.extensions.zone }}", when: trusted.extensions.zone }
  - { service: s, enable: true }
"#,
    );
    repo.write(
        "modules/app/tests/facts/old.json",
        r#"{"os": {"family": "F", "release": {"major": "7"}}}"#,
    );
    for test in [
        "has: { 'File[/a]': { content: Debian 12 test, mode: 0644, owner: null, notify: 'Service[s]' } }",
        "has: { 'service[s]': { enable: true } }, lacks: 'File[/key]'",
        "node: db1, facts: { os: { family: RedHat } }, contains: { 'File[/a]': RedHat 12 db1 }",
        "facts_file: facts/old.json, contains: { 'File[/a]': F 7 }",
        "environment: staging, labels: { zone: north }, has: { 'File[/staging/north]': }",
        "facts: { os: null }, error: os",
    ] {
        run_case(&repo, &format!("test: {{ {test} }}")).succeeds();
    }
    for (case, expected) in [
        ("test: { has: { 'File[/b]': } }", "the catalog has no File[/b]"),
        ("test: { has: { 'File[/a]': { mode: 0600 } } }", r#"is "0644", but must be "0600""#),
        ("test: { has: { 'File[/a]': { mode: null } } }", "but must be not set"),
        (
            "test: { has: { 'File[/a]': { reload: 'Service[s]' } } }",
            "`reload` of File[/a] is not set",
        ),
        ("test: { contains: { 'File[/a]': Arch } }", r#"does not contain "Arch""#),
        ("test: { lacks: 'File[/a]' }", "the catalog has File[/a]"),
        ("test: { lacks: /a }", "`lacks` takes references"),
        ("test: { facts: { os: null }, error: elsewhere }", r#"no error says "elsewhere""#),
        ("test: { error: '' }", "`test.error` is not valid"),
        ("test: { error: x, lacks: 'File[/a]' }", "has no catalog to check"),
        ("test: { hass: {} }", "unknown field `hass`"),
        ("app::kye: x\ntest: { lacks: 'File[/key]' }", "nothing reads `app::kye`"),
        ("facts: {}\ntest: { lacks: 'File[/key]' }", "it belongs under `test`"),
        ("\napp::key: [1]", "modules/app/tests/own.yaml:2"),
        ("app::key: hunter2\ntest: { contains: { 'File[/key]': x } }", "[redacted]"),
    ] {
        run_case(&repo, case).exits(1).says(expected).never_says("hunter2");
    }
    repo.write(CASE, "app::key: hunter2").cm("module test --case own --update").run().succeeds();
    let snapshot = fs::read_to_string(repo.path().join("modules/app/tests/own.snap")).unwrap();
    assert!(snapshot.contains("[redacted]") && !snapshot.contains("hunter2"), "{snapshot}");
    repo.cm("module test --case own --case none").run().exits(2).says("no case `none`");
}

#[test]
fn a_module_sees_what_it_requires_and_nothing_of_the_site() {
    let repo = Repo::with("- file: /from-site");
    repo.cm("module new app").run().succeeds();
    repo.write("hieradata/common.yaml", "app::config_file: /elsewhere");
    repo.write("templates/app/config.j2", "replaced").cm("module test app").run().succeeds();

    repo.write("modules/app/manifests/more.yaml", "resources: [include: site]");
    let case = "classes: [app::more]\ntest: { has: { 'File[/from-site]': } }";
    run_case(&repo, case).exits(1).says("there is no class `site`");
    repo.write("modules/app/module.yaml", "name: app\nrequires: { site: '^1' }");
    run_case(&repo, case).succeeds();
    repo.write("modules/app/module.yaml", "name: app\nrequires: { gone: '^1' }");
    run_case(&repo, case).exits(2).says("`app` requires `gone`, which is not here");

    repo.write("vendor/gone/module.yaml", "name: gone\nversion: 1.0.0")
        .write("vendor/gone/manifests/init.yaml", "resources: [file: /from-site]")
        .write("modules/app/manifests/more.yaml", "resources: [include: gone]");
    let mut add = repo.cm("module add gone --path vendor/gone");
    add.env("XDG_CACHE_HOME", repo.root()).run().succeeds();
    run_case(&repo, case).succeeds();
}

#[test]
fn the_lab_finds_what_a_compile_cannot() {
    if !have_root() {
        return;
    }
    let repo = with_new_module();
    let tests = repo.path().join("modules/app/tests");
    fs::remove_dir_all(&tests).unwrap();
    for (name, resources, lab) in [
        ("restless", "exec: { 'true': }", "{}"),
        ("unmet", "file: { /made: }", "{ check: test -e /other }"),
    ] {
        let case = format!("resources: {{ {resources} }}\ntest: {{ snapshot: false, lab: {lab} }}");
        repo.write(&format!("modules/app/tests/{name}.yaml"), case);
    }
    let output = repo.cm("module test --lab").run().exits(1).says("2 passed, 2 failed");
    let output = output.says("the second run must change nothing:\n     ~ Exec[true]");
    output.says("`check` failed:\n     + test -e /other");
}

#[test]
fn doc_gives_every_class_define_and_type_with_its_parameters() {
    let repo = with_new_module();
    repo.write("modules/app/types/thing", "#!/bin/sh\n")
        .write("modules/app/types/thing.yaml", "protocol: 1\nparams: { size: { type: Integer } }")
        .write(
            "modules/app/manifests/pool.yaml",
            "kind: define\nsummary: A pool.\ntypes: { Way: 'Pattern[/a|b/]' }\n\
             params: { way: { type: 'Optional[Way]', key: app.way, merge: deep, doc: The way. } }",
        );
    insta::assert_snapshot!(repo.cm("module doc").run(), @r"
    # app 0.1.0

    Configures app.

    ## Class `app`

    Configures app.

    | Parameter | Type | Default | Meaning |
    |---|---|---|---|
    | `port` | `Port` | `8080` | The port to listen on. |
    | `config_file` | `Path` | `/etc/app-example.conf` in data/common.yaml | Where the settings go. |

    ## Define `app::pool`

    A pool.

    | Parameter | Type | Default | Meaning |
    |---|---|---|---|
    | `way` | `Optional[Way]` | None | The way. Read from the Hiera key `app.way`. Merge: `deep`. |

    | Alias | Stands for |
    |---|---|
    | `Way` | `Pattern[/a\|b/]` |

    ## Type `app::thing`

    | Attribute | Type | Default | Meaning |
    |---|---|---|---|
    | `size` | `Integer` | Required |  |
    [exit 0]
    ");
    let json = repo.cm("module doc app --json").run().succeeds().json();
    assert_eq!(json["definitions"][0]["parameters"][0]["defaults"][0]["value"], 8080);
    repo.write("modules/app/manifests/pool.yaml", "kind: pool");
    assert_eq!(repo.cm("module doc").run().exits(2).says("pool.yaml:1").stdout, "");
}
