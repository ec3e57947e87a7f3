//! Finds out what a checkout needs, and refuses what would lose work.

use std::path::{Path, PathBuf};

use cm_catalog::report::Step;
use cm_catalog::types::{Git, GitEnsure};
use cm_catalog::{REDACTED, without_credentials};
use cm_system::fs::Kind;

use super::change::{Action, GitChange, Wanted};
use super::removal;
use super::repository::{Head, Repository};
use super::revision::{Revision, Target};
use super::submodules::SubmoduleChanges;
use crate::converge::Declared;
use crate::error::{Error, Result};
use crate::host::Reader;

#[derive(PartialEq)]
enum Found {
    /// There is nothing at the path, or an empty directory.
    Nothing,
    SomethingElse,
    Checkout,
}

fn look_at(path: &Path, host: &Reader) -> Result<Found> {
    let Some(entry) = host.files().entry(path)? else { return Ok(Found::Nothing) };
    if entry.kind != Kind::Directory {
        return Ok(Found::SomethingElse);
    }
    let names = host.files().names(&entry)?;
    Ok(if names.iter().any(|name| name == ".git") {
        Found::Checkout
    } else if names.iter().all(|name| name == "lost+found") {
        // A new file system has that one directory.
        Found::Nothing
    } else {
        Found::SomethingElse
    })
}

fn refuse_something_else(git: &Git, path: &Path, host: &Reader) -> Result<()> {
    if git.force != Some(true) {
        return Err(Error::new(
            "something other than a checkout is there: move it away, or give `force: true`",
        ));
    }
    if host.simulation().is_simulated(path) { Ok(()) } else { removal::check(path) }
}

pub fn absent(git: &Git, it: &Declared, host: &Reader) -> Result<Option<GitChange>> {
    let (path, mut losses) = (PathBuf::from(it.title), Vec::new());
    match look_at(&path, host)? {
        Found::Nothing => {
            let is_half_done = removal::hidden_name(&path).symlink_metadata().is_ok();
            return Ok(if is_half_done {
                Some(GitChange { path, action: Action::FinishRemoval, losses })
            } else {
                None
            });
        }
        Found::SomethingElse => refuse_something_else(git, &path, host)?,
        Found::Checkout => {
            removal::check(&path)?;
            let work = Repository::open(git, &path, host).and_then(|it| it.own_work(host));
            match work.map(|work| work.join(", ")) {
                Ok(work) if work.is_empty() => {}
                Ok(work) if git.force == Some(true) => losses.push(Step::set("discard", work)),
                Ok(work) => {
                    return Err(Error::new(format!(
                        "it holds files or commits that exist nowhere else ({work}): save them, or \
                         give `force: true`"
                    )));
                }
                // `force` also removes a checkout that is too damaged for git to read.
                Err(_) if git.force == Some(true) => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(Some(GitChange { path, action: Action::Remove, losses }))
}

pub fn present(git: &Git, it: &Declared, host: &Reader) -> Result<Option<GitChange>> {
    // The title may be a link to where the checkout is kept.
    let mut path = PathBuf::from(it.title);
    if let Ok(real) = host.files().resolve(&path)
        && host.files().entry(&real)?.is_some()
        && look_at(&real, host)? != Found::SomethingElse
    {
        path = real;
    }
    let revision = Revision::parse(git.revision.as_deref());
    let (found, resumes) = (look_at(&path, host)?, host.context.is_unfinished(it.resource));
    if found == Found::Checkout {
        let repository = Repository::open(git, &path, host)?;
        match repository.head(host) {
            Ok(head) => return update(&repository, head, &revision, resumes, host),
            // `git init` was cut short, and is run again.
            Err(_) if resumes && path.read_dir()?.count() == 1 => {}
            Err(error) => return Err(error),
        }
    }
    let replaces = found == Found::SomethingElse;
    if replaces {
        refuse_something_else(git, &path, host)?;
    }
    // Nothing is made or removed for a source that cannot be had.
    let answer = Repository::new(git, &path, host).and_then(|it| revision.resolve(&it, host));
    let target = to_wanted(git, &revision, answer, host)?;
    Ok(Some(GitChange { path, action: Action::Clone { target, replaces }, losses: Vec::new() }))
}

/// Turns the source's answer into a target or an error. Under noop, earlier resources may make the
/// key, the user or git itself, and may add to a source that is on this host.
fn to_wanted(
    git: &Git,
    revision: &Revision,
    answer: Result<Option<Target>>,
    host: &Reader,
) -> Result<Wanted> {
    let (error, may_pass) = match answer {
        Ok(Some(target)) => return Ok(Wanted::Known(target)),
        Ok(None) => {
            (revision.not_found(git), git.has_local_source() && host.simulation().is_uncertain())
        }
        Err(error) => (error, host.simulation().has_changes()),
    };
    if may_pass { Ok(Wanted::Unknown(error.to_string())) } else { Err(error) }
}

fn update(
    repository: &Repository,
    head: Head,
    revision: &Revision,
    resumes: bool,
    host: &Reader,
) -> Result<Option<GitChange>> {
    let (origin, source) = (repository.origin(host)?, repository.source());
    // A branch or tag of another repository may be any commit.
    let is_same_repository = origin.as_deref().is_some_and(|it| address(it) == address(source));
    let follows = repository.declared.ensure == Some(GitEnsure::Latest) || !is_same_repository;
    let stays =
        revision.pins(&head) || !follows && revision.is_checked_out(repository, &head, host)?;
    let mut wanted = None;
    if !stays {
        let answer = revision.resolve(repository, host);
        wanted = Some(to_wanted(repository.declared, revision, answer, host)?);
    }
    if let Some(Wanted::Known(target)) = &wanted {
        let is_there = target.is_at(&head)
            || target.name().is_none()
                && repository.commit_of(host, target.commit())? == head.commit
                && head.commit.is_some();
        // `present` has to know the revision next time without asking, so a new name is fetched.
        let needs_no_name = repository.declared.ensure == Some(GitEnsure::Latest)
            || target.name().is_none()
            || follows && revision.is_checked_out(repository, &head, host)?;
        if is_there && needs_no_name {
            wanted = None;
        }
    }
    let origin = if origin.as_deref() != Some(source) {
        Some((origin.unwrap_or_else(|| "none".into()), source.to_owned()))
    } else {
        None
    };

    let mut submodules = SubmoduleChanges::default();
    repository.observe_submodules(host, wanted.is_some(), &mut submodules)?;
    if origin.is_none() && wanted.is_none() && !submodules.is_stale && !resumes {
        return Ok(None);
    }
    let mut losses = submodules.steps;
    match &wanted {
        _ if !host.context.is_noop() => {}
        Some(Wanted::Known(target)) => {
            let remote = if origin.is_some() { source } else { "origin" };
            losses.extend(repository.simulate_switch(host, remote, target)?);
        }
        _ => losses.extend(repository.lock_step(&repository.stale_locks(host)?)),
    }
    let action = Action::Update { origin, revision: wanted.map(|it| (head, it)), resumes };
    Ok(Some(GitChange { path: repository.path.clone(), action, losses }))
}

/// An address without the parts that do not change which repository it is.
fn address(url: &str) -> String {
    let url = without_credentials(url).replace(&format!("{REDACTED}@"), "");
    url.trim_start_matches("file://").trim_end_matches('/').trim_end_matches(".git").to_owned()
}
