//! What other nodes have left in a snapshot changes no compile, and a compile knows which facts it read.

use std::cell::{Cell, RefCell};

use cm_api::Labels;
use cm_catalog::Facts;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value as Json, json};

use super::{Repo, for_all, text};
use crate::{Compiled, Node, Snapshot};

/// Ways for a result to depend on a node. Each is the content of a file, as a template and in an entry.
const SOURCES: [&str; 30] = [
    "plain",
    "{{ facts.a }}",
    "{{ facts.h.x }}",
    "{% if facts.h %}yes{% endif %}",
    "{% if facts.h.deep.x %}yes{% endif %}",
    "{% for key in facts.h %}{{ key }}{% endfor %}.",
    "{{ facts.h is mapping }} {{ facts.h.deep is defined }}",
    "{{ facts.a | default('-') | to_json }}",
    "{{ facts.h[facts.a | default('x') | string] | default('-') | to_json }}",
    "{% set all = facts %}{{ all.b | default('-') | to_json }}",
    "{{ facts.get('b', '-') | to_json }}",
    "{{ facts.h[0] | default('-') | to_json }}",
    "{{ facts.h | default('') | pprint }}",
    "{{ 'x' in facts.h }}.",
    "{{ facts.h == facts.b }}.",
    "{% for n in range(80) %}{{ facts['k' ~ n] | default('') }}{% endfor %}{{ facts.a is defined }}",
    "{% include 'in' 'ner' %}",
    "{% from ('inner') import b %}{{ b() }}",
    "{% extends 'inner' if facts.a else 'other' %}",
    "{{ template('inner') }} {{ template('inner', facts={'b': 7}) }}",
    "{{ lookup('by_level') }}",
    "{{ params('other').lazy }}",
    "{{ lazy | upper }}",
    "{{ from_data | to_json }}",
    "{{ secret | length }}.",
    "{{ (facts.a | default('') | string | sensitive) | unwrap }}.",
    "{{ trusted.certname | upper }}",
    "{{ node_random(100) }}.",
    "{{ side | default('none') }}",
    "{{ file('note') }}",
];

const MANIFEST: &str = r#"
params:
  from_data: { type: Hash, merge: deep }
  secret: { type: "Sensitive[String]" }
let: { lazy: "{{ facts.h.y | default('-') | to_json }}" }
resources:
  - { file: /template, template: outer }
  - file: /inline
    content: |-
      SOURCE
  - { notice: "{{ from_data.titles }}", tag: "t{{ facts.b is defined }}", require: "{{ from_data.edge }}" }
  - { notice: maybe, when: "facts.b | default(0) | string | length > 1" }
  - { exec: all, command: { for: facts_key in from_data.titles, yield: "{{ facts_key }}{{ lazy }}" } }
  - { file: /copy, source: note }
  - { app::part: "{{ name }}", for: name in from_data.titles, port: "{{ 80 if facts.a else 81 }}" }
"#;

fn repo(source: &str) -> Repo {
    let hiera =
        "{version: 5, hierarchy: [{name: a, path: '%{level}.yaml'}, {name: b, path: common.yaml}]}";
    let part = "{kind: define, params: {port: {type: Port}}, resources: [{file: '/{{ title }}', content: 'p{{ port }}'}]}";
    let inner = "{% macro b() %}{{ facts.b | default('-') | to_json }}{% endmacro %}{{ b() }}";
    Repo::new(&MANIFEST.replace("SOURCE", source))
        .manifest("app::part", part)
        .manifest("other", "let: { lazy: \"{{ facts.h.x | default('-') | to_json }}\" }")
        .file("site.yaml", "{classes: [app], nodes: [{match: '^web1', variables: {side: left}}]}")
        .file("hiera.yaml", hiera)
        .data("{by_level: common, app::secret: a, app::from_data: {titles: [one], edge: 'File[/copy]', at: '%{level}'}}")
        .file("data/x.yaml", "{by_level: x, app::secret: bb, app::from_data: {titles: [two]}}")
        .file("data/y.yaml", "app::from_data: {titles: [one], edge: 'File[/missing]'}")
        .file("modules/app/files/note", "note")
        .file("modules/app/templates/outer", source)
        .file("modules/app/templates/inner", inner)
        .file("modules/app/templates/other", "other")
}

fn nodes() -> impl Strategy<Value = (&'static str, Facts)> {
    let values = json!(["x", "x", "y", 0, null, ["x"], {"x": 1, "y": 2}, {"y": 2, "x": 1}, {"x": 1, "deep": {}}, {"x": "s", "deep": {"x": 1}}, {}]);
    let fact = || prop::option::weighted(0.9, select(values.as_array().unwrap().clone()));
    let level = select(&["x", "x", "none", "none", "y"][..]);
    (select(&["web1", "web2"][..]), [fact(), fact(), fact()], level).prop_map(
        |(name, facts, level)| {
            let facts =
                ["a", "b", "h"].into_iter().zip(facts).chain([("level", Some(level.into()))]);
            (name, facts.filter_map(|(key, value)| Some((key.to_owned(), value?))).collect())
        },
    )
}

