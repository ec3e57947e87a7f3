//! Keeps secrets out of events. Every event passes through here before anything else sees it.

use std::cell::OnceCell;

use cm_catalog::report::Step;
pub(super) use cm_catalog::without_credentials;
use cm_catalog::{Catalog, REDACTED, Resource};
use serde_json::Value;

/// Shorter pieces of a secret attribute, such as `-c` or `}`, would match by chance.
const SHORTEST_OWN: usize = 4;
const SHORTEST_OTHER: usize = 8;

pub(super) struct Redactor<'a> {
    catalog: &'a Catalog,
    /// The secrets of the whole catalog. Most runs never need them.
    all: OnceCell<Vec<String>>,
}

impl<'a> Redactor<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, all: OnceCell::new() }
    }

    pub fn steps(&self, resource: &Resource, steps: &mut [Step]) {
        for step in steps {
            let is_secret = resource.is_sensitive(&step.what);
            for value in [&mut step.from, &mut step.to].into_iter().flatten() {
                *value = if is_secret { REDACTED.into() } else { self.message(resource, value) };
            }
            step.note = step.note.as_deref().map(|note| self.message(resource, note));
            if is_script(resource) && !is_secret {
                step.what = self.message(resource, &step.what);
            }
        }
    }

    /// For words that were written to be shown, by cm or in a script type's answer. They may quote
    /// an attribute, and a script's also what it found on the host.
    pub fn message(&self, resource: &Resource, text: &str) -> String {
        let text = scrub(text, &pieces([resource], SHORTEST_OWN));
        if is_script(resource) { self.foreign(&text) } else { text }
    }

    /// For a resource's own message.
    pub fn said(&self, resource: &Resource, text: &str) -> String {
        if is_script(resource) { self.message(resource, text) } else { self.output(resource, text) }
    }

    /// For what a program printed. One that was given a secret may echo any part of it in any
    /// form, so none of its output is kept.
    pub fn output(&self, resource: &Resource, text: &str) -> String {
        if resource.sensitive.is_empty() { self.foreign(text) } else { REDACTED.into() }
    }

    /// For text that may hold the secret of any resource.
    pub fn foreign(&self, text: &str) -> String {
        if crate::host::holds_private_key(text.as_bytes()) {
            return REDACTED.into();
        }
        scrub(text, self.all.get_or_init(|| pieces(&self.catalog.resources, SHORTEST_OTHER)))
    }
}

fn is_script(resource: &Resource) -> bool {
    resource.attributes.program().is_some()
}

/// The lines of all secret attributes, longest first.
fn pieces<'a>(resources: impl IntoIterator<Item = &'a Resource>, shortest: usize) -> Vec<String> {
    fn collect(value: &Value, into: &mut Vec<String>) {
        match value {
            Value::String(text) => into.extend(text.lines().map(|line| line.trim().to_owned())),
            Value::Number(number) => into.push(number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| collect(item, into)),
            Value::Object(entries) => entries.values().for_each(|item| collect(item, into)),
            Value::Null | Value::Bool(_) => {}
        }
    }
    let mut pieces = Vec::new();
    for resource in resources.into_iter().filter(|resource| !resource.sensitive.is_empty()) {
        let attributes = serde_json::to_value(&resource.attributes).unwrap_or_default();
        resource.sensitive.iter().for_each(|name| collect(&attributes[name], &mut pieces));
    }
    pieces.retain(|piece| piece.len() >= shortest);
    // A script type has them as JSON, and may pass them on in that form.
    let escaped = pieces.iter().filter(|piece| piece.contains(['"', '\\', '\t'])).map(|piece| {
        let json = Value::from(piece.as_str()).to_string();
        json[1..json.len() - 1].to_owned()
    });
    pieces.extend(escaped.collect::<Vec<_>>());
    pieces.sort_by_key(|piece| std::cmp::Reverse(piece.len()));
    pieces
}

fn scrub(text: &str, secrets: &[String]) -> String {
    let text = secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, REDACTED));
    without_credentials(&text)
}
