//! The routes. A handler's `Node`, `Admin` or `Publisher` argument says who may call it.

mod admin;
mod catalog;
mod content;
mod environments;
mod modules;
mod node;
mod webhook;

use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Json, Router};
use cm_catalog::api::Code;
use serde_json::json;

use super::Refusal;
use crate::Server;

type State = axum::extract::State<Arc<Server>>;
type Answer<T> = Result<Json<T>, Refusal>;

pub fn router(server: Arc<Server>) -> Router {
    Router::new()
        .route("/healthz", get(health))
        .route("/v1/enrol", post(node::enrol))
        .route("/v1/renew", post(node::renew))
        .route("/v1/catalog", post(catalog::compile))
        .route("/v1/content/{digest}", get(content::fetch))
        .route("/v1/reports", post(node::report))
        .route("/v1/tokens", post(admin::create_token))
        .route("/v1/nodes", get(admin::nodes))
        .route("/v1/nodes/{name}", get(admin::node))
        .route("/v1/nodes/{name}/reports", get(admin::reports))
        .route("/v1/nodes/{name}/revoke", post(admin::revoke))
        .route("/v1/admin/replace", post(admin::replace_admin))
        .route("/v1/nodes/{name}/environment", post(environments::pin))
        .route("/v1/deploy", post(environments::deploy))
        .route("/v1/environments", get(environments::list))
        .route("/v1/sources", get(environments::sources))
        .route("/v1/sources/file", get(environments::source_file))
        .route("/v1/webhook", post(webhook::pushed))
        .route("/v1/operators", get(admin::operators).post(admin::create_operator))
        .route("/v1/operators/{name}/revoke", post(admin::revoke_operator))
        .route("/v1/modules", get(modules::search).post(modules::publish))
        .route("/v1/modules/{name}", get(modules::releases))
        .route("/v1/modules/{name}/{version}/archive", get(modules::archive))
        .route("/v1/modules/{name}/{version}/yank", post(modules::yank))
        .fallback(async || Refusal::new(Code::NotFound, "there is no such route"))
        .method_not_allowed_fallback(async || {
            Refusal::new(Code::MethodNotAllowed, "this route takes another method")
        })
        .with_state(server)
}

async fn health(server: State) -> Json<serde_json::Value> {
    Json(json!({"status": "ok", "deployed": server.environments.is_deployed()}))
}
