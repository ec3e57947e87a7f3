//! `git`: a checkout of one revision. Work that was done in it is lost only with `force`.

mod checkout;

use std::path::{Path, PathBuf};

use cm_catalog::report::Step;
use cm_catalog::types::{Git, GitEnsure};
use cm_system::fs::{self, Dir, Kind, Permissions};

use crate::engine::{Applied, Change, Converge, Declared, Description, Sign};
use crate::host::{Error, Foresight, Reader, Result, Writer};
use checkout::{Checkout, Head};

pub enum Found {
    /// Nothing, an empty directory, or a first checkout that was cut short.
    Nothing,
    SomethingElse,
    Checkout(Seen),
}

pub struct Seen {
    origin: Option<String>,
    head: Head,
    /// Where it should be, if that is elsewhere.
    wanted: Option<String>,
    stale_submodules: bool,
    /// Only looked for if the checkout is to go.
    has_own_work: bool,
}

pub enum GitChange {
    Clone { revision: Option<String>, replaces: bool },
    Update { origin: Option<(String, String)>, revision: Option<(String, String)> },
    Remove,
}

impl Change for GitChange {
    fn describe(&self) -> Description {
        match self {
            Self::Clone { revision, replaces } => {
                let clone = Step { to: revision.clone(), ..Step::action("clone") };
                let remove = replaces.then(|| Step::action("remove").note("it is no checkout"));
                Description::new(Sign::Create, remove.into_iter().chain([clone]))
            }
            Self::Update { origin: None, revision: None } => {
                Description::new(Sign::Update, [Step::action("update submodules")])
            }
            Self::Update { origin, revision } => {
                let steps = [("source", origin), ("revision", revision)].into_iter();
                let steps = steps.filter_map(|(what, change)| {
                    change.as_ref().map(|(from, to)| Step::update(what, from, to))
                });
                Description::new(Sign::Update, steps)
            }
            Self::Remove => Description::new(Sign::Remove, [Step::action("remove")]),
        }
    }
}

impl Converge for Git {
    type State = Found;
    type Change = GitChange;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Found> {
        let (parent, name) = match Dir::holding(Path::new(it.title)) {
            Err(error) if error.is_not_found() => return Ok(Found::Nothing),
            opened => opened?,
        };
        let Some(found) = parent.metadata(name)? else { return Ok(Found::Nothing) };
        if found.kind != Kind::Directory {
            return Ok(Found::SomethingElse);
        }
        let names = parent.child(name)?.names()?;
        let is_absent = self.ensure == Some(GitEnsure::Absent);
        if names.is_empty() || host.is_unfinished(it.resource) && !is_absent {
            return Ok(Found::Nothing);
        }
        if !names.iter().any(|name| name == ".git") {
            return Ok(Found::SomethingElse);
        }
        if let Some(owner) = self.account()
            && host.user_id(owner)? != found.uid
        {
            return Err(Error::new(format!(
                "the checkout belongs to {}: hand it over with a `file` that has `owner` and \
                 `recurse`",
                host.user_name(found.uid)
            )));
        }
        let checkout = Checkout::new(self, it.title, host, Some(found))?;
        let head = checkout.head(host)?;
        let has_submodules =
            self.submodules != Some(false) && names.iter().any(|it| it == ".gitmodules");
        Ok(Found::Checkout(Seen {
            origin: checkout.origin(host)?,
            wanted: if is_absent { None } else { checkout.wanted(host, &head)? },
            stale_submodules: has_submodules && checkout.has_stale_submodules(host)?,
            has_own_work: is_absent && checkout.has_own_work(host)?,
            head,
        }))
    }

    fn diff(&self, _: &Declared, found: Found) -> Result<Option<GitChange>> {
        let (is_absent, force) = (self.ensure == Some(GitEnsure::Absent), self.force == Some(true));
        let clone = |replaces| GitChange::Clone {
            revision: self.revision.as_deref().map(String::from),
            replaces,
        };
        match found {
            Found::Nothing => Ok((!is_absent).then(|| clone(false))),
            Found::SomethingElse if !force => Err(Error::new(
                "something other than a checkout is there: move it away, or give `force: true`",
            )),
            Found::Checkout(Seen { has_own_work: true, .. }) if !force => Err(Error::new(
                "it holds changes or commits that exist nowhere else: push them, or give \
                 `force: true`",
            )),
            _ if is_absent => Ok(Some(GitChange::Remove)),
            Found::SomethingElse => Ok(Some(clone(true))),
            Found::Checkout(seen) => {
                let source = self.source.as_deref().unwrap_or_default();
                let origin = (seen.origin.as_deref() != Some(source))
                    .then(|| (seen.origin.unwrap_or_else(|| "none".into()), source.into()));
                let revision = seen.wanted.map(|to| (seen.head.to_string(), to));
                let differs = origin.is_some() || revision.is_some() || seen.stale_submodules;
                Ok(differs.then_some(GitChange::Update { origin, revision }))
            }
        }
    }

    fn apply(&self, it: &Declared, change: &GitChange, host: &mut Writer) -> Result<Applied> {
        let path = Path::new(it.title);
        let found = Dir::holding(path).and_then(|(dir, name)| dir.metadata(name)).ok().flatten();
        let checkout = Checkout::new(self, it.title, host, found)?;
        let remove = || Dir::holding(path).and_then(|(dir, name)| dir.remove_tree(name));
        match change {
            GitChange::Remove => remove()?,
            GitChange::Clone { replaces, .. } => {
                // Nothing is made or removed for a source that cannot be had.
                let target = checkout.resolve(host)?;
                if *replaces {
                    remove()?;
                }
                host.begin_steps(it.resource)?;
                make_directory(path, checkout.owner())?;
                checkout.create(host)?;
                checkout.switch(host, &target, true)?;
            }
            GitChange::Update { origin, revision } => {
                if origin.is_some() {
                    checkout.set_origin(host)?;
                }
                if revision.is_some() {
                    checkout.switch(host, &checkout.resolve(host)?, self.force == Some(true))?;
                }
            }
        }
        host.end_steps(it.resource)?;
        host.touched();
        if self.submodules != Some(false) && path.join(".gitmodules").exists() {
            checkout.update_submodules(host)?;
        }
        Ok(Applied::Done)
    }

    fn foresee(&self, _: &Declared, _: &GitChange, future: &mut Foresight) {
        future.anything();
    }

    fn paths(&self, title: &str) -> Vec<PathBuf> {
        vec![title.into()]
    }
}

fn make_directory(path: &Path, owner: Permissions) -> Result<()> {
    path.parent().map(|parent| fs::create_dirs(parent, 0o755)).transpose()?;
    let (parent, name) = Dir::holding(path)?;
    match parent.metadata(name)? {
        Some(found) => Ok(parent.set_permissions(name, &found, owner)?),
        None => Ok(parent.create_dir(name, owner)?),
    }
}
