//! Turns modules.yaml into a lock that differs from the last one only where it must.

mod candidate;
mod conflict;
mod solver;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::BTreeMap;

use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_git::Reference;

use crate::wanted::{GitSource, Source, Want};
use crate::{Fetcher, Lock, Locked, Name, Project, Result, requires_of};
use candidate::Candidate;
use solver::Constraints;

/// The locked modules that may get a newer version although the locked one still fits.
#[derive(Clone, Copy)]
pub enum Update<'a> {
    Nothing,
    All,
    /// Only these modules. They may also take a tag that was moved, or a release whose checksum has
    /// changed.
    Only(&'a [Name]),
}

impl Update<'_> {
    fn includes(self, name: &Name) -> bool {
        matches!(self, Self::All) || self.names(name)
    }

    fn names(self, name: &Name) -> bool {
        matches!(self, Self::Only(names) if names.contains(name))
    }
}

impl Project {
    /// Asks the registry and git only about what the present lock does not settle.
    pub fn resolve(&self, update: Update, fetcher: &Fetcher) -> Result<Lock> {
        let locked = &self.lock.modules;
        if let Update::Only(names) = update
            && let Some(name) = names
                .iter()
                .find(|name| !locked.contains_key(name) && !self.wanted.modules.contains_key(name))
        {
            return Err(Diagnostic::error(format!("modules.lock has no module `{name}`"))
                .maybe_hint(did_you_mean(name.as_str(), locked.keys().map(Name::as_str))));
        }
        let mut constraints = Constraints::default();
        for (name, local) in self.locals()?.modules {
            let candidate =
                Candidate { version: local.version, requires: local.requires, locked: None };
            constraints.fixed.insert(name, candidate);
        }
        for (name, want) in &self.wanted.modules {
            match &want.source {
                Source::Registry(range) => {
                    drop(constraints.roots.insert(name.clone(), range.clone()))
                }
                Source::Path(path) => {
                    if let Some(candidate) = constraints.fixed.get_mut(name) {
                        candidate.locked = Some(Locked::Path { path: path.clone() });
                    }
                }
                Source::Git(source) => {
                    let found = self.resolve_git(name, want, source, update, fetcher);
                    let found = found.map_err(|error| error.note(format!("resolving `{name}`")))?;
                    constraints.fixed.insert(name.clone(), found.into());
                }
            }
        }
        let from_registry = locked.iter().filter(|(_, it)| matches!(it, Locked::Registry { .. }));
        for (name, old) in from_registry.filter(|(name, _)| !update.includes(name)) {
            constraints.preferred.insert(name.clone(), old.clone().into());
        }
        let solved = constraints.solve(fetcher.registry)?.into_iter();
        let modules: BTreeMap<_, _> =
            solved.filter_map(|(name, it)| Some((name, it.locked?))).collect();
        for (name, new) in modules.iter().filter(|(name, _)| !update.names(name)) {
            if let (
                Some(old @ Locked::Registry { sha256: was, .. }),
                Locked::Registry { sha256, .. },
            ) = (locked.get(name), new)
                && old.version() == new.version()
                && was != sha256
            {
                return Err(crate::fetch::mismatch(name, "the registry", *was, *sha256));
            }
        }
        Ok(Lock { modules })
    }

    fn resolve_git(
        &self,
        name: &Name,
        want: &Want,
        source: &GitSource,
        update: Update,
        fetcher: &Fetcher,
    ) -> Result<Locked> {
        let old = self.lock.modules.get(name).filter(|old| old.is_from(&want.source));
        if !update.includes(name)
            && let Some(old) = old
        {
            return Ok(old.clone());
        }
        let mirror = fetcher.mirror(source)?;
        let commit = match &source.reference {
            Reference::Commit(commit) => commit.clone(),
            reference => mirror.resolve(&mirror.fetch()?, reference)?,
        };
        if let (Reference::Tag(tag), Some(Locked::Git { commit: was, .. })) =
            (&source.reference, old)
            && *was != commit
            && !update.names(name)
        {
            return Err(Diagnostic::error(format!(
                "the tag {tag} of {} has been moved",
                source.shown
            ))
            .note(format!("it was locked at {}, and is now at {}", was.short(), commit.short()))
            .hint(format!("find out why; `cm module update {name}` accepts what is there now")));
        }
        let package = fetcher.export(source, &commit)?;
        let metadata = package.metadata(&format!("modules/{name}/module.yaml"), Some(name))?;
        Ok(Locked::Git {
            git: source.shown.clone(),
            full_ref: source.full_ref(),
            path: source.path.clone(),
            commit,
            sha256: package.checksum(),
            requires: requires_of(metadata.iter().flat_map(|it| &it.requires))?,
            version: metadata.and_then(|it| it.version),
        })
    }
}
