//! Enrolled nodes and their facts.

use std::sync::Arc;

use cm_catalog::api::{Labels, NodeStatus, NodeSummary};
use cm_catalog::{Facts, NodeName};
use jiff::Timestamp;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::check_ins::CheckIn;
use super::{ContentSet, Result, Store, Transaction, damaged, from_json, scrub, time, to_json};
use crate::environment::PRODUCTION;

macro_rules! select_nodes {
    ($condition:literal) => {
        concat!(
            "SELECT name, labels, environment, enrolled_at, status, revision, ran_at, reported_at,
               (SELECT MAX(expires_at) FROM certificates c
                WHERE c.role = 'node' AND c.name = nodes.name) AS expires_at,
               (SELECT COUNT(*) FROM certificates c
                WHERE c.role = 'node' AND c.name = nodes.name AND revoked_at IS NULL) AS unrevoked
             FROM nodes WHERE ",
            $condition
        )
    };
}

/// What operators have said of a node.
pub struct Enrolment {
    pub labels: Labels,
    /// Its environment, if it is pinned to one.
    pub pinned: Option<String>,
}

pub(super) struct FactsRow(String);

impl Store {
    /// Keeps a node's facts, and lets it fetch the content of the catalog that they gave.
    pub async fn record_compile(
        &self,
        name: &NodeName,
        facts: &Facts,
        content: Option<Arc<ContentSet>>,
        noop: bool,
    ) -> Result<()> {
        let facts = FactsRow(scrub::to_json(facts)?);
        self.check_ins.record(name, CheckIn::Facts { facts, content, noop }).await
    }

    /// Nodes in order of name. Those with no report since `stale_before` are stale.
    pub async fn nodes(
        &self,
        after: &str,
        limit: u32,
        stale_before: Timestamp,
    ) -> Result<Vec<NodeSummary>> {
        let query = sqlx::query(select_nodes!("name > $1 ORDER BY name LIMIT $2"));
        let rows = query.bind(after).bind(i64::from(limit)).fetch_all(&self.readers).await?;
        rows.iter().map(|row| summary(row, stale_before)).collect()
    }

    pub async fn node(
        &self,
        name: &NodeName,
        stale_before: Timestamp,
    ) -> Result<Option<NodeSummary>> {
        let query = sqlx::query(select_nodes!("name = $1")).bind(name.as_str());
        query.fetch_optional(&self.readers).await?.map(|r| summary(&r, stale_before)).transpose()
    }

    /// `None` if the node is not enrolled.
    pub async fn enrolment(&self, name: &NodeName) -> Result<Option<Enrolment>> {
        let query = sqlx::query_as("SELECT labels, environment FROM nodes WHERE name = $1")
            .bind(name.as_str());
        let row: Option<(String, Option<String>)> = query.fetch_optional(&self.readers).await?;
        row.map(|(labels, pinned)| Ok(Enrolment { labels: from_json(&labels)?, pinned }))
            .transpose()
    }

    pub async fn facts(&self, name: &NodeName) -> Result<Option<Facts>> {
        let query = "SELECT body FROM facts WHERE node = $1";
        let text: Option<String> =
            sqlx::query_scalar(query).bind(name.as_str()).fetch_optional(&self.readers).await?;
        text.as_deref().map(from_json).transpose()
    }
}

impl Transaction {
    /// A name that is enrolled again keeps its reports and its pin, and starts afresh in all else.
    pub async fn record_node(&mut self, name: &NodeName, labels: &Labels) -> Result<()> {
        sqlx::query(
            "INSERT INTO nodes (name, labels, enrolled_at) VALUES ($1, $2, $3)
             ON CONFLICT (name) DO UPDATE SET labels = $2, enrolled_at = $3, content_set = NULL,
               noop_content_set = NULL, status = NULL, revision = NULL, ran_at = NULL",
        )
        .bind(name.as_str())
        .bind(to_json(labels)?)
        .bind(Timestamp::now().as_millisecond())
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    pub(super) async fn write_facts(&mut self, name: &NodeName, facts: &FactsRow) -> Result<()> {
        sqlx::query(
            "INSERT INTO facts (node, received_at, body) VALUES ($1, $2, $3)
             ON CONFLICT (node) DO UPDATE SET received_at = $2, body = $3",
        )
        .bind(name.as_str())
        .bind(Timestamp::now().as_millisecond())
        .bind(&facts.0)
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}

fn summary(row: &AnyRow, stale_before: Timestamp) -> Result<NodeSummary> {
    let time_of = |column: &str| row.try_get::<Option<i64>, _>(column)?.map(time).transpose();
    let last_report = time_of("reported_at")?;
    let status = match row.try_get::<Option<String>, _>("status")? {
        None => NodeStatus::New,
        Some(_) if last_report.is_some_and(|last| last < stale_before) => NodeStatus::Stale,
        Some(word) => serde_json::from_value(word.into()).map_err(damaged)?,
    };
    let pinned: Option<String> = row.try_get("environment")?;
    Ok(NodeSummary {
        name: row.try_get::<String, _>("name")?.parse().map_err(damaged)?,
        status,
        pinned: pinned.is_some(),
        environment: pinned.unwrap_or_else(|| PRODUCTION.to_owned()),
        revision: row.try_get("revision")?,
        last_run: time_of("ran_at")?,
        last_report,
        enrolled: time(row.try_get("enrolled_at")?)?,
        certificate_expires: time(row.try_get("expires_at")?)?,
        revoked: row.try_get::<i64, _>("unrevoked")? == 0,
        labels: from_json(&row.try_get::<String, _>("labels")?)?,
    })
}
