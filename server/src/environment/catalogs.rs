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
use crate::store::{CatalogHash, ContentSet, ResourceList, ResourceListId, StoredPublication};

pub struct Catalogs {
    snapshot: Snapshot,
    revision: String,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    nodes: HashMap<NodeName, Remembered>,
    /// These values are interned, as nodes of one role have the same ones.
    facts_read: Interned<FactsRead>,
    content: Interned<ContentSet>,
    published: Interned<StoredPublication>,
}

#[derive(Clone)]
struct Remembered {
    facts_read: Arc<FactsRead>,
    inputs: Digest,
    catalog: Digest,
    hash: CatalogHash,
    resources: ResourceListId,
    content: Arc<ContentSet>,
    published: Arc<StoredPublication>,
}

pub struct CompiledCatalog {
    /// The catalog, unless the node has it cached.
    pub text: Option<CatalogText>,
    pub hash: CatalogHash,
    pub content: Arc<ContentSet>,
    /// The catalog's resources, unless the store already lists them for the node.
    pub resources: Option<ResourceList>,
    pub published: Arc<StoredPublication>,
}

impl Catalogs {
    pub fn new(snapshot: Snapshot, revision: String) -> Self {
        Self { snapshot, revision, memory: Mutex::default() }
    }

    /// Gives the answer if it needs no compile. A real run needs one unless the store has its
    /// resources `listed`.
    pub fn unchanged(
        &self,
        node: &Node,
        request: &CatalogRequest,
        listed: Option<&ResourceListId>,
    ) -> Option<CompiledCatalog> {
        if request.facts_incomplete {
            return None;
        }
        let cached = request.cached_catalog?;
        let last =
            self.memory().nodes.get(node.name).filter(|last| last.catalog == cached)?.clone();
        let same_inputs = inputs(node, &last.facts_read).ok()? == last.inputs;
        if !same_inputs || !request.noop && listed != Some(&last.resources) {
            return None;
        }
        let Remembered { hash, content, published, .. } = last;
        Some(CompiledCatalog { text: None, hash, content, published, resources: None })
    }

    pub fn compile(
        &self,
        node: &Node,
        request: &CatalogRequest,
        listed: Option<&ResourceListId>,
    ) -> Result<CompiledCatalog, Vec<Diagnostic>> {
        let Compiled { mut catalog, warnings, facts_read, publication, is_volatile, .. } =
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
        let published = StoredPublication::new(node.environment, publication);
        let published = published.context("cannot encode the exports").map_err(|e| vec![e])?;

        let mut memory = self.memory();
        let published = memory.published.intern(published);
        let (facts_read, content) =
            (memory.facts_read.intern(facts_read), memory.content.intern(content));
        let remembered = Remembered {
            facts_read,
            inputs,
            catalog: digest,
            hash,
            resources: list,
            content: content.clone(),
            published: published.clone(),
        };
        if is_volatile {
            memory.nodes.remove(node.name);
        } else {
            memory.nodes.insert(node.name.clone(), remembered);
        }
        Ok(CompiledCatalog {
            text: if request.cached_catalog == Some(digest) { None } else { Some(text) },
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
struct Interned<T>(HashSet<Arc<T>>);

impl<T> Default for Interned<T> {
    fn default() -> Self {
        Self(HashSet::new())
    }
}

impl<T: Eq + Hash> Interned<T> {
    fn intern(&mut self, value: T) -> Arc<T> {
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
