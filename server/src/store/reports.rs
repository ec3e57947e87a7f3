//! Reports of runs, and the status that they give their node.

use cm_api::{Alert, StoredReport};
use cm_catalog::NodeName;
use cm_catalog::report::{Report, Status, Trigger};
use futures_util::TryStreamExt;
use jiff::Timestamp;

use super::queries::{Changes, failure_of};
use super::report_sizes::{LISTING_BYTES, ReportLimits, SMALL_BYTES, shorten};
use super::{Result, Store, Transaction, scrub, shortened, stored_report};

/// The limit for names that a node repeats from its catalog.
const MAX_NAME_BYTES: usize = 255;

pub(super) struct ReportRow {
    run_id: String,
    ended: Timestamp,
    body: String,
    status: Status,
    noop: bool,
    /// Whether the run was a repair of drift that worked. Such a run saw too little to give its
    /// node a status.
    is_partial: bool,
    selection: Option<String>,
    is_trial: bool,
    /// The limits, if the node's oldest reports are now to be deleted down to them.
    limits: Option<ReportLimits>,
    /// The revision that the run applied, if it applied one.
    applied: Option<String>,
    environment: Option<String>,
    revision: Option<String>,
    failure: Option<String>,
    raises_alert: bool,
    changes: Changes,
}

impl ReportRow {
    pub fn new(store: &Store, node: &NodeName, report: &Report, ended: Timestamp) -> Result<Self> {
        let name = |text: &str| shortened(&scrub::text(text), MAX_NAME_BYTES).to_owned();
        let body = scrub::to_json(report)?;
        let (limits, revision) = (store.report_limits, report.revision.as_deref());
        Ok(Self {
            limits: if limits.are_due_for(body.len()) { Some(limits) } else { None },
            selection: report.selection.as_deref().map(name),
            is_trial: report.trial,
            applied: if report.errors.is_empty() { revision.map(name) } else { None },
            run_id: scrub::text(&report.id),
            ended,
            body,
            status: report.status,
            noop: report.noop,
            is_partial: report.trigger == Some(Trigger::Drift) && report.status == Status::Changed,
            environment: report.environment.as_deref().map(name),
            revision: revision.map(name),
            failure: failure_of(node, report),
            raises_alert: store.raises_alerts && !report.noop,
            changes: Changes::of(report),
        })
    }
}

impl Store {
    /// Lists the node's reports, newest first, starting behind the report numbered `after`. Once
    /// the listing is large, the large reports that follow are shortened.
    pub async fn reports(
        &self,
        node: &NodeName,
        after: Option<i64>,
        limit: u32,
    ) -> Result<Vec<StoredReport>> {
        let mut rows = sqlx::query_as::<_, (i64, i64, String)>(
            "SELECT number, ended_at, body FROM reports
             WHERE node = $1 AND ($2 IS NULL OR
               (ended_at, number) < (SELECT ended_at, number FROM reports WHERE number = $2))
             ORDER BY ended_at DESC, number DESC LIMIT $3",
        )
        .bind(node.as_str())
        .bind(after)
        .bind(i64::from(limit))
        .fetch(&self.readers);
        let (mut reports, mut bytes) = (Vec::new(), 0);
        while let Some(row) = rows.try_next().await? {
            let (size, mut listed) = (row.2.len(), stored_report(row)?);
            bytes += size;
            if size > SMALL_BYTES && bytes > LISTING_BYTES && !reports.is_empty() {
                listed.report = shorten(&listed.report, listed.number)?;
            }
            reports.push(listed);
        }
        Ok(reports)
    }

    /// The number of the report that gave the node its status.
    pub async fn deciding_report(&self, node: &NodeName) -> Result<Option<i64>> {
        let query = sqlx::query_scalar(
            "SELECT MAX(number) FROM reports JOIN nodes ON name = node AND ended_at = ran_at
             WHERE node = $1",
        );
        Ok(query.bind(node.as_str()).fetch_one(&self.readers).await?)
    }

