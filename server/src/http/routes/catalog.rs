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
use crate::store::{ContentSet, Enrolment, ResourceList, ResourceListId};

pub async fn compile(
    node: Node,
    server: State,
    headers: HeaderMap,
    Body(request): Body<CatalogRequest, { 4 * 1024 }>,
) -> Result<Response, Refusal> {
    let Enrolment { labels, pinned, resource_list } = enrolment(&server, &node.name).await?;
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

    let gzip = accepts_gzip(&headers);
    let asking = Asking { name: node.name, request, labels, resource_list, deployment, gzip };
    let (mut outcome, Asking { name, request, deployment, .. }) = match asking.unchanged() {
        Some(outcome) => (Ok(outcome), asking),
        None => server.compiles.run(move || (asking.compile(), asking)).await?,
    };
    // Facts that fail to compile are kept too: `cm compile` needs them to show why.
    let content = outcome.as_ref().ok().map(|(_, content, _)| content.clone());
    let resources = outcome.as_mut().ok().and_then(|(_, _, resources)| resources.take());
    tokio::try_join!(
        server.store.record_compile(&name, &request.facts, content, request.noop),
        server.store.record_resources(&name, resources),
    )?;
    outcome.map(|(response, ..)| response).map_err(|diagnostics| {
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
    /// The one that the store has for it.
    resource_list: Option<ResourceListId>,
    deployment: Arc<Deployment>,
    gzip: bool,
}

/// The response, the content that it lets the node fetch, and its resources if they are news.
type Outcome = (Response, Arc<ContentSet>, Option<ResourceList>);

impl Asking {
    fn unchanged(&self) -> Option<Outcome> {
        let (catalogs, listed) = (&self.deployment.catalogs, self.resource_list.as_ref());
        let unchanged = catalogs.unchanged(&self.node(), &self.request, listed)?;
        Some(self.respond(unchanged))
    }

    /// Blocks for some milliseconds.
    fn compile(&self) -> Result<Outcome, Vec<Diagnostic>> {
        Ok(self.respond(self.deployment.catalogs.compile(&self.node(), &self.request)?))
    }

    fn node(&self) -> cm_compiler::Node<'_> {
        self.deployment.node(&self.name, &self.request.facts, &self.labels)
    }

    fn respond(&self, CompiledCatalog { text, content, resources }: CompiledCatalog) -> Outcome {
        let resources = resources
            .filter(|list| !self.request.noop && Some(&list.id) != self.resource_list.as_ref());
        let Some(CatalogText(json)) = text else {
            let revision = self.deployment.revision().to_owned();
            return (
                Json(Unchanged { unchanged: true, revision }).into_response(),
                content,
                resources,
            );
        };
        let is_json = [(header::CONTENT_TYPE, "application/json")];
        let response = match self.gzip.then(|| gzip(&json)) {
            Some(Ok(packed)) => {
                (is_json, [(header::CONTENT_ENCODING, "gzip")], packed).into_response()
            }
            Some(Err(_)) | None => (is_json, json).into_response(),
        };
        (response, content, resources)
    }
}
