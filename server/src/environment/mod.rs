//! What is served, and deploying new revisions of it.
//!
//! Invariants: a [`Deployment`] never changes, and all the content that it names is in the content
//! store before any node sees it. A refused deploy leaves the last good one serving. Only a fetch
//! that succeeded removes an environment, and never `production`.

mod branches;
mod catalogs;
mod content;
mod deploy;
mod deployment;
mod images;
mod other_nodes;
mod outdated;
mod peers;
mod pins;
mod sources;
mod start;
mod trial_compiles;
mod watch;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use arc_swap::ArcSwap;
pub use catalogs::CompiledCatalog;
use cm_api::{Code, EnvironmentSummary, PRODUCTION, RefusedDeploy};
use cm_catalog::Digest;
use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_git::{Commit, Git, Mirror, RefName};
use content::ContentStore;
pub use content::content_path;
pub use deploy::deploy;
pub use deployment::Deployment;
use jiff::Timestamp;
pub use other_nodes::StoredNodes;
pub use outdated::{compile_stored, outdated};
pub use peers::current;
pub use pins::{assign, pin};
pub use sources::{SourceContent, source_file, sources};
pub use start::start;
use tokio::sync::{Mutex, MutexGuard, Notify};

use crate::compile_queue::CompileQueue;
use crate::context::Context;
use crate::error::ApiError;
use crate::settings::{Repo, Settings};
use crate::store::{EnvironmentRecord, Store};

/// An unused checkout can be made again from the mirror.
const KEEP_UNUSED_CHECKOUTS: Duration = Duration::from_secs(86_400);

type Refused = Vec<Diagnostic>;

pub struct Environments {
    settings: Arc<Settings>,
    store: Arc<Store>,
    pub compiles: CompileQueue,
    origin: Origin,
    git: Git,
    all: ArcSwap<BTreeMap<String, Environment>>,
    content: ContentStore,
    /// The lock that is held while an environment or the content store changes.
    changing: Mutex<()>,
    /// What the last sweep found unused, and no deploy has used since.
    unused: ArcSwap<HashSet<Digest>>,
    /// A notification makes the server poll its remote now. Any number during one poll make one
    /// more.
    pub pushed: Notify,
    /// A signal for each change to `all`.
    changes: tokio::sync::watch::Sender<()>,
    /// How many changes of other servers this one has taken over.
    adopted: AtomicU64,
}

/// The held lock on changes. Only its holder can change what is served.
struct ChangeTurn<'a> {
    environments: &'a Arc<Environments>,
    _guard: MutexGuard<'a, ()>,
}

enum Origin {
    Directory(PathBuf),
    Git(Mirror),
}

#[derive(Clone, Default)]
struct Environment {
    /// What is served. There is nothing until a deploy succeeds.
    deployment: Option<Arc<Deployment>>,
    deployed: Option<Timestamp>,
    refused: Option<RefusedDeploy>,
    /// What the store had when this server last looked.
    stored: Option<EnvironmentRecord>,
    // The rest is only for git.
    branch: Option<RefName>,
    /// The last commit that was deployed successfully.
    commit: Option<Commit>,
    held: bool,
    /// The commits that were served before, newest first.
    earlier: Vec<Commit>,
    /// A commit that failed validation, which a poll need not try again.
    invalid: Option<Commit>,
}

impl Environments {
    pub async fn open(settings: Arc<Settings>, store: Arc<Store>) -> Result<Self, Diagnostic> {
        let git = Git::new(settings.state_dir.join("git")).timeout(settings.git_timeout);
        if !store.is_shared() {
            store.forget_shared_files().await.context("cannot read the environments")?;
        }
        let mut all = BTreeMap::from([(PRODUCTION.to_owned(), Environment::default())]);
        let origin = match &settings.repo {
            Repo::Directory(dir) => Origin::Directory(dir.clone()),
            Repo::Git(url) => {
                let records = store.environments().await.context("cannot read the environments")?;
                all.extend(records.into_iter().map(|(name, it)| (name, Environment::recorded(it))));
                Origin::Git(git.mirror(url))
            }
        };
        let content = ContentStore::open(settings.state_dir.join("content"))?;
        Ok(Self {
            compiles: CompileQueue::start(settings.compile_threads, settings.compile_queue)
                .context("cannot start threads")?,
            settings,
            store,
            origin,
            git,
            all: ArcSwap::from_pointee(all),
            content,
            changing: Mutex::default(),
            unused: ArcSwap::default(),
            pushed: Notify::new(),
            changes: tokio::sync::watch::Sender::new(()),
            adopted: AtomicU64::default(),
        })
    }

    /// Whether `production` has a revision to serve.
    pub fn is_deployed(&self) -> bool {
        self.serving(PRODUCTION).is_ok()
    }

    /// Whether other servers have a revision of `production` that this one cannot serve.
    pub fn is_behind(&self) -> bool {
        self.all.load().get(PRODUCTION).is_some_and(Environment::is_behind)
    }

    pub fn serving(&self, name: &str) -> Result<Arc<Deployment>, ApiError> {
        let all = self.all.load();
        let environment = all.get(name).ok_or_else(|| self.refuse_unknown(name))?;
        environment.deployment.clone().ok_or_else(|| {
            if environment.is_behind() {
                let message = format!("the server cannot load {name}; its log says why");
                return ApiError::new(Code::Unavailable, message);
            }
            let why = environment.refused.iter().flat_map(|refused| refused.diagnostics.clone());
            ApiError::new(Code::NotDeployed, format!("{name} has no valid revision"))
                .because(why.collect())
        })
    }

