//! How the attributes of one resource differ, with diffs of content and nothing of secrets.

use std::io::Read;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use cm_catalog::Resource;
use cm_catalog::attribute::Blob;
use cm_compiler::{ServedFile, Snapshot};
use foldhash::HashMap;
use serde_json::{Map, Value, json};
use similar::TextDiff;

use crate::edits::Sides;
use crate::plan::{Detail, Difference};

const DIFFED_BYTES: u64 = 1 << 20;
const DIFF_LINES: usize = 200;
const LINE_CHARACTERS: usize = 500;

/// The modules' files that catalogs name by hash.
pub struct Contents<'a> {
    files: HashMap<Blob, &'a ServedFile>,
    diffs: Mutex<HashMap<Sides<Option<Blob>>, Difference>>,
}

impl<'a> Contents<'a> {
    pub fn new(snapshots: Sides<&'a Snapshot>) -> Self {
        let files = snapshots.into_iter().flat_map(Snapshot::blobs).map(|file| (file.blob, file));
        Self { files: files.collect(), diffs: Mutex::default() }
    }

    pub fn differences(&self, resources: Sides<Option<&Resource>>) -> Vec<Detail> {
        // An attribute that is secret on one side only is most likely the same secret on the other.
        let is_secret = |name: &str| resources.iter().flatten().any(|it| it.is_sensitive(name));
        let [mut old, mut new] =
            resources.map(|it| it.map_or_else(Map::new, |it| flat(it, !is_secret("source"))));
        let hides_diff = [&old, &new].iter().any(|it| it.get("show_diff") == Some(&json!(false)));
        // A module's file is `content` while it is small, and `source` once it is not.
        let has_secret_content = is_secret("content") || is_secret("source");
        let gone = old.keys().filter(|name| !new.contains_key(*name));
        let names: Vec<String> = new.keys().chain(gone).cloned().collect();
        let detail = |attribute: String| {
            let values = [&mut old, &mut new]
                .map(|side| side.get_mut(&attribute).map(Value::take).unwrap_or_default());
            let is_content = attribute.starts_with("content") || attribute.starts_with("source");
            if values[0] == values[1] {
                return None;
            }
            let difference = if is_secret(&attribute) || is_content && has_secret_content {
                Difference::Secret
            } else if is_content && hides_diff {
                Difference::Hidden
            } else {
                self.difference(values)
            };
            Some(Detail { attribute, difference })
        };
        names.into_iter().filter_map(detail).collect()
    }

    fn difference(&self, values: Sides<Value>) -> Difference {
        let blobs: Sides<Option<Blob>> =
            values.each_ref().map(|value| serde::Deserialize::deserialize(value).ok());
        if values.iter().zip(&blobs).any(|(value, blob)| blob.is_none() && !value.is_null()) {
            return self.describe(values, blobs);
        }
        let mut diffs = self.diffs.lock().unwrap_or_else(PoisonError::into_inner);
        diffs.entry(blobs).or_insert_with(|| self.describe(values, blobs)).clone()
    }

    fn describe(&self, [before, after]: Sides<Value>, blobs: Sides<Option<Blob>>) -> Difference {
        let stored = blobs.map(|blob| self.text(blob?));
        let texts = [(&before, &stored[0]), (&after, &stored[1])].map(|(value, stored)| {
            stored.as_deref().or(if value.is_null() { Some("") } else { value.as_str() })
        });
        match texts {
            [Some(old), Some(new)] if old.contains('\n') || new.contains('\n') => {
                Difference::Text { diff: diff(old, new) }
            }
            _ => Difference::Value { before, after },
        }
    }

    fn text(&self, blob: Blob) -> Option<String> {
        let mut text = String::new();
        if blob.size > DIFFED_BYTES {
            return None;
        }
        let file = self.files.get(&blob)?;
        file.open().ok()?.read_to_string(&mut text).ok()?;
        if text.contains('\0') { None } else { Some(text) }
    }
}

/// Returns the attributes by name. With `expand_directory`, each entry of a module's directory is
/// an attribute, `source/PATH`.
fn flat(resource: &Resource, expand_directory: bool) -> Map<String, Value> {
    let Value::Object(mut attributes) = json!(resource.attributes) else { return Map::new() };
    // A null attribute is one that was not given.
    attributes.retain(|_, value| !value.is_null());
    if let Some(program) = resource.attributes.program() {
        // The names `script/…` cannot clash with those of attributes.
        let parts = [
            ("program", json!(program.content)),
            ("timeout", json!(program.timeout)),
            ("refresh", json!(program.refresh)),
        ];
        attributes.extend(parts.map(|(name, value)| (format!("script/{name}"), value)));
        return attributes;
    }
    // An object gets a diff as YAML text. As one long line of JSON, it would hide the change.
    if let Some(object) = attributes.get_mut("object")
        && let Ok(text) = serde_yaml::to_string(object)
    {
        *object = text.into();
    }
    if !expand_directory {
        return attributes;
    }
    let entries = attributes.get_mut("source").and_then(|it| it.get_mut("entries"));
    let Some(Value::Array(entries)) = entries.map(Value::take) else { return attributes };
    attributes.shift_remove("source");
    for mut entry in entries {
        let name = format!("source/{}", entry["path"].as_str().unwrap_or_default());
        if entry["executable"] == true {
            attributes.insert(format!("{name} (executable)"), true.into());
        }
        let content = match (entry["content"].take(), entry.get("sha256")) {
            (Value::Null, Some(sha256)) => json!({"sha256": sha256, "size": entry["size"]}),
            (Value::Null, None) => json!({"kind": "directory"}),
            (text, _) => text,
        };
        attributes.insert(name, content);
    }
    attributes
}

fn diff(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old, new);
    let whole = diff.unified_diff().context_radius(2).to_string();
    let mut text = String::new();
    let mut lines = whole.split_terminator('\n');
    for line in lines.by_ref().take(DIFF_LINES) {
        let cut = line.char_indices().nth(LINE_CHARACTERS).map(|(end, _)| &line[..end]);
        text.extend([cut.unwrap_or(line), if cut.is_some() { "…\n" } else { "\n" }]);
    }
    match lines.count() {
        0 => text,
        more => text + &format!("\\ {more} more lines\n"),
    }
}
