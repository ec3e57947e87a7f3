//! Finding nodes: by what is typed into one box, or by a resource.

use axum::http::StatusCode;
use cm_api::ResourceName;
use serde::Deserialize;
use serde_json::json;

use super::listing::{ListingQuery, ROWS, cut};
use super::page::{Asked, Shown};
use super::{State, overview, search_box};
use crate::http::body::Query;
use crate::http::viewer::Viewer;

pub async fn nodes(viewer: Viewer, server: State, search: Asked<Query<ListingQuery>>) -> Shown {
    let Query(ListingQuery { q, status, after }) = search?;
    let stale_before = server.settings.stale_before();
    let statuses = overview::statuses(&server.store.cohorts(stale_before).await?);
    let mut data = json!({"q": q, "status": status, "after": after, "statuses": statuses});
    match search_box::filter(&q, &status) {
        Ok(filter) => {
            let mut nodes = server.store.nodes(&filter, &after, ROWS + 1, stale_before).await?;
            let has_more = cut(&mut nodes, ROWS);
            let total = if has_more || !after.is_empty() {
                server.store.count_matching(&filter, stale_before).await?
            } else {
                nodes.len() as i64
            };
            (data["has_more"], data["total"]) = (has_more.into(), total.into());
            data["conditions"] = json!(filter.pairs());
            data["may_need_quotes"] = (!filter.facts.is_empty() && !filter.names.is_empty()).into();
            let rows = nodes.iter().map(super::node::summary);
            data["nodes"] = rows.collect();
            data["resources"] = filter.resources.iter().map(ResourceName::as_str).collect();
            Ok(viewer.sees("nodes", data))
        }
        Err(problem) => {
            data["problem"] = problem.into();
            Ok(viewer.sees("nodes", data).with_status(StatusCode::BAD_REQUEST))
        }
    }
}

#[derive(Deserialize)]
pub struct Holders {
    resource: ResourceName,
    #[serde(default)]
    after: String,
}

pub async fn resource(viewer: Viewer, server: State, asked: Asked<Query<Holders>>) -> Shown {
    const LATEST: u32 = 5;
    let Query(Holders { resource, after }) = asked?;
    let (mut holders, latest) = tokio::try_join!(
        server.store.nodes_with(&resource, &after, ROWS + 1),
        server.store.latest_changes_of(&resource, if after.is_empty() { LATEST } else { 0 }),
    )?;
    let has_more = cut(&mut holders, ROWS);
    let data = json!({"resource": resource.as_str(), "holders": holders, "latest": latest,
        "after": after, "has_more": has_more});
    Ok(viewer.sees("resource", data))
}
