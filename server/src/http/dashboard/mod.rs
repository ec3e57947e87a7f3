//! The dashboard: pages that are rendered here, with no script and nothing from elsewhere.
//!
//! Invariants: it only reads. A page can be made only for a [`Viewer`](super::viewer::Viewer), and
//! whatever a template prints is escaped.

mod chart;
mod filters;
mod listing;
mod modules;
mod node;
mod overview;
mod page;
mod report;
mod rollouts;
mod search;
mod search_box;
mod session;

use axum::http::{HeaderMap, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use cm_api::{Code, SignInLink};

use super::table::{Route, get, post};
use super::who::{ANYONE, BROWSERS, READERS};
use crate::error::ApiError;
use crate::http::Server;

type State = axum::extract::State<std::sync::Arc<Server>>;

const HOME: &str = "/dashboard";
const STYLE: &str = include_str!("assets/style.css");
const ICON: &str = include_str!("assets/icon.svg");

#[rustfmt::skip]
pub(super) fn routes() -> Vec<Route> {
    let pages = [
        get(HOME, BROWSERS, overview::show, "The fleet at a glance"),
        get("/dashboard/nodes", BROWSERS, search::nodes, "Search nodes")
            .query(&["q", "status", "after"]),
        get("/dashboard/nodes/{name}", BROWSERS, node::history, "A node's runs").query(&["after"]),
        get("/dashboard/nodes/{name}/facts", BROWSERS, node::facts, "A node's facts").query(&["q"]),
        get("/dashboard/nodes/{name}/resources", BROWSERS, node::resources, "A node's resources")
            .query(&["q", "after"]),
        get("/dashboard/nodes/{name}/reports/{number}", BROWSERS, report::show, "One run")
            .query(&["after"]),
        get("/dashboard/resource", BROWSERS, search::resource, "The nodes that have a resource")
            .query(&["resource", "after"]),
        get("/dashboard/rollouts", BROWSERS, rollouts::show, "The rollouts"),
        get("/dashboard/modules", BROWSERS, modules::list, "The registry").query(&["q"]),
        get("/dashboard/modules/{name}", BROWSERS, modules::show, "A module's releases"),
    ];
    let others = [
        post("/v1/dashboard/links", READERS, session::create_link, "Make a link that signs in")
            .gives::<SignInLink>(),
        get(session::SIGN_IN, ANYONE, session::sign_in, "Spend such a link").query(&["token"]),
        post("/dashboard/sign-out", BROWSERS, session::sign_out, "End the session"),
        get("/", ANYONE, async || Redirect::to(HOME), "Go to the dashboard"),
        get("/dashboard/", ANYONE, async || Redirect::to(HOME), "Go to the dashboard"),
        get("/dashboard/style.css", ANYONE, async || asset("text/css", STYLE), "The pages' style")
            .gives_media("text/css"),
        get("/dashboard/icon.svg", ANYONE, async || asset("image/svg+xml", ICON), "The pages' icon")
            .gives_media("image/svg+xml"),
    ];
    pages.into_iter().map(|page| page.gives_media("text/html")).chain(others).collect()
}

/// Pages ask for an asset with a digest in the query, so an upgrade shows at once.
fn asset(media_type: &'static str, text: &'static str) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, "max-age=86400")], text)
}

/// Answers a path that has no route, with a page for a browser and JSON for a program.
pub(super) async fn no_such_page(uri: Uri, headers: HeaderMap) -> Response {
    let accepted = headers.get(header::ACCEPT).and_then(|it| it.to_str().ok()).unwrap_or_default();
    if uri.path().starts_with(HOME) || accepted.contains("text/html") {
        return page::Page::from(ApiError::new(Code::NotFound, "there is no such page"))
            .into_response();
    }
    ApiError::new(Code::NotFound, "there is no such route").into_response()
}
