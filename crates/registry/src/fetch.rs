//! Gets a locked module's files: from the cache if it can, and otherwise from their source.

use std::path::{Path, PathBuf};

use cm_catalog::Digest;
use cm_diagnostic::Diagnostic;
use cm_git::{Commit, Git, Mirror, Trees};
use semver::Version;

use crate::api::Release;
use crate::wanted::{GitSource, Source};
use crate::{Locked, Name, Package, Project, Result, failed};

/// A source of releases. Its archives are not trusted until they are checked against a checksum.
pub trait Registry {
    /// Returns the module's releases in any order, yanked ones too. A module that does not exist
    /// has none.
    fn releases(&self, name: &Name) -> Result<Vec<Release>>;

    fn archive(&self, name: &Name, version: &Version) -> Result<Vec<u8>>;
}

pub struct Fetcher<'a> {
    pub registry: &'a dyn Registry,
    pub git: Git,
    /// Unpacked modules, each named by its checksum.
    pub cache: Trees,
    /// Whether a `git` source may be a directory of this host. Whoever can push a branch to a
    /// server's remote repo should not get to read the server's other repositories.
    pub allows_local_git: bool,
}

impl Fetcher<'_> {
    /// The cache's directory for a module whose checksum is `sha256`, with the files verified.
    pub(crate) fn cached(
        &self,
        sha256: Digest,
        get: impl FnOnce() -> Result<Package>,
    ) -> Result<(PathBuf, Package)> {
        let key = sha256.to_string();
        if let Some(dir) = self.cache.get(&key) {
            match intact(&dir, sha256) {
                Some(package) => return Ok((real(&dir)?, package)),
                None => self.cache.remove(&key)?,
            }
        }
        let package = get()?;
        let dir = self.cache.get_or_make(&key, |dir| package.write_to(dir))?;
        Ok((real(&dir)?, package))
    }

    pub(crate) fn download(
        &self,
        project: &Project,
        name: &Name,
        locked: &Locked,
    ) -> Result<Package> {
        let source = project.wanted.modules.get(name).map(|want| &want.source);
        let (package, origin) = match (locked, source) {
            (Locked::Registry { version, .. }, _) => {
                (Package::from_archive(&self.registry.archive(name, version)?)?, "the registry")
            }
            (Locked::Git { commit, .. }, Some(Source::Git(source))) => {
                (self.export(source, commit)?, source.shown.as_str())
            }
            _ => return Err(Diagnostic::error("modules.yaml does not say where it comes from")),
        };
        match locked.sha256() {
            Some(expected) if expected != package.checksum() => {
                Err(mismatch(name, origin, expected, package.checksum()))
            }
            _ => Ok(package),
        }
    }

    pub(crate) fn mirror(&self, source: &GitSource) -> Result<Mirror> {
        if source.url.is_local() && !self.allows_local_git {
            return Err(Diagnostic::error(format!(
                "{} is a directory of the server",
                source.shown
            ))
            .hint("a repo that the server fetches from elsewhere must give its modules' URLs"));
        }
        Ok(self.git.mirror(&source.url))
    }

    pub(crate) fn export(&self, source: &GitSource, commit: &Commit) -> Result<Package> {
        let top = real(&self.mirror(source)?.export(commit)?)?;
        let path = source.path.as_deref().unwrap_or_default();
        let is_module = |dir: &PathBuf| {
            dir.starts_with(&top)
                && ["module.yaml", "manifests"].iter().any(|it| dir.join(it).exists())
        };
        let dir = top.join(path).canonicalize().ok().filter(is_module).ok_or_else(|| {
            let place = source.path.as_ref().map_or("at its top".into(), |it| format!("in {it}"));
            Diagnostic::error(format!("{} has no module {place}", source.shown))
                .note(format!(
                    "the commit {} has no module.yaml or manifests/ there",
                    commit.short()
                ))
                .hint("`path` beside `git` names the module's directory in the repository")
        })?;
        Package::from_dir(&dir)
    }
}

/// The files of `dir`, if they are those that `sha256` names.
pub(crate) fn intact(dir: &Path, sha256: Digest) -> Option<Package> {
    Package::from_dir(dir).ok().filter(|package| package.checksum() == sha256)
}

pub(crate) fn real(dir: &Path) -> Result<PathBuf> {
    dir.canonicalize().map_err(|error| failed(cm_system::Error::new("read", dir, error)))
}

pub(crate) fn mismatch(name: &Name, origin: &str, locked: Digest, found: Digest) -> Diagnostic {
    Diagnostic::error(format!("`{name}` from {origin} does not have the checksum in modules.lock"))
        .note(format!("locked: {locked}"))
        .note(format!("found:  {found}"))
        .hint(format!("find out why; `cm module update {name}` accepts what is there now"))
}

#[cfg(test)]
mod tests {
    use cm_lookup::Access;

    use super::*;
    use crate::resolve::tests::FakeRegistry;

    #[test]
    fn a_remote_repo_cannot_name_a_repository_of_the_server() {
        let dir = tempfile::tempdir().unwrap();
        let (git, cache) = (Git::new(dir.path()), Trees::new(dir.path().join("cache")));
        let fetcher =
            Fetcher { registry: &FakeRegistry(Vec::new()), git, cache, allows_local_git: false };
        let [commit, sha256] = [40, 64].map(|digits| "a".repeat(digits));
        for url in [format!("file://{}", dir.path().display()), "other.git".into()] {
            let pin =
                format!("source: git, git: '{url}', ref: HEAD, commit: {commit}, sha256: {sha256}");
            let write = |name: &str, entry: &str| {
                let text = format!("version: 1\nmodules: {{web: {{{entry}}}}}");
                std::fs::write(dir.path().join(name), text).unwrap();
            };
            write("modules.yaml", &format!("git: '{url}'"));
            write("modules.lock", &pin);
            let project = Project::read(dir.path(), &Access::walled()).unwrap();
            let error = project.fetched(&fetcher).unwrap_err();
            assert_eq!(error.message, format!("{url} is a directory of the server"));
        }
    }
}
