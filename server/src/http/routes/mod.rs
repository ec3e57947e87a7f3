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

use std::sync::Arc;

use axum::Json;
use cm_api::Health;
pub(super) use queries::known;

use super::table::{BEARERS, MONITORS, *};
use crate::error::ApiError;
use crate::http::Server;
use crate::monitoring::{self, metrics};

type State = axum::extract::State<Arc<Server>>;
type Answer<T> = Result<Json<T>, ApiError>;

const BYTES: &str = "application/octet-stream";

#[rustfmt::skip]
pub(super) fn all() -> Vec<Route> {
    let mut routes = vec![
        get("/healthz", MONITORS, health, "Say whether the server is up").gives("Health"),
        get("/v1/openapi.json", ANYONE, super::openapi::serve, "Describe these routes").gives("object"),
        get("/metrics", READERS, scrape, "Give metrics for Prometheus").gives(metrics::MEDIA_TYPE),

        // Runs
        post("/v1/catalog", NODES, catalog::compile, "Compile the caller's catalog")
            .takes("CatalogRequest").gives("CatalogAnswer").repeatable(),
        get("/v1/content/{digest}", NODES, content::fetch, "Fetch a file of the caller's catalog")
            .gives(BYTES),
        post("/v1/reports", NODES, node::report, "Deliver a report")
            .query(&["age_ms"]).takes("Report").repeatable(),
        post("/v1/disabled", NODES, node::disabled, "Say why the caller makes no runs, or that it does again")
            .takes("Disabling").repeatable(),

        // Nodes
        get("/v1/nodes", READERS, queries::nodes, "List nodes")
            .query(&["name", "status", "environment", "class", "fact", "label", "resource", "failure",
                     "silent", "after", "limit"]).gives("[NodeSummary]"),
        get("/v1/nodes/{name}", READERS, queries::node, "Show a node and its facts")
            .gives("NodeDetail"),
        get("/v1/nodes/{name}/reports", READERS, queries::reports, "List a node's reports")
            .query(&["after", "limit"]).gives("[StoredReport]"),
        get("/v1/nodes/{name}/resources", READERS, queries::resources_of, "List a node's resources")
            .query(&["after", "limit"]).gives("[NodeResource]"),
        get("/v1/resources", READERS, queries::nodes_with, "List the nodes that have a resource")
            .query(&["resource", "after", "limit"]).gives("[NodeResource]"),

        // What nodes see of each other
        get("/v1/published/nodes", READERS, published::nodes, "List the nodes that `nodes()` finds")
            .query(&["environment", "class"]).gives("[Neighbour]"),
        get("/v1/published/exports", READERS, published::exports, "List what `collect()` finds")
            .query(&["environment", "define", "class"]).gives("[Export]"),
        post("/v1/nodes/{name}/retire", PROVISIONERS, published::retire, "Take a node out of the fleet")
            .gives("Retired"),

        // Push
        post("/v1/pushes", OPERATORS, pushes::start, "Have daemons run now")
            .takes("PushRequest").gives("Push"),
        get("/v1/pushes/{id}", READERS, pushes::show, "Show a push, or wait for its news")
            .query(&["after"]).gives("Push"),
        post("/v1/pushes/{id}/stop", OPERATORS, pushes::stop, "Skip the nodes that have not begun")
            .gives("Push"),
        get("/v1/outdated", OPERATORS, pushes::outdated, "List the nodes whose catalogs have changed")
            .query(&["environment", "after", "limit"]).gives("OutdatedNodes"),
        get("/v1/orders", NODES, pushes::next_order, "Wait for an order to run").gives("Order?"),
        post("/v1/orders/{id}", NODES, pushes::answer_order, "Take an order, or give its result")
            .takes("OrderProgress").repeatable(),

        // Environments
        post("/v1/deploy", OPERATORS, environments::deploy, "Deploy the repo")
            .takes("DeployRequest").gives("Deployed"),
        get("/v1/environments", READERS, environments::list, "List environments")
            .gives("[EnvironmentSummary]"),
        post("/v1/nodes/{name}/environment", OPERATORS, environments::pin, "Pin a node")
            .takes("Pin").gives("NodeSummary"),
        get("/v1/sources", OPERATORS, environments::sources, "List an environment's files")
            .query(&["environment"]).gives("Sources"),
        get("/v1/sources/file", OPERATORS, environments::source_file, "Fetch one of those files")
            .query(&["environment", "digest"]).gives(BYTES),
        post("/v1/webhook", BEARERS, webhook::pushed, "Have the server poll its git repo"),

        // The certificates of services
        post("/v1/certificates", NODES, certificates::sign, "Have a certificate of the caller's catalog signed")
            .takes("SigningRequest").gives("Signed"),
        post("/v1/certificates/confirm", NODES, certificates::confirm, "Say that one has followed a CA's rotation")
            .takes("Confirmation"),
        get("/v1/certificates", READERS, certificates::list, "List the certificates of services")
            .gives("[ServiceCertificate]"),
        post("/v1/certificates/forget", OPERATORS, certificates::forget, "Take one off that list")
            .takes("HeldCertificate"),
        get("/v1/certificate-authorities", READERS, certificates::authorities, "List the named CAs")
            .gives("[NamedCa]"),
        get("/v1/certificate-authorities/{ca}/trust", NODES, certificates::trust, "Say what to trust for a CA")
            .gives("CaTrust"),
        post("/v1/certificate-authorities/{ca}/import", ADMINS, certificates::import, "Give a CA an existing key")
            .takes("CaImport").gives("NamedCa"),
        post("/v1/certificate-authorities/{ca}/rotate", ADMINS, certificates::rotate, "Take a step of a CA's rotation")
            .takes("CaRotation").gives("NamedCa"),

        // Rollouts
        post("/v1/rollouts/{group}/slot", NODES, rollouts::slot, "Ask for, renew or give back a slot")
            .takes("SlotRequest").gives("SlotAnswer").repeatable(),
        get("/v1/rollouts", READERS, rollouts::list, "List rollout groups").gives("[RolloutStatus]"),
        post("/v1/rollouts/{group}/pause", OPERATORS, rollouts::pause, "Pause a rollout")
            .takes("RolloutOrder").gives("RolloutStatus"),
        post("/v1/rollouts/{group}/resume", OPERATORS, rollouts::resume, "Resume a rollout")
            .takes("RolloutOrder").gives("RolloutStatus"),

        // The registry
        get("/v1/modules", MODULE_READERS, modules::search, "Search the registry")
            .query(&["q"]).gives("[Release]"),
        post("/v1/modules", PUBLISHERS, modules::publish, "Publish a module")
            .takes("PublishRequest").gives("Published"),
        get("/v1/modules/{name}", MODULE_READERS, modules::releases, "List a module's releases")
            .gives("[Release]"),
        get("/v1/modules/{name}/{version}/archive", MODULE_READERS, modules::archive, "Fetch a release")
            .gives("application/gzip"),
        post("/v1/modules/{name}/{version}/yank", PUBLISHERS, modules::yank, "Yank a release")
            .takes("YankRequest").gives("Release"),

        // Operators
        get("/v1/operators", ADMINS, operators::list, "List operators").gives("[Operator]"),
        post("/v1/operators", ADMINS, operators::create, "Make an operator's credential")
            .takes("OperatorRequest").gives("OperatorCreated"),
        post("/v1/operators/{name}/revoke", ADMINS, operators::revoke, "Lock an operator out")
            .gives("Revoked"),
        post("/v1/admin/replace", ADMINS, operators::replace_admin, "Replace admin.yaml")
            .gives("Revoked"),
        get("/v1/audit", READERS, operators::audit, "Read the audit log, newest first")
            .query(&["actor", "action", "subject", "since", "after", "limit"]).gives("[AuditEntry]"),

        // The CA
        post("/v1/tokens", PROVISIONERS, ca::create_token, "Make an enrolment token")
            .takes("TokenRequest").gives("TokenCreated"),
        get("/v1/nodes/{name}/enrolment", PROVISIONERS, ca::enrolment, "Say whether a name is in use")
            .gives("NameInUse"),
        post("/v1/enrol", BEARERS, ca::enrol, "Ask for a node's first certificate")
            .takes("EnrolRequest").gives("Issued"),
        post("/v1/renew", CLIENTS, ca::renew, "Renew the caller's certificate").gives("Issued"),
        post("/v1/nodes/{name}/revoke", OPERATORS, ca::revoke, "Lock a node out")
            .gives("Revoked"),
        get("/v1/ca", READERS, ca::status, "Show the CA, its rotation and what expires")
            .gives("CaStatus"),
        get("/v1/ca/cert.pem", ANYONE, ca::bundle, "Fetch the CA's certificates").gives(ca::PEM),
        get("/v1/ca/crl.pem", ANYONE, ca::crl, "Fetch the CRLs").gives(ca::PEM),
        get("/v1/ca/certificates", READERS, ca::certificates, "List nodes' certificates")
            .query(&["after", "limit"]).gives("[NodeKey]"),
        get("/v1/ca/requests", READERS, ca::requests, "List the keys that wait to be signed")
            .gives("[NodeKey]"),
        post("/v1/ca/requests/{name}/sign", OPERATORS, ca::sign, "Sign a request")
            .takes("Approval").gives("NodeKey"),
        post("/v1/ca/requests/{name}/clean", OPERATORS, ca::clean, "Drop a name's requests, and revoke it")
            .takes("CleanRequest").gives("Cleaned"),
        post("/v1/ca/rotation/start", ADMINS, ca::start_rotation, "Make the next CA")
            .gives("CaStatus"),
        post("/v1/ca/rotation/finish", ADMINS, ca::finish_rotation, "Drop the old CA")
            .takes("FinishRotation").gives("CaStatus"),
    ];
    routes.extend(super::dashboard::routes());
    routes
}

async fn health(server: State) -> Answer<Health> {
    monitoring::health(&server.monitor).await.map(Json)
}

async fn scrape(server: State) -> Result<axum::response::Response, ApiError> {
    metrics::scrape(&server.monitor).await
}
