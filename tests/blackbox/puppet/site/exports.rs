//! Exported resources, through a real server.

use serde_json::json;

use super::{check_in, notices, read, site, write};
use crate::support::{Repo, Run, Server};

const MEMBER: &str = r#"
define lb::member(Integer $port = 80, String $label = "${title}:${port}") {
  file { "$ROOT/${title}": ensure => file, content => $label }
}"#;

fn compile(server: &Server, repo: &Repo, node: &str) -> crate::support::Output {
    std::fs::write(repo.root().join("facts.json"), "{}").unwrap();
    let mut command = server.cm(&format!("compile {node} --format puppet --repo"));
    command.arg(repo.path()).arg("--facts").arg(repo.root().join("facts.json")).run()
}

#[test]
fn a_node_applies_what_others_export_until_they_are_retired() {
    let repo = site(
        r#"
node /^web/ {
  @@lb::member { $trusted['certname']: port => $facts['port'], require => Notify['ready'] }
  @@file { "$ROOT/key-${trusted['certname']}": ensure => file, content => 'key', tag => 'Keys' }
}
node 'lb' {
  Lb::Member <<| |>>
  File <<| tag == 'keys' |>> { content => 'overridden' }
  notify { 'ready': }
}"#,
    );
    write(&repo, "modules/lb/manifests/member.pp", MEMBER);
    let server = Server::start(&repo);
    let [lb, web1, web2] = ["lb", "web1", "web2"].map(|name| server.agent(name));
    check_in(&server, &web2, json!({"port": 82}));
    check_in(&server, &web1, json!({"port": 81}));

    lb.run("").exits(2).says("/web1] (from web1)").says("/key-web2] (from web2)");
    let files = ["web1", "web2", "key-web1"].map(|name| read(&repo, name));
    assert_eq!(files, ["web1:81", "web2:82", "overridden"]);
    let events = server.reports("lb")[0]["events"].clone();
    let member = events.as_array().unwrap().iter().find(|it| it.to_string().contains("/web2]"));
    assert_eq!(member.unwrap()["origins"], json!(["web2"]));

    // The collector's facts are the same, and yet its catalog is not reused.
    check_in(&server, &web2, json!({"port": 83}));
    lb.run("").exits(2);
    assert_eq!(read(&repo, "web2"), "web2:83");
    server.cm("nodes retire web2").run().succeeds().says("2 exports");
    compile(&server, &repo, "lb").succeeds().says("key-web1").never_says("web2");
}

#[test]
fn own_exports_match_like_virtual_resources_and_those_of_others_exactly() {
    let repo = site(
        r#"
class exporter {
  $me = $trusted['certname']
  @@notify { "${me}-text": message => 'Hello', tag => ['b', 'a'] }
  @@notify { "${me}-list": message => ['Hello', 'x'] }
  @@notify { "${me}-number": message => 1 }
}
include exporter
"#,
    );
    let server = Server::start(&repo);
    for name in ["other", "own"] {
        check_in(&server, &server.agent(name), json!({}));
    }
    let all = "own-text own-list own-number other-text other-list other-number";
    for (query, expected) in [
        ("", all),
        ("tag == 'Exporter'", all),
        ("tag == 'a'", "own-text other-text"),
        ("message == 'Hello'", "own-text own-list other-text"),
        ("message == 'hello'", "own-text own-list"),
        ("message == '1'", ""),
        ("message == 1 or title == 'other-list'", "own-number other-list other-number"),
        ("tag != 'a' and message != 1", "own-text own-list other-list"),
    ] {
        repo.write("manifests/z.pp", format!("Notify <<| {query} |>>"));
        let found = notices(&compile(&server, &repo, "own").succeeds().json());
        assert_eq!(Vec::from_iter(found.keys().cloned()).join(" "), expected, "{query}");
    }

    // An export gets the collector's defaults, and counts only for the first collector that finds it.
    let second = "Notify <<| tag == 'a' |>> { loglevel => 'err' }";
    repo.write("manifests/z.pp", format!("Notify {{ withpath => true }} Notify <<| |>> {second}"));
    let found = notices(&compile(&server, &repo, "own").succeeds().json());
    assert_eq!(
        found["other-text"],
        json!({"message": "Hello", "tag": ["a", "b"], "withpath": true})
    );
    assert_eq!(found["own-text"]["loglevel"], "err");

    let alone = repo.cm("compile own --facts ../root/facts.json --format puppet").run().succeeds();
    assert!(notices(&alone.says("there is no server to ask").json()).is_empty());
}

