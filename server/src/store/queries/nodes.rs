//! Listing nodes, and selecting them.

use cm_api::{FactTest, NameGlob, NodeFilter, NodeStatus, NodeSummary, NoopRun, PRODUCTION};
use cm_catalog::NodeName;
use futures_util::TryStreamExt;
use jiff::Timestamp;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::fact_reader::facts_for;
use super::resource_lists::stored_reference;
use super::signature::Required;
use super::sql::{ROWS_PER_STATEMENT, Sql};
use crate::store::{Result, Store, damaged, from_json, machines, time, to_json};

const SUMMARIES: &str =
    "SELECT name, labels, environment, ran_in, usually_in, disabled, enrolled_at, status, revision,
       ran_at, reported_at, failure, noop_status, noop_at,
       (SELECT shared_at FROM facts f WHERE f.node = nodes.name) AS shared_at,
       (SELECT MAX(expires_at) FROM certificates c
        WHERE c.role = 'node' AND c.name = nodes.name) AS expires_at,
       (SELECT COUNT(*) FROM certificates c
        WHERE c.role = 'node' AND c.name = nodes.name AND revoked_at IS NULL) AS unrevoked
     FROM nodes WHERE ";

impl Store {
    /// Lists nodes in order of name. Nodes with no report since `stale_before` are stale.
    pub async fn nodes(
        &self,
        filter: &NodeFilter,
        after: &str,
        limit: u32,
        stale_before: Timestamp,
    ) -> Result<Vec<NodeSummary>> {
        if filter.facts.is_empty() {
            // Without the inner query, SQLite may look up the certificates of all that it sorts.
            let mut sql = Sql::new(SUMMARIES);
            sql.push("name IN (SELECT name FROM nodes WHERE name > ").bind(after);
            narrow(&mut sql, filter, stale_before)?;
            sql.push(" ORDER BY name LIMIT ").bind(i64::from(limit)).push(") ORDER BY name");
            return self.summaries(sql, stale_before).await;
        }
        let candidates = self.candidates(filter, after, stale_before).await?;
        let mut nodes = Vec::new();
        for names in candidates.chunks(ROWS_PER_STATEMENT) {
            if nodes.len() >= limit as usize {
                break;
            }
            let passing = self.passing(names, &filter.facts).await?;
            if !passing.is_empty() {
                let mut sql = Sql::new(SUMMARIES);
                sql.push("name IN (").each(&passing, ", ", |sql, name| sql.bind(name.as_str()));
                sql.push(") ORDER BY name");
                nodes.extend(self.summaries(sql, stale_before).await?);
            }
        }
        nodes.truncate(limit as usize);
        Ok(nodes)
    }

    /// How many [`Self::nodes`] would list on all its pages.
    pub async fn count_matching(
        &self,
        filter: &NodeFilter,
        stale_before: Timestamp,
    ) -> Result<i64> {
        if filter.facts.is_empty() {
            let mut sql = Sql::new("SELECT COUNT(*) FROM nodes WHERE true");
            narrow(&mut sql, filter, stale_before)?;
            return Ok(sql.query().fetch_one(&self.readers).await?.try_get(0)?);
        }
        let mut count = 0;
        for names in self.candidates(filter, "", stale_before).await?.chunks(ROWS_PER_STATEMENT) {
            count += self.passing(names, &filter.facts).await?.len() as i64;
        }
        Ok(count)
    }

    /// The nodes that pass the filter's other conditions, and may pass its tests of facts.
    async fn candidates(
        &self,
        filter: &NodeFilter,
        after: &str,
        stale_before: Timestamp,
    ) -> Result<Vec<String>> {
        let required = Required::by(&filter.facts);
        let mut sql = Sql::new(if required.is_nothing() {
            "SELECT name FROM nodes JOIN facts ON node = name WHERE "
        } else {
            "SELECT name, signature FROM nodes JOIN facts ON node = name WHERE "
        });
        narrow(sql.push("name > ").bind(after), filter, stale_before)?;
        let mut candidates = Vec::new();
        let mut rows = sql.push(" ORDER BY name").query().fetch(&self.readers);
        while let Some(row) = rows.try_next().await? {
            if required.is_nothing() || required.may_be_in(row.try_get(1)?) {
                candidates.push(row.try_get(0)?);
            }
        }
        Ok(candidates)
    }

