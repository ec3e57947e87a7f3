//! What a later version sends, or has left on disk.

use std::fs;

use serde_json::{Value, json};

use super::outages::answer;
use super::{MOTD, motd, site};
use crate::support::https::StandIn;
use crate::support::{Connection, Run, cm};

/// Adds a field that this version does not know to every object, except among attributes.
fn grown(mut message: Value) -> Value {
    fn grow(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(grow),
            Value::Object(fields) => {
                fields.iter_mut().filter(|it| it.0 != "attributes").for_each(|it| grow(it.1));
                fields.insert("novel".into(), json!({"a": [1.5, null]}));
            }
            _ => {}
        }
    }
    grow(&mut message);
    message
}

#[test]
fn an_agent_ignores_a_later_servers_fields_but_no_attribute_or_format() {
    let (repo, mut server, agent) =
        site(&format!("{MOTD}\n- {{ notice: after, require: 'File[$ROOT/motd]' }}"));
    let catalog = Connection::of(&agent, &server).ask("POST /v1/catalog", json!({"facts": {}}));
    let catalog = grown(catalog.json());
    let mut run = |status: &'static str, body: &Value| {
        let body = body.to_string();
        let _later = StandIn::replacing(&mut server, move |request, peer| {
            answer(peer, if request.contains("/catalog") { status } else { "200 OK" }, &body, 0)
        });
        agent.run("")
    };
    let (mut attribute, mut format) = (catalog.clone(), catalog.clone());
    attribute["resources"][0]["attributes"]["novel"] = true.into();
    format["format"] = 2.into();
    for refused in [attribute, format] {
        run("200 OK", &refused).exits(1).says("upgrade the agent");
        assert!(!motd(&repo).exists());
    }
    run("200 OK", &catalog).exits(2).never_says("warning");
    let cause = json!({"severity": "novel", "excerpt": "novel", "message": "the cause"});
    let problem = json!({"code": "novel", "message": "no", "diagnostics": [cause]});
    run("422 Refused", &grown(problem)).exits(1).says("the cause");
}

#[test]
fn an_agent_takes_a_later_servers_word_that_its_catalog_is_unchanged() {
    let (repo, mut server, agent) = site(MOTD);
    agent.run("").exits(2);
    fs::remove_file(motd(&repo)).unwrap();
    let body = grown(json!({"unchanged": true, "revision": "later"})).to_string();
    let _later = StandIn::replacing(&mut server, move |_, peer| answer(peer, "200 OK", &body, 0));
    agent.run("").exits(2).never_says("warning");
}

#[test]
fn a_server_ignores_a_later_agents_fields_but_no_format() {
    let (_repo, server, agent) = site(MOTD);
    agent.run("").exits(2);
    let mut node = Connection::of(&agent, &server);
    assert_eq!(node.ask("POST /v1/catalog", grown(json!({"facts": {}}))).outcome(), "200");
    let mut report = grown(server.reports("web1").remove(0));
    report["id"] = "later".into();
    assert_eq!(node.ask("POST /v1/reports?age_ms=0&novel=1", &report).outcome(), "204");
    let stored = server.reports("web1");
    assert!(stored[0]["id"] == "later" && stored[0]["events"] == stored[1]["events"]);
    report["format"] = 2.into();
    let refusal = node.ask("POST /v1/reports", &report);
    assert!(refusal.status == 400 && refusal.body.contains("upgrade the server"), "{refusal:?}");
}

#[test]
fn a_file_of_a_later_format_is_refused_and_kept_whatever_its_shape() {
    const LATER: &str = "{\"format\": 2, \"version\": 2, \"novel\": []}\n";
    let (repo, _server, agent) = site(MOTD);
    fs::write(motd(&repo), "old").unwrap();
    agent.run("").exits(2);
    agent.settings("");
    let backups = fs::read_dir(agent.state().join("backups")).unwrap();
    let backup = backups.flatten().next().unwrap().path().join("1");
    let mut operator = cm("nodes --config");
    operator.arg(repo.root().join("admin.yaml"));
    for (file, mut command) in [
        (agent.state().join("owed.json"), agent.command("")),
        (agent.state().join("managed.json"), agent.command("")),
        (agent.state().join("disabled.json"), agent.command("")),
        (agent.state().join("enrolment.json"), agent.command("")),
        (backup, agent.command(&format!("restore {}", motd(&repo).display()))),
        (repo.root().join("admin.yaml"), operator),
        (repo.path().join("modules.lock"), repo.cm("module install")),
    ] {
        fs::write(&file, LATER).unwrap();
        let output = command.run().says("upgrade");
        assert_ne!(output.code, 0, "{}", file.display());
        assert_eq!(fs::read_to_string(&file).unwrap(), LATER);
        fs::remove_file(file).unwrap();
    }
}
