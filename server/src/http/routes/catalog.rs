//! `POST /v1/catalog`.

use std::sync::Arc;

use axum::Json;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use cm_catalog::NodeName;
use cm_catalog::api::{CatalogRequest, CatalogText, Code, Labels, Unchanged};
use cm_diagnostic::Diagnostic;

use super::State;
use super::node::enrolment;
use crate::environment::{CompiledCatalog, Deployment, assign};
use crate::http::Refusal;
use crate::http::body::Body;
use crate::http::caller::Node;
use crate::http::compression::{accepts_gzip, gzip};
use crate::store::{ContentSet, Enrolment};

pub async fn compile(
    node: Node,
    server: State,
    headers: HeaderMap,
    Body(request): Body<CatalogRequest, { 4 * 1024 }>,
) -> Result<Response, Refusal> {
    let Enrolment { labels, pinned } = enrolment(&server, &node.name).await?;
    let asked = request.environment.as_deref();
    // A mistyped name must not pass for a wish that is merely not granted.
    asked.map(|name| server.environments.must_exist(name)).transpose()?;
    // Taken once, so that the fact files, the catalog and its content are of one revision.
    let deployment = server.environments.serving(assign(
        &server.settings,
        &node.name,
        pinned.as_deref(),
        asked,
    ))?;
    if request.fact_files.is_some_and(|theirs| theirs != deployment.fact_files_digest) {
        let mut refusal = Refusal::new(Code::FactFilesOutdated, "the modules' facts have changed");
        refusal.0.fact_files = Some(deployment.fact_files.clone());
        return Err(refusal);
    }

    let asking =
        Asking { name: node.name, request, labels, deployment, gzip: accepts_gzip(&headers) };
    let (outcome, Asking { name, request, deployment, .. }) = match asking.unchanged() {
        Some(outcome) => (Ok(outcome), asking),
        None => server.compiles.run(move || (asking.compile(), asking)).await?,
    };
    // Facts that fail to compile are kept too: `cm compile` needs them to show why.
    let content = outcome.as_ref().ok().map(|(_, content)| content.clone());
    server.store.record_compile(&name, &request.facts, content, request.noop).await?;
    outcome.map(|(response, _)| response).map_err(|diagnostics| {
        let message = format!("the catalog of {name} does not compile");
        tracing::warn!("{message}");
        let mut refusal = Refusal::new(Code::CompileFailed, message).because(diagnostics);
        refusal.0.served = Some(deployment.served.clone());
        refusal
    })
}

struct Asking {
    name: NodeName,
    request: CatalogRequest,
    labels: Labels,
    deployment: Arc<Deployment>,
    gzip: bool,
}

/// The response, and the content that it lets the node fetch.
type Outcome = (Response, Arc<ContentSet>);

impl Asking {
    fn unchanged(&self) -> Option<Outcome> {
        let unchanged = self.deployment.catalogs.unchanged(&self.node(), &self.request)?;
        Some(self.respond(unchanged))
    }

    /// Blocks for some milliseconds.
    fn compile(&self) -> Result<Outcome, Vec<Diagnostic>> {
        Ok(self.respond(self.deployment.catalogs.compile(&self.node(), &self.request)?))
    }

    fn node(&self) -> cm_compiler::Node<'_> {
        self.deployment.node(&self.name, &self.request.facts, &self.labels)
    }

    fn respond(&self, CompiledCatalog { text, content }: CompiledCatalog) -> Outcome {
        let Some(CatalogText(json)) = text else {
            let revision = self.deployment.revision().to_owned();
            return (Json(Unchanged { unchanged: true, revision }).into_response(), content);
        };
        let is_json = [(header::CONTENT_TYPE, "application/json")];
        let response = match self.gzip.then(|| gzip(&json)) {
            Some(Ok(packed)) => {
                (is_json, [(header::CONTENT_ENCODING, "gzip")], packed).into_response()
            }
            Some(Err(_)) | None => (is_json, json).into_response(),
        };
        (response, content)
    }
}
