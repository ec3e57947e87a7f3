//! A catalog as it is sent and cached, and how agent and server agree that it need not be sent again.

use serde::{Deserialize, Serialize};

use crate::{Catalog, Digest};

/// Inside a JSON string these quotes would be escaped, and no attribute comes after the revision.
const LAST_FIELD: &[u8] = b",\"revision\":";

/// Compact JSON, secrets included, with `revision` as its last field.
pub struct CatalogText(pub Vec<u8>);

/// The answer to `POST /v1/catalog` when the node's `cached_catalog` is still its catalog.
#[derive(Debug, Serialize, Deserialize)]
pub struct Unchanged {
    pub unchanged: bool,
    pub revision: String,
}

impl CatalogText {
    pub fn of(catalog: &Catalog) -> serde_json::Result<Self> {
        let mut json = Vec::with_capacity(catalog.resources.len() * 400);
        serde_json::to_writer(&mut json, catalog).map(|()| Self(json))
    }

    /// Leaves out the revision, so a deploy that does not touch this node sends it nothing. It
    /// covers secrets, and must not be stored on the server.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.0[..self.revision_at()])
    }

    /// Like [`digest`](Self::digest), but it also leaves out where each resource of `catalog` is
    /// declared. Two catalogs of one substance do the same to a host.
    pub fn substance(&self, catalog: &Catalog) -> Digest {
        const POSITION: &[u8] = b",\"position\":\"";
        let text = &self.0[..self.revision_at()];
        let mut positions = catalog.resources.iter().map(|it| it.position.as_bytes()).peekable();
        let (mut hasher, mut hashed) = (crate::Hasher::default(), 0);
        for at in memchr::memmem::find_iter(text, POSITION).map(|at| at + POSITION.len()) {
            // A script type may have an attribute of that name.
            if let Some(position) = positions.next_if(|it| text[at..].starts_with(it)) {
                hasher.update(&text[hashed.min(at)..at]);
                hashed = at + position.len();
            }
        }
        hasher.update(&text[hashed..]);
        hasher.finish()
    }

    pub fn set_revision(&mut self, revision: &str) {
        self.0.truncate(self.revision_at());
        self.0.extend(LAST_FIELD);
        self.0.extend(format!("{}}}", serde_json::Value::from(revision)).bytes());
    }

    fn revision_at(&self) -> usize {
        self.0.windows(LAST_FIELD.len()).rposition(|at| at == LAST_FIELD).unwrap_or(self.0.len())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_substance_covers_all_but_the_revision_and_positions() {
        let substance = |attribute: &str, position: &str| {
            let script = json!({"protocol": 1, "sha256": Digest::of("y"), "size": 1, "timeout": 1, "refresh": false});
            let resource = json!({"type": "a::b", "title": "a", "script": script,
                "attributes": {"a": 1, "position": attribute}, "position": position});
            let json = json!({"format": 1, "node": "web1", "environment": "production",
                "revision": position, "classes": [], "resources": [resource, resource], "edges": []});
            let catalog = serde_json::from_value(json).unwrap();
            CatalogText::of(&catalog).unwrap().substance(&catalog)
        };
        assert_eq!(substance("top", "init.yaml:9"), substance("top", "other.yaml:10"));
        assert_ne!(substance("top", "init.yaml:9"), substance("bottom", "init.yaml:9"));
    }

    #[test]
    fn the_digest_covers_all_but_the_revision() {
        let catalog = |message: &str, revision: &str| {
            let notice =
                json!({"type": "notice", "title": "a", "attributes": {"message": message}});
            let json = json!({"format": 1, "node": "web1", "environment": "production",
                "revision": revision, "classes": [], "resources": [notice], "edges": []});
            CatalogText::of(&serde_json::from_value(json).unwrap()).unwrap()
        };
        let tricky = ",\"revision\":";
        assert_eq!(catalog(tricky, "r1").digest(), catalog(tricky, tricky).digest());
        assert_ne!(catalog("a", "r1").digest(), catalog("b", "r1").digest());
        let mut cached = catalog(tricky, "r1");
        cached.set_revision(tricky);
        assert_eq!(cached.0, catalog(tricky, tricky).0);
    }
}
