//! The facts that only Puppet code finds.

use cm_api::Labels;
use serde_json::json;

use super::Repo;
use crate::{Compiled, Node};

fn compile(repo: &Repo, facts: &serde_json::Value) -> Compiled {
    let node = Node {
        name: &"web1".parse().unwrap(),
        facts: facts.as_object().unwrap(),
        labels: &Labels::new(),
        environment: "production",
        others: None,
        facts_incomplete: false,
    };
    repo.snapshot().unwrap().compile(&node).unwrap()
}

#[test]
fn only_the_facts_of_a_cm_agent_are_added_to_and_none_stands_in_for_the_node() {
    let repo = Repo::puppet(
        r#"notify { "${clientcert}|${facts[clientcert]}|${facts[puppetversion]}|${root_home}|${package_provider}": }"#,
    );
    let rows = [
        (json!({}), "web1||||"),
        (json!({"cm_version": "1", "clientcert": "other"}), "web1|web1|7.23.0|/root|apt"),
        (
            json!({"cm_version": "1", "cm_puppet": {"root_home": "/a", "clientcert": "other"}}),
            "web1|web1|7.23.0|/a|apt",
        ),
        (
            json!({"cm_version": "1", "puppetversion": "6.0.0", "os": {"family": "RedHat"}}),
            "web1|web1|6.0.0|/root|dnf",
        ),
    ];
    for (facts, expected) in rows {
        assert_eq!(&*compile(&repo, &facts).catalog.resources[0].title, expected);
    }
}

#[test]
fn a_missing_ruby_fact_gets_a_warning_and_stdlib_finds_an_added_one() {
    let repo = Repo::puppet(r#"notify { "${facts[app_version]}|${fact('service_provider')}": }"#)
        .file("modules/app/lib/facter/app.rb", "Facter.add(:app_version) { setcode('app -v') }")
        .file("modules/stdlib/lib/puppet/functions/fact.rb", "");
    for (facts, title, warnings) in [
        (json!({"cm_version": "1"}), "|systemd", 1),
        (json!({"cm_version": "1", "app_version": "2"}), "2|systemd", 0),
        (json!({}), "|", 0),
    ] {
        let (name, labels) = (&"web1".parse().unwrap(), &Labels::new());
        let facts = facts.as_object().unwrap();
        let node =
            Node { name, facts, facts_incomplete: false, labels, environment: "p", others: None };
        let compiled = repo.snapshot().unwrap().compile(&node).unwrap();
        assert_eq!(
            (&*compiled.catalog.resources[0].title, compiled.warnings.len()),
            (title, warnings)
        );
        assert!(compiled.warnings.iter().all(|it| it.message.contains("Ruby fact `app_version`")));
    }
}

#[test]
fn erb_has_an_underscore_for_a_dash_in_the_name_of_a_fact() {
    let repo = Repo::puppet("notify { inline_template('ip <%= @ipaddress_br_ex %>'): }");
    let (with, without) = (json!({"ipaddress_br-ex": "127.0.0.2"}), json!({}));
    assert_eq!(&*compile(&repo, &with).catalog.resources[0].title, "ip 127.0.0.2");
    let read = compile(&repo, &without).facts_read;
    let view = |facts: &serde_json::Value| read.view(facts.as_object().unwrap()).unwrap();
    assert_ne!(view(&with), view(&without), "a node that gains the fact must be compiled again");
}