    pub fn must_exist(&self, name: &str) -> Result<(), ApiError> {
        if self.all.load().contains_key(name) { Ok(()) } else { Err(self.refuse_unknown(name)) }
    }

    /// The environments that have this file in a module's `facts.d`.
    pub fn with_fact_file(&self, digest: Digest) -> Vec<String> {
        let all = self.all.load();
        let having = all
            .iter()
            .filter(|(_, it)| it.deployment.as_ref().is_some_and(|it| it.has_fact_file(digest)));
        having.map(|(name, _)| name.clone()).collect()
    }

    pub fn summaries(&self) -> Vec<EnvironmentSummary> {
        let summary = |(name, environment): (&String, &Environment)| EnvironmentSummary {
            name: name.clone(),
            branch: environment.branch.as_ref().map(RefName::to_string),
            revision: environment.revision().map(str::to_owned),
            deployed: environment.deployed,
            held: environment.held,
            earlier: environment.earlier.iter().map(Commit::to_string).collect(),
            refused: environment.refused.clone(),
        };
        self.all.load().iter().map(summary).collect()
    }

    fn refuse_unknown(&self, name: &str) -> ApiError {
        let error = self.unknown(name);
        let mut refusal = ApiError::new(Code::UnknownEnvironment, &error.message);
        refusal.0.hint.clone_from(&error.hint);
        refusal
    }

    fn unknown(&self, name: &str) -> Diagnostic {
        let all = self.all.load();
        let default =
            all.get(PRODUCTION).and_then(|it| it.branch.as_ref()).filter(|it| it.as_str() == name);
        let hint = match (default, &self.origin) {
            (Some(_), _) => "the default branch is the environment `production`".into(),
            (_, Origin::Directory(_)) => "a directory is served as `production` alone".into(),
            _ => did_you_mean(name, all.keys()).unwrap_or(
                "`cm environments` lists them, and `cm deploy` looks for new branches".into(),
            ),
        };
        Diagnostic::error(format!("there is no environment {name:?}")).hint(hint)
    }

    /// Deploys run one at a time, each reading the repo in its turn, so the last one serves the newest.
    async fn turn(self: &Arc<Self>) -> ChangeTurn<'_> {
        ChangeTurn { environments: self, _guard: self.changing.lock().await }
    }

    fn get(&self, name: &str) -> Option<Environment> {
        self.all.load().get(name).cloned()
    }
}

impl ChangeTurn<'_> {
    /// Keeps the next sweep from removing this content.
    fn mark_used(&self, content: &HashSet<Digest>) {
        let unused = &self.environments.unused;
        unused.store(Arc::new(unused.load().difference(content).copied().collect()));
    }

    /// Replaces or removes an environment.
    fn put(&self, name: &str, environment: Option<Environment>) {
        let mut all = BTreeMap::clone(&self.environments.all.load());
        match environment {
            Some(environment) => all.insert(name.to_owned(), environment),
            None => all.remove(name),
        };
        self.environments.all.store(all.into());
        self.environments.changes.send_replace(());
    }
}

impl Environment {
    fn recorded(record: EnvironmentRecord) -> Self {
        let EnvironmentRecord { branch, commit, deployed, held, earlier, .. } = record.clone();
        let (deployed, stored) = (Some(deployed), Some(record));
        Self { branch, commit, deployed, held, earlier, stored, ..Self::default() }
    }

    /// Whether the store has the files of the environment's revision, and this server has not
    /// loaded them.
    fn is_behind(&self) -> bool {
        self.deployment.is_none() && self.stored.as_ref().is_some_and(|it| it.image.is_some())
    }

    fn revision(&self) -> Option<&str> {
        self.deployment.as_deref().map(Deployment::revision)
    }
}

/// Removes what two sweeps in a row found unused. One would not do: a catalog that is being
/// compiled from the revision before has not yet been recorded.
pub async fn remove_unused_content(environments: &Arc<Environments>) -> Result<(), Diagnostic> {
    let _turn = environments.turn().await;
    if !environments.is_deployed() {
        return Ok(());
    }
    let mut used =
        environments.store.content_in_use().await.context("cannot list the content in use")?;
    let in_catalogs = used.clone();
    let (all, checkouts) = (environments.all.load_full(), environments.git.trees());
    used.extend(all.values().flat_map(|it| &it.deployment).flat_map(|it| &it.content));
    let (shared, unused_before) = (environments.clone(), environments.unused.load_full());
    let unused = blocking(move || {
        all.values()
            .flat_map(|it| &it.commit)
            .for_each(|served| drop(checkouts.get(served.as_str())));
        checkouts.prune(KEEP_UNUSED_CHECKOUTS)?;
        shared.content.sweep(&used, &unused_before)
    })
    .await?;
    environments.unused.store(unused.into());
    let shared = environments.clone();
    if environments.store.is_shared() {
        blocking(move || images::sweep(&shared.store, &in_catalogs)).await
    } else {
        Ok(())
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Diagnostic> + Send + 'static,
) -> Result<T, Diagnostic> {
    tokio::task::spawn_blocking(work).await.context("the server failed")?
}
