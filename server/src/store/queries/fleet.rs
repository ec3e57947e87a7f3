//! The fleet in numbers.

use std::collections::BTreeMap;

use cm_api::StoredReport;
use jiff::Timestamp;
use serde::Serialize;
use sqlx::Row;

use super::nodes::{environment, status};
use super::sql::Sql;
use crate::store::{Result, Store, stored_report, time};

/// The nodes that share a status, an environment and a wholly applied revision.
pub struct Cohort {
    pub status: String,
    pub environment: String,
    pub revision: Option<String>,
    pub nodes: i64,
}

#[derive(Serialize)]
pub struct FailureGroup {
    pub failure: String,
    pub nodes: i64,
    /// The first of these nodes by name.
    pub example: String,
    pub latest: Timestamp,
    /// How many causes there are in all.
    pub causes: i64,
}

/// The most pressing few of a list, each with its time.
#[derive(Serialize)]
pub struct Shortlist {
    pub total: i64,
    pub first: Vec<(String, Timestamp)>,
}

/// The number of runs of each kind, as the column `outcome` of reports tells them apart.
pub type RunCounts = BTreeMap<&'static str, i64>;

impl Store {
    pub async fn cohorts(&self, stale_before: Timestamp) -> Result<Vec<Cohort>> {
        let mut sql = Sql::new(
            "SELECT shown, place, revision, COUNT(*) FROM (
               SELECT CASE WHEN status IN ('changed', 'unchanged') THEN revision END AS revision, ",
        );
        environment(status(&mut sql, stale_before).push(" AS shown, ")).push(
            " AS place FROM nodes WHERE retired_at IS NULL) AS fleet GROUP BY shown, place, revision",
        );
        let rows = sql.query().fetch_all(&self.readers).await?;
        let cohorts = rows.iter().map(|row| {
            Ok(Cohort {
                status: row.try_get(0)?,
                environment: row.try_get(1)?,
                revision: row.try_get(2)?,
                nodes: row.try_get(3)?,
            })
        });
        cohorts.collect()
    }

    /// Why the nodes whose status is `failed` have it, the commonest cause first.
    pub async fn failures(&self, stale_before: Timestamp, limit: u32) -> Result<Vec<FailureGroup>> {
        let query = sqlx::query_as(
            "SELECT failure, COUNT(*), MIN(name), MAX(ran_at), COUNT(*) OVER () FROM nodes
             WHERE failure IS NOT NULL AND reported_at >= $1 AND retired_at IS NULL AND disabled IS NULL
             GROUP BY failure ORDER BY COUNT(*) DESC, failure LIMIT $2",
        );
        let query = query.bind(stale_before.as_millisecond()).bind(i64::from(limit));
        let rows: Vec<(String, i64, String, i64, i64)> = query.fetch_all(&self.readers).await?;
        let groups = rows.into_iter().map(|(failure, nodes, example, latest, causes)| {
            Ok(FailureGroup { failure, nodes, example, latest: time(latest)?, causes })
        });
        groups.collect()
    }

    /// Nodes that may report and have not since then, whether or not they ever did. The latest to
    /// fall silent come first.
    pub async fn silent_nodes(&self, since: Timestamp, limit: u32) -> Result<Shortlist> {
        const QUERY: &str = "SELECT name, heard, COUNT(*) OVER () FROM (
            SELECT name, CASE WHEN reported_at > enrolled_at THEN reported_at ELSE enrolled_at END
              AS heard FROM nodes WHERE retired_at IS NULL AND disabled IS NULL) AS n
            WHERE heard < $1 AND EXISTS (SELECT 1 FROM certificates c
              WHERE c.role = 'node' AND c.name = n.name AND revoked_at IS NULL)
            ORDER BY heard DESC, name LIMIT $2";
        let query = sqlx::query_as(QUERY).bind(since.as_millisecond()).bind(i64::from(limit));
        let rows: Vec<(String, i64, i64)> = query.fetch_all(&self.readers).await?;
        let total = rows.first().map_or(0, |(_, _, total)| *total);
        let first = rows.into_iter().map(|(name, at, _)| Ok((name, time(at)?)));
        Ok(Shortlist { total, first: first.collect::<Result<_>>()? })
    }

    /// The runs that ended from `start` until before `end`. It counts index entries alone.
    pub async fn run_counts(&self, start: Timestamp, end: Timestamp) -> Result<RunCounts> {
        macro_rules! count {
            ($condition:literal) => {
                concat!(
                    "(SELECT COUNT(*) FROM reports WHERE ended_at >= $1 AND ended_at < $2",
                    $condition,
                    ")"
                )
            };
        }
        let query = sqlx::query_as(concat!(
            "SELECT ",
            count!(""),
            ", ",
            count!(" AND outcome = 'changed'"),
            ", ",
            count!(" AND outcome = 'pending'"),
            ", ",
            count!(" AND outcome = 'failed'"),
            ", ",
            count!(" AND outcome = 'noop'"),
        ));
        let query = query.bind(start.as_millisecond()).bind(end.as_millisecond());
        let (all, changed, pending, failed, noop): (i64, i64, i64, i64, i64) =
            query.fetch_one(&self.readers).await?;
        Ok(RunCounts::from([
            ("unchanged", all - changed - pending - failed - noop),
            ("changed", changed),
            ("pending", pending),
            ("failed", failed),
            ("noop", noop),
        ]))
    }

    /// The latest runs that changed something and did not fail, each with its node.
    pub async fn latest_changed_runs(&self, limit: u32) -> Result<Vec<(String, StoredReport)>> {
        let query = sqlx::query_as(
            "SELECT node, number, ended_at, body FROM reports WHERE outcome = 'changed'
             ORDER BY ended_at DESC LIMIT $1",
        );
        let rows: Vec<(String, i64, i64, String)> =
            query.bind(i64::from(limit)).fetch_all(&self.readers).await?;
        let runs = rows
            .into_iter()
            .map(|(node, number, ended, body)| Ok((node, stored_report((number, ended, body))?)));
        runs.collect()
    }
}
