//! Takes the report of a run.

use std::time::Duration;

use cm_catalog::NodeName;
use cm_catalog::report::{Report, Status};
use jiff::Timestamp;

use super::CheckIns;
use crate::ca::enrolment_of;
use crate::error::ApiError;

const MAX_RUN_ID_BYTES: usize = 128;

/// `age` is how long the report has waited on the node. The report's status may be corrected.
pub async fn record_report(
    check_ins: &CheckIns,
    node: &NodeName,
    report: &mut Report,
    age: Duration,
) -> Result<(), ApiError> {
    let store = &check_ins.store;
    if report.id.len() > MAX_RUN_ID_BYTES {
        return Err(ApiError::bad_request(format!("`id` is over {MAX_RUN_ID_BYTES} bytes")));
    }
    enrolment_of(store, node).await?;
    // An old catalog that applies well does not make up for a new one that is refused. An agent
    // of format 1 does not say so itself.
    if report.catalog_refused
        || report.cached_catalog.is_some() && store.has_failed_to_compile(node).await?
    {
        report.status = Status::Failed;
    }
    let ended = Timestamp::now().checked_sub(age).map_err(ApiError::bad_request)?;
    store.record_report(node, report, ended).await?;
    check_ins.metrics.report(report);
    if report.status != Status::Unchanged {
        let (node, status) = (node.as_str(), report.status.to_string());
        tracing::info!(node, status, noop = report.noop, report = report.id, "a run has ended");
    }
    Ok(())
}