/// All that a compile gives, and the compile itself if it succeeded.
fn compile(snapshot: &Snapshot, name: &str, facts: &Facts) -> (Json, Option<Compiled>) {
    let (name, labels) = (&name.parse().unwrap(), &Labels::new());
    let node = Node {
        name,
        facts,
        labels,
        environment: "production",
        others: None,
        facts_incomplete: false,
    };
    match snapshot.compile_with_footprint(&node) {
        Ok((compiled, footprint)) => {
            let modules: std::collections::BTreeSet<_> = footprint.modules.into_iter().collect();
            (json!([compiled.catalog, text(&compiled.warnings), modules]), Some(compiled))
        }
        Err(errors) => (text(&errors).into(), None),
    }
}

#[test]
fn a_compile_gives_the_same_after_other_nodes_and_depends_only_on_the_facts_that_it_read() {
    let (compiled, alike) = (Cell::new(0), Cell::new(0));
    for source in SOURCES {
        let repo = repo(source);
        let (shared, earlier) = (repo.snapshot().unwrap(), RefCell::new(Vec::new()));
        for_all(40, nodes(), |(name, facts)| {
            let (result, fresh) = compile(&repo.snapshot().unwrap(), name, &facts);
            let (reused_result, reused) = compile(&shared, name, &facts);
            assert_eq!(reused_result, result, "{source}");
            let (Some(reused), Some(fresh)) = (reused, fresh) else { return };
            assert_eq!(reused.facts_read, fresh.facts_read, "{source}");
            compiled.update(|count| count + 1);
            let view = reused.facts_read.view(&facts).unwrap();
            earlier.borrow_mut().push((name, reused.facts_read, view, result));
        });
        for_all(60, nodes(), |(name, facts)| {
            for (_, read, view, result) in earlier.borrow().iter().filter(|it| it.0 == name) {
                if read.view(&facts).unwrap() == *view {
                    assert_eq!(compile(&shared, name, &facts).0, *result, "{source}");
                    alike.update(|count| count + 1);
                }
            }
        });
    }
    assert!(compiled.get() > 400 && alike.get() > 400, "{compiled:?} compiled, {alike:?} alike");
}

#[test]
fn a_second_node_shares_the_first_ones_text_unless_it_differs_in_what_that_read() {
    let entries = "
- { file: /entry, content: 'for {{ facts.os }}' }
- { file: /template, template: upper }";
    let repo = Repo::of(entries).file("modules/app/templates/upper", "{{ facts.os | upper }}.");
    let snapshot = repo.snapshot().unwrap();
    let contents = |name, facts: Json| {
        let catalog = compile(&snapshot, name, facts.as_object().unwrap()).1.unwrap().catalog;
        let content = |resource: cm_catalog::Resource| match resource.attributes {
            cm_catalog::types::Attributes::File(file) => file.content.unwrap(),
            _ => unreachable!(),
        };
        catalog.resources.into_iter().map(content).collect::<Vec<_>>()
    };
    let first = contents("web1", json!({"os": "debian", "ip": 1}));
    let shared = |other: Vec<_>| {
        first.iter().zip(&other).filter(|(a, b)| std::sync::Arc::ptr_eq(a, b)).count()
    };
    assert_eq!(shared(contents("web2", json!({"os": "debian", "ip": 2}))), 2);
    assert_eq!(shared(contents("web3", json!({"os": "fedora", "ip": 1}))), 0);
}

#[test]
fn reused_work_counts_against_the_limits() {
    let heavy = "{% for n in range(1000) %}{{ 'x' * 2000 }}{% endfor %}";
    Repo::of(" [{ notice: a, for: n in range(3000), when: \"template('heavy') == ''\" }]")
        .file("modules/app/templates/heavy", heavy)
        .fails(&["passes its limit"]);
}

#[test]
fn the_keys_that_a_node_chooses_are_not_remembered() {
    let long = "k".repeat(100_000);
    let facts = json!({"disks": {&long: {"size": 1}, "sda": {"size": 2}}, "which": long, "all": {&long: {"a": 1}}});
    let template = "{% for name, disk in facts.disks | items %}{{ disk.size }}{% endfor %}{{ facts.all[facts.which].a }}";
    let repo = Repo::of(" [{ file: /a, template: t }]").file("modules/app/templates/t", template);
    let compiled =
        compile(&repo.snapshot().unwrap(), "web1", facts.as_object().unwrap()).1.unwrap();
    let read = format!("{:?}", compiled.facts_read);
    assert_eq!(read, r#"FactsRead { whole: {["all"], ["disks"], ["which"]}, hashes: {} }"#);
}

#[test]
fn a_chain_of_lets_that_fails_gives_the_same_error_after_another_node() {
    let link = |n: usize| format!("  l{n}: \"{{{{ l{} | int }}}}\"\n", n + 1);
    let chain: String = (0..8).map(link).collect();
    let last = "{% for n in range(300) %}{{ 'x' * 2000 }}{% endfor %}{{ facts.a }}";
    let manifest = format!(
        "let:\n{chain}  l8: \"{{{{ template('last') | length }}}}\"\nresources: [{{ notice: 'n{{{{ l0 }}}}' }}]"
    );
    let repo = Repo::new(&manifest).file("modules/app/templates/last", last);
    let (shared, no_facts) = (repo.snapshot().unwrap(), Facts::new());
    assert!(compile(&shared, "web1", json!({"a": 1}).as_object().unwrap()).1.is_some());
    let alone = compile(&repo.snapshot().unwrap(), "web2", &no_facts).0;
    assert!(alone.as_str().unwrap().contains("`facts.a` is not defined"), "{alone}");
    assert_eq!(compile(&shared, "web2", &no_facts).0, alone);
}
