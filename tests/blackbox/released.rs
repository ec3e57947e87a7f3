//! What a release has offered stays: its commands and flags, its routes, and the fields of its JSON.
//!
//! Each file in tests/fixtures/released/ is the interface of one release, an item on each line. With
//! `CM_RECORD_INTERFACE=FILE` the test first writes that of the programs under test.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::{Connection, Repo, Run, Server, checkout, program};

/// Adds the command `words`, its flags, and all the commands below it.
fn add_commands(words: &[&str], interface: &mut BTreeSet<String>) {
    let help = program(words[0]).args(&words[1..]).arg("-h").run().succeeds().stdout;
    let (command, mut heading) = (words.join(" "), "");
    for line in help.lines() {
        let Some(item) = line.strip_prefix("  ") else {
            heading = if line.is_empty() { heading } else { line };
            continue;
        };
        let is_wrapped_text = item.starts_with("     ");
        let names = item.trim_start().split("  ").next().unwrap_or_default();
        if is_wrapped_text || !heading.ends_with(':') || heading == "Arguments:" {
            continue;
        } else if names.starts_with('-') {
            let flags = names.split([',', ' ', '[', '.']).filter(|word| word.starts_with('-'));
            interface.extend(flags.map(|flag| format!("{command} {flag}")));
        } else if names != "help" && names.chars().all(|c| c.is_ascii_lowercase() || c == '-') {
            add_commands(&[words, &[names]].concat(), interface);
        }
    }
    interface.insert(command);
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Adds the fields and the enum values of the schema `name`.
fn add_schema(name: &str, schema: &Value, interface: &mut BTreeSet<String>) {
    interface.extend(entries(&schema["properties"]).map(|(field, _)| format!("{name}.{field}")));
    interface.extend(items(&schema["enum"]).map(|word| format!("{name} = {word}")));
    items(&schema["allOf"]).for_each(|part| add_schema(name, part, interface));
}

fn add_api(document: &Value, interface: &mut BTreeSet<String>) {
    for (path, methods) in entries(&document["paths"]) {
        for (method, operation) in entries(methods) {
            let route = format!("{} {path}", method.to_uppercase());
            let query = items(&operation["parameters"]).filter(|it| it["in"] == "query");
            interface.extend(query.map(|it| format!("{route}?{}", it["name"].as_str().unwrap())));
            interface.insert(route);
        }
    }
    for (name, schema) in entries(&document["components"]["schemas"]) {
        add_schema(name, schema, interface);
    }
}

#[test]
fn no_command_flag_route_or_field_of_a_release_is_gone() {
    let mut interface = BTreeSet::new();
    for name in ["cm", "cm-agent", "cm-server"] {
        add_commands(&[name], &mut interface);
    }
    let repo = Repo::with("[]");
    let server = Server::start(&repo);
    add_api(&Connection::anonymous(&server).ask("GET /v1/openapi.json", "").json(), &mut interface);
    if let Some(file) = std::env::var_os("CM_RECORD_INTERFACE") {
        fs::write(file, String::from_iter(interface.iter().map(|it| format!("{it}\n")))).unwrap();
    }

    let releases = fs::read_dir(checkout().join("tests/fixtures/released")).unwrap();
    let released =
        String::from_iter(releases.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()));
    assert!(released.lines().count() > 500);
    let gone = Vec::from_iter(released.lines().filter(|item| !interface.contains(*item)));
    assert!(gone.is_empty(), "{gone:#?}");
}
