//! What nodes see of each other: the classes, exports and facts of each one's latest real run.
//!
//! Invariant: nothing here expires. Only a node's next real run, or its retirement, changes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use cm_api::{Export, Neighbour, NodeClass};
use cm_catalog::{Digest, NodeName};
use cm_compiler::Publication;
use futures_util::{Stream, TryStreamExt};
use jiff::Timestamp;
use sqlx::AssertSqlSafe;

use super::{Error, Result, Store, Transaction, damaged, from_json, to_json};

/// A [`Publication`] as it is stored.
#[derive(PartialEq, Eq, Hash)]
pub struct StoredPublication {
    pub id: String,
    environment: String,
    classes: Vec<Arc<str>>,
    /// As JSON, by define.
    exports: BTreeMap<String, String>,
}

impl StoredPublication {
    pub fn new(environment: &str, publication: Publication) -> Result<Self> {
        let mut by_define: BTreeMap<&str, Vec<&Export>> = BTreeMap::new();
        for export in &publication.exports {
            by_define.entry(&export.define).or_default().push(export);
        }
        let exports = by_define.iter().map(|(define, all)| Ok(((*define).into(), to_json(all)?)));
        let (exports, classes) = (exports.collect::<Result<_>>()?, publication.classes);
        let id = Digest::of(to_json(&(environment, &classes, &exports))?).to_string();
        Ok(Self { id, environment: environment.to_owned(), classes, exports })
    }
}

impl Store {
    /// Gives the nodes of the environment that have the class, by name.
    pub async fn neighbours(
        &self,
        environment: &str,
        class: Option<&str>,
    ) -> Result<Vec<Neighbour>> {
        let query = sqlx::query_as(
            "SELECT name, labels, COALESCE(published, body) FROM nodes JOIN facts ON node = name
             WHERE served_environment = $1
               AND ($2 = '' OR name IN (SELECT c.node FROM node_classes c WHERE class = $2))
             ORDER BY name",
        );
        let query = query.bind(environment).bind(class.unwrap_or_default());
        let size = |(_, labels, facts): &(String, String, String)| {
            size_of_json(labels) + size_of_json(facts)
        };
        let rows = within_limit(query.fetch(&self.readers), size, "facts").await?;
        let read = |(name, labels, facts): (String, String, String)| {
            let name = name.parse().map_err(damaged)?;
            Ok(Neighbour { name, labels: from_json(&labels)?, facts: from_json(&facts)? })
        };
        rows.into_iter().map(read).collect()
    }

    /// Gives all the classes of the environment's nodes, or only `class`, by node.
    pub async fn classes(&self, environment: &str, class: Option<&str>) -> Result<Vec<NodeClass>> {
        let query = match class {
            Some(class) => sqlx::query_as(
                "SELECT name, class FROM node_classes JOIN nodes ON name = node
                 WHERE class = $1 AND served_environment = $2 ORDER BY name",
            )
            .bind(class),
            None => sqlx::query_as(
                "SELECT name, class FROM node_classes JOIN nodes ON name = node
                 WHERE served_environment = $1 ORDER BY name, class",
            ),
        };
        let size = |(name, class): &(String, String)| 128 + name.len() + class.len();
        let rows =
            within_limit(query.bind(environment).fetch(&self.readers), size, "classes").await?;
        let read = |(name, class): (String, String)| {
            Ok(NodeClass { node: name.parse().map_err(damaged)?, class })
        };
        rows.into_iter().map(read).collect()
    }

