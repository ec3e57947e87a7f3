//! What a catalog does to a host, by which a deploy finds the nodes that it concerns.

use cm_api::CatalogText;
use cm_catalog::{Catalog, Digest, NodeName};
use twox_hash::XxHash3_128;

use super::{Result, Store};

const POSITION: &[u8] = b",\"position\":\"";

/// A hash of all but a catalog's revision and where its resources are declared. It can be a quick
/// one: a node that made two catalogs collide would only miss a push, and keep the right to fetch
/// the earlier one's content in place of the later one's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CatalogHash(u128);

impl CatalogHash {
    pub fn of(text: &CatalogText, catalog: &Catalog) -> Self {
        let text = text.before_warnings(catalog);
        let mut positions = catalog.resources.iter().map(|it| it.position.as_bytes()).peekable();
        let (mut hasher, mut hashed) = (XxHash3_128::new(), 0);
        for at in memchr::memmem::find_iter(text, POSITION).map(|at| at + POSITION.len()) {
            // A script type may have an attribute of that name.
            if let Some(position) = positions.next_if(|it| text[at..].starts_with(it)) {
                hasher.write(&text[hashed.min(at)..at]);
                hashed = at + position.len();
            }
        }
        hasher.write(&text[hashed..]);
        Self(hasher.finish_128())
    }
}

impl Store {
    /// Whether the node's latest real catalog had this substance.
    pub async fn was_served(&self, name: &NodeName, substance: CatalogHash) -> Result<bool> {
        let query = sqlx::query("SELECT 1 FROM nodes WHERE name = $1 AND substance = $2");
        let query = query.bind(name.as_str()).bind(self.keyed_substance(substance).to_string());
        Ok(query.fetch_optional(&self.readers).await?.is_some())
    }

    /// As it is stored, since it covers secrets.
    pub fn keyed_substance(&self, substance: CatalogHash) -> Digest {
        Digest(self.keyed_digest("catalog", &substance.0.to_be_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_covers_all_but_the_revision_and_positions() {
        let substance = |attribute: &str, position: &str| {
            let script = json!({"protocol": 1, "sha256": Digest::of("y"), "size": 1, "timeout": 1, "refresh": false});
            let resource = json!({"type": "a::b", "title": "a", "script": script,
                "attributes": {"a": 1, "position": attribute}, "position": position});
            let json = json!({"format": 1, "node": "web1", "environment": "production",
                "revision": position, "classes": [], "resources": [resource, resource], "edges": []});
            let catalog = serde_json::from_value(json).unwrap();
            CatalogHash::of(&CatalogText::of(&catalog).unwrap(), &catalog)
        };
        assert_eq!(substance("top", "init.yaml:9"), substance("top", "other.yaml:10"));
        assert_ne!(substance("top", "init.yaml:9"), substance("bottom", "init.yaml:9"));
    }
}
