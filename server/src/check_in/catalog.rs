//! Gives a node its catalog, and records the request.

use std::sync::Arc;

use cm_api::{CatalogAnswer, CatalogRequest, Code, Labels, Unchanged};
use cm_catalog::{Digest, NodeName};
use cm_compiler::OtherNodes;
use cm_diagnostic::Diagnostic;

use super::CheckIns;
use crate::ca::enrolment_of;
use crate::environment::{CompiledCatalog, Deployment, StoredNodes, assign, current};
use crate::error::ApiError;
use crate::store::{CompileRecord, Enrolment, ResourceListId, Store};

/// After a compile `encode` runs on the compile's thread, so it may take time, as compression does.
pub async fn catalog<T: Send + 'static>(
    check_ins: &CheckIns,
    node: NodeName,
    request: CatalogRequest,
    encode: impl FnOnce(CatalogAnswer) -> T + Send + 'static,
) -> Result<T, ApiError> {
    let CheckIns { settings, store, environments, metrics } = check_ins;
    let Enrolment { labels, pinned, resource_list, publication, served, is_disabled } =
        enrolment_of(store, &node).await?;
    if is_disabled {
        store.set_disabled(&node, None).await?;
    }
    let (pinned, asked) = (pinned.as_deref(), request.environment.as_deref());
    if let Some(name) = pinned {
        environments.must_exist(name).map_err(|gone| {
            gone.hint(format!("{node} is pinned to it: `cm nodes set {node} --unpin` lifts that"))
        })?;
    }
    // A mistyped name is an error. An environment that is only closed to the node is not.
    if let Some(name) = asked {
        environments.must_exist(name)?;
    }
    // The deployment is taken once, so that the fact files, the catalog and its content are of one
    // revision.
    let deployment = current(environments, assign(settings, &node, pinned, asked)).await?;
    if request.fact_files.is_some_and(|theirs| theirs != deployment.fact_files_digest) {
        let mut refusal = ApiError::new(Code::FactFilesOutdated, "the modules' facts have changed");
        refusal.0.fact_files = Some(deployment.fact_files.clone());
        return Err(refusal);
    }

    let own_environment = assign(settings, &node, pinned, None);
    let publishes = !request.noop && own_environment == deployment.served.environment;
    let others = StoredNodes::new(environments);
    let job = CatalogJob {
        node,
        request,
        labels,
        resource_list,
        deployment,
        others: others.clone(),
        publishes,
        publication,
        served,
        store: store.clone(),
    };
    let (outcome, CatalogJob { node, request, deployment, .. }) = match job.unchanged() {
        Some(reused) => {
            metrics.catalog("reused");
            (Ok(job.answer(reused, encode)), job)
        }
        None => {
            let compile = move || (job.compile().map(|compiled| job.answer(compiled, encode)), job);
            let compiled = environments.compiles.run(compile).await?;
            metrics.catalog(if compiled.0.is_ok() { "compiled" } else { "failed" });
            compiled
        }
    };
    others.check()?;
    // Facts that fail to compile are kept too: `cm compile` needs them to show why.
    let (outcome, record) = match outcome {
        Ok((answer, record)) => (Ok(answer), record),
        Err(diagnostics) => {
            let facts_incomplete = request.facts_incomplete;
            (Err(diagnostics), CompileRecord { facts_incomplete, ..CompileRecord::default() })
        }
    };
    store.record_compile(&node, &request.facts, record).await?;
    outcome.map_err(|diagnostics| {
        let message = format!("the catalog of {node} does not compile");
        let environment = &deployment.served.environment;
        tracing::warn!(node = node.as_str(), environment, "{message}");
        let mut refusal = ApiError::new(Code::CompileFailed, message).because(diagnostics);
        refusal.0.served = Some(deployment.served.clone());
        refusal
    })
}

/// All that a compile's thread needs to answer one request.
struct CatalogJob {
    node: NodeName,
    request: CatalogRequest,
    labels: Labels,
    /// The list of resources that the store has for the node.
    resource_list: Option<ResourceListId>,
    deployment: Arc<Deployment>,
    others: Arc<dyn OtherNodes>,
    /// Whether this is a real run in the node's own environment.
    publishes: bool,
    /// The id of what the node has published so far.
    publication: Option<String>,
    /// The keyed hash of the node's latest catalog, unless that was a noop.
    served: Option<Digest>,
    store: Arc<Store>,
}

impl CatalogJob {
    fn unchanged(&self) -> Option<CompiledCatalog> {
        let listed = self.resource_list.as_ref();
        self.deployment.catalogs.unchanged(&self.input(), &self.request, listed)
    }

    /// Blocks for some milliseconds.
    fn compile(&self) -> Result<CompiledCatalog, Vec<Diagnostic>> {
        let listed = self.resource_list.as_ref();
        self.deployment.catalogs.compile(&self.input(), &self.request, listed)
    }

    fn input(&self) -> cm_compiler::Node<'_> {
        let facts = (&self.request.facts, self.request.facts_incomplete);
        self.deployment.node(&self.node, facts, &self.labels, &self.others)
    }

    /// Gives the node's answer, and what the store is to record.
    fn answer<T>(
        &self,
        CompiledCatalog { text, content, published, resources, hash }: CompiledCatalog,
        encode: impl FnOnce(CatalogAnswer) -> T,
    ) -> (T, CompileRecord) {
        let CatalogRequest { noop, facts_incomplete, .. } = self.request;
        let publishes_news = self.publishes && self.publication.as_ref() != Some(&published.id);
        let hash = self.store.keyed_hash(hash);
        let record = CompileRecord {
            content: if self.served == Some(hash) { None } else { Some(content) },
            catalog_hash: Some(hash),
            resources: if noop { None } else { resources },
            noop,
            publishes_facts: self.publishes && !facts_incomplete,
            published: if publishes_news { Some(published) } else { None },
            facts_incomplete,
        };
        let answer = match text {
            Some(text) => CatalogAnswer::Catalog(text),
            None => {
                let revision = self.deployment.revision().to_owned();
                CatalogAnswer::Unchanged(Unchanged { unchanged: true, revision })
            }
        };
        (encode(answer), record)
    }
}
