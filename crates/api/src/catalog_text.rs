//! A catalog as it is sent and cached, and how agent and server agree that it need not be sent again.

use cm_catalog::{Catalog, Digest};
use serde::{Deserialize, Serialize};

/// The start of a catalog's last field.
const REVISION_KEY: &[u8] = b",\"revision\":";

/// A catalog as compact JSON, secrets included, with `revision` as its last field.
pub struct CatalogText {
    json: Vec<u8>,
    /// Where the last field begins.
    revision_at: usize,
}

/// The answer to `POST /v1/catalog`.
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(untagged))]
pub enum CatalogAnswer {
    Catalog(#[cfg_attr(feature = "schema", schemars(with = "Catalog"))] CatalogText),
    Unchanged(Unchanged),
}

/// The answer to `POST /v1/catalog` when the node's `cached_catalog` is still its catalog.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Unchanged {
    pub unchanged: bool,
    pub revision: String,
}

impl CatalogText {
    /// Encodes the catalog. `on_effect` gets, in order, the parts of the text that say what a run
    /// does: all but the resources' positions, the warnings and the revision.
    pub fn of(catalog: &Catalog, mut on_effect: impl FnMut(&[u8])) -> serde_json::Result<Self> {
        let Catalog {
            format,
            node,
            environment,
            classes,
            class_tags,
            resources,
            edges,
            secrets,
            warnings,
            revision,
        } = catalog;
        let mut json = Vec::with_capacity(resources.len() * 400);
        add(&mut json, br#"{"format":"#, format)?;
        add(&mut json, br#","node":"#, node)?;
        add(&mut json, br#","environment":"#, environment)?;
        add(&mut json, br#","classes":"#, classes)?;
        if !class_tags.is_empty() {
            add(&mut json, br#","class_tags":"#, class_tags)?;
        }
        json.extend(br#","resources":["#);
        let mut effect_start = 0;
        for (index, resource) in resources.iter().enumerate() {
            if index > 0 {
                json.push(b',');
            }
            serde_json::to_writer(&mut json, resource)?;
            // The position is a resource's last field.
            let position_end = json.len() - br#""}"#.len();
            on_effect(&json[effect_start..position_end - escaped_len(&resource.position)?]);
            effect_start = position_end;
        }
        add(&mut json, br#"],"edges":"#, edges)?;
        if !secrets.is_empty() {
            add(&mut json, br#","secrets":"#, secrets)?;
        }
        on_effect(&json[effect_start..]);
        if !warnings.is_empty() {
            add(&mut json, br#","warnings":"#, warnings)?;
        }
        let revision_at = json.len();
        add(&mut json, REVISION_KEY, revision)?;
        json.push(b'}');
        Ok(Self { json, revision_at })
    }

    /// Takes the text as a node has received or cached it. It need not be valid: the server calls
    /// a catalog unchanged only if the digest is that of its own text.
    pub fn from_bytes(json: Vec<u8>) -> Self {
        // The last field is read from the end, so that a digest costs no parse of the whole. The
        // key's quotes would be escaped inside the revision's value.
        let key_at = json.windows(REVISION_KEY.len()).rposition(|at| at == REVISION_KEY);
        Self { revision_at: key_at.unwrap_or(json.len()), json }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.json
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.json
    }

    /// The digest leaves out the revision, so a deploy that does not touch this node sends it
    /// nothing. It covers secrets, and must not be stored on the server.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.json[..self.revision_at])
    }

    pub fn set_revision(&mut self, revision: &str) {
        self.json.truncate(self.revision_at);
        self.json.extend(REVISION_KEY);
        self.json.extend(format!("{}}}", serde_json::Value::from(revision)).bytes());
    }
}

fn add(json: &mut Vec<u8>, before: &[u8], value: &impl Serialize) -> serde_json::Result<()> {
    json.extend(before);
    serde_json::to_writer(json, value)
}

/// The length of the text as a JSON string, without its quotes.
fn escaped_len(text: &str) -> serde_json::Result<usize> {
    let is_special = |byte| (byte < b' ') | (byte == b'"') | (byte == b'\\');
    // A fold has no branches, and so takes many bytes at a time.
    let needs_escaping = text.bytes().fold(false, |found, byte| found | is_special(byte));
    if needs_escaping { Ok(serde_json::to_vec(text)?.len() - 2) } else { Ok(text.len()) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_text_is_what_serde_writes_and_its_effect_lacks_positions_and_warnings() {
        let script = json!({"protocol": 1, "sha256": Digest::of("y"), "size": 1, "timeout": 1, "refresh": false});
        let mut resources = Vec::new();
        for letter in ('\0'..='\u{80}').chain(['é', '\u{2028}']) {
            let text = format!("more than one vector of bytes {letter}");
            let extras = json!({"title": text, "class": text, "instance": text, "position": text,
                "tags": [text], "origins": ["web2"], "noop": true, "sensitive": ["message"], "script": script});
            for (name, value) in extras.as_object().unwrap() {
                let attributes = json!({"message": text});
                resources.push(json!({"type": "notice", "title": "a", "attributes": attributes}));
                resources.last_mut().unwrap()[name] = value.clone();
            }
        }
        let edges = json!([{"kind": "order", "from": [0], "to": [1]}]);
        for (resources, edges) in [(resources, edges), (Vec::new(), json!([]))] {
            let json = json!({"format": 1, "node": "web1", "environment": "production",
                "revision": "r1", "classes": ["app"], "resources": resources, "edges": edges,
                "class_tags": {"app": ["role"]}, "secrets": ["hunter2"],
                "warnings": [{"severity": "warning", "message": "careful"}]});
            let mut catalog: Catalog = serde_json::from_value(json).unwrap();
            let mut effect = Vec::new();
            let text = CatalogText::of(&catalog, |part| effect.extend_from_slice(part)).unwrap();
            assert!(text.json == serde_json::to_vec(&catalog).unwrap());

            catalog.warnings.clear();
            catalog.resources.iter_mut().for_each(|it| it.position = "".into());
            effect.extend(br#","revision":"r1"}"#);
            assert!(effect == serde_json::to_vec(&catalog).unwrap());
        }
    }

    #[test]
    fn the_digest_covers_all_but_the_revision() {
        let catalog = |message: &str, revision: &str| {
            let notice =
                json!({"type": "notice", "title": "a", "attributes": {"message": message}});
            let json = json!({"format": 1, "node": "web1", "environment": "production",
                "revision": revision, "classes": [], "resources": [notice], "edges": []});
            CatalogText::of(&serde_json::from_value(json).unwrap(), |_| {}).unwrap()
        };
        let tricky = ",\"revision\":";
        assert_eq!(catalog(tricky, "r1").digest(), catalog(tricky, tricky).digest());
        assert_ne!(catalog("a", "r1").digest(), catalog("b", "r1").digest());
        let mut cached = CatalogText::from_bytes(catalog(tricky, "r1").into_bytes());
        assert_eq!(cached.digest(), catalog(tricky, "r2").digest());
        cached.set_revision(tricky);
        assert_eq!(cached.json, catalog(tricky, tricky).json);
    }
}
