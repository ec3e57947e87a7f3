//! Brings each submodule to the commit that its parent names, with the same care for work in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cm_catalog::report::Step;

use super::removal;
use super::repository::{Repository, fields, short, to_path};
use super::revision::Target;
use super::tree::{Difference, Version};
use super::work::{CHECKED_OUT, KEPT};
use crate::error::{Error, Result};
use crate::host::{Reader, Writer};

struct Submodule<'a> {
    /// The submodule's path in its parent.
    path: PathBuf,
    repository: Repository<'a>,
    target: Target,
}

#[derive(PartialEq)]
enum State {
    /// The submodule is not cloned, or its first checkout was cut short.
    Empty,
    Elsewhere,
    Right,
}

/// What updating the submodules would do.
#[derive(Default)]
pub struct SubmoduleChanges {
    pub is_stale: bool,
    pub steps: Vec<Step>,
}

impl Submodule<'_> {
    fn state(&self, host: &Reader) -> Result<State> {
        let repository = &self.repository;
        if !repository.exists() {
            return Ok(State::Empty);
        }
        // git clones a submodule without its files, and writes the index after them.
        if !repository.git_path(host, "index")?.exists() {
            return Ok(State::Empty);
        }
        let is_right = repository.commit_of(host, "HEAD")?.as_deref() == Some(self.target.commit())
            && !repository.is_mid_switch(host)?;
        Ok(if is_right { State::Right } else { State::Elsewhere })
    }

    /// The step that discards files which are where it is to be cloned. Without `force` they are
    /// an error.
    fn discard_stray_files(&self) -> Result<Option<Step>> {
        let repository = &self.repository;
        let has_files = repository.path.read_dir().is_ok_and(|mut names| names.next().is_some());
        if repository.exists() || !has_files {
            return Ok(None);
        }
        if !repository.is_forced() {
            return Err(Error::new(
                "its directory holds other files: move them away, or give `force: true`",
            ));
        }
        Ok(Some(Step::set("discard", format!("the files in {}", self.path.display()))))
    }

    fn named(&self, error: Error) -> Error {
        error.context(format_args!("the submodule {}", self.path.display()))
    }
}

impl<'a> Repository<'a> {
    /// The settings `submodule.NAME.KEY` of one file, by name and key.
    fn submodule_settings(
        &self,
        host: &Reader,
        file: &str,
    ) -> Result<BTreeMap<(String, String), Vec<u8>>> {
        let output = self.bytes(host, &["config", file, "-z", "--get-regexp", r"^submodule\."])?;
        let parse = |field: &[u8]| {
            let (key, value) = field.split_at(field.iter().position(|byte| *byte == b'\n')?);
            let key = String::from_utf8_lossy(key);
            let (name, key) = key.strip_prefix("submodule.")?.rsplit_once('.')?;
            Some(((name.to_owned(), key.to_owned()), value[1..].to_vec()))
        };
        Ok(fields(&output).filter_map(parse).collect())
    }

