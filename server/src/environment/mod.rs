//! What is served, and deploying a new revision of it.
//!
//! Invariants: a [`Deployment`] never changes, and all the content that it names is in the content
//! store before any node sees it. A refused deploy leaves the last good one serving.

mod catalogs;
mod content;
mod missing_facts;
mod watch;

use std::collections::HashSet;
use std::sync::Arc;

use arc_swap::ArcSwap;
use cm_catalog::api::{Deployed, FactFiles, Labels};
use cm_catalog::{Digest, Facts, NodeName};
use cm_compiler::{Node, Snapshot};
use cm_diagnostic::Diagnostic;
use tokio::sync::Mutex;

use crate::settings::Settings;
use crate::{Context, Server};

use catalogs::Catalogs;
pub use catalogs::CompiledCatalog;
use content::ContentStore;
pub use watch::watch;

pub const PRODUCTION: &str = "production";

type Refused = Vec<Diagnostic>;

pub struct Environment {
    /// An error only until the first deploy that succeeds.
    current: ArcSwap<Result<Arc<Deployment>, Refused>>,
    pub content: ContentStore,
    /// Held while the content store changes. It holds what the last sweep found unused.
    changing: Mutex<HashSet<Digest>>,
}

pub struct Deployment {
    pub catalogs: Catalogs,
    revision: String,
    content: HashSet<Digest>,
    server_facts: Facts,
    pub fact_files: FactFiles,
    pub fact_files_digest: Digest,
}

impl Environment {
    pub fn open(settings: &Settings) -> Result<Self, Diagnostic> {
        Ok(Self {
            current: ArcSwap::from_pointee(Err(Vec::new())),
            content: ContentStore::open(settings.state_dir.join("content"))?,
            changing: Mutex::default(),
        })
    }

    pub fn current(&self) -> Result<Arc<Deployment>, Refused> {
        Result::clone(&self.current.load())
    }
}

impl Deployment {
    /// Gives the warnings too.
    fn load(server: &Server) -> Result<(Self, Vec<Diagnostic>), Refused> {
        let snapshot = Snapshot::load(&server.settings.repo, &server.settings.grants.access())?;
        let findings = snapshot.validate();
        if findings.iter().any(Diagnostic::is_error) {
            return Err(findings);
        }
        let mut content = HashSet::new();
        for file in snapshot.blobs() {
            let added =
                server.production.content.add(file.name(), file.blob.sha256, || file.open());
            added.map_err(|error| vec![error])?;
            content.insert(file.blob.sha256);
        }
        let fact_files = FactFiles(snapshot.fact_files().iter().cloned().collect());
        let server_facts =
            [("serverversion", env!("CARGO_PKG_VERSION")), ("environment", PRODUCTION)];
        let revision = server.authority.name_revision(snapshot.revision());
        let deployment = Self {
            fact_files_digest: fact_files.digest(),
            server_facts: server_facts.into_iter().map(|(k, v)| (k.into(), v.into())).collect(),
            fact_files,
            catalogs: Catalogs::new(snapshot, revision.clone()),
            revision,
            content,
        };
        Ok((deployment, findings))
    }

    pub fn revision(&self) -> &str {
        &self.revision
    }

    pub fn has_fact_file(&self, digest: Digest) -> bool {
        self.fact_files.0.iter().any(|file| file.digest == digest)
    }

    pub fn node<'a>(
        &'a self,
        name: &'a NodeName,
        facts: &'a Facts,
        labels: &'a Labels,
    ) -> Node<'a> {
        Node { name, facts, labels, environment: PRODUCTION, server_facts: &self.server_facts }
    }
}

/// Deploys run one at a time, each reading the repo in its turn, so the last one serves the newest.
pub async fn deploy(server: &Arc<Server>) -> Result<Deployed, Refused> {
    let environment = &server.production;
    let mut unused = environment.changing.lock().await;
    unused.clear();
    let previous = environment.current().ok().map(|serving| serving.revision().to_owned());
    let shared = server.clone();
    let loaded = tokio::task::spawn_blocking(move || Deployment::load(&shared)).await;
    match loaded.context("the deploy failed").unwrap_or_else(|error| Err(vec![error])) {
        Ok((deployment, warnings)) => {
            let revision = deployment.revision().to_owned();
            environment.current.store(Ok(deployment.into()).into());
            if previous.as_ref() != Some(&revision) {
                tracing::info!("{PRODUCTION} is now at {revision}");
            }
            Ok(Deployed { environment: PRODUCTION.into(), revision, previous, warnings })
        }
        Err(refusal) => {
            let errors = refusal.iter().map(|error| format!("\n{error}"));
            tracing::error!("the deploy is refused:{}", errors.collect::<String>());
            if previous.is_none() {
                environment.current.store(Err(refusal.clone()).into());
            }
            Err(refusal)
        }
    }
}

/// Removes what two sweeps in a row found unused. One would not do: a catalog that is being
/// compiled from the revision before has not yet been recorded.
pub async fn remove_unused_content(server: &Arc<Server>) -> Result<(), Diagnostic> {
    let mut unused = server.production.changing.lock().await;
    let Ok(serving) = server.production.current() else { return Ok(()) };
    let mut used = server.store.content_in_use().await.context("cannot list the content in use")?;
    used.extend(&serving.content);
    let (shared, doomed) = (server.clone(), std::mem::take(&mut *unused));
    let sweep = move || shared.production.content.sweep(&used, &doomed);
    *unused = tokio::task::spawn_blocking(sweep).await.context("cannot sweep the content")??;
    Ok(())
}
