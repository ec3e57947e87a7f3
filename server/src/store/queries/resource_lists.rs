//! The names of each catalog's resources. Their attributes are not kept.
//!
//! A list has a part for each class. Nodes with equal lists share one, and lists share their equal
//! parts, so a node with one resource of its own adds little more than that class.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use cm_catalog::types::Kind;
use cm_catalog::{Catalog, Digest, NodeName, Resource, without_credentials};
use sqlx::Row;

use super::sql::{ROWS_PER_STATEMENT, Sql};
use crate::store::{Result, Store, Transaction, scrub, shortened};

/// Half of a digest, to save room in the many rows that have it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ResourceListId(pub(in crate::store) String);

pub struct ResourceList {
    id: ResourceListId,
    parts: Vec<ClassPart>,
}

/// A resource's type, title and position.
type ListedResource = (Kind, Arc<str>, Arc<str>);

struct ClassPart {
    id: String,
    class: Option<Arc<str>>,
    resources: Vec<ListedResource>,
}

impl ResourceList {
    /// Gives the list's id, and the list itself unless that is `listed` already, as after most
    /// compiles.
    pub fn of(
        catalog: &Catalog,
        listed: Option<&ResourceListId>,
    ) -> (ResourceListId, Option<Self>) {
        let mut classes = BTreeMap::<_, Vec<&Resource>>::new();
        for run in catalog.resources.chunk_by(|a, b| a.class == b.class) {
            classes.entry(&run[0].class).or_default().extend(run);
        }
        let mut bytes = Vec::new();
        let part_id = |(class, resources): (&&Option<Arc<str>>, &Vec<&Resource>)| {
            bytes.clear();
            let mut add = |text: &str| {
                bytes.extend_from_slice(text.as_bytes());
                // No text has this byte.
                bytes.push(0xff);
            };
            add(class.as_deref().unwrap_or_default());
            for it in resources {
                [it.kind().name(), &it.title, &it.position].into_iter().for_each(&mut add);
            }
            id_of(&bytes)
        };
        let ids: Vec<String> = classes.iter().map(part_id).collect();
        let id = ResourceListId(id_of(ids.concat().as_bytes()));
        if listed == Some(&id) {
            return (id, None);
        }
        let listed_resource = |it: &Resource| (it.kind(), it.title.clone(), it.position.clone());
        let parts = ids.into_iter().zip(classes).map(|(id, (class, resources))| ClassPart {
            id,
            class: class.clone(),
            resources: resources.into_iter().map(listed_resource).collect(),
        });
        (id.clone(), Some(Self { id, parts: parts.collect() }))
    }
}

fn id_of(bytes: &[u8]) -> String {
    let mut id = Digest::of(bytes).to_string();
    id.truncate(32);
    id
}

/// The reference as a report gives it, and short enough for PostgreSQL to index. Doing it twice
/// changes nothing.
pub(super) fn stored_reference(reference: &str) -> String {
    const MAX_BYTES: usize = 600;
    let clean = scrub::text(&without_credentials(reference));
    if clean.len() <= MAX_BYTES {
        return clean;
    }
    format!("{}… {}]", shortened(&clean, MAX_BYTES - 40), id_of(clean.as_bytes()))
}

impl Transaction {
    /// Gives the node a list of resources that differs from its present one.
    pub(in crate::store) async fn write_resources(
        &mut self,
        node: &NodeName,
        list: &ResourceList,
    ) -> Result<()> {
        let id = list.id.0.as_str();
        let known = sqlx::query("SELECT 1 FROM resource_lists WHERE id = $1 LIMIT 1").bind(id);
        if known.fetch_optional(&mut *self.0).await?.is_none() {
            for parts in list.parts.chunks(ROWS_PER_STATEMENT) {
                self.write_parts(parts).await?;
                let mut sql = Sql::new("INSERT INTO resource_lists (id, part) SELECT ");
                sql.bind(id).push(", column1 FROM (VALUES ");
                sql.each(parts, ", ", |sql, part| sql.push("(").bind(part.id.as_str()).push(")"));
                sql.push(") AS parts WHERE true ON CONFLICT DO NOTHING");
                sql.query().execute(&mut *self.0).await?;
            }
        }
        for statement in [
            "UPDATE nodes SET resource_list = $2 WHERE name = $1",
            "DELETE FROM resource_changes WHERE node = $1 AND resource NOT IN (
               SELECT p.resource FROM resource_lists l JOIN resource_parts p ON p.id = l.part
               WHERE l.id = $2)",
        ] {
            sqlx::query(statement).bind(node.as_str()).bind(id).execute(&mut *self.0).await?;
        }
        Ok(())
    }

    async fn write_parts(&mut self, parts: &[ClassPart]) -> Result<()> {
        let mut sql = Sql::new("SELECT column1 FROM (VALUES ");
        sql.each(parts, ", ", |sql, part| sql.push("(").bind(part.id.as_str()).push(")"));
        sql.push(") AS parts WHERE NOT EXISTS (SELECT 1 FROM resource_parts WHERE id = column1)");
        let rows = sql.query().fetch_all(&mut *self.0).await?;
        let new: HashSet<String> =
            rows.iter().map(|row| row.try_get(0)).collect::<sqlx::Result<_>>()?;
        for part in parts.iter().filter(|part| new.contains(&part.id)) {
            for resources in part.resources.chunks(ROWS_PER_STATEMENT) {
                let mut sql =
                    Sql::new("INSERT INTO resource_parts (id, class, resource, declared) SELECT ");
                sql.bind(part.id.as_str())
                    .push(", ")
                    .bind(part.class.as_deref().unwrap_or_default());
                sql.push(", column1, column2 FROM (VALUES ");
                sql.each(resources, ", ", |sql, (kind, title, position)| {
                    sql.push("(").bind(stored_reference(&format!("{kind}[{title}]")).as_str());
                    sql.push(", ").bind(&**position).push(")")
                });
                sql.push(") AS members WHERE true ON CONFLICT DO NOTHING");
                sql.query().execute(&mut *self.0).await?;
            }
        }
        Ok(())
    }
}

impl Store {
    /// Deletes in small batches, so other writers get their turns.
    pub async fn forget_unused_resource_lists(&self) -> Result<()> {
        for (table, is_unused) in [
            ("resource_lists", "NOT EXISTS (SELECT 1 FROM nodes WHERE resource_list = old.id)"),
            ("resource_parts", "NOT EXISTS (SELECT 1 FROM resource_lists WHERE part = old.id)"),
        ] {
            let mut sql = Sql::new("SELECT id FROM (SELECT DISTINCT id FROM ");
            sql.push(table).push(") AS old WHERE ").push(is_unused);
            let rows = sql.query().fetch_all(&self.readers).await?;
            let ids: Vec<String> =
                rows.iter().map(|row| row.try_get(0)).collect::<sqlx::Result<_>>()?;
            for ids in ids.chunks(50) {
                let mut transaction = self.begin().await?;
                let mut sql = Sql::new("DELETE FROM ");
                sql.push(table).push(" AS old WHERE ").push(is_unused).push(" AND id IN (");
                sql.each(ids, ", ", |sql, id| sql.bind(id.as_str())).push(")");
                sql.query().execute(&mut *transaction.0).await?;
                transaction.commit().await?;
            }
        }
        Ok(())
    }
}
