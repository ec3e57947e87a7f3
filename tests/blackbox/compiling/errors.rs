use crate::support::{Repo, Run, Server};

const FIRST: &str = "- { file: $ROOT/first, content: applied }";

/// Each repo has one mistake after a resource that is fine, and comes with the position that its
/// error must name.
fn mistakes() -> Vec<(Repo, &'static str, &'static str)> {
    let with = |second: &str| Repo::with(&format!("{FIRST}\n{second}"));
    let (yaml, typed, template) =
        (with(""), with("- include: site::web"), with("- { file: $ROOT/a, template: a.j2 }"));
    yaml.write("hieradata/nodes/test.yaml", "fine: 1\nbroken: a: b\n");
    typed.write("modules/site/manifests/web.yaml", "params: { workers: { type: Integer } }");
    typed.write("hieradata/nodes/test.yaml", "\nsite::web::workers: four\n");
    template.write("modules/site/templates/a.j2", "fine\n{{ facts.no_such_fact }}\n");
    vec![
        (yaml, "hieradata/nodes/test.yaml:2", "YAML"),
        (typed, "hieradata/nodes/test.yaml:2", "must be an integer"),
        (
            with("- { file: $ROOT/a, onwer: root }"),
            "manifests/init.yaml:3",
            "did you mean `owner`?",
        ),
        (template, "templates/a.j2:2", "`facts.no_such_fact` is not defined"),
        (
            with("- { notice: a, require: 'Notice[b]' }"),
            "manifests/init.yaml:3",
            "Notice[b] is not declared",
        ),
        (with("- { notice: a, require: 'Notice[a]' }"), "manifests/init.yaml:3", "has a cycle"),
    ]
}

#[test]
fn a_mistake_is_an_error_with_its_file_and_line_and_nothing_is_applied() {
    for (repo, place, message) in mistakes() {
        repo.cm("compile test").run().exits(2).says(place).says(message);
        repo.apply("").exits(1).says(place).says(message);
        Server::start(&repo).agent("test").run("").exits(1).says(place).says(message);
        assert_eq!(repo.root().read_dir().unwrap().count(), 0, "{message}");
    }
}

#[test]
fn validate_shows_every_finding_with_its_source_line() {
    let repo = Repo::with("- { file: /a, onwer: root }\n- pakage: git");
    repo.write("modules/site/manifests/web.yaml", "params: { workers: { default: 1 } }")
        .write("hieradata/nodes/web1.yaml", "site::web::wrokers: 2\ncountry: NO\n");
    insta::assert_snapshot!(repo.cm("validate").run(), @r#"
    [stderr] warning: `site::web` has no parameter `wrokers`
    [stderr]  --> hieradata/nodes/web1.yaml:1:1
    [stderr]   |
    [stderr] 1 | site::web::wrokers: *
    [stderr]   | ^^^^^^^^^^^^^^^^^^
    [stderr]   |
    [stderr]   = hint: did you mean `workers`?
    [stderr]
    [stderr] warning: YAML reads `NO` as the boolean false
    [stderr]  --> hieradata/nodes/web1.yaml:2:10
    [stderr]   |
    [stderr] 2 | country: NO
    [stderr]   |          ^^
    [stderr]   |
    [stderr]   = hint: put quotes around it to keep it as it is written
    [stderr]
    [stderr] error: `file` has no attribute `onwer`
    [stderr]  --> modules/site/manifests/init.yaml:2:17
    [stderr]   |
    [stderr] 2 |   - { file: /a, onwer: root }
    [stderr]   |                 ^^^^^
    [stderr]   |
    [stderr]   = hint: did you mean `owner`?
    [stderr]
    [stderr] error: there is no resource type `pakage`
    [stderr]  --> modules/site/manifests/init.yaml:3:5
    [stderr]   |
    [stderr] 3 |   - pakage: git
    [stderr]   |     ^^^^^^
    [stderr]   |
    [stderr]   = hint: did you mean `package`?
    [stderr]
    [stderr] 2 errors, 2 warnings
    [exit 2]
    "#);
}

#[test]
fn validate_compiles_every_node_and_lists_what_none_reads() {
    let repo = Repo::with("- notice: \"{{ lookup('greeting') }} {{ facts.rack }}\"");
    repo.write("hieradata/common.yaml", "classes: [site]\ngreeting: hello\nforgotten: 1\n");
    for (node, facts) in [("a", r#"{"rack": 1}"#), ("b", "{}"), ("c", "{}")] {
        repo.write(&format!("facts/{node}.json"), facts);
    }
    repo.cm("validate --strict").run().succeeds().says("0 errors, 0 warnings");
    let validate = |flags| repo.cm(&format!("validate --facts-dir facts {flags}")).run();
    validate("")
        .exits(2)
        .says("compiling for b")
        .says("the same for 1 other node")
        .says("3 nodes compiled: 1 error,");
    repo.write("facts/b.json", r#"{"rack": 2}"#).write("facts/c.json", r#"{"rack": 3}"#);
    validate("").succeeds().says("forgotten").never_says("greeting");
    validate("--strict").exits(2);
}

#[test]
fn an_attribute_that_is_refused_is_told_what_would_do() {
    for (resource, remedy) in [
        ("{ service: a, hasrestart: true }", "leave it out"),
        ("{ sysctl: a.b, value: 1, priority: 100 }", "a whole number from 0 to 99"),
    ] {
        Repo::with(&format!("- {resource}")).cm("validate").run().exits(2).says(remedy);
    }
}
