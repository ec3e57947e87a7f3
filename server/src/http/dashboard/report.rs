//! One run: what it changed, and where its time went.

use cm_api::{Code, PageQuery};
use cm_catalog::NodeName;
use cm_catalog::report::{Outcome, Report};
use serde_json::json;

use super::State;
use super::page::{Asked, Shown};
use crate::error::ApiError;
use crate::http::body::{Query, Segment};
use crate::http::viewer::Viewer;

const EVENTS: usize = 200;

pub async fn show(
    viewer: Viewer,
    server: State,
    path: Asked<Segment<(NodeName, i64)>>,
    paging: Asked<Query<PageQuery<usize>>>,
) -> Shown {
    let (Segment((name, number)), Query(paging)) = (path?, paging?);
    let mut stored = server.store.report(&name, number).await?.ok_or_else(|| {
        let message = format!("{name} has no report {number}: it may be too old to be kept");
        ApiError::new(Code::NotFound, message)
    })?;
    let mut events = std::mem::take(&mut stored.report.events);
    events.sort_by_key(|event| urgency(event.outcome));
    let after = paging.after.unwrap_or(0).min(events.len());
    let end = events.len().min(after + EVENTS);
    let next = if end < events.len() { Some(end) } else { None };
    let report = &stored.report;
    let data = json!({"name": name, "report": stored, "events": &events[after..end],
        "after": after, "next": next, "phases": phases(report),
        "errors": report.errors.iter().map(ToString::to_string).collect::<Vec<_>>()});
    Ok(viewer.sees("report", data))
}

/// Events with the lowest number are shown first.
pub fn urgency(outcome: Outcome) -> u8 {
    match outcome {
        Outcome::Failed => 0,
        Outcome::Pending => 1,
        Outcome::Changed | Outcome::WouldChange | Outcome::Notice => 2,
        Outcome::Skipped => 3,
    }
}

/// The phases add up to the run's duration.
fn phases(report: &Report) -> Vec<(&'static str, u64)> {
    let Some(timings) = &report.timings else { return Vec::new() };
    let (facts, catalog) = (timings.facts_ms, timings.catalog_ms);
    let apply = report.duration_ms.saturating_sub(facts).saturating_sub(catalog);
    vec![("facts", facts), ("catalog", catalog), ("apply", apply)]
}
