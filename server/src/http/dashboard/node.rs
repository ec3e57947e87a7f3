//! One node: its runs, its resources and its facts.

use cm_api::{FactTest, NodeSummary, PageQuery, StoredReport, fact_text, find_fact};
use cm_catalog::report::Outcome;
use cm_catalog::{Facts, NodeName};
use serde_json::{Value, json};

use super::State;
use super::listing::{ListingQuery, ROWS, cut};
use super::page::{Asked, Page, Shown};
use crate::http::Server;
use crate::http::body::{Query, Segment};
use crate::http::viewer::Viewer;

const RESOURCE_ROWS: u32 = 200;
const FACT_ROWS: u32 = 2000;

pub async fn history(
    viewer: Viewer,
    server: State,
    name: Asked<Segment<NodeName>>,
    paging: Asked<Query<PageQuery<i64>>>,
) -> Shown {
    let (Segment(name), Query(paging)) = (name?, paging?);
    let (mut data, _) = heading(&server, &name).await?;
    let mut reports = server.store.reports(&name, paging.after, ROWS + 1).await?;
    data["has_more"] = cut(&mut reports, ROWS).into();
    data["after"] = paging.after.into();
    data["runs"] = reports.iter().map(run).collect();
    data["classes"] = server.store.classes_of(&name).await?.into();
    Ok(viewer.sees("history", data))
}

pub async fn resources(
    viewer: Viewer,
    server: State,
    name: Asked<Segment<NodeName>>,
    search: Asked<Query<ListingQuery>>,
) -> Shown {
    let (Segment(name), Query(ListingQuery { q, after, .. })) = (name?, search?);
    let (mut data, _) = heading(&server, &name).await?;
    let mut found = server.store.resources_of(&name, q.trim(), &after, RESOURCE_ROWS + 1).await?;
    data["has_more"] = cut(&mut found, RESOURCE_ROWS).into();
    (data["resources"], data["q"], data["after"]) = (json!(found), q.into(), after.into());
    Ok(viewer.sees("resources", data))
}

pub async fn facts(
    viewer: Viewer,
    server: State,
    name: Asked<Segment<NodeName>>,
    search: Asked<Query<ListingQuery>>,
) -> Shown {
    let (Segment(name), Query(ListingQuery { q, .. })) = (name?, search?);
    let (mut data, facts) = heading(&server, &name).await?;
    let (mut rows, wanted) = (Vec::new(), q.trim().to_lowercase());
    flatten("", &facts, &mut |path, value| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if [path, &text].iter().any(|it| it.to_lowercase().contains(&wanted)) {
            rows.push((path.to_owned(), text, FactTest::of_value(path, value).to_string()));
        }
        rows.len() <= FACT_ROWS as usize
    });
    data["has_more"] = cut(&mut rows, FACT_ROWS).into();
    rows.sort_by(|(a, ..), (b, ..)| a.split('.').next().cmp(&b.split('.').next()));
    (data["facts"], data["q"]) = (json!(rows), q.into());
    Ok(viewer.sees("facts", data))
}

pub fn summary(node: &NodeSummary) -> Value {
    let mut summary = json!(node);
    summary["noop_finding"] = node.last_noop.as_ref().map(|noop| noop.finding()).into();
    summary
}

/// Gives the data of the heading that all of a node's tabs share, and the node's facts.
async fn heading(server: &Server, name: &NodeName) -> Result<(Value, Value), Page> {
    let node = summary(&server.known_node(name).await?);
    let facts = Value::from(server.store.facts(name).await?.unwrap_or_else(Facts::new));
    let text = |paths: &[&str]| {
        let found = paths.iter().filter_map(|path| fact_text(find_fact(&facts, path).ok()?));
        found.collect::<Vec<_>>().join(" ").chars().take(80).collect::<String>()
    };
    let deciding_report = server.store.deciding_report(name).await?;
    let data = json!({"node": node, "deciding_report": deciding_report,
        "address": text(&["networking.ip"]),
        "system": text(&["os.name", "os.release.full"])});
    Ok((data, facts))
}

/// Calls `visit` with each scalar or empty value, until it gives false.
fn flatten(path: &str, value: &Value, visit: &mut impl FnMut(&str, &Value) -> bool) -> bool {
    let below = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    match value {
        Value::Object(entries) if !entries.is_empty() || path.is_empty() => {
            entries.iter().all(|(key, item)| flatten(&below(key), item, visit))
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().enumerate().all(|(at, item)| flatten(&below(&at.to_string()), item, visit))
        }
        other => visit(path, other),
    }
}

/// A line of the history, with what most explains the run.
fn run(StoredReport { number, ended, report }: &StoredReport) -> Value {
    let events = report.events.iter().filter(|it| it.outcome != Outcome::Notice);
    let first = events.min_by_key(|it| super::report::urgency(it.outcome));
    let error = report.errors.first().and_then(|it| it.message.lines().next());
    json!({"number": number, "ended": ended, "status": report.status, "noop": report.noop,
        "duration_ms": report.duration_ms, "revision": report.revision, "counts": report.counts,
        "selection": report.selection, "is_cached": report.cached_catalog.is_some(),
        "about": error.or(first.map(|it| it.resource.as_str()))})
}
