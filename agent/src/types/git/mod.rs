//! `git`: a checkout of one revision. Work that was done in it is lost only with `force`.

mod change;
mod fetch;
mod observe;
mod recovery;
mod removal;
mod repository;
mod revision;
mod submodules;
mod switch;
mod tree;
mod work;

use std::path::PathBuf;

use change::{Action, GitChange, Wanted};
use cm_catalog::types::{Git, ResourceType};
use repository::Repository;
use revision::Target;

use crate::change::Applied;
use crate::converge::{Converge, Declared};
use crate::error::{Error, Result};
use crate::host::{Reader, SimulatedHost, Writer};

/// The length of a commit's id in a repository that uses SHA-256.
const SHA256_ID: usize = 64;

impl Converge for Git {
    /// Each finding decides what git must be asked next, so observing already yields the change.
    type State = Option<GitChange>;
    type Change = GitChange;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Option<GitChange>> {
        if self.is_absent() {
            observe::absent(self, it, host)
        } else {
            observe::present(self, it, host)
        }
    }

    fn diff(&self, _: &Declared, change: Option<GitChange>) -> Result<Option<GitChange>> {
        Ok(change)
    }

    fn apply(&self, it: &Declared, change: &GitChange, host: &mut Writer) -> Result<Applied> {
        let path = &change.path;
        match &change.action {
            Action::Remove => removal::remove(path, host)?,
            Action::FinishRemoval => removal::finish(path, host)?,
            Action::Clone { target, replaces } => {
                let (repository, target) = (Repository::new(self, path, host)?, known(target)?);
                if *replaces {
                    removal::remove(path, host)?;
                }
                host.begin_steps(it.resource)?;
                create(&repository, target, host)?;
                update(&repository, it, Some(target), host)?;
            }
            Action::Update { revision, .. } => {
                let target = revision.as_ref().map(|(_, target)| known(target)).transpose()?;
                update(&Repository::open(self, path, host)?, it, target, host)?;
            }
        }
        host.end_steps(it.resource).map(|()| Applied::Done)
    }

    fn simulate(&self, _: &Declared, change: &GitChange, host: &mut SimulatedHost) {
        let inside = change.path.join(".git");
        let first_written = if change.path.is_dir() { &inside } else { &change.path };
        if let Err(error) = host.files().check_replaceable(first_written) {
            host.fail(error);
        }
        host.anything();
    }

    fn paths(&self, title: &str) -> Vec<PathBuf> {
        vec![title.into()]
    }
}

fn known(wanted: &Wanted) -> Result<&Target> {
    match wanted {
        Wanted::Known(target) => Ok(target),
        Wanted::Unknown(why) => Err(Error::new(why)),
    }
}

/// Makes an empty repository.
fn create(repository: &Repository, target: &Target, host: &mut Writer) -> Result<()> {
    host.create_directory(&repository.path, repository.owner())?;
    for lock in ["HEAD.lock", "config.lock"] {
        host.delete_file(&repository.path.join(".git").join(lock))?;
    }
    let format =
        if target.commit().len() == SHA256_ID { Some("--object-format=sha256") } else { None };
    let init = repository.git(&["init", "--quiet"]).args(format).arg(&repository.path);
    host.run_checked("git init", init)?;
    repository.set_origin(host)
}

fn update(
    repository: &Repository,
    it: &Declared,
    target: Option<&Target>,
    host: &mut Writer,
) -> Result<()> {
    repository.remove_stale_locks(host)?;
    let has_source = repository.origin(host)?.as_deref() == Some(repository.source());
    if let Some(target) = target {
        let remote = if has_source { "origin" } else { repository.source() };
        let switch = repository.prepare_switch(host, remote, target)?;
        repository.mark_submodules(host)?;
        host.begin_steps(it.resource)?;
        repository.switch(host, &switch)?;
    } else if repository.is_mid_switch(host)? {
        let leftovers = repository.leftovers(host, &repository.head(host)?, None)?;
        host.touched();
        repository.clear_leftovers(host, &leftovers)?;
        repository.end_switch(host)?;
    }
    // The address changes last, so that a failure before this point is not taken for success.
    if !has_source {
        host.begin_steps(it.resource)?;
        repository.set_origin(host)?;
        host.touched();
    }
    repository.update_submodules(host)
}