    /// The submodules, less those that git leaves empty on purpose.
    fn submodules(&self, host: &Reader) -> Result<Vec<Submodule<'a>>> {
        if self.declared.submodules == Some(false) || !self.path.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let shared = self.submodule_settings(host, "--file=.gitmodules")?;
        let local = self.submodule_settings(host, "--local")?;
        let mut paths = Vec::new();
        for ((name, _), path) in shared.iter().filter(|((_, key), _)| key == "path") {
            let key = |key: &str| (name.clone(), key.to_owned());
            let update = local.get(&key("update")).or(shared.get(&key("update")));
            let is_inactive = local.get(&key("active")).is_some_and(|it| it == b"false");
            if !is_inactive && update.is_none_or(|it| it != b"none") {
                paths.push(to_path(path));
            }
        }
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let paths: Vec<&Path> = paths.iter().map(PathBuf::as_path).collect();
        let entries = self.index(host, &paths)?.into_iter().filter(|it| it.version.is_submodule());
        let submodules = entries.map(|entry| Submodule {
            repository: self.submodule(&entry.path),
            target: Target::Commit(entry.version.id),
            path: entry.path,
        });
        Ok(submodules.collect())
    }

    /// Fails if updating would lose work. If this repository is about to move, the commits that
    /// its submodules will get are not known, so only their own commits are looked for.
    pub fn observe_submodules(
        &self,
        host: &Reader,
        moves: bool,
        changes: &mut SubmoduleChanges,
    ) -> Result<()> {
        for submodule in self.submodules(host)? {
            let Submodule { repository, target, .. } = &submodule;
            let mut observe = || {
                let state = submodule.state(host)?;
                changes.is_stale |= state != State::Right;
                match state {
                    State::Empty if moves => return Ok(()),
                    State::Empty => {
                        let step = submodule.discard_stray_files()?;
                        if host.context.is_noop() {
                            changes.steps.extend(step);
                        }
                        return Ok(());
                    }
                    State::Elsewhere if host.context.is_noop() && !moves => {
                        changes.steps.extend(repository.simulate_switch(host, "origin", target)?);
                    }
                    State::Elsewhere if moves => {
                        let head = repository.head(host)?;
                        let lost = repository.lost_commit(host, &head, target, target.commit())?;
                        let step = repository.discard_commit(lost)?;
                        if host.context.is_noop() {
                            changes.steps.extend(step);
                        }
                    }
                    State::Elsewhere | State::Right => {}
                }
                repository.observe_submodules(host, moves || state == State::Elsewhere, changes)
            };
            observe().map_err(|error| submodule.named(error))?;
        }
        Ok(())
    }

    /// Fails if files in a submodule are in the way of the commit that `differences` give it, and
    /// gives the steps that discard them.
    pub fn simulate_submodules(
        &self,
        host: &Reader,
        differences: &[Difference],
    ) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for mut submodule in self.submodules(host)? {
            let difference = differences.iter().find(|it| it.path == submodule.path);
            let Some(new) = difference.and_then(|it| it.new.clone()).filter(Version::is_submodule)
            else {
                continue;
            };
            submodule.target = Target::Commit(new.id);
            let Submodule { repository, target, .. } = &submodule;
            // The submodule's address may be about to change, so the commit need not be there yet.
            if submodule.state(host)? != State::Empty
                && repository.local_files(host)?.all().next().is_some()
                && let Ok(Some(trial)) = repository.try_fetch(host, "origin", target)
            {
                let simulated = trial.repository.simulate_switch(host, "origin", target);
                steps.extend(simulated.map_err(|error| submodule.named(error))?);
            }
        }
        Ok(steps)
    }

    /// The submodules that `differences` drop and that have to go, each with its step. git itself
    /// would leave their old code, or refuse to move. One that holds work stays if it can.
    pub fn dropped_submodules(
        &self,
        host: &Reader,
        differences: &[Difference],
    ) -> Result<Vec<(PathBuf, Step)>> {
        let is_submodule = |it: &Option<Version>| it.as_ref().is_some_and(Version::is_submodule);
        let mut dropped = Vec::new();
        for Difference { path, old, new } in differences {
            if !is_submodule(old) || is_submodule(new) || !self.submodule(path).exists() {
                continue;
            }
            let (repository, name) = (self.submodule(path), path.display());
            let overlaps = |other: &Path| other.starts_with(path) || path.starts_with(other);
            let is_in_the_way = differences.iter().any(|it| it.new.is_some() && overlaps(&it.path));
            let work = repository.own_work(host)?.join(", ");
            let step = if work.is_empty() {
                Step::set("remove", name.to_string()).note("it is no longer a submodule")
            } else if !is_in_the_way {
                continue;
            } else if self.is_forced() {
                Step::set("discard", format!("the submodule {name} with {work}"))
            } else {
                return Err(Error::new(format!(
                    "the submodule {name} would be replaced, and holds files or commits that exist \
                     nowhere else ({work}): save them, or give `force: true`"
                )));
            };
            removal::check(&repository.path)?;
            dropped.push((repository.path, step));
        }
        Ok(dropped)
    }

    /// Marks the commits that this repository names for its submodules, before it moves and names
    /// others.
    pub fn mark_submodules(&self, host: &mut Writer) -> Result<()> {
        for submodule in self.submodules(host)? {
            let (repository, commit) = (&submodule.repository, submodule.target.commit());
            if submodule.state(host)? == State::Right {
                let name = match repository.own_commit(host, &[commit], &[])? {
                    Some(_) => format!("{KEPT}/{}", short(commit)),
                    None => CHECKED_OUT.to_owned(),
                };
                repository.remove_stale_locks(host)?;
                repository.run(host, &["update-ref", &name, commit])?;
            }
        }
        Ok(())
    }

    pub fn update_submodules(&self, host: &mut Writer) -> Result<()> {
        for submodule in self.submodules(host)? {
            self.update_submodule(host, &submodule).map_err(|error| submodule.named(error))?;
        }
        Ok(())
    }

    fn update_submodule(&self, host: &mut Writer, submodule: &Submodule) -> Result<()> {
        let Submodule { path, repository, target } = submodule;
        let run = |host: &mut Writer, arguments: &[&str]| {
            let command = self.git(&["submodule", "--quiet"]).args(arguments).arg("--").arg(path);
            host.run_checked("git submodule", command).map(drop)
        };
        let state = submodule.state(host)?;
        if repository.exists() {
            repository.remove_stale_locks(host)?;
        }
        // The submodule's address may have changed, also with that of its parent. `sync` passes
        // over a submodule whose name is new.
        run(host, &["init"])?;
        run(host, &["sync"])?;
        match state {
            State::Empty => {
                if let Some(step) = submodule.discard_stray_files()? {
                    removal::remove(&repository.path, host)?;
                    host.also(step);
                }
                host.touched();
                run(host, &["update", "--checkout", "--force"])?;
                repository.run(host, &["update-ref", CHECKED_OUT, "HEAD"])?;
            }
            State::Elsewhere => {
                let switch = repository.prepare_switch(host, "origin", target)?;
                repository.mark_submodules(host)?;
                repository.switch(host, &switch)?;
            }
            State::Right => {}
        }
        repository.update_submodules(host)
    }
}
