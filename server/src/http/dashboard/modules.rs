//! The module registry.

use cm_api::Code;
use cm_registry::Name;
use cm_registry::api::latest;
use serde_json::json;

use super::State;
use super::listing::ListingQuery;
use super::page::{Asked, Shown};
use crate::error::ApiError;
use crate::http::body::{Query, Segment};
use crate::http::viewer::Viewer;

pub async fn list(viewer: Viewer, server: State, search: Asked<Query<ListingQuery>>) -> Shown {
    let Query(ListingQuery { q, .. }) = search?;
    let modules = crate::registry::search(&server.store, &q).await?;
    Ok(viewer.sees("modules", json!({"q": q, "modules": modules})))
}

pub async fn show(viewer: Viewer, server: State, name: Asked<Segment<Name>>) -> Shown {
    let Segment(name) = name?;
    let releases = server.store.releases(Some(&name)).await?;
    let module = latest(&releases).ok_or_else(|| {
        ApiError::new(Code::NotFound, format!("the registry has no module `{name}`"))
    })?;
    Ok(viewer.sees("module", json!({"module": module, "releases": releases})))
}
