//! An unchanged catalog is neither compiled nor sent again, and nothing else is taken for unchanged.

use std::fs;
use std::process::Command;

use cm_api::CatalogText;
use serde_json::{Value, json};

use super::MOTD;
use crate::support::{Connection, Repo, Run, Server};

/// Each template reads a fact in a different way.
const TEMPLATES: [&str; 16] = [
    "no facts",
    "{{ facts.a | default('-') | to_json }}",
    "{{ facts.h.x | default('-') | to_json }}",
    "{% if facts.h.deep.x %}yes{% endif %}",
    "{{ facts.h[facts.key | default('x') | to_json | trim('\"')] | default('-') | to_json }}",
    "{{ facts.h.keys() | join if facts.h is mapping }}",
    "{% set all = facts %}{{ all.b | default('-') | to_json }}",
    "{{ facts.get('b', '-') | to_json }}",
    "{{ facts.h[0] | default('-') | to_json }}",
    "{% include 'inner' %}",
    "{% from 'inner' import b %}{{ b() }}",
    "{{ template('inner') }}",
    "{% extends 'inner' if facts.a else 'other' %}",
    "{% include ['inner' if facts.h.x else 'other'] %}",
    "{{ lookup('by_level') }} {{ lookup('interpolated') }}",
    "{{ params('site').lazy }}",
];
/// Each expression reads a fact in a different way.
const PUPPET_EXPRESSIONS: [&str; 16] = [
    "$facts['a']",
    "[$a, $::b]",
    "if $facts['h'] =~ Hash { $facts['h']['x'] }",
    "if $h =~ Hash { $facts.dig('h', 'deep', 'x') }",
    "if $h =~ Hash { $h.keys }",
    "$facts[String($facts['key'])]",
    "$facts.get('h.x', '-') |$error| { 'none' }",
    "getvar('facts.h.deep.x') |$error| { 'none' }",
    "getvar('b')",
    "defined('$a')",
    "'a' in $facts",
    "with($facts) |$all| { $all['b'] }",
    "$facts.filter |$name, $value| { $value == 'x' }",
    "inline_epp('<%= $b %>')",
    "[lookup('by_level'), lookup('interpolated')]",
    "case $a { 'x': { $b } default: { $chosen } }",
];
const INNER: &str = "{% macro b() %}{{ facts.b | default('-') | to_json }}{% endmacro %}{{ b() }}";
const MANIFEST: &str = "
let: { lazy: \"{{ facts.h.y | default('-') | to_json }}\" }
resources:
  - { file: /a, template: outer }
  - { notice: maybe, when: facts.flag }";
const HIERA: &str =
    "{version: 5, hierarchy: [{name: a, path: '%{level}.yaml'}, {name: b, path: common.yaml}]}";

/// An xorshift generator, so that every run makes the same choices.
struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 % sides as u64) as usize
    }

    fn change(&mut self, facts: &mut Value) {
        let values = [
            json!("x"),
            json!("y"),
            json!(0),
            json!(null),
            json!(["x"]),
            json!({"x": 1, "y": 2}),
            json!({"y": 2, "x": 1}),
            json!({"deep": {"x": 1}}),
        ];
        let name = ["a", "b", "h", "key", "flag", "level", "unread"][self.roll(7)];
        let facts = facts.as_object_mut().unwrap();
        match values.get(self.roll(values.len() + 1)).filter(|it| name != "level" || it.is_string())
        {
            Some(value) => facts.insert(name.into(), value.clone()),
            None => facts.shift_remove(name),
        };
    }
}

#[test]
fn every_served_catalog_is_what_a_fresh_compile_gives() {
    let repo = Repo::with("[]");
    repo.write("hiera.yaml", HIERA)
        .write("data/x.yaml", "by_level: x")
        .write("modules/site/templates/inner", INNER)
        .write("modules/site/templates/other", "other")
        .write("modules/site/manifests/init.yaml", MANIFEST);
    let (reused, sent) =
        compare_with_fresh_compiles(&repo, "modules/site/templates/outer", &TEMPLATES);
    assert!(reused > 300 && sent > 70, "{reused} reused, {sent} sent");
}

