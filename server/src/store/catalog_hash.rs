//! The hash of what a catalog does to a host. It shows which nodes a deploy concerns.

use cm_api::CatalogText;
use cm_catalog::{Catalog, Digest, NodeName};
use twox_hash::XxHash3_128;

use super::{Result, Store};

/// A hash of a catalog without its revision, its warnings and its resources' positions. A quick hash
/// is enough: a node that made two catalogs collide would only miss a push, and keep the right to
/// fetch the earlier one's content in place of the later one's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CatalogHash(u128);

impl CatalogHash {
    /// Encodes the catalog, and hashes it in the same pass.
    pub fn with_text(catalog: &Catalog) -> serde_json::Result<(Self, CatalogText)> {
        let mut hasher = XxHash3_128::new();
        let text = CatalogText::of(catalog, |part| hasher.write(part))?;
        Ok((Self(hasher.finish_128()), text))
    }
}

impl Store {
    /// Whether the node's latest catalog that was not a noop had this hash.
    pub async fn was_served(&self, name: &NodeName, hash: CatalogHash) -> Result<bool> {
        let query = sqlx::query("SELECT 1 FROM nodes WHERE name = $1 AND substance = $2");
        let query = query.bind(name.as_str()).bind(self.keyed_hash(hash).to_string());
        Ok(query.fetch_optional(&self.readers).await?.is_some())
    }

    /// The hash as the column `substance` has it. It is keyed because it covers secrets.
    pub fn keyed_hash(&self, hash: CatalogHash) -> Digest {
        Digest(self.keyed_digest("catalog", &hash.0.to_be_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_hash_covers_all_but_the_revision_and_positions() {
        let hash = |attribute: &str, position: &str| {
            let script = json!({"protocol": 1, "sha256": Digest::of("y"), "size": 1, "timeout": 1, "refresh": false});
            let resource = json!({"type": "a::b", "title": "a", "script": script,
                "attributes": {"a": 1, "position": attribute}, "position": position});
            let json = json!({"format": 1, "node": "web1", "environment": "production",
                "revision": position, "classes": [], "resources": [resource, resource], "edges": []});
            let catalog = serde_json::from_value(json).unwrap();
            CatalogHash::with_text(&catalog).unwrap().0
        };
        assert_eq!(hash("top", "init.yaml:9"), hash("top", "other.yaml:10"));
        assert_ne!(hash("top", "init.yaml:9"), hash("bottom", "init.yaml:9"));
    }
}
