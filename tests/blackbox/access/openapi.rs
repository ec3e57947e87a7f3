//! Each route is called for real: what goes in and comes out must be as the document says, and
//! what an operator changes must be in the audit log.

use std::process::Command;

use cm_catalog::Digest;
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, KeyUsagePurpose};
use serde_json::{Value, json};

use super::{Identity, ROLES, document, routes};
use crate::support::{Connection, Repo, Run, Server};

const CONTENT: [u8; 4] = [0, 159, 146, 150];
/// These routes change nothing that another operator would need to know of.
const NOT_AUDITED: [&str; 2] = ["/v1/renew", "/v1/dashboard/links"];

/// Checks a value against a schema. Unlike in JSON Schema, a field that the document does not have
/// is an error.
fn check(document: &Value, schema: &Value, value: &Value) -> Result<(), String> {
    if let Some(reference) = schema["$ref"].as_str() {
        return check(document, document.pointer(&reference[1..]).unwrap(), value);
    }
    if let Some(choices) = schema["anyOf"].as_array() {
        let errors: Vec<_> =
            choices.iter().filter_map(|it| check(document, it, value).err()).collect();
        return if errors.len() < choices.len() { Ok(()) } else { Err(errors.join(", and ")) };
    }
    match (schema["type"].as_str().unwrap(), value) {
        ("object", Value::Object(fields)) => {
            let mut required = schema["required"].as_array().into_iter().flatten();
            if let Some(name) = required.find(|name| !fields.contains_key(name.as_str().unwrap())) {
                return Err(format!("{name} is missing"));
            }
            fields.iter().try_for_each(|(name, field)| {
                let result = match (schema.get("properties"), schema.get("additionalProperties")) {
                    (Some(known), _) if known.get(name).is_none() => {
                        Err("is not documented".into())
                    }
                    (Some(known), _) => check(document, &known[name], field),
                    (None, Some(each)) => check(document, each, field),
                    (None, None) => Ok(()),
                };
                result.map_err(|error| format!("{name}: {error}"))
            })
        }
        ("array", Value::Array(items)) => {
            items.iter().try_for_each(|item| check(document, &schema["items"], item))
        }
        ("string", Value::String(_))
            if schema["enum"].as_array().is_none_or(|it| it.contains(value)) =>
        {
            Ok(())
        }
        ("integer", Value::Number(number)) if !number.is_f64() => Ok(()),
        ("boolean", Value::Bool(_)) | ("null", Value::Null) => Ok(()),
        _ => Err(format!("{value} is not {schema}")),
    }
}

/// What routes.txt writes as `$NAME`.
fn variables(server: &Server) -> [(&'static str, String); 7] {
    let module = Repo::empty();
    module.write("module.yaml", "{name: web, version: 1.0.0, summary: Serves., requires: {}}");
    module.write("manifests/init.yaml", "resources: []");
    server
        .cm("module pack --output ../root/web.tar.gz")
        .current_dir(module.path())
        .run()
        .succeeds();
    let archive = Command::new("base64").arg("-w0").arg(module.root().join("web.tar.gz")).run();
    let (key, mut params) = (KeyPair::generate().unwrap(), CertificateParams::default());
    let csr = params.serialize_request(&key).unwrap().pem().unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let link = Connection::admin(server).ask("POST /v1/dashboard/links", "").json();
    let quoted = |text: String| json!(text).to_string();
    [
        ("$ARCHIVE", quoted(archive.stdout)),
        ("$CSR", quoted(csr)),
        ("$CA_CERTIFICATE", quoted(params.self_signed(&key).unwrap().pem())),
        ("$CA_KEY", quoted(key.serialize_pem())),
        ("$CONTENT", Digest::of(CONTENT).to_string()),
        ("$LINK", link["path"].as_str().unwrap().to_owned()),
        ("$TOKEN", quoted(server.token(""))),
    ]
}

#[test]
fn real_calls_fit_the_document_and_reach_the_audit_log() {
    let repo = Repo::with("[]");
    let site = crate::support::checkout().join("tests/blackbox/access/site/.");
    Command::new("cp").arg("-r").arg(site).arg(repo.path()).run().succeeds();
    repo.write("modules/site/files/blob", CONTENT);
    let server = Server::start(&repo);
    let web1 = server.agent("web1");
    let (mut identities, variables) = (Identity::of_each_kind(&server, &web1), variables(&server));
    identities.extend([identities[0].session(&server), Identity::new("link", None)]);
    let (document, mut faults) = (document(&server), Vec::new());

    for route in routes(&document) {
        let operation = &document["paths"][&route.path][route.method.to_lowercase()];
        let identity = identities.iter().find(|it| it.kind == route.who[0]).unwrap();
        let is_operator = ROLES.contains(&identity.kind.as_str());
        assert!(!route.calls.is_empty(), "{} is never called", route.path);
        for written in &route.calls {
            let mut fault = |what: String| faults.push(format!("{written}\n    {what}"));
            let call = variables.iter().fold(written.clone(), |it, (k, v)| it.replace(k, v));
            let (is_refused, call) = (call.starts_with('!'), call.trim_start_matches("! "));
            let (call, action) = call.split_once(" => ").unwrap_or((call, ""));
            let (path, body) = call.split_once(' ').unwrap_or((call, ""));
            let answer = identity.ask(&server, &format!("{} {path}", route.method), body);
            if is_refused != (answer.status >= 400) {
                fault(format!("{answer:?}"));
                continue;
            }

            let query = path.split(['?', '&']).skip(1).map(|pair| pair.split('=').next().unwrap());
            let parameters = operation["parameters"].as_array().unwrap();
            for name in query.filter(|name| parameters.iter().all(|it| it["name"] != *name)) {
                fault(format!("the parameter {name} is not documented"));
            }
            let described = &operation["responses"][if is_refused { "default" } else { "200" }];
            for (part, text) in [(&operation["requestBody"], body), (described, &answer.body)] {
                match part.pointer("/content/application~1json/schema") {
                    _ if text.is_empty() => {}
                    Some(schema) => {
                        let value = serde_json::from_str(text).unwrap();
                        check(&document, schema, &value).unwrap_or_else(&mut fault);
                    }
                    None if part.is_null() && text.starts_with(['{', '[']) => {
                        fault(format!("{text} is not documented"));
                    }
                    None => {}
                }
            }

            let changes = route.method == "POST" && is_operator && !is_refused;
            if !action.is_empty() || changes && !NOT_AUDITED.contains(&route.path.as_str()) {
                let last = server.cm("audit --limit 1 --json").run().succeeds().json()[0].clone();
                let is_its = match identity.kind.as_str() {
                    "node" => last["actor"] == "node:web1",
                    kind => !is_operator || last["actor"] == format!("the-{kind}"),
                };
                if last["action"] != action || !is_its {
                    fault(format!("the audit log ends with {last}"));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