#[test]
fn one_title_from_two_nodes_fails_only_the_collector_that_takes_both() {
    let repo =
        site("node /^web/ { @@notify { 'same': tag => $trusted['certname'] } } node default { }");
    let server = Server::start(&repo);
    for name in ["web1", "web2"] {
        check_in(&server, &server.agent(name), json!({}));
    }
    let collect = |code: &str| {
        repo.write("manifests/z.pp", code);
        compile(&server, &repo, "lb")
    };
    collect("Notify <<| tag == 'web1' |>>").succeeds();
    collect("Notify <<| |>>").exits(2).says("Notify[same] is exported by both web1 and web2");
    collect("@notify { 'same': } Notify <<| |>>")
        .exits(2)
        .says("exported by web1, and declared here too");
}

#[test]
fn what_cannot_reach_another_node_unchanged_cannot_be_exported() {
    for (value, error) in [
        ("Sensitive('x')", "`message` of an export cannot be secret"),
        ("[\"a ${Sensitive('x').unwrap}\"]", "`cm::reveal`"),
        ("Deferred('f')", "`Deferred`"),
        ("Binary('eA==')", "cannot be binary"),
    ] {
        let repo = site(&format!("@@notify {{ 'a': message => {value} }}"));
        repo.write("facts.json", "{}")
            .cm("compile a --facts facts.json")
            .run()
            .exits(2)
            .says(error);
    }
    let repo = site("@@notify { 'a': message => cm::reveal(Sensitive('x')) }");
    repo.write("facts.json", "{}").cm("compile a --facts facts.json").run().succeeds();
}

#[test]
fn each_language_collects_what_the_other_exports() {
    let repo = site(
        r#"
class web { @@lb::member { 'from-puppet': tag => 'Pool' } @@pool::entry { 'puppet-entry': } }
node 'web1' { include web }
node 'lb' {
  @@lb::member { 'own': port => 1, tag => 'Pool' }
  Pool::Entry <<| |>>
}"#,
    );
    write(&repo, "modules/lb/manifests/member.pp", MEMBER);
    let nodes = "[{match: web1, classes: [pool]}, {match: lb, classes: [pool, pool::list]}]";
    repo.write("site.yaml", format!("puppet: {{}}\nnodes: {nodes}")).write(
        "modules/pool/manifests/init.yaml",
        "resources: [{pool::entry: 'yaml-{{ trusted.certname }}', export: true}]",
    );
    write(
        &repo,
        "modules/pool/manifests/entry.yaml",
        "kind: define\nparams: {from: {default: '{{ trusted.certname }}'}}\n\
         resources: [{file: '$ROOT/{{ title }}', content: '{{ from }}'}]",
    );
    let members = "{% for m in collect('lb::member', from_class='web', tag='Pool') %}{{ m.label }} {% endfor %}";
    let list = format!("resources: [{{file: $ROOT/list, content: \"{members}\"}}]");
    write(&repo, "modules/pool/manifests/list.yaml", &list);
    let server = Server::start(&repo);
    check_in(&server, &server.agent("web1"), json!({}));
    server.agent("lb").run("").exits(2).says("/puppet-entry] (from web1)");
    let files = ["list", "puppet-entry", "yaml-web1", "yaml-lb"].map(|name| read(&repo, name));
    assert_eq!(files, ["from-puppet:80 own:1 ", "web1", "web1", "lb"]);
}
