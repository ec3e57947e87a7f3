//! Which nodes a deploy concerns: those whose catalogs would differ from the last that they got.

use std::sync::Arc;

use cm_api::OutdatedNodes;
use cm_catalog::{Catalog, NodeName};
use cm_compiler::OtherNodes;
use cm_diagnostic::Diagnostic;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Deployment, Environments, StoredNodes};
use crate::error::ApiError;
use crate::store::CatalogHash;

/// The node's catalog from its stored facts, if it has any. Nothing is published or recorded.
pub async fn compile_stored(
    environments: &Arc<Environments>,
    deployment: Arc<Deployment>,
    name: NodeName,
) -> Result<Option<Result<Catalog, Vec<Diagnostic>>>, ApiError> {
    let (enrolment, facts) =
        (environments.store.enrolment(&name).await?, environments.store.latest_facts(&name).await?);
    let (Some(enrolment), Some((facts, is_incomplete))) = (enrolment, facts) else {
        return Ok(None);
    };
    let stored = StoredNodes::new(environments);
    let others: Arc<dyn OtherNodes> = stored.clone();
    let compile = move || {
        let node = deployment.node(&name, (&facts, is_incomplete), &enrolment.labels, &others);
        deployment.snapshot.compile(&node).map(|it| Catalog { warnings: it.warnings, ..it.catalog })
    };
    let compiled = environments.compiles.run(compile).await?;
    stored.check()?;
    Ok(Some(compiled))
}

/// Gives one page of nodes, by name. A node whose catalog no longer compiles is among them, and one
/// that never ran is not.
pub async fn outdated(
    environments: &Arc<Environments>,
    environment: &str,
    after: &str,
    limit: u32,
) -> Result<OutdatedNodes, ApiError> {
    let deployment = super::current(environments, environment).await?;
    let names = environments.store.usually_in(environment, after, limit).await?;
    let next = if names.len() == limit as usize { names.last().cloned() } else { None };
    let checks = stream::iter(names).map(|name| check(environments, deployment.clone(), name));
    let found: Vec<_> =
        checks.buffered(environments.settings.compile_threads).try_collect().await?;
    Ok(OutdatedNodes { nodes: found.into_iter().flatten().collect(), next })
}

async fn check(
    environments: &Arc<Environments>,
    deployment: Arc<Deployment>,
    name: NodeName,
) -> Result<Option<NodeName>, ApiError> {
    let is_outdated = match compile_stored(environments, deployment, name.clone()).await? {
        None => false,
        Some(Err(_)) => true,
        Some(Ok(catalog)) => {
            let (hash, _) = CatalogHash::with_text(&catalog).map_err(ApiError::internal)?;
            !environments.store.was_served(&name, hash).await?
        }
    };
    Ok(if is_outdated { Some(name) } else { None })
}
