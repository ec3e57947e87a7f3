//! Leads each request to its route, and counts it.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::{MatchedPath, Request, State};
use axum::handler::Handler;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use cm_api::Code;

use super::gate::{self, Repeat};
use super::who::ANYONE;
use super::{Server, dashboard, routes};
use crate::error::ApiError;
use crate::monitoring::Monitor;

pub fn router(server: Arc<Server>) -> Router {
    routes::all()
        .into_iter()
        .fold(Router::new(), |router, route| router.route(route.path, route.into_service()))
        .fallback(async |State(server): State<Arc<Server>>, request: Request| {
            let missing = |request| dashboard::no_such_page.call(request, ());
            gate::pass(server, (ANYONE, Repeat::Harmless), request, missing).await
        })
        .method_not_allowed_fallback(async || {
            ApiError::new(Code::MethodNotAllowed, "this route takes another method")
        })
        .layer(from_fn_with_state(server.monitor.clone(), observe))
        .with_state(server)
}

/// Counts, times and logs every request. The log has the route and not the URL, which may hold a
/// sign-in code.
async fn observe(State(monitor): State<Arc<Monitor>>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("none", MatchedPath::as_str);
    let (route, method, started) = (route.to_owned(), request.method().clone(), Instant::now());
    let response = next.run(request).await;
    let (code, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    tracing::debug!(method = method.as_str(), route, code, seconds, "request");
    monitor.metrics.request(route, code, seconds);
    response
}
