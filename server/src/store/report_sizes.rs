//! The limits on a node's stored reports, and on a listing of them.

use cm_catalog::{NodeName, Report};

use super::{Result, Transaction, shortened};

/// How many bytes of JSON a listing gives before it shortens large reports.
pub(super) const LISTING_BYTES: usize = 24 << 20;

/// A report of this size is never shortened, and never adds much to what its node has stored.
pub(super) const SMALL_BYTES: usize = 64 << 10;

const KEPT_ITEMS: usize = 20;
const KEPT_TEXT_BYTES: usize = 500;

/// What is kept of one node's reports, however young they are.
#[derive(Clone, Copy)]
pub struct ReportLimits {
    pub count: u32,
    pub mib: u32,
}

impl Default for ReportLimits {
    fn default() -> Self {
        Self { count: 10_000, mib: 128 }
    }
}

impl ReportLimits {
    /// Adding up a node's reports costs more than storing one. So small ones have that done now and
    /// then, and may pass a limit by about a hundredth.
    pub(super) fn are_due_for(self, bytes: usize) -> bool {
        let share_of_bytes = (u64::from(self.mib) << 20) / SMALL_BYTES as u64;
        let every = (u64::from(self.count).min(share_of_bytes * 4) / 100).max(1);
        let chance = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ());
        bytes > SMALL_BYTES || chance.is_multiple_of(every)
    }
}

impl Transaction {
    /// Deletes the node's oldest reports, down to the limits. The latest report and that of the
    /// latest real run stay.
    pub(super) async fn trim_reports(
        &mut self,
        node: &NodeName,
        limits: ReportLimits,
    ) -> Result<()> {
        let delete = sqlx::query(
            "DELETE FROM reports WHERE number IN (
               SELECT number FROM (
                 SELECT number, ended_at, ROW_NUMBER() OVER newest AS place,
                   SUM(OCTET_LENGTH(body)) OVER newest AS bytes
                 FROM reports WHERE node = $1 WINDOW newest AS (ORDER BY number DESC)) AS ranked
               WHERE place > 1 AND (place > $2 OR bytes > $3)
                 AND ended_at <> (SELECT COALESCE(ran_at, 0) FROM nodes WHERE name = $1))",
        );
        let delete = delete.bind(node.as_str()).bind(i64::from(limits.count));
        delete.bind(i64::from(limits.mib) << 20).execute(&mut *self.0).await?;
        Ok(())
    }
}

/// Keeps the report's status, its counts, and the start of each of its lists and texts.
pub(super) fn shorten(report: &Report, number: i64) -> Result<Report> {
    fn cut(json: &mut serde_json::Value) {
        match json {
            serde_json::Value::String(text) if text.len() > KEPT_TEXT_BYTES => {
                *text = format!("{}…", shortened(text, KEPT_TEXT_BYTES));
            }
            serde_json::Value::Array(items) => {
                items.truncate(KEPT_ITEMS);
                items.iter_mut().for_each(cut);
            }
            serde_json::Value::Object(fields) => fields.values_mut().for_each(cut),
            _ => {}
        }
    }
    let mut json = serde_json::to_value(report).map_err(super::damaged)?;
    cut(&mut json);
    let mut short: Report = serde_json::from_value(json).map_err(super::damaged)?;
    let notice =
        format!("this listing has only the start of report {number}; the dashboard has all");
    short.warnings.insert(0, notice);
    Ok(short)
}
