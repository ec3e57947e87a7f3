//! Brings a target's commit into a repository, and touches neither its branches nor its files.

use cm_system::fs::Dir;
use tempfile::TempDir;

use super::repository::Repository;
use super::revision::{FETCHED, TRACKING, Target, fetched_name, is_full_id};
use crate::error::{Error, Result};
use crate::host::{Reader, Writer};

/// One `git fetch`.
struct FetchAttempt {
    /// `--depth` or `--unshallow`.
    history: Option<String>,
    refspecs: Vec<String>,
}

/// A repository that also sees what noop has fetched into a temporary directory.
pub struct TrialFetch<'a> {
    pub repository: Repository<'a>,
    pub commit: String,
    _objects: Option<TempDir>,
}

impl<'a> Repository<'a> {
    /// Fetches the target, and gives its commit. `remote` is `origin`, or the address that is to
    /// become it.
    pub fn fetch(&self, host: &mut Writer, remote: &str, target: &Target) -> Result<String> {
        let name = target.name().map_or_else(|| target.commit().to_owned(), fetched_name);
        if let (Target::Commit(_), Some(commit)) = (target, self.commit_of(host, &name)?) {
            return Ok(commit);
        }
        let mut failure = None;
        for FetchAttempt { history, refspecs } in self.attempts(host, target)? {
            let arguments = self.fetch_arguments(history.as_deref(), remote, &refspecs);
            match self.run(host, &arguments) {
                Err(error) => failure = Some(error),
                Ok(()) => {
                    let Some(commit) = self.commit_of(host, &name)? else { continue };
                    if self.depth().is_some() && history != self.depth() {
                        host.messages.warn_of_resource(
                            "all history was fetched in spite of `depth`, as the commit could not \
                             be fetched by itself: give its full id, or a tag"
                                .into(),
                        );
                    }
                    return Ok(commit);
                }
            }
        }
        Err(failure.unwrap_or_else(|| not_found(target)))
    }

    /// Fetches without writing to the repository. Gives `None` if a dry run cannot find the commit.
    pub fn try_fetch(
        &self,
        host: &Reader,
        remote: &str,
        target: &Target,
    ) -> Result<Option<TrialFetch<'a>>> {
        if let Some(commit) = self.commit_of(host, target.commit())? {
            return Ok(Some(TrialFetch { repository: self.clone(), commit, _objects: None }));
        }
        #[expect(clippy::disallowed_methods, reason = "noop may fetch into a temporary place")]
        let objects =
            tempfile::Builder::new().prefix("cm-git-").permissions(private()).tempdir()?;
        let (parent, name) = Dir::holding(objects.path())?;
        if let Some(found) = parent.metadata(name)? {
            #[expect(
                clippy::disallowed_methods,
                reason = "it is a temporary directory of this run"
            )]
            parent.set_permissions(name, &found, self.owner())?;
        }
        let repository = self
            .clone()
            .with_env("GIT_ALTERNATE_OBJECT_DIRECTORIES", self.git_path(host, "objects")?)
            .with_env("GIT_OBJECT_DIRECTORY", objects.path());
        let mut has_answered = false;
        for FetchAttempt { refspecs, .. } in self.attempts(host, target)? {
            // A dry run downloads the objects, and writes no ref.
            let mut arguments = self.fetch_arguments(Some("--dry-run"), remote, &refspecs);
            arguments.splice(1..1, ["--no-auto-gc", "--no-write-commit-graph", "--no-tags"]);
            has_answered |= host.query(repository.git(&arguments))?.success();
            if let Some(commit) = repository.commit_of(host, target.commit())? {
                return Ok(Some(TrialFetch { repository, commit, _objects: Some(objects) }));
            }
        }
        // A shallow repository may lack only the older history, which a dry run cannot add.
        if has_answered && target.name().is_none() && !self.is_shallow(host)? {
            return Err(not_found(target));
        }
        Ok(None)
    }

    fn depth(&self) -> Option<String> {
        let depth = if self.is_submodule { None } else { self.declared.depth };
        depth.map(|depth| format!("--depth={depth}"))
    }

    fn is_shallow(&self, host: &Reader) -> Result<bool> {
        Ok(self.git_path(host, "shallow")?.exists())
    }

    /// The ways to get the target, cheapest first.
    fn attempts(&self, host: &Reader, target: &Target) -> Result<Vec<FetchAttempt>> {
        let attempt = |history, refspec| FetchAttempt { history, refspecs: vec![refspec] };
        let id = match target {
            Target::Ref { name, .. } => {
                return Ok(vec![attempt(self.depth(), format!("+{name}:{}", fetched_name(name)))]);
            }
            Target::Commit(id) => id,
        };
        // Not every server gives out a commit by its id, and none by a part of it.
        let by_id = if is_full_id(id) { Some(attempt(self.depth(), id.clone())) } else { None };
        let is_shallow = self.is_shallow(host)?;
        let everything = FetchAttempt {
            history: if is_shallow { Some("--unshallow".to_owned()) } else { None },
            refspecs: vec![
                format!("+refs/heads/*:{TRACKING}*"),
                format!("+refs/tags/*:{FETCHED}/tags/*"),
            ],
        };
        let mut attempts: Vec<FetchAttempt> = by_id.into_iter().chain([everything]).collect();
        if self.depth().is_none() && !is_shallow {
            attempts.reverse();
        }
        Ok(attempts)
    }

    fn fetch_arguments<'s>(
        &self,
        option: Option<&'s str>,
        remote: &'s str,
        refspecs: &'s [String],
    ) -> Vec<&'s str> {
        // Pruning lets a branch `fix/login` take the place of a deleted `fix`.
        let mut arguments =
            vec!["fetch", "--quiet", "--no-recurse-submodules", "--prune", "--refmap="];
        arguments.extend(self.remote_options());
        arguments.extend(option.into_iter().chain(["--", remote]));
        arguments.extend(refspecs.iter().map(String::as_str));
        arguments
    }
}

fn private() -> std::fs::Permissions {
    std::os::unix::fs::PermissionsExt::from_mode(0o700)
}

fn not_found(target: &Target) -> Error {
    Error::new(format!("its `source` has no branch, tag or single commit `{target}`"))
}
