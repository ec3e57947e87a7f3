//! Compiles a case, and holds the result against what the case asks for.

use std::path::Path;

use cm_catalog::ResourceRef;
use cm_compiler::Compiled;
use cm_diagnostic::{Diagnostic, did_you_mean};
use serde_json::{Map, Value};

use super::Faults;
use super::case::{Case, Test};
use super::view::{SETS, View};
use crate::commands::module::local::Sandbox;
use crate::failure::Outcome;

pub struct Checked {
    pub(super) faults: Faults,
    /// Whether its snapshot was rewritten.
    pub updated: bool,
}

pub fn check(sandbox: &Sandbox, case: &Case, update: bool) -> Outcome<Checked> {
    case.set_up(sandbox)?;
    let target = case.target()?;
    let compiled = sandbox.load().and_then(|snapshot| snapshot.compile(&target.node()));
    let faults = match (compiled, &case.test.error.0[..]) {
        (Ok(compiled), []) => return check_catalog(sandbox, case, &compiled, update),
        (Ok(_), _) => Faults::one("it compiles, but must fail"),
        (Err(errors), []) => errors.into(),
        (Err(errors), wanted) => check_errors(errors, wanted),
    };
    Ok(Checked { faults, updated: false })
}

fn check_errors(errors: Vec<Diagnostic>, wanted: &[String]) -> Faults {
    let is_said = |text: &&String| errors.iter().any(|error| error.to_string().contains(*text));
    let unsaid = wanted.iter().filter(|text| !is_said(text));
    let findings: Vec<_> = unsaid.map(|text| format!("no error says {text:?}")).collect();
    if findings.is_empty() { Faults::default() } else { Faults { findings, diagnostics: errors } }
}

fn check_catalog(
    sandbox: &Sandbox,
    case: &Case,
    compiled: &Compiled,
    update: bool,
) -> Outcome<Checked> {
    sandbox.show(&compiled.warnings);
    let view = View::of(&compiled.catalog)?;
    let mut faults =
        Faults { findings: differences(&case.test, &view), diagnostics: unread(case, compiled) };
    let mut updated = false;
    if let Some(path) = case.snapshot() {
        let new = view.snapshot();
        let old = cm_system::fs::read(&path)?;
        // Git may have been told to check text out with CRLF.
        let old = old.map(|bytes| String::from_utf8_lossy(&bytes).replace("\r\n", "\n"));
        match old {
            Some(old) if old == new => {}
            _ if update => {
                cm_system::fs::write(&path, new, 0o644)?;
                updated = true;
            }
            old => faults.findings.push(snapshot_fault(&path, old.as_deref(), &new)),
        }
    }
    Ok(Checked { faults, updated })
}

fn snapshot_fault(path: &Path, old: Option<&str>, new: &str) -> String {
    let file = format!("tests/{}", path.file_name().unwrap_or_default().display());
    let Some(old) = old else { return format!("there is no {file} yet: `--update` writes it") };
    let diff = similar::TextDiff::from_lines(old, new);
    let diff = diff.unified_diff().context_radius(3).to_string();
    format!("the catalog differs from {file}; if that is meant, `--update` accepts it\n{diff}")
}

/// A mistyped key would otherwise test the defaults, and pass.
fn unread(case: &Case, compiled: &Compiled) -> Vec<Diagnostic> {
    let keys = compiled.reads.keys();
    let read = || keys.iter().map(|read| read.key.as_str());
    let unread = case.keys.iter().filter(|(key, _)| read().all(|read| read != key));
    let error = |(key, position): &(String, _)| {
        let hint = if !key.contains("::") && Test::has_key(key) {
            Some("it belongs under `test`".into())
        } else {
            did_you_mean(key, read())
        };
        Diagnostic::error(format!("nothing reads `{key}`")).at(Some(*position)).maybe_hint(hint)
    };
    unread.map(error).collect()
}

fn differences(test: &Test, view: &View) -> Vec<String> {
    let mut found = Vec::new();
    for (reference, wanted) in &test.has {
        match find(view, reference) {
            Ok(name) => {
                found.extend(attributes(view, name, wanted.as_ref().unwrap_or(&Map::new())))
            }
            Err(missing) => found.push(missing),
        }
    }
    for (reference, texts) in &test.contains {
        let name = find(view, reference).map_err(|missing| found.push(missing));
        let Ok(name) = name else { continue };
        let content = view.resources[name]["content"].as_str().unwrap_or_default();
        let lacking: Vec<_> = texts.0.iter().filter(|text| !content.contains(*text)).collect();
        found.extend(lacking.iter().map(|text| format!("{name} does not contain {text:?}")));
        if !lacking.is_empty() {
            let shown = view.redacted[name]["content"].as_str().unwrap_or("(none)");
            found.push(format!("its content is:\n{shown}"));
        }
    }
    for reference in &test.lacks.0 {
        if !reference.ends_with(']') {
            found.push(format!("`lacks` takes references such as File[/etc/x], not {reference:?}"));
        }
        found.extend(find(view, reference).map(|name| format!("the catalog has {name}")));
    }
    found
}

/// The reference as the catalog spells it. The case of its type does not count, as in an edge.
fn find<'a>(view: &'a View, reference: &str) -> Result<&'a String, String> {
    let wanted = ResourceRef::parse(reference);
    view.resources.keys().find(|name| ResourceRef::parse(name) == wanted).ok_or_else(|| {
        let hint = did_you_mean(reference, view.resources.keys()).map(|hint| format!("; {hint}"));
        format!("the catalog has no {reference}{}", hint.unwrap_or_default())
    })
}

fn attributes(view: &View, name: &str, wanted: &Map<String, Value>) -> Vec<String> {
    let shown = |value: &Value| if value.is_null() { "not set".into() } else { value.to_string() };
    let difference = |(key, wanted): (&String, &Value)| {
        let given = &view.resources[name][key];
        let holds = match given.as_array() {
            Some(set) if SETS.contains(&key.as_str()) && !items(wanted).is_empty() => {
                items(wanted).iter().all(|item| set.contains(item))
            }
            _ => is_same(given, wanted),
        };
        if holds {
            return None;
        }
        let given = shown(&view.redacted[name][key]);
        Some(format!("`{key}` of {name} is {given}, but must be {}", shown(wanted)))
    };
    wanted.iter().filter_map(difference).collect()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// As a manifest reads them: a plain scalar is also its text, and one item is also a list.
fn is_same(given: &Value, wanted: &Value) -> bool {
    match (given, wanted) {
        (Value::Array(given), _) => {
            given.len() == items(wanted).len()
                && given.iter().zip(items(wanted)).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        (Value::String(text), Value::Number(_) | Value::Bool(_)) => *text == format!("{wanted}"),
        _ => given == wanted,
    }
}