#[test]
fn every_served_catalog_of_puppet_code_is_what_a_fresh_compile_gives() {
    let repo = Repo::empty();
    repo.write("hiera.yaml", HIERA).write("data/x.yaml", "by_level: x").write(
        "manifests/site.pp",
        "$chosen = $facts['flag']\nfile { '/a': ensure => file, content => epp('site/outer') }",
    );
    let file = "modules/site/templates/outer.epp";
    repo.write(file, "");
    let templates = PUPPET_EXPRESSIONS.map(|code| format!("<%= {code} %>"));
    let (reused, sent) =
        compare_with_fresh_compiles(&repo, file, &templates.each_ref().map(String::as_str));
    assert!(reused > 300 && sent > 70, "{reused} reused, {sent} sent");
}

/// Makes `file` each of the templates in turn, while the facts keep changing. Gives how many catalogs
/// were reused, and how many were sent.
fn compare_with_fresh_compiles(repo: &Repo, file: &str, templates: &[&str]) -> (usize, usize) {
    let server = Server::start(repo);
    let mut node = Connection::of(&server.agent("web1"), &server);
    let (mut dice, mut facts, mut cached) =
        (Dice(1), json!({}), CatalogText::from_bytes(Vec::new()));
    let (mut reused, mut sent) = (0, 0);
    for (round, template) in templates.iter().enumerate() {
        let data = format!(
            "{{classes: [site], by_level: common{}, interpolated: '<%{{facts.a}}>'}}",
            round / 2
        );
        repo.write(file, template).write("data/common.yaml", data);
        server.deploy();
        for _ in 0..50 {
            let request = json!({"facts": facts, "cached_catalog": cached.digest()});
            let answer = node.ask("POST /v1/catalog", request);
            assert_eq!(answer.status, 200, "{answer:?}");
            if answer.json()["unchanged"] == true {
                cached.set_revision(answer.json()["revision"].as_str().unwrap());
                reused += 1;
            } else {
                assert_ne!(
                    CatalogText::from_bytes(answer.body.clone().into()).digest(),
                    cached.digest()
                );
                cached = CatalogText::from_bytes(answer.body.into());
                sent += 1;
            }
            // Without `cached_catalog` there is nothing to reuse, so this one is compiled.
            let fresh = node.ask("POST /v1/catalog", json!({"facts": facts})).body;
            assert_eq!(
                String::from_utf8_lossy(cached.as_bytes()),
                fresh,
                "{template} with {facts}"
            );
            dice.change(&mut facts);
        }
    }
    (reused, sent)
}

#[test]
fn an_agent_keeps_its_catalog_across_a_deploy_and_never_trusts_an_edited_one() {
    let repo = Repo::with(MOTD);
    let server = Server::start(&repo);
    let agent = server.agent("web1");
    agent.run("").exits(2);
    repo.write("hieradata/nodes/other.yaml", "a: 1");
    let revision =
        server.cm("deploy --json").run().succeeds().json()["environments"][0]["revision"].clone();
    agent.run("").exits(0);
    assert_eq!(server.reports("web1")[0]["revision"], revision);

    let cache = agent.state().join("catalog.json");
    let kept = fs::read_to_string(&cache).unwrap();
    assert!(kept.contains(revision.as_str().unwrap()));
    fs::write(&cache, kept.replace("/motd", "/edited")).unwrap();
    agent.run("").exits(0);
    assert_eq!(fs::read_to_string(&cache).unwrap(), kept);
}

#[test]
fn a_catalog_is_compressed_for_a_client_that_asks() {
    let repo = Repo::with("- { notice: 'n{{ n }}', for: n in range(200) }");
    let server = Server::start(&repo);
    let agent = server.agent("web1");
    let fetch = |flags: &str| {
        let mut curl = Command::new("curl");
        curl.args("-sS --noproxy * --cacert ca.pem --cert cert.pem --key key.pem".split(' '));
        curl.args(flags.split(' ')).args([
            "-w",
            "%{stderr}%{size_download}",
            "-d",
            r#"{"facts": {}}"#,
        ]);
        let url = format!("{}/v1/catalog", server.url());
        let output = curl.arg(url).current_dir(agent.state().join("ssl")).run().succeeds();
        (output.json(), output.stderr.parse::<usize>().unwrap())
    };
    let (plain, packed) = (fetch("-HAccept-Encoding:gzip;q=0"), fetch("--compressed"));
    assert_eq!(plain.0, packed.0);
    assert!(packed.1 * 5 < plain.1, "{} against {}", packed.1, plain.1);
}