    pub async fn report(&self, node: &NodeName, number: i64) -> Result<Option<StoredReport>> {
        let query = sqlx::query_as(
            "SELECT number, ended_at, body FROM reports WHERE node = $1 AND number = $2",
        );
        query
            .bind(node.as_str())
            .bind(number)
            .fetch_optional(&self.readers)
            .await?
            .map(stored_report)
            .transpose()
    }

    /// Deletes in small batches, so other writers get their turns. A node keeps its latest report
    /// and that of its latest real run.
    pub async fn forget_reports_before(&self, cutoff: Timestamp) -> Result<()> {
        const BATCH: &str = "DELETE FROM reports WHERE number IN (
            SELECT number FROM reports old JOIN nodes ON nodes.name = old.node
            WHERE ended_at < $1 AND (ran_at IS NULL OR ended_at <> ran_at)
              AND ended_at < (SELECT MAX(ended_at) FROM reports WHERE node = old.node)
            LIMIT 200)";
        self.delete_in_batches(BATCH, cutoff).await
    }
}

impl Transaction {
    pub(super) async fn write_report(&mut self, node: &NodeName, row: &ReportRow) -> Result<()> {
        let (now, ended) = (Timestamp::now().as_millisecond(), row.ended.as_millisecond());
        let outcome = match row.status {
            _ if row.noop => Some("noop".to_owned()),
            Status::Unchanged => None,
            status => Some(status.to_string()),
        };
        let inserted = sqlx::query(
            "INSERT INTO reports (node, run_id, ended_at, body, outcome) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (node, run_id) DO NOTHING",
        );
        let inserted = inserted.bind(node.as_str()).bind(&row.run_id).bind(ended).bind(&row.body);
        if inserted.bind(outcome).execute(&mut *self.0).await?.rows_affected() == 0 {
            return Ok(());
        }
        if row.raises_alert
            && let Some(reason) = row.failure.clone()
        {
            let (environment, report) = (row.environment.clone(), row.run_id.clone());
            let alert = Alert::NodeFailing { node: node.clone(), environment, report, reason };
            self.notify_if_first_failure(node, ended, &alert).await?;
        }
        // A run in the future means that this server's clock was set back.
        let latest = sqlx::query(if row.noop {
            "UPDATE nodes SET reported_at = $4, noop_status = $1, noop_at = $2
             WHERE name = $3 AND (noop_at IS NULL OR noop_at <= $2 OR noop_at > $4)"
        } else {
            // A run with tags does not speak for the resources that it left out, unless the last
            // one left them out too.
            "UPDATE nodes SET reported_at = $4, status = $1, ran_at = $2, failure = $7,
               revision = CASE WHEN $8 = '' THEN COALESCE($5, revision) ELSE revision END,
               ran_in = COALESCE($6, ran_in), usually_in = COALESCE($9, usually_in),
               selection = CASE WHEN status IN ('failed', 'pending') AND $8 <> COALESCE(selection, '')
                 THEN '' ELSE $8 END
             WHERE name = $3 AND (ran_at IS NULL OR ran_at <= $2 OR ran_at > $4)
               AND ($8 IN ('', selection) OR $1 = 'failed'
                 OR COALESCE(status, '') NOT IN ('failed', 'pending'))"
        });
        let mut latest =
            latest.bind(row.status.to_string()).bind(ended).bind(node.as_str()).bind(now);
        if !row.noop {
            let selection = Some(row.selection.clone().unwrap_or_default());
            let is_usual = !row.is_trial && row.applied.is_some();
            let usual = if is_usual { row.environment.clone() } else { None };
            let texts = [&row.applied, &row.environment, &row.failure, &selection, &usual];
            latest = texts.into_iter().fold(latest, |query, text| query.bind(text.clone()));
        }
        if row.is_partial || latest.execute(&mut *self.0).await?.rows_affected() == 0 {
            let seen = sqlx::query("UPDATE nodes SET reported_at = $1 WHERE name = $2");
            seen.bind(now).bind(node.as_str()).execute(&mut *self.0).await?;
        }
        if let Some(limits) = row.limits {
            self.trim_reports(node, limits).await?;
        }
        self.write_changes(node, &row.run_id, row.revision.as_deref(), &row.changes).await
    }
}
