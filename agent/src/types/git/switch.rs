//! Moves one repository to a target. It refuses first, unless forced, if work would be lost.

use std::path::PathBuf;

use cm_catalog::report::Step;

use super::recovery::{Leftovers, SWITCH_FROM, SWITCH_TO};
use super::removal;
use super::repository::{Head, Repository, short};
use super::revision::{BRANCHES, TAGS, TRACKING, Target, fetched_name};
use super::tree::Difference;
use super::work::{CHECKED_OUT, KEPT};
use crate::error::{Error, Result};
use crate::host::{Reader, Writer};
use crate::types::paths_in_words::{all_paths_in_words, paths_in_words};

/// A move that has been fetched and checked.
pub struct PreparedSwitch<'a> {
    target: &'a Target,
    head: Head,
    commit: String,
    leftovers: Leftovers,
    /// The directories of the submodules that go.
    dropped: Vec<PathBuf>,
}

fn deletion(rival: &str, target: &Target) -> Step {
    Step::set("delete", rival).note(format!("it rules out {}", target.name().unwrap_or_default()))
}

impl Repository<'_> {
    /// Fails as the move would, and gives what it would discard or remove.
    pub fn simulate_switch(
        &self,
        host: &Reader,
        remote: &str,
        target: &Target,
    ) -> Result<Vec<Step>> {
        let head = self.head(host)?;
        let mut steps = Vec::from_iter(self.lock_step(&self.stale_locks(host)?));
        let has_doubts = target.name().is_none()
            || self.path.join(".gitmodules").exists()
            || self.local_files(host)?.all().next().is_some()
            || self.lost_commit(host, &head, target, target.commit())?.is_some();
        self.check_worktrees(host, &head, target)?;
        steps.extend(self.ruled_out(host, target)?.iter().map(|it| deletion(it, target)));
        if !has_doubts {
            return Ok(steps);
        }
        match self.try_fetch(host, remote, target)? {
            Some(trial) => {
                let (repository, commit) = (&trial.repository, &trial.commit);
                let leftovers = repository.leftovers(host, &head, Some(commit))?;
                let differences = repository.differences(host, head.commit.as_deref(), commit)?;
                steps.extend(
                    self.discard_commit(repository.lost_commit(host, &head, target, commit)?)?,
                );
                steps.extend(repository.discard_files(host, &differences, &leftovers)?);
                steps.extend(self.simulate_submodules(host, &differences)?);
                let dropped = self.dropped_submodules(host, &differences)?;
                steps.extend(dropped.into_iter().map(|(_, step)| step));
            }
            None => steps.push(Step::action("fetch").note("local work may be in the way")),
        }
        Ok(steps)
    }

    pub fn remove_stale_locks(&self, host: &mut Writer) -> Result<()> {
        let locks = self.stale_locks(host)?;
        locks.iter().try_for_each(|lock| host.delete_file(lock))?;
        self.lock_step(&locks).into_iter().for_each(|step| host.also(step));
        Ok(())
    }

    pub fn lock_step(&self, locks: &[PathBuf]) -> Option<Step> {
        let step = Step::set("remove", paths_in_words(&self.path, locks));
        if locks.is_empty() { None } else { Some(step.note("left by a git that was killed")) }
    }

    /// Fetches and checks. No branch and no file of the checkout changes.
    pub fn prepare_switch<'t>(
        &self,
        host: &mut Writer,
        remote: &str,
        target: &'t Target,
    ) -> Result<PreparedSwitch<'t>> {
        let head = self.head(host)?;
        self.check_worktrees(host, &head, target)?;
        self.ruled_out(host, target)?.iter().for_each(|it| host.also(deletion(it, target)));
        // The fetch may replace the only ref that shows where the present commit came from.
        if head.commit.is_some() && self.own_commit(host, &["HEAD"], &[])?.is_none() {
            self.run(host, &["update-ref", CHECKED_OUT, "HEAD"])?;
        }
        let commit = self.fetch(host, remote, target)?;
        let leftovers = self.leftovers(host, &head, Some(&commit))?;
        let differences = self.differences(host, head.commit.as_deref(), &commit)?;
        let lost_commit = self.discard_commit(self.lost_commit(host, &head, target, &commit)?)?;
        let lost_files = self.discard_files(host, &differences, &leftovers)?;
        // Each submodule gives its own steps when it moves, but must refuse before this one has.
        self.simulate_submodules(host, &differences)?;
        let (dropped, removals): (_, Vec<Step>) =
            self.dropped_submodules(host, &differences)?.into_iter().unzip();
        lost_commit.into_iter().chain(lost_files).chain(removals).for_each(|step| host.also(step));
        Ok(PreparedSwitch { target, head, commit, leftovers, dropped })
    }

    pub fn switch(&self, host: &mut Writer, switch: &PreparedSwitch) -> Result<()> {
        let PreparedSwitch { target, head, commit, leftovers, dropped } = switch;
        self.clear_leftovers(host, leftovers)?;
        dropped.iter().try_for_each(|path| removal::remove(path, host))?;
        let mut checkout = vec!["checkout", "--quiet"];
        checkout.push(if self.is_forced() { "--force" } else { "--no-overwrite-ignore" });
        let start = match (target.branch(), target.name()) {
            (Some(branch), _) => {
                let tracking = format!("{TRACKING}{branch}");
                self.make_room(host, head, &format!("{BRANCHES}{branch}"))?;
                self.make_room(host, head, &tracking)?;
                self.run(host, &["update-ref", &tracking, commit])?;
                checkout.extend(["-B", branch]);
                tracking
            }
            (None, name) => {
                if let Some(tag) = name.filter(|name| name.starts_with(TAGS)) {
                    self.set_tag(host, head, tag, commit)?;
                }
                checkout.push("--detach");
                commit.clone()
            }
        };
        checkout.extend([start.as_str(), "--"]);

        match &head.commit {
            Some(from) => self.run(host, &["update-ref", SWITCH_FROM, from])?,
            None => self.run(host, &["update-ref", "-d", SWITCH_FROM])?,
        }
        self.run(host, &["update-ref", SWITCH_TO, commit])?;
        host.touched();
        let output = host.run_checked("git checkout", self.git(&checkout))?;
        // git may report a file that it could not write or remove, and yet exit with status 0.
        if output.stderr_text().lines().any(|line| line.starts_with("error: unable to")) {
            return Err(
                Error::new("git checkout could not write every file").with_output(output.tail())
            );
        }
        // A commit that was here already may be somebody's own.
        if target.name().is_some() || self.was_fetched(host, commit)? {
            self.run(host, &["update-ref", CHECKED_OUT, commit])?;
        }
        self.end_switch(host)
    }

    /// Whether `commit` counts as fetched: it is known to be on a remote, or nothing local leads to
    /// it (no branch, tag or kept ref, and not the commit that was checked out before).
    fn was_fetched(&self, host: &Reader, commit: &str) -> Result<bool> {
        let local = ["--branches", "--tags", &format!("--glob={KEPT}"), SWITCH_FROM];
        Ok(self.own_commit(host, &[commit], &[])?.is_none()
            || self.own_commit(host, &[commit], &local)?.is_some())
    }

    /// Makes the local tag the remote's. Nothing says where the commit of the old one came from.
    fn set_tag(&self, host: &mut Writer, head: &Head, tag: &str, commit: &str) -> Result<()> {
        if let Some(old) = self.commit_of(host, tag)?.filter(|old| old != commit) {
            self.keep_if_own(host, &old)?;
        }
        self.make_room(host, head, tag)?;
        self.run(host, &["update-ref", tag, &fetched_name(tag)])
    }

    /// Gives `commit` a ref of its own, unless it is known to exist on a remote.
    pub fn keep_if_own(&self, host: &mut Writer, commit: &str) -> Result<()> {
        if self.own_commit(host, &[commit], &[])?.is_some() {
            let name = format!("{KEPT}/{}", short(commit));
            self.run(host, &["update-ref", &name, commit])?;
            host.also(Step::set("keep", name).note("the remote may not have this commit"));
        }
        Ok(())
    }

    /// The refs that cannot exist beside one called `name`, as `fix` cannot beside `fix/login`.
    fn rivals(&self, host: &Reader, name: &str) -> Result<Vec<String>> {
        let mut all = self.lines(host, &["for-each-ref", "--format=%(refname)"])?;
        let is_inside = |inner: &str, outer: &str| inner.starts_with(&format!("{outer}/"));
        all.retain(|it| is_inside(it, name) || is_inside(name, it));
        Ok(all)
    }

    /// The local branches or tags that have to go for the target's. It fails if one is in use.
    fn ruled_out(&self, host: &Reader, target: &Target) -> Result<Vec<String>> {
        let is_local = |name: &&str| name.starts_with(BRANCHES) || name.starts_with(TAGS);
        let Some(name) = target.name().filter(is_local) else { return Ok(Vec::new()) };
        let rivals = self.rivals(host, name)?;
        for rival in &rivals {
            let mut worktrees = self.linked_worktrees(host)?.into_iter();
            let obstacle = match worktrees.find(|(_, branch)| branch.as_ref() == Some(rival)) {
                Some((path, _)) => format!("is checked out in the worktree {}", path.display()),
                None if !self.is_forced() && self.own_commit(host, &[rival], &[])?.is_some() => {
                    "has commits of its own".into()
                }
                None => continue,
            };
            return Err(Error::new(format!("{rival} rules out {name}, and {obstacle}: rename it")));
        }
        Ok(rivals)
    }

    /// Deletes the [`Repository::rivals`] of `name`.
    fn make_room(&self, host: &mut Writer, head: &Head, name: &str) -> Result<()> {
        for other in &self.rivals(host, name)? {
            if let Some(commit) = self.commit_of(host, other)? {
                self.keep_if_own(host, &commit)?;
                if other.strip_prefix(BRANCHES).is_some_and(|it| head.branch.as_deref() == Some(it))
                {
                    self.run(host, &["update-ref", "--no-deref", "HEAD", &commit])?;
                }
            }
            self.run(host, &["update-ref", "--no-deref", "-d", other])?;
        }
        Ok(())
    }

    /// Older versions of git would move the branch from under the files of that worktree.
    fn check_worktrees(&self, host: &Reader, head: &Head, target: &Target) -> Result<()> {
        let Some(branch) = target.branch().filter(|it| head.branch.as_deref() != Some(it)) else {
            return Ok(());
        };
        let mut worktrees = self.worktrees(host)?.into_iter();
        match worktrees.find(|(path, name)| name.as_deref() == target.name() && path.exists()) {
            None => Ok(()),
            Some((path, _)) => Err(Error::new(format!(
                "the branch `{branch}` is checked out in the worktree {}: switch that to another",
                path.display()
            ))),
        }
    }

    /// A commit of somebody's own that no ref would lead to after the move. A submodule is not
    /// left while it has one, even on a branch, as nobody would think of looking there.
    pub fn lost_commit(
        &self,
        host: &Reader,
        head: &Head,
        target: &Target,
        commit: &str,
    ) -> Result<Option<String>> {
        let mut tips = Vec::from_iter(head.commit.as_deref());
        if target.branch().is_some() {
            tips.extend(target.name());
        }
        if tips.is_empty() {
            return Ok(None);
        }
        let (kept, reset) =
            (format!("--glob={KEPT}"), target.branch().map(|it| format!("--exclude={it}")));
        let mut keepers = vec![commit, &kept];
        if !self.is_submodule {
            keepers.extend(reset.as_deref().into_iter().chain(["--branches", "--tags"]));
        }
        self.own_commit(host, &tips, &keepers)
    }

    /// The step that discards files, which is an error without `force`.
    fn discard_files(
        &self,
        host: &Reader,
        differences: &[Difference],
        leftovers: &Leftovers,
    ) -> Result<Option<Step>> {
        let mut files = self.local_files(host)?;
        let leftovers = leftovers.paths();
        files.edited.retain(|path| !leftovers.contains(path.as_path()));
        files.untracked.retain(|path| !leftovers.contains(path.as_path()));
        let mut lost = self.in_the_way(&files, differences);
        if self.is_forced() {
            lost.extend(files.edited);
        }
        if lost.is_empty() {
            return Ok(None);
        }
        let lost = Vec::from_iter(lost);
        if !self.is_forced() {
            return Err(Error::new(format!(
                "its own changes to {} would be overwritten: move them away, or give \
                 `force: true`",
                paths_in_words(&self.path, &lost)
            )));
        }
        Ok(Some(Step::set("discard", all_paths_in_words(&self.path, &lost))))
    }

    /// The step that discards a commit, which is an error without `force`.
    pub fn discard_commit(&self, commit: Option<String>) -> Result<Option<Step>> {
        match commit {
            Some(commit) if !self.is_forced() => Err(Error::new(format!(
                "it has commits of its own, such as {}, which would be lost: push them, or give \
                 `force: true`",
                short(&commit)
            ))),
            commit => {
                Ok(commit.map(|it| Step::set("discard", format!("the commit {}", short(&it)))))
            }
        }
    }
}
