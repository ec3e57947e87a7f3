//! `nodes()`, `export` and `collect()`.

use std::sync::Arc;

use cm_api::{Export, Neighbour, NodeClass};
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use super::{Repo, for_all};
use crate::{OtherNodes, Publication};

const MEMBER: &str = "kind: define\nparams: { port: { type: Port, default: 80 }, note: { type: 'Optional[String]' } }";
const LISTING: &str = "{% for m in collect('app::member', from_class='web') %}{{ m.title }}:{{ m.port }}@{{ m.node }} {% endfor %}";

fn node(name: &str, class: &str, exports: &[(&str, Json)]) -> (Arc<Neighbour>, Publication) {
    let facts = json!({"os": {"family": "RedHat", "release": {"major": "9"}}});
    let node = json!({"name": name, "labels": {"site": name}, "facts": facts});
    let exports = exports.iter().map(|(title, parameters)| {
        let export = json!({"node": name, "define": "app::member", "title": title, "parameters": parameters});
        serde_json::from_value(export).unwrap()
    });
    let publication = Publication { classes: vec![class.into()], exports: exports.collect() };
    (Arc::new(serde_json::from_value(node).unwrap()), publication)
}

fn among(others: impl OtherNodes + 'static, manifest: &str) -> Repo {
    let repo = Repo::new(manifest).manifest("app::member", MEMBER).manifest("web", "{}");
    Repo(repo.manifest("db", "{}").0, Some(Arc::new(others)))
}

fn alone(manifest: &str) -> Repo {
    among(Vec::new(), manifest)
}

fn listing(entries: &str) -> String {
    format!("resources:\n  - {{ file: /list, content: \"{LISTING}\" }}{entries}")
}

#[test]
fn a_collector_sees_its_own_in_their_present_form_and_only_the_trusted_class() {
    let others = vec![
        node("w2", "web", &[("z", json!({"port": 81}))]),
        node("w3", "web", &[("a", json!({"gone": true}))]),
        node("d1", "db", &[("intruder", json!({}))]),
        node("web1.example.com", "web", &[("own", json!({"port": 1})), ("old", json!({}))]),
    ];
    let repo = among(others, &listing("\n  - { app::member: own, port: 2, export: true }"));
    assert_eq!(repo.attributes()[0]["content"], "a:80@w3 own:2@web1.example.com z:81@w2 ");
    let compiled = repo.try_compile().unwrap();
    assert!(compiled.is_volatile);
    assert_eq!(json!(compiled.publication.exports[0].parameters), json!({"port": 2, "note": null}));
}

#[test]
fn without_from_class_no_other_node_is_asked() {
    let manifest = listing("\n  - app::member: own").replace(", from_class='web'", "");
    let repo = among(vec![node("w2", "web", &[("z", json!({}))])], &manifest);
    assert_eq!(repo.attributes()[0]["content"], "own:80@web1.example.com ");
    let compiled = repo.try_compile().unwrap();
    assert!(!compiled.is_volatile && compiled.publication.exports.is_empty());
}

#[test]
fn an_export_is_published_and_not_expanded() {
    let define =
        "kind: define\nparams: { key: { type: String } }\nresources: [notice: '{{ title }}']";
    let with = |entries| Repo::of(entries).manifest("app::thing", define);
    let repo = with(
        "
  - { when: true, tag: blue, export: true, resources: [{ app::thing: a, key: k }] }
  - { app::thing: b, key: k, export: '{{ 1 > 2 }}' }",
    );
    assert_eq!(repo.order(), "Notice[b]");
    let exports = repo.try_compile().unwrap().publication.exports;
    assert_eq!(
        json!(exports),
        json!([{"node": "web1.example.com", "define": "app::thing",
        "title": "a", "tags": ["blue"], "parameters": {"key": "k"}}])
    );

    let secret =
        with("\n  - { app::thing: a, key: \"{{ 'hunter2' | sensitive }}\", export: true }");
    assert!(!secret.fails(&["`key` of an export cannot be secret"]).contains("hunter2"));
    with("\n  - { app::thing: a, export: true }").fails(&["needs a value"]);
    with("\n  - { file: /a, export: true }").fails(&["only an instance of a define"]);
    with("\n  - { when: true, export: true, resources: [file: /a] }").fails(&["only an instance"]);
    with("\n  - { app::thing: a, key: k, export: true }\n  - { app::thing: a, key: k }")
        .fails(&["with and without `export`"]);
}

#[test]
fn one_title_from_two_nodes_names_both() {
    let others =
        vec![node("old", "web", &[("a", json!({}))]), node("new", "web", &[("a", json!({}))])];
    among(others, &listing(""))
        .fails(&["App::Member[a] is declared by both new and old", "retire"]);
}

#[test]
fn a_failing_store_or_too_few_is_an_error() {
    struct Down;
    impl OtherNodes for Down {
        fn nodes(&self, _: &str, _: Option<&str>) -> Result<Vec<Arc<Neighbour>>, String> {
            Err("it is down".into())
        }
        fn classes(&self, _: &str, _: Option<&str>) -> Result<Vec<NodeClass>, String> {
            Err("it is down".into())
        }
        fn exports(&self, _: &str, _: &str, _: Option<&str>) -> Result<Vec<Export>, String> {
            Err("it is down".into())
        }
    }
    among(Down, &listing("")).fails(&["it is down"]);
    let hidden = "let: { all: '{{ nodes() }}' }\nresources: [{ notice: a, when: all }]";
    among(Down, hidden).fails(&["it is down"]);
    alone(&listing("").replace("'web'", "'web', at_least=1")).fails(&["found 0", "needs 1"]);
    alone(&listing("").replace("'web'", "'wbe'")).fails(&["wbe"]);

    let unserved = Repo(alone(&listing("")).0, None).try_compile().unwrap();
    assert!(unserved.warnings[0].message.contains("no server to ask"));
}

