//! The modules that a deploy needs: from this server's own registry, from git, or from its cache.

use std::time::Duration;

use cm_diagnostic::Diagnostic;
use cm_git::{Git, Trees};
use cm_lookup::Mounts;
use cm_registry::api::Release;
use cm_registry::{Fetcher, Name, Project, Registry, Version};
use tokio::runtime::Handle;

use crate::context::Context;
use crate::settings::{Repo, Settings};
use crate::store::Store;

/// An unused module can be unpacked again from the database or from its mirror.
const KEEP_UNUSED: Duration = Duration::from_secs(30 * 86_400);
const READING: &str = "cannot read the registry";

/// Fetches the modules of the project's lock. This blocks.
pub fn locked_modules(
    settings: &Settings,
    store: &Store,
    project: &Project,
    git: &Git,
) -> Result<Mounts, Diagnostic> {
    let allows_local_git = match &settings.repo {
        Repo::Directory(_) => true,
        Repo::Git(url) => url.is_local(),
    };
    let registry = &StoredRegistry(store, Handle::current());
    project.fetched(&Fetcher {
        registry,
        git: git.clone(),
        cache: cache(settings),
        allows_local_git,
    })
}

pub async fn prune_cache(settings: &Settings) -> Result<(), Diagnostic> {
    let cache = cache(settings);
    let pruned = tokio::task::spawn_blocking(move || cache.prune(KEEP_UNUSED)).await;
    pruned.context("cannot remove unused modules")?
}

fn cache(settings: &Settings) -> Trees {
    Trees::new(settings.state_dir.join("modules"))
}

struct StoredRegistry<'a>(&'a Store, Handle);

impl Registry for StoredRegistry<'_> {
    fn releases(&self, name: &Name) -> Result<Vec<Release>, Diagnostic> {
        self.1.block_on(self.0.releases(Some(name))).context(READING)
    }

    fn archive(&self, name: &Name, version: &Version) -> Result<Vec<u8>, Diagnostic> {
        let release = self.1.block_on(self.0.release(name, version)).context(READING)?;
        let release = release.ok_or_else(|| {
            Diagnostic::error(format!("this server's registry has no {name} {version}"))
                .hint("publish it here too, with `cm module publish`")
        })?;
        self.1.block_on(self.0.archive(release.sha256)).context(READING)
    }
}