    /// Gives the exports of the define from all nodes, or from those that have the class, by node.
    pub async fn exports(
        &self,
        environment: &str,
        define: &str,
        class: Option<&str>,
    ) -> Result<Vec<Export>> {
        let query = match class {
            Some(class) => sqlx::query_scalar(
                "SELECT body FROM node_classes c JOIN exports e ON e.node = c.node AND type = $2
                 JOIN nodes ON name = c.node WHERE class = $1 AND served_environment = $3
                 ORDER BY name",
            )
            .bind(class),
            None => sqlx::query_scalar(
                "SELECT body FROM nodes JOIN exports ON node = name AND type = $1
                 WHERE served_environment = $2 ORDER BY name",
            ),
        };
        let query = query.bind(define).bind(environment);
        let bodies =
            within_limit(query.fetch(&self.readers), |it: &String| size_of_json(it), "exports")
                .await?;
        let lists = bodies.iter().map(|body| from_json::<Vec<Export>>(body));
        Ok(lists.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}

/// The memory that one question about other nodes may take, once its answer is parsed.
const ANSWER_BYTES: usize = 768 << 20;

async fn within_limit<T>(
    mut rows: impl Stream<Item = sqlx::Result<T>> + Unpin,
    size: impl Fn(&T) -> usize,
    what: &str,
) -> Result<Vec<T>> {
    let (mut all, mut bytes) = (Vec::new(), 0);
    while let Some(row) = rows.try_next().await? {
        bytes += size(&row);
        if bytes > ANSWER_BYTES {
            return Err(Error::TooMuch(format!(
                "the {what} of these nodes would take over {} MiB: ask for a class that fewer have",
                ANSWER_BYTES >> 20
            )));
        }
        all.push(row);
    }
    Ok(all)
}

fn size_of_json(json: &str) -> usize {
    parsed_size(json.as_bytes())
}

/// Estimates the memory that JSON takes as a tree of values.
pub fn parsed_size(json: &[u8]) -> usize {
    const VALUE_BYTES: usize = 128;
    json.len() + VALUE_BYTES * memchr::memchr3_iter(b',', b'[', b'{', json).count()
}

impl Transaction {
    /// Replaces the node's whole set. A compile that its retirement overtook publishes nothing.
    pub(super) async fn publish(
        &mut self,
        node: &NodeName,
        published: &StoredPublication,
    ) -> Result<()> {
        let update = sqlx::query(
            "UPDATE nodes SET publication = $1, served_environment = $2
             WHERE name = $3 AND retired_at IS NULL",
        );
        let update = update.bind(&published.id).bind(&published.environment).bind(node.as_str());
        if update.execute(&mut *self.0).await?.rows_affected() == 0 {
            return Ok(());
        }
        self.withdraw(node).await?;
        for classes in published.classes.chunks(100) {
            let rows: Vec<_> = (0..classes.len()).map(|at| format!("($1, ${})", at + 2)).collect();
            let sql = format!("INSERT INTO node_classes (node, class) VALUES {}", rows.join(", "));
            let insert = sqlx::query(AssertSqlSafe(sql)).bind(node.as_str());
            let insert = classes.iter().fold(insert, |insert, class| insert.bind(&**class));
            insert.execute(&mut *self.0).await?;
        }
        for (define, body) in &published.exports {
            let insert = sqlx::query("INSERT INTO exports (node, type, body) VALUES ($1, $2, $3)");
            insert.bind(node.as_str()).bind(define).bind(body).execute(&mut *self.0).await?;
        }
        Ok(())
    }

    /// Takes the node out of the fleet, and keeps its facts and reports. Gives the number of exports
    /// that it had, or `None` if it never enrolled.
    pub async fn retire(&mut self, node: &NodeName) -> Result<Option<usize>> {
        let update = sqlx::query(
            "UPDATE nodes SET retired_at = COALESCE(retired_at, $1), publication = NULL,
               served_environment = NULL, content_set = NULL, noop_content_set = NULL,
               resource_list = NULL
             WHERE name = $2",
        );
        let update = update.bind(Timestamp::now().as_millisecond()).bind(node.as_str());
        if update.execute(&mut *self.0).await?.rows_affected() == 0 {
            return Ok(None);
        }
        let certificates = sqlx::query("DELETE FROM service_certificates WHERE node = $1");
        certificates.bind(node.as_str()).execute(&mut *self.0).await?;
        self.leave_rollout_groups(node).await?;
        let changes = sqlx::query("DELETE FROM resource_changes WHERE node = $1");
        changes.bind(node.as_str()).execute(&mut *self.0).await?;
        let bodies = self.withdraw(node).await?;
        let counts = bodies.iter().map(|body| Ok(from_json::<Vec<Export>>(body)?.len()));
        counts.sum::<Result<usize>>().map(Some)
    }

    /// Deletes the node's classes and exports, and gives the exports' JSON.
    async fn withdraw(&mut self, node: &NodeName) -> Result<Vec<String>> {
        let classes = sqlx::query("DELETE FROM node_classes WHERE node = $1");
        classes.bind(node.as_str()).execute(&mut *self.0).await?;
        let exports = sqlx::query_scalar("DELETE FROM exports WHERE node = $1 RETURNING body");
        Ok(exports.bind(node.as_str()).fetch_all(&mut *self.0).await?)
    }
}