    /// The nodes whose usual runs get `environment`, by name. A trial of another moves none.
    pub async fn usually_in(
        &self,
        environment: &str,
        after: &str,
        limit: u32,
    ) -> Result<Vec<NodeName>> {
        let mut sql = Sql::new("SELECT name FROM nodes WHERE name > ");
        usual_environment(sql.bind(after), environment).push(" ORDER BY name LIMIT ");
        self.names(sql.bind(i64::from(limit))).await
    }

    /// Picks one of the environment's nodes for each list of resources and labels, the commonest
    /// first.
    pub async fn one_node_of_each_kind(
        &self,
        environment: &str,
        limit: u32,
    ) -> Result<Vec<NodeName>> {
        let mut sql = Sql::new("SELECT MIN(name) FROM nodes WHERE reported_at IS NOT NULL");
        usual_environment(&mut sql, environment);
        sql.push(" GROUP BY resource_list, labels ORDER BY COUNT(*) DESC, MIN(name) LIMIT ");
        self.names(sql.bind(i64::from(limit))).await
    }

    async fn names(&self, sql: &mut Sql) -> Result<Vec<NodeName>> {
        let rows = sql.query().fetch_all(&self.readers).await?;
        rows.iter().map(|row| row.try_get::<String, _>(0)?.parse().map_err(damaged)).collect()
    }

    pub async fn node(
        &self,
        name: &NodeName,
        stale_before: Timestamp,
    ) -> Result<Option<NodeSummary>> {
        let mut sql = Sql::new(SUMMARIES);
        sql.push("name = ").bind(name.as_str());
        Ok(self.summaries(sql, stale_before).await?.pop())
    }

    /// How many nodes have each status, leaving out the revoked.
    pub async fn count_nodes(&self, stale_before: Timestamp) -> Result<Vec<(String, u64)>> {
        let mut sql = Sql::new("SELECT word, COUNT(*) FROM (SELECT ");
        status(&mut sql, stale_before).push(
            " AS word FROM nodes WHERE retired_at IS NULL AND name IN (
                SELECT c.name FROM certificates c WHERE role = 'node' AND revoked_at IS NULL)
              ) AS statuses GROUP BY word",
        );
        let rows = sql.query().fetch_all(&self.readers).await?;
        rows.iter()
            .map(|row| Ok((row.try_get(0)?, row.try_get::<i64, _>(1)?.unsigned_abs())))
            .collect()
    }

    /// The classes that the node has published, by name. They are those of its latest catalog that
    /// was for its own environment, and was not a noop.
    pub async fn classes_of(&self, name: &NodeName) -> Result<Vec<String>> {
        let query = "SELECT class FROM node_classes WHERE node = $1 ORDER BY class";
        Ok(sqlx::query_scalar(query).bind(name.as_str()).fetch_all(&self.readers).await?)
    }

    async fn summaries(&self, mut sql: Sql, stale_before: Timestamp) -> Result<Vec<NodeSummary>> {
        let rows = sql.query().fetch_all(&self.readers).await?;
        rows.iter().map(|row| summary(row, stale_before)).collect()
    }

    async fn passing(&self, names: &[String], tests: &[FactTest]) -> Result<Vec<String>> {
        let mut sql = Sql::new("SELECT node, body FROM facts WHERE node IN (");
        sql.each(names, ", ", |sql, name| sql.bind(name.as_str())).push(")");
        let (mut rows, mut passing) = (sql.query().fetch(&self.readers), Vec::new());
        while let Some(row) = rows.try_next().await? {
            let facts = facts_for(tests, row.try_get(1)?)?;
            if tests.iter().all(|test| test.passes(&facts)) {
                passing.push(row.try_get(0)?);
            }
        }
        Ok(passing)
    }
}

/// A node's status, as [`summary`] works it out.
pub(super) fn status(sql: &mut Sql, stale_before: Timestamp) -> &mut Sql {
    sql.push("CASE WHEN disabled IS NOT NULL THEN 'disabled' WHEN status IS NULL THEN 'new'");
    sql.push(" WHEN reported_at < ");
    sql.bind(stale_before.as_millisecond()).push(" THEN 'stale' ELSE status END")
}

/// The environment that a node is in: pinned to it, by its own choice, or by default.
pub(super) fn environment(sql: &mut Sql) -> &mut Sql {
    sql.push("COALESCE(environment, ran_in, ").bind(PRODUCTION).push(")")
}

const IS_CERTIFIED: &str = " AND EXISTS (SELECT 1 FROM certificates c
    WHERE c.role = 'node' AND c.name = nodes.name AND revoked_at IS NULL)";

