//! `POST /v1/catalog`.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use cm_catalog::api::{CatalogRequest, Code};

use super::State;
use super::node::labels;
use crate::environment::PRODUCTION;
use crate::http::Refusal;
use crate::http::body::Body;
use crate::http::caller::Node;

pub async fn compile(
    node: Node,
    server: State,
    Body(request): Body<CatalogRequest, { 4 * 1024 }>,
) -> Result<Response, Refusal> {
    if let Some(unknown) = request.environment.as_ref().filter(|name| *name != PRODUCTION) {
        let message = format!("there is no environment {unknown:?}");
        return Err(Refusal::new(Code::UnknownEnvironment, message)
            .hint(format!("this server has only `{PRODUCTION}`")));
    }
    let labels = labels(&server, &node.name).await?;
    // Taken once, so that the fact files, the catalog and its content are of one revision.
    let deployment = server.production.current().map_err(|diagnostics| {
        Refusal::new(Code::NotDeployed, "the server's repo is not valid").because(diagnostics)
    })?;
    if request.fact_files.is_some_and(|theirs| theirs != deployment.fact_files_digest) {
        let mut refusal = Refusal::new(Code::FactFilesOutdated, "the modules' facts have changed");
        refusal.0.fact_files = Some(deployment.fact_files.clone());
        return Err(refusal);
    }

    let name = node.name.clone();
    let compile = move || (deployment.compile(&name, &request, &labels), request);
    let (compiled, request) = server.compiles.run(compile).await?;

    // Facts that fail to compile are kept too: `cm compile` needs them to show why.
    let (json, content) = match compiled {
        Ok(catalog) => (Ok(catalog.json), Some(catalog.content)),
        Err(diagnostics) => (Err(diagnostics), None),
    };
    server.store.record_compile(&node.name, &request.facts, content, request.noop).await?;

    let json = json.map_err(|diagnostics| {
        let message = format!("the catalog of {} does not compile", node.name);
        tracing::warn!("{message}");
        Refusal::new(Code::CompileFailed, message).because(diagnostics)
    })?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
}
