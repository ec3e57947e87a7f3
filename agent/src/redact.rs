//! Keeps secrets out of events. Every event passes through here before anything else sees it.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::Path;

use cm_catalog::report::Step;
use cm_catalog::types::Attributes;
use cm_catalog::{Catalog, REDACTED, Resource, without_credentials};
use cm_diagnostic::private_key::holds_key_marker;
use serde_json::Value;

use crate::host::Reader;
use crate::state::{Secrecy, SecretAttributes};

/// Shorter pieces of a secret attribute, such as `-c` or `}`, would match by chance.
const SHORTEST_OWN: usize = 4;
const SHORTEST_OTHER: usize = 8;
const LARGEST_SEARCHED: u64 = 64 << 10;

pub(crate) struct Redactor<'a> {
    catalog: &'a Catalog,
    /// The secrets of the whole catalog. Most runs never need them.
    all: OnceCell<Vec<String>>,
    earlier: SecretAttributes,
    /// What may be secret in the files that this run is about to replace.
    outgoing: Vec<String>,
}

impl<'a> Redactor<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            all: OnceCell::new(),
            earlier: SecretAttributes::new(),
            outgoing: Vec::new(),
        }
    }

    /// Adds the secrets that the host may still have from earlier catalogs.
    pub fn remembering(self, host: &Reader) -> Self {
        let earlier = host.context.ledger().note_secrets(self.catalog);
        let outgoing =
            self.catalog.resources.iter().flat_map(|it| outgoing_words(host, it)).collect();
        Self { earlier, outgoing, ..self }
    }

    fn earlier_of(&self, resource: &Resource) -> Option<&BTreeSet<String>> {
        if self.earlier.is_empty() { None } else { self.earlier.get(&resource.to_string()) }
    }

    pub fn hides_content_of(&self, resource: &Resource) -> bool {
        let mut earlier = self.earlier_of(resource).into_iter().flatten();
        resource.has_secret_content() || earlier.any(|name| resource.writes_into_files(name))
    }

    /// An old value is shown only if its step is named after an attribute that has had no secret.
    pub fn steps(&self, resource: &Resource, steps: &mut [Step]) {
        let earlier = self.earlier_of(resource);
        for step in steps {
            let is_secret = resource.is_sensitive(&step.what);
            let is_attribute = resource.kind().spec(&step.what).is_some()
                || is_script(resource) && earlier.is_none() && !is_secret;
            let was_secret = match is_attribute {
                true => is_secret || earlier.is_some_and(|names| names.contains(&step.what)),
                false => earlier.is_some() || !resource.sensitive.is_empty(),
            };
            // A step with no old value may be a difference, which names what it takes away.
            let hides_new = is_secret || is_attribute && was_secret && step.from.is_none();
            for (value, is_hidden) in [(&mut step.from, was_secret), (&mut step.to, hides_new)] {
                let Some(value) = value else { continue };
                *value = if is_hidden { REDACTED.into() } else { self.message(resource, value) };
            }
            step.note = step.note.as_deref().map(|note| self.message(resource, note));
            if is_script(resource) && !is_secret {
                step.what = self.message(resource, &step.what);
            }
        }
    }

    /// Redacts text that was written to be shown, by cm or in a script type's answer. It may quote
    /// an attribute, and a script's also what it found on the host.
    pub fn message(&self, resource: &Resource, text: &str) -> String {
        let secrets = if resource.sensitive.is_empty() { &[][..] } else { &self.catalog.secrets.0 };
        let text = scrub(text, &pieces([resource], secrets, SHORTEST_OWN));
        if is_script(resource) { self.foreign(&text) } else { text }
    }

    /// Redacts a resource's own message.
    pub fn said(&self, resource: &Resource, text: &str) -> String {
        if is_script(resource) { self.message(resource, text) } else { self.output(resource, text) }
    }

    /// Redacts what a program printed. A program that was given a secret may echo any part of it in
    /// any form, so none of its output is kept.
    pub fn output(&self, resource: &Resource, text: &str) -> String {
        let knows_secrets = !resource.sensitive.is_empty() || self.earlier_of(resource).is_some();
        if knows_secrets { REDACTED.into() } else { self.foreign(text) }
    }

    /// Redacts text that may hold the secret of any resource.
    pub fn foreign(&self, text: &str) -> String {
        if holds_key_marker(text.as_bytes()) {
            return REDACTED.into();
        }
        let Catalog { resources, secrets, .. } = self.catalog;
        let secrets = || [&secrets.0[..], &self.outgoing].concat();
        scrub(text, self.all.get_or_init(|| pieces(resources, &secrets(), SHORTEST_OTHER)))
    }
}

/// The words that a file with a secret is about to lose. No catalog says which of them is the secret.
fn outgoing_words(host: &Reader, resource: &Resource) -> Vec<String> {
    let Attributes::File(file) = &resource.attributes else { return Vec::new() };
    let path = Path::new(&*resource.title);
    let had_secret = host.context.ledger().secrecy(path) == Some(Secrecy::Secret);
    let is_small = || path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_SEARCHED);
    let Some(new) = file.bytes() else { return Vec::new() };
    if !had_secret || !is_small() {
        return Vec::new();
    }
    let Some(old) = host.files().foreign_content(path).filter(|old| old != new) else {
        return Vec::new();
    };
    let [old, new] = [&old[..], new].map(String::from_utf8_lossy);
    let words = |text| str::split(text, |c: char| c.is_whitespace() || "=:@\"',;<>".contains(c));
    let kept: BTreeSet<&str> = words(&new).collect();
    let lost = words(&old).filter(|word| word.len() >= SHORTEST_OTHER && !kept.contains(word));
    lost.map(str::to_owned).collect()
}

fn is_script(resource: &Resource) -> bool {
    resource.attributes.program().is_some()
}

/// The lines of the secret attributes of `resources`, and the `secrets` that stand inside such lines,
/// longest first.
fn pieces<'a>(
    resources: impl IntoIterator<Item = &'a Resource>,
    secrets: &[String],
    shortest_line: usize,
) -> Vec<String> {
    let mut pieces: Vec<String> =
        secrets.iter().filter(|it| it.len() >= SHORTEST_OWN).cloned().collect();
    for value in resources.into_iter().flat_map(Resource::secret_values) {
        let lines = value.lines().map(str::trim).filter(|line| line.len() >= shortest_line);
        pieces.extend(lines.map(str::to_owned));
    }
    // A script type gets secrets as JSON, and may pass them on in that form.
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