#[test]
fn what_is_collected_is_data_of_the_right_type_and_has_its_origin() {
    let note = "{{ fail('run') }} %{lookup('x')}";
    let others = || {
        vec![
            node("w2", "web", &[("a", json!({"note": note}))]),
            node("w3", "web", &[("b", json!({}))]),
        ]
    };
    let repo = among(
        others(),
        "
let: { all: \"{{ collect('app::member', from_class='web') }}\" }
resources:
  - { file: '/{{ m.title }}', for: m in all, content: '{{ m.note }}' }
  - { file: /count, content: '{{ all | length }} nodes' }
  - file: /plain",
    );
    assert_eq!(repo.attributes()[0]["content"], note);
    let origins: Vec<_> = repo.compile().resources.into_iter().map(|it| it.origins).collect();
    assert_eq!(json!(origins), json!([["w2"], ["w3"], ["w2", "w3"], []]));

    among(vec![node("w2", "web", &[("a", json!({"port": "80; rm"}))])], &listing(""))
        .fails(&["port", "App::Member[a] is exported by w2"]);
}

#[test]
fn a_collector_keeps_its_place_its_groups_and_its_class() {
    let repo = alone(
        "
params: { all: { type: Array, default: \"{{ collect('app::member', tag='x') }}\" } }
resources:
  - notice: first
  - when: true
    notify: Service[s]
    resources:
      - { file: '/{{ m.title }}', for: m in all }
  - { app::member: [b, a], tag: x }
  - app::member: untagged
  - service: s",
    );
    assert_eq!(repo.order(), "Notice[first] File[/a] File[/b] Service[s]");
    assert_eq!(repo.edges(), ["/a,/b -Restart-> s"]);
    assert_eq!(repo.compile().resources[1].class.as_deref(), Some("app"));
}

#[test]
fn a_template_named_in_data_can_collect() {
    let repo = alone("resources: [app::member: a]")
        .file("modules/app/templates/list.j2", LISTING)
        .data("resources: { file: { /list: { template: 'app:list.j2' } } }");
    assert_eq!(repo.attributes()[0]["content"], "a:80@web1.example.com ");
}

#[test]
fn a_collector_may_not_add_to_what_is_collected() {
    alone("resources: [app::member: a, { app::member: 'copy of {{ m.title }}', for: m in collect('app::member') }]")
        .fails(&["App::Member[copy of a] is declared too late"]);
}

#[test]
fn nodes_selects_by_class_fact_and_label_and_counts_this_node_as_it_now_is() {
    let names = |arguments: &str, rest: &str| {
        let others = vec![
            node("w2", "web", &[]),
            node("d1", "db", &[]),
            node("web1.example.com", "db", &[]),
        ];
        let content = format!("={{{{ nodes({arguments}) | map(attribute='name') | join(' ') }}}}");
        let manifest = format!("resources:\n  - file: /a\n    content: \"{content}\"{rest}");
        among(others, &manifest).attributes()[0]["content"].take()
    };
    assert_eq!(names("", ""), "=d1 w2 web1.example.com");
    assert_eq!(names("class='db'", ""), "=d1");
    assert_eq!(names("class='web'", "\n  - include: web"), "=w2 web1.example.com");
    assert_eq!(names("facts={'os.release.major': 9}", ""), "=d1 w2");
    assert_eq!(names("facts={'os': {'family': ['Debian', 'Arch']}}", ""), "=web1.example.com");
    assert_eq!(names("labels={'site': 'w2'}", ""), "=w2");
}

#[test]
fn where_a_collector_is_written_changes_only_its_own_place() {
    for_all(24, prop::collection::vec(any::<bool>(), 1..7), |collects| {
        let entries = |count: &dyn Fn() -> String| {
            let entry = |(index, collects): (usize, &bool)| {
                let content = if *collects { count() } else { "-".into() };
                format!(
                    "\n  - {{ file: /f{index}, content: \"{content}.\" }}\n  - app::member: m{index}"
                )
            };
            format!("resources:{}", collects.iter().enumerate().map(entry).collect::<String>())
        };
        let collected = alone(&entries(&|| "{{ collect('app::member') | length }}".into()));
        let written = alone(&entries(&|| collects.len().to_string()));
        assert_eq!(collected.compile().resources, written.compile().resources);
    });
}

#[test]
fn a_class_that_depends_on_nobody_having_it_is_an_error() {
    alone("resources: [{ include: web, when: \"nodes(class='web') | length == 0\" }]")
        .fails(&["nodes("]);
}

#[test]
fn a_filter_does_not_hide_that_a_variable_of_another_class_waits_or_fails() {
    let with = |expression: &str, lets: &str| {
        Repo::of(&format!(" [{{ notice: \"{{{{ {expression} }}}}\" }}, {{ app::item: t }}]"))
            .manifest("app::item", "kind: define")
            .manifest(
                "app::c",
                &format!("let: {{ a: \"{{{{ {lets} }}}}\", b: \"{{{{ {lets} }}}}\" }}"),
            )
    };
    let count = "collect('app::item') | length";
    for expression in [
        "[params('app::c')] | selectattr('a', 'gt', 0) | list | length",
        "[params('app::c')] | selectattr('a') | list | length",
        "'%(a)d' | format(params('app::c'))",
        "(params('app::c') | dictsort(by='value'))[0][1]",
    ] {
        assert_eq!(with(expression, count).order(), "Notice[1]", "{expression}");
    }
    with("params('app::c') | dictsort(by='value') | length", "fail('broken')").fails(&["broken"]);
}