fn usual_environment<'a>(sql: &'a mut Sql, name: &str) -> &'a mut Sql {
    sql.push(IS_CERTIFIED).push(" AND COALESCE(environment, usually_in, ").bind(PRODUCTION);
    sql.push(") = ").bind(name)
}

/// Adds all conditions but those on facts.
fn narrow(sql: &mut Sql, filter: &NodeFilter, stale_before: Timestamp) -> Result<()> {
    sql.push(" AND retired_at IS NULL");
    if !filter.names.is_empty() {
        sql.push(" AND (").each(&filter.names, " OR ", |sql, glob| {
            sql.push("name LIKE ").bind(like(glob).as_str()).push(" ESCAPE '!'")
        });
        sql.push(")");
    }
    if !filter.statuses.is_empty() {
        status(sql.push(" AND "), stale_before).push(" IN (");
        sql.each(&filter.statuses, ", ", |sql, it| sql.bind(it.to_string().as_str())).push(")");
    }
    if filter.silent {
        let since = stale_before.as_millisecond();
        sql.push(IS_CERTIFIED).push(" AND disabled IS NULL AND enrolled_at < ").bind(since);
        sql.push(" AND COALESCE(reported_at, 0) < ").bind(since);
    }
    if let Some(name) = &filter.environment {
        environment(sql.push(" AND ")).push(" = ").bind(name.as_str());
    }
    for class in &filter.classes {
        sql.push(
            " AND EXISTS (SELECT 1 FROM node_classes k WHERE k.node = nodes.name AND class = ",
        );
        sql.bind(class.trim_start_matches("::").to_ascii_lowercase().as_str()).push(")");
    }
    for resource in &filter.resources {
        sql.push(
            " AND resource_list IN (SELECT l.id FROM resource_parts p
                JOIN resource_lists l ON l.part = p.id WHERE p.resource = ",
        );
        sql.bind(stored_reference(resource.as_str()).as_str()).push(")");
    }
    // Unlike LIKE, this search for a text minds case on both databases.
    for (key, value) in &filter.labels {
        let entry = format!("{}:{}", to_json(key)?, to_json(value)?);
        sql.push(" AND labels <> REPLACE(labels, ").bind(entry.as_str()).push(", '')");
    }
    if let Some(text) = &filter.failure {
        sql.push(" AND failure <> REPLACE(failure, ").bind(text.as_str()).push(", '')");
    }
    Ok(())
}

fn like(glob: &NameGlob) -> String {
    glob.as_str().replace('_', "!_").replace('*', "%").replace('?', "_")
}

fn summary(row: &AnyRow, stale_before: Timestamp) -> Result<NodeSummary> {
    let time_of = |column: &str| row.try_get::<Option<i64>, _>(column)?.map(time).transpose();
    let text_of = |column: &str| row.try_get::<Option<String>, _>(column);
    let (last_run, last_report) = (time_of("ran_at")?, time_of("reported_at")?);
    let disabled = text_of("disabled")?;
    let status = match text_of("status")? {
        _ if disabled.is_some() => NodeStatus::Disabled,
        None => NodeStatus::New,
        Some(_) if last_report.is_some_and(|last| last < stale_before) => NodeStatus::Stale,
        Some(word) => word.parse().map_err(damaged)?,
    };
    let last_noop = match (text_of("noop_status")?, time_of("noop_at")?) {
        (Some(word), Some(ended)) if Some(ended) >= last_run => {
            Some(NoopRun { status: serde_json::from_value(word.into()).map_err(damaged)?, ended })
        }
        _ => None,
    };
    let pinned = text_of("environment")?;
    Ok(NodeSummary {
        name: row.try_get::<String, _>("name")?.parse().map_err(damaged)?,
        status,
        failure: text_of("failure")?,
        disabled,
        usual_environment: text_of("usually_in")?.filter(|it| pinned.is_none() && it != PRODUCTION),
        last_noop,
        pinned: pinned.is_some(),
        chosen_environment: text_of("ran_in")?.filter(|it| pinned.is_none() && it != PRODUCTION),
        environment: pinned.unwrap_or_else(|| PRODUCTION.to_owned()),
        revision: text_of("revision")?,
        last_run,
        last_report,
        enrolled: time(row.try_get("enrolled_at")?)?,
        certificate_expires: time(row.try_get("expires_at")?)?,
        shared: row.try_get::<Option<i64>, _>("shared_at")? > Some(machines::recently()),
        revoked: row.try_get::<i64, _>("unrevoked")? == 0,
        labels: from_json(&row.try_get::<String, _>("labels")?)?,
    })
}
