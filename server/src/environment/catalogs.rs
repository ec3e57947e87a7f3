//! Compiles a deployment's catalogs, and remembers enough of each to say later that it is unchanged.
//!
//! Invariant: reuse is exact. A node is told that its catalog is unchanged only if a compile would
//! give those very bytes. No catalog is kept, so a node costs a few hundred bytes. One that asks
//! about other nodes is compiled every time.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use cm_api::{CatalogRequest, CatalogText};
use cm_catalog::{Digest, NodeName};
use cm_compiler::{Compiled, FactsRead, Node, Snapshot};
use cm_diagnostic::Diagnostic;

use crate::context::Context;
use crate::store::{CatalogHash, ContentSet, Published, ResourceList, ResourceListId};

pub struct Catalogs {
    snapshot: Snapshot,
    revision: String,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    nodes: HashMap<NodeName, Remembered>,
    /// Nodes of one role share these.
    facts_read: Shared<FactsRead>,
    content: Shared<ContentSet>,
    published: Shared<Published>,
}

#[derive(Clone)]
struct Remembered {
    facts_read: Arc<FactsRead>,
    inputs: Digest,
    catalog: Digest,
    hash: CatalogHash,
    resources: ResourceListId,
    content: Arc<ContentSet>,
    published: Arc<Published>,
}

pub struct CompiledCatalog {
    /// None if it is the one that the node has cached.
    pub text: Option<CatalogText>,
    pub hash: CatalogHash,
    pub content: Arc<ContentSet>,
    /// None if they are the ones that are listed.
    pub resources: Option<ResourceList>,
    pub published: Arc<Published>,
}

impl Catalogs {
    pub fn new(snapshot: Snapshot, revision: String) -> Self {
        Self { snapshot, revision, memory: Mutex::default() }
    }

    /// The answer, if it needs no compile. A real run needs one unless its resources are `listed`.
    pub fn unchanged(
        &self,
        node: &Node,
        request: &CatalogRequest,
        listed: Option<&ResourceListId>,
    ) -> Option<CompiledCatalog> {
        let cached = request.cached_catalog.filter(|_| !request.facts_incomplete)?;
        let last =
            self.memory().nodes.get(node.name).filter(|last| last.catalog == cached)?.clone();
        let same_inputs = inputs(node, &last.facts_read).ok()? == last.inputs;
        (same_inputs && (request.noop || listed == Some(&last.resources))).then_some(
            CompiledCatalog {
                text: None,
                hash: last.hash,
                content: last.content,
                published: last.published,
                resources: None,
            },
        )
    }

    pub fn compile(
        &self,
        node: &Node,
        request: &CatalogRequest,
        listed: Option<&ResourceListId>,
    ) -> Result<CompiledCatalog, Vec<Diagnostic>> {
        let Compiled { mut catalog, warnings, facts_read, publication, asked_about_others, .. } =
            self.snapshot.compile(node)?;
        catalog.warnings = warnings;
        catalog.revision.clone_from(&self.revision);
        const ENCODING: &str = "cannot encode the catalog";
        let (hash, text) =
            CatalogHash::with_text(&catalog).context(ENCODING).map_err(|e| vec![e])?;
        let inputs = inputs(node, &facts_read).context(ENCODING).map_err(|e| vec![e])?;
        let digest = text.digest();
        let content = catalog.blobs().into_iter().map(|blob| blob.sha256).collect();
        let (list, resources) = ResourceList::of(&catalog, listed);
        let published = Published::new(node.environment, publication);
        let published = published.context("cannot encode the exports").map_err(|e| vec![e])?;

        let mut memory = self.memory();
        let published = memory.published.share(published);
        let (facts_read, content) =
            (memory.facts_read.share(facts_read), memory.content.share(content));
        let remembered = Remembered {
            facts_read,
            inputs,
            catalog: digest,
            hash,
            resources: list,
            content: content.clone(),
            published: published.clone(),
        };
        match asked_about_others {
            true => memory.nodes.remove(node.name),
            false => memory.nodes.insert(node.name.clone(), remembered),
        };
        Ok(CompiledCatalog {
            text: (request.cached_catalog != Some(digest)).then_some(text),
            hash,
            content,
            published,
            resources,
        })
    }

    fn memory(&self) -> std::sync::MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// All that the compile saw besides the snapshot and the node's name.
fn inputs(node: &Node, facts_read: &FactsRead) -> serde_json::Result<Digest> {
    let Node { name: _, facts, labels, environment, others: _, facts_incomplete: _ } = node;
    let mut inputs = facts_read.view(facts)?;
    serde_json::to_writer(&mut inputs, &(labels, environment))?;
    Ok(Digest::of(inputs))
}

/// One copy of each value that is in use.
struct Shared<T>(HashSet<Arc<T>>);

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self(HashSet::new())
    }
}

impl<T: Eq + Hash> Shared<T> {
    fn share(&mut self, value: T) -> Arc<T> {
        if let Some(known) = self.0.get(&value) {
            return known.clone();
        }
        if self.0.len() == self.0.capacity() {
            self.0.retain(|value| Arc::strong_count(value) > 1);
        }
        let value = Arc::new(value);
        self.0.insert(value.clone());
        value
    }
}
