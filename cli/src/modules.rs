//! The modules of modules.lock, as the commands see them.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use cm_client::Admin;
use cm_compiler::Snapshot;
use cm_diagnostic::Diagnostic;
use cm_git::{Git, Trees};
use cm_lookup::{Access, Mounts};
use cm_registry::api::Release;
use cm_registry::{Fetcher, Name, Project, Registry, RemoteRegistry, Version};

use crate::failure::{Failure, Outcome};
use crate::server::ServerArgs;

/// The sources of modules: the registry, git and the cache. The server is asked only when something
/// needs it.
pub struct ModuleSources<'a> {
    server: &'a ServerArgs,
    admin: OnceCell<Admin>,
    is_offline: bool,
}

impl<'a> ModuleSources<'a> {
    pub fn new(server: &'a ServerArgs) -> Self {
        Self { server, admin: OnceCell::new(), is_offline: false }
    }

    pub fn offline(self, is_offline: bool) -> Self {
        Self { is_offline, ..self }
    }

    pub fn fetcher(&self) -> Outcome<Fetcher<'_>> {
        let (git, cache) =
            (git()?.offline(self.is_offline), Trees::new(cache_dir()?.join("modules")));
        Ok(Fetcher { registry: self, git, cache, allows_local_git: true })
    }

    fn registry(&self) -> Outcome<RemoteRegistry<'_>> {
        if self.is_offline {
            return Err(Failure::new("the registry is needed, but cm is offline"));
        }
        if let Some(admin) = self.admin.get() {
            return Ok(RemoteRegistry::new(admin));
        }
        let admin = self.server.connect()?;
        Ok(RemoteRegistry::new(self.admin.get_or_init(|| admin)))
    }
}

impl Registry for ModuleSources<'_> {
    fn releases(&self, name: &Name) -> Result<Vec<Release>, Diagnostic> {
        self.registry()
            .and_then(|registry| Ok(registry.releases(name)?))
            .map_err(Failure::into_first)
    }

    fn archive(&self, name: &Name, version: &Version) -> Result<Vec<u8>, Diagnostic> {
        self.registry()
            .and_then(|registry| Ok(registry.archive(name, version)?))
            .map_err(Failure::into_first)
    }
}

pub fn git() -> Outcome<Git> {
    Ok(Git::new(cache_dir()?.join("git")))
}

pub fn project(repo: &Path) -> Outcome<Project> {
    Project::read(repo, &Access::local()).map_err(in_repo(repo))
}

/// Returns the installed modules, and fetches nothing. It fails if the lock is stale or not
/// installed.
pub fn installed(repo: &Path) -> Outcome<Mounts> {
    project(repo)?.installed().map_err(in_repo(repo))
}

/// Loads a revision in which nothing is installed, and fetches what its lock needs to the cache.
pub fn snapshot(repo: &Path, access: &Access, server: &ServerArgs) -> Outcome<Snapshot> {
    let project = Project::read(repo, access).map_err(in_repo(repo))?;
    let mounts = project.fetched(&ModuleSources::new(server).fetcher()?).map_err(in_repo(repo))?;
    Snapshot::load_with(repo, access, mounts).map_err(|errors| Failure::all(errors).in_repo(repo))
}

/// The `facts.d` of each module, in the order of the modules' names, as an agent has them.
pub fn fact_dirs(repo: &Path) -> Outcome<Vec<PathBuf>> {
    let mut dirs: Mounts =
        installed(repo)?.into_iter().map(|(name, dir)| (name, dir.join("facts.d"))).collect();
    let named = |dir: PathBuf| Some((dir.parent()?.file_name()?.to_str()?.to_owned(), dir));
    dirs.extend(cm_agent::facts::module_dirs(repo).into_iter().filter_map(named));
    // As on a server, the whole module path counts only in a repo that is Puppet's.
    if let Some(tree) = crate::puppet_repo::open(repo) {
        let homes = tree.modules()?.iter();
        dirs.extend(
            homes.map(|(name, home)| (name.clone(), tree.root().join(home).join("facts.d"))),
        );
    }
    Ok(dirs.into_values().filter(|dir| dir.is_dir()).collect())
}

pub fn in_repo(repo: &Path) -> impl Fn(Diagnostic) -> Failure {
    move |error| Failure::from(error).in_repo(repo)
}

fn cache_dir() -> Outcome<PathBuf> {
    let named = |name| std::env::var_os(name).filter(|dir| !dir.is_empty()).map(PathBuf::from);
    let shared = || named("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let dir = named("CM_CACHE_DIR").or_else(|| Some(shared()?.join("cm")));
    dir.ok_or_else(|| Failure::new("this user has no home for a cache").hint("set CM_CACHE_DIR"))
}
