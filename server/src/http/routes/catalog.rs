//! `POST /v1/catalog`.

use std::sync::Arc;

use axum::Json;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use cm_api::{CatalogRequest, CatalogText, Code, Labels, Unchanged};
use cm_catalog::{Digest, NodeName};
use cm_compiler::OtherNodes;
use cm_diagnostic::Diagnostic;

use super::State;
use super::node::enrolment;
use crate::environment::{CompiledCatalog, Deployment, StoredNodes, assign, current};
use crate::error::ApiError;
use crate::http::Server;
use crate::http::body::Body;
use crate::http::caller::Node;
use crate::http::compression::{accepts_gzip, gzip};
use crate::store::{CompileRecord, Enrolment, ResourceListId};

pub async fn compile(
    node: Node,
    server: State,
    headers: HeaderMap,
    Body(request): Body<CatalogRequest, { 4 * 1024 }>,
) -> Result<Response, ApiError> {
    let Enrolment { labels, pinned, resource_list, publication, served, is_disabled } =
        enrolment(&server, &node.name).await?;
    if is_disabled {
        server.store.set_disabled(&node.name, None).await?;
    }
    let asked = request.environment.as_deref();
    pinned.as_deref().map(|name| server.environments.must_exist(name)).transpose().map_err(
        |gone| {
            gone.hint(format!(
                "{0} is pinned to it: `cm nodes set {0} --unpin` lifts that",
                node.name
            ))
        },
    )?;
    // A mistyped name must not pass for a wish that is merely not granted.
    asked.map(|name| server.environments.must_exist(name)).transpose()?;
    // Taken once, so that the fact files, the catalog and its content are of one revision.
    let deployment = current(
        &server.environments,
        assign(&server.settings, &node.name, pinned.as_deref(), asked),
    )
    .await?;
    if request.fact_files.is_some_and(|theirs| theirs != deployment.fact_files_digest) {
        let mut refusal = ApiError::new(Code::FactFilesOutdated, "the modules' facts have changed");
        refusal.0.fact_files = Some(deployment.fact_files.clone());
        return Err(refusal);
    }

    let own_environment = assign(&server.settings, &node.name, pinned.as_deref(), None);
    let publishes = !request.noop && own_environment == deployment.served.environment;
    let others = StoredNodes::new(&server.environments);
    let asking = Asking {
        name: node.name,
        request,
        labels,
        resource_list,
        deployment,
        others: others.clone(),
        publishes,
        publication,
        served,
        server: Arc::clone(&server),
        gzip: accepts_gzip(&headers),
    };
    let (outcome, Asking { name, request, deployment, .. }) = match asking.unchanged() {
        Some(outcome) => {
            server.monitor.metrics.catalog("reused");
            (Ok(outcome), asking)
        }
        None => {
            let compiled =
                server.environments.compiles.run(move || (asking.compile(), asking)).await?;
            server.monitor.metrics.catalog(if compiled.0.is_ok() { "compiled" } else { "failed" });
            compiled
        }
    };
    others.check()?;
    // Facts that fail to compile are kept too: `cm compile` needs them to show why.
    let (outcome, record) = match outcome {
        Ok((response, record)) => (Ok(response), record),
        Err(diagnostics) => {
            let facts_incomplete = request.facts_incomplete;
            (Err(diagnostics), CompileRecord { facts_incomplete, ..CompileRecord::default() })
        }
    };
    server.store.record_compile(&name, &request.facts, record).await?;
    outcome.map_err(|diagnostics| {
        let message = format!("the catalog of {name} does not compile");
        tracing::warn!(
            node = name.as_str(),
            environment = deployment.served.environment,
            "{message}"
        );
        let mut refusal = ApiError::new(Code::CompileFailed, message).because(diagnostics);
        refusal.0.served = Some(deployment.served.clone());
        refusal
    })
}

struct Asking {
    name: NodeName,
    request: CatalogRequest,
    labels: Labels,
    /// The one that the store has for it.
    resource_list: Option<ResourceListId>,
    deployment: Arc<Deployment>,
    others: Arc<dyn OtherNodes>,
    /// Whether this is a real run in the node's own environment.
    publishes: bool,
    /// The id of what it has published so far.
    publication: Option<String>,
    /// As in its [`Enrolment`].
    served: Option<Digest>,
    server: Arc<Server>,
    gzip: bool,
}

type Outcome = (Response, CompileRecord);

impl Asking {
    fn unchanged(&self) -> Option<Outcome> {
        let (catalogs, listed) = (&self.deployment.catalogs, self.resource_list.as_ref());
        let unchanged = catalogs.unchanged(&self.node(), &self.request, listed)?;
        Some(self.respond(unchanged))
    }

    /// Blocks for some milliseconds.
    fn compile(&self) -> Result<Outcome, Vec<Diagnostic>> {
        let (catalogs, listed) = (&self.deployment.catalogs, self.resource_list.as_ref());
        Ok(self.respond(catalogs.compile(&self.node(), &self.request, listed)?))
    }

    fn node(&self) -> cm_compiler::Node<'_> {
        self.deployment.node(
            &self.name,
            (&self.request.facts, self.request.facts_incomplete),
            &self.labels,
            &self.others,
        )
    }

    fn respond(
        &self,
        CompiledCatalog { text, content, published, resources, hash }: CompiledCatalog,
    ) -> Outcome {
        let is_new = self.publishes && self.publication.as_ref() != Some(&published.id);
        let hash = self.server.store.keyed_hash(hash);
        let record = CompileRecord {
            content: (self.served != Some(hash)).then_some(content),
            catalog_hash: Some(hash),
            resources: resources.filter(|_| !self.request.noop),
            noop: self.request.noop,
            publishes_facts: self.publishes && !self.request.facts_incomplete,
            published: is_new.then_some(published),
            facts_incomplete: self.request.facts_incomplete,
        };
        let Some(json) = text.map(CatalogText::into_bytes) else {
            let revision = self.deployment.revision().to_owned();
            return (Json(Unchanged { unchanged: true, revision }).into_response(), record);
        };
        let is_json = [(header::CONTENT_TYPE, "application/json")];
        let response = match self.gzip.then(|| gzip(&json)) {
            Some(Ok(packed)) => {
                (is_json, [(header::CONTENT_ENCODING, "gzip")], packed).into_response()
            }
            Some(Err(_)) | None => (is_json, json).into_response(),
        };
        (response, record)
    }
}
