//! Every route: who may call it, its handler, and how the OpenAPI document describes it.

mod ca;
mod catalog;
mod certificates;
mod content;
mod environments;
mod modules;
mod node;
mod operators;
mod published;
mod pushes;
mod queries;
mod rollouts;
mod webhook;

use std::sync::{Arc, LazyLock};

use axum::Json;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use cm_api as api;
use cm_catalog::Report;
use cm_registry::api::{PublishRequest, Published, Release, YankRequest};
use serde_json::{Map, Value};

use super::openapi;
use super::table::{Route, get, post};
use super::who::*;
use crate::error::ApiError;
use crate::http::Server;
use crate::monitoring::{self, metrics};

type State = axum::extract::State<Arc<Server>>;
type Answer<T> = Result<Json<T>, ApiError>;

const BYTES: &str = "application/octet-stream";

#[rustfmt::skip]
pub(super) fn all() -> Vec<Route> {
    let mut routes = vec![
        get("/healthz", MONITORS, health, "Say whether the server is up").gives::<api::Health>(),
        get("/v1/openapi.json", ANYONE, describe, "Describe these routes")
            .gives::<Map<String, Value>>(),
        get("/metrics", READERS, scrape, "Give metrics for Prometheus").gives_media(metrics::MEDIA_TYPE),

        // Runs
        post("/v1/catalog", NODES, catalog::compile, "Compile the caller's catalog")
            .takes::<api::CatalogRequest>().gives::<api::CatalogAnswer>().repeatable(),
        get("/v1/content/{digest}", NODES, content::fetch, "Fetch a file of the caller's catalog")
            .gives_media(BYTES),
        post("/v1/reports", NODES, node::report, "Deliver a report")
            .query(&["age_ms"]).takes::<Report>().repeatable(),
        post("/v1/disabled", NODES, node::disabled, "Say why the caller makes no runs, or that it does again")
            .takes::<api::Disabling>().repeatable(),

        // Nodes
        get("/v1/nodes", READERS, queries::nodes, "List nodes")
            .query(&["name", "status", "environment", "class", "fact", "label", "resource", "failure",
                     "silent", "after", "limit"]).gives::<Vec<api::NodeSummary>>(),
        get("/v1/nodes/{name}", READERS, queries::node, "Show a node and its facts")
            .gives::<api::NodeDetail>(),
        get("/v1/nodes/{name}/reports", READERS, queries::reports, "List a node's reports")
            .query(&["after", "limit"]).gives::<Vec<api::StoredReport>>(),
        get("/v1/nodes/{name}/resources", READERS, queries::resources_of, "List a node's resources")
            .query(&["after", "limit"]).gives::<Vec<api::NodeResource>>(),
        get("/v1/resources", READERS, queries::nodes_with, "List the nodes that have a resource")
            .query(&["resource", "after", "limit"]).gives::<Vec<api::NodeResource>>(),

        // What nodes see of each other
        get("/v1/published/nodes", READERS, published::nodes, "List the nodes that `nodes()` finds")
            .query(&["environment", "class"]).gives::<Vec<api::Neighbour>>(),
        get("/v1/published/classes", READERS, published::classes, "List the classes that nodes have published")
            .query(&["environment", "class"]).gives::<Vec<api::NodeClass>>(),
        get("/v1/published/exports", READERS, published::exports, "List what `collect()` finds")
            .query(&["environment", "define", "class"]).gives::<Vec<api::Export>>(),
        post("/v1/nodes/{name}/retire", PROVISIONERS, published::retire, "Take a node out of the fleet")
            .gives::<api::Retired>(),

        // Push
        post("/v1/pushes", OPERATORS, pushes::start, "Have daemons run now")
            .takes::<api::PushRequest>().gives::<api::Push>(),
        get("/v1/pushes/{id}", READERS, pushes::show, "Show a push, or wait for its news")
            .query(&["after"]).gives::<api::Push>(),
        post("/v1/pushes/{id}/stop", OPERATORS, pushes::stop, "Skip the nodes that have not begun")
            .gives::<api::Push>(),
        get("/v1/outdated", OPERATORS, pushes::outdated, "List the nodes whose catalogs have changed")
            .query(&["environment", "after", "limit"]).gives::<api::OutdatedNodes>(),
        get("/v1/orders", NODES, pushes::next_order, "Wait for an order to run").gives::<Option<api::Order>>(),
        post("/v1/orders/{id}", NODES, pushes::answer_order, "Take an order, or give its result")
            .takes::<api::OrderProgress>().repeatable(),

        // Environments
        post("/v1/deploy", OPERATORS, environments::deploy, "Deploy the repo")
            .takes::<api::DeployRequest>().gives::<api::Deployed>(),
        get("/v1/environments", READERS, environments::list, "List environments")
            .gives::<Vec<api::EnvironmentSummary>>(),
        post("/v1/nodes/{name}/environment", OPERATORS, environments::pin, "Pin a node")
            .takes::<api::Pin>().gives::<api::NodeSummary>(),
        get("/v1/sources", OPERATORS, environments::sources, "List an environment's files")
            .query(&["environment"]).gives::<api::Sources>(),
        get("/v1/sources/file", OPERATORS, environments::source_file, "Fetch one of those files")
            .query(&["environment", "digest"]).gives_media(BYTES),
        post("/v1/webhook", BEARERS, webhook::pushed, "Have the server poll its git repo"),

        // The certificates of services
        post("/v1/certificates", NODES, certificates::sign, "Have a certificate of the caller's catalog signed")
            .takes::<api::SigningRequest>().gives::<api::Signed>(),
        post("/v1/certificates/confirm", NODES, certificates::confirm, "Say that one has followed a CA's rotation")
            .takes::<api::Confirmation>(),
        get("/v1/certificates", READERS, certificates::list, "List the certificates of services")
            .gives::<Vec<api::ServiceCertificate>>(),
        post("/v1/certificates/forget", OPERATORS, certificates::forget, "Take one off that list")
            .takes::<api::HeldCertificate>(),
        get("/v1/certificate-authorities", READERS, certificates::authorities, "List the named CAs")
            .gives::<Vec<api::NamedCa>>(),
        get("/v1/certificate-authorities/{ca}/trust", NODES, certificates::trust, "Say what to trust for a CA")
            .gives::<api::CaTrust>(),
        post("/v1/certificate-authorities/{ca}/import", ADMINS, certificates::import, "Give a CA an existing key")
            .takes::<api::CaImport>().gives::<api::NamedCa>(),
        post("/v1/certificate-authorities/{ca}/rotate", ADMINS, certificates::rotate, "Take a step of a CA's rotation")
            .takes::<api::CaRotation>().gives::<api::NamedCa>(),

        // Rollouts
        post("/v1/rollouts/{group}/slot", NODES, rollouts::slot, "Ask for, renew or give back a slot")
            .takes::<api::SlotRequest>().gives::<api::SlotAnswer>().repeatable(),
        get("/v1/rollouts", READERS, rollouts::list, "List rollout groups").gives::<Vec<api::RolloutStatus>>(),
        post("/v1/rollouts/{group}/pause", OPERATORS, rollouts::pause, "Pause a rollout")
            .takes::<api::RolloutOrder>().gives::<api::RolloutStatus>(),
        post("/v1/rollouts/{group}/resume", OPERATORS, rollouts::resume, "Resume a rollout")
            .takes::<api::RolloutOrder>().gives::<api::RolloutStatus>(),

        // The registry
        get("/v1/modules", MODULE_READERS, modules::search, "Search the registry")
            .query(&["q"]).gives::<Vec<Release>>(),
        post("/v1/modules", PUBLISHERS, modules::publish, "Publish a module")
            .takes::<PublishRequest>().gives::<Published>(),
        get("/v1/modules/{name}", MODULE_READERS, modules::releases, "List a module's releases")
            .gives::<Vec<Release>>(),
        get("/v1/modules/{name}/{version}/archive", MODULE_READERS, modules::archive, "Fetch a release")
            .gives_media("application/gzip"),
        post("/v1/modules/{name}/{version}/yank", PUBLISHERS, modules::yank, "Yank a release")
            .takes::<YankRequest>().gives::<Release>(),

        // Operators
        get("/v1/operators", ADMINS, operators::list, "List operators").gives::<Vec<api::Operator>>(),
        post("/v1/operators", ADMINS, operators::create, "Make an operator's credential")
            .takes::<api::OperatorRequest>().gives::<api::OperatorCreated>(),
        post("/v1/operators/{name}/revoke", ADMINS, operators::revoke, "Lock an operator out")
            .gives::<api::Revoked>(),
        post("/v1/admin/replace", ADMINS, operators::replace_admin, "Replace admin.yaml")
            .gives::<api::Revoked>(),
        get("/v1/audit", READERS, operators::audit, "Read the audit log, newest first")
            .query(&["actor", "action", "subject", "since", "after", "limit"]).gives::<Vec<api::AuditEntry>>(),

        // The CA
        post("/v1/tokens", PROVISIONERS, ca::create_token, "Make an enrolment token")
            .takes::<api::TokenRequest>().gives::<api::TokenCreated>(),
        get("/v1/nodes/{name}/enrolment", PROVISIONERS, ca::enrolment, "Say whether a name is in use")
            .gives::<api::NameInUse>(),
        post("/v1/enrol", BEARERS, ca::enrol, "Ask for a node's first certificate")
            .takes::<api::EnrolRequest>().gives::<api::Issued>(),
        post("/v1/renew", CLIENTS, ca::renew, "Renew the caller's certificate").gives::<api::Issued>(),
        post("/v1/nodes/{name}/revoke", OPERATORS, ca::revoke, "Lock a node out")
            .gives::<api::Revoked>(),
        get("/v1/ca", READERS, ca::status, "Show the CA, its rotation and what expires")
            .gives::<api::CaStatus>(),
        get("/v1/ca/cert.pem", ANYONE, ca::bundle, "Fetch the CA's certificates").gives_media(ca::PEM),
        get("/v1/ca/crl.pem", ANYONE, ca::crl, "Fetch the CRLs").gives_media(ca::PEM),
        get("/v1/ca/certificates", READERS, ca::certificates, "List nodes' certificates")
            .query(&["after", "limit"]).gives::<Vec<api::NodeKey>>(),
        get("/v1/ca/requests", READERS, ca::requests, "List the keys that wait to be signed")
            .gives::<Vec<api::NodeKey>>(),
        post("/v1/ca/requests/{name}/sign", OPERATORS, ca::sign, "Sign a request")
            .takes::<api::Approval>().gives::<api::NodeKey>(),
        post("/v1/ca/requests/{name}/clean", OPERATORS, ca::clean, "Drop a name's requests, and revoke it")
            .takes::<api::CleanRequest>().gives::<api::Cleaned>(),
        post("/v1/ca/rotation/start", ADMINS, ca::start_rotation, "Make the next CA")
            .gives::<api::CaStatus>(),
        post("/v1/ca/rotation/finish", ADMINS, ca::finish_rotation, "Drop the old CA")
            .takes::<api::FinishRotation>().gives::<api::CaStatus>(),
    ];
    routes.extend(super::dashboard::routes());
    routes
}

async fn health(server: State) -> Answer<api::Health> {
    monitoring::health(&server.monitor).await.map(Json)
}

async fn describe() -> impl IntoResponse {
    static TEXT: LazyLock<String> = LazyLock::new(|| format!("{:#}\n", openapi::document(&all())));
    ([(header::CONTENT_TYPE, "application/json")], TEXT.as_str())
}

async fn scrape(server: State) -> Result<Response, ApiError> {
    metrics::scrape(&server.monitor).await
}
