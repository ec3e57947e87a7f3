//! Which node may fetch which content. Catalogs hold secrets and are not stored; this is all that
//! the server remembers of one.

use std::collections::{BTreeSet, HashSet};

use cm_catalog::{Digest, NodeName};

use super::{Result, Store, Transaction, damaged};

/// The digests that one catalog names.
#[derive(PartialEq, Eq, Hash)]
pub struct ContentSet {
    id: String,
    members: BTreeSet<String>,
}

impl FromIterator<Digest> for ContentSet {
    fn from_iter<I: IntoIterator<Item = Digest>>(digests: I) -> Self {
        let members: BTreeSet<String> = digests.into_iter().map(|d| d.to_string()).collect();
        let joined: String = members.iter().map(String::as_str).collect();
        Self { id: Digest::of(joined.as_bytes()).to_string(), members }
    }
}

impl Store {
    pub async fn may_fetch(&self, node: &NodeName, digest: Digest) -> Result<bool> {
        let query = sqlx::query(
            "SELECT 1 FROM nodes JOIN content_sets ON id IN (content_set, noop_content_set)
             WHERE name = $1 AND digest = $2",
        );
        let query = query.bind(node.as_str()).bind(digest.to_string());
        Ok(query.fetch_optional(&self.readers).await?.is_some())
    }

    /// Forgets the sets that no node has any more, and gives the content of the others.
    pub async fn content_in_use(&self) -> Result<HashSet<Digest>> {
        let mut transaction = self.begin().await?;
        sqlx::query(
            "DELETE FROM content_sets WHERE id NOT IN (
               SELECT content_set FROM nodes WHERE content_set IS NOT NULL UNION
               SELECT noop_content_set FROM nodes WHERE noop_content_set IS NOT NULL)",
        )
        .execute(&mut *transaction.0)
        .await?;
        transaction.commit().await?;
        let digests: Vec<String> = sqlx::query_scalar("SELECT DISTINCT digest FROM content_sets")
            .fetch_all(&self.readers)
            .await?;
        digests.iter().map(|text| text.parse().map_err(damaged)).collect()
    }
}

impl Transaction {
    /// Lets the node fetch this content. A noop catalog adds to what the node may fetch, since its
    /// cached real catalog still stands.
    pub(super) async fn grant(
        &mut self,
        node: &NodeName,
        set: &ContentSet,
        noop: bool,
        catalog_hash: Option<Digest>,
    ) -> Result<()> {
        let known = sqlx::query("SELECT 1 FROM content_sets WHERE id = $1 LIMIT 1").bind(&set.id);
        if !set.members.is_empty() && known.fetch_optional(&mut *self.0).await?.is_none() {
            for digest in &set.members {
                let insert = sqlx::query("INSERT INTO content_sets (id, digest) VALUES ($1, $2)");
                insert.bind(&set.id).bind(digest).execute(&mut *self.0).await?;
            }
        }
        let update = sqlx::query(if noop {
            "UPDATE nodes SET noop_content_set = $1 WHERE name = $2"
        } else {
            "UPDATE nodes SET content_set = $1, noop_content_set = NULL, substance = $3 WHERE name = $2"
        });
        let mut update = update.bind(&set.id).bind(node.as_str());
        if !noop {
            update = update.bind(catalog_hash.map(|digest| digest.to_string()));
        }
        update.execute(&mut *self.0).await?;
        Ok(())
    }
}
