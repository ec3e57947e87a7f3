//! Finds the work in a checkout that exists nowhere else.

use std::path::PathBuf;

use cm_system::fs::Dir;

use super::repository::{Repository, short, to_path};
use super::revision::FETCHED;
use crate::error::Result;
use crate::host::Reader;
use crate::types::paths_in_words::paths_in_words;

/// Marks the commit that cm checked out last, so that it is known not to be somebody's own work.
pub const CHECKED_OUT: &str = "refs/cm/checked-out";
/// Below this ref, cm keeps commits that it moved a ref away from and that may exist nowhere else.
pub const KEPT: &str = "refs/cm/kept";

impl Repository<'_> {
    /// A commit that `tips` lead to, and that neither came from a remote nor went to one. Commits
    /// that `keepers` lead to do not count. Both are arguments for `git rev-list`.
    pub fn own_commit(
        &self,
        host: &Reader,
        tips: &[&str],
        keepers: &[&str],
    ) -> Result<Option<String>> {
        let fetched = format!("--glob={FETCHED}");
        let known = ["--not", "--remotes", &fetched, CHECKED_OUT];
        let start = ["rev-list", "-n1", "--ignore-missing", "--stdin"];
        let arguments = [&start, tips, &known, keepers, &["--"]].concat();
        let search = |known: &[String]| {
            let input: String = known.iter().map(|id| format!("^{id}\n")).collect();
            self.lines_for(host, &arguments, input).map(|mut lines| lines.pop())
        };
        if search(&[])?.is_none() {
            return Ok(None);
        }
        // A branch may have been force-pushed since, and a tag may be on no branch at all.
        let logged = ["rev-list", "--walk-reflogs", "--ignore-missing", "--remotes", "--"];
        let mut known = self.lines(host, &logged).unwrap_or_default();
        if search(&known)?.is_none() {
            return Ok(None);
        }
        // If the remote cannot be asked, the commit counts as own work, which is the safe side.
        let listing =
            self.lines(host, &[&["ls-remote"], self.remote_options(), &["origin"]].concat());
        let listing = listing.unwrap_or_default();
        known.extend(listing.iter().filter_map(|line| Some(line.split_once('\t')?.0.to_owned())));
        search(&known)
    }

    /// All that deleting the checkout would lose, in words.
    pub fn own_work(&self, host: &Reader) -> Result<Vec<String>> {
        let mut work = Work::default();
        self.gather(host, &mut work)?;
        let mut words = Vec::new();
        if !work.files.is_empty() {
            words.push(paths_in_words(&self.path, &work.files));
        }
        work.commits.sort();
        work.commits.dedup();
        words.extend(work.commits.iter().map(|id| format!("the commit {}", short(id))));
        words.extend(work.worktrees.iter().map(|it| format!("the worktree {}", it.display())));
        Ok(words)
    }

    fn gather(&self, host: &Reader, work: &mut Work) -> Result<()> {
        work.files.extend(self.local_files(host)?.all().map(|path| self.path.join(path)));
        // The refs of a linked worktree are in the main one, and outlive it.
        if self.git_path(host, "commondir")?.exists() {
            work.commits.extend(self.own_commit(host, &["HEAD"], &["--branches", "--tags"])?);
        } else {
            self.gather_stored(host, work)?;
        }
        for entry in self.index(host, &[])?.iter().filter(|it| it.version.is_submodule()) {
            let submodule = self.submodule(&entry.path);
            if submodule.exists() {
                submodule.gather(host, work)?;
            } else if submodule.path.read_dir().is_ok_and(|mut names| names.next().is_some()) {
                work.files.push(submodule.path);
            }
        }
        Ok(())
    }

    /// Gathers what is in the repository itself, and in those that it keeps for its submodules,
    /// which stay there when a submodule is removed.
    fn gather_stored(&self, host: &Reader, work: &mut Work) -> Result<()> {
        work.commits.extend(self.own_commit(
            host,
            &["--exclude=refs/cm/switch/*", "--all"],
            &[],
        )?);
        work.worktrees.extend(self.linked_worktrees(host)?.into_iter().map(|(path, _)| path));
        let mut folders = vec![self.git_path(host, "modules")?];
        while let Some(folder) = folders.pop() {
            if folder.join("HEAD").is_file() {
                let stored = self.submodule(&folder).with_env("GIT_DIR", &folder);
                stored.with_env("GIT_WORK_TREE", &folder).gather_stored(host, work)?;
            } else if folder.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                folders.extend(Dir::open(&folder)?.names()?.iter().map(|name| folder.join(name)));
            }
        }
        Ok(())
    }

    /// The worktrees that exist besides the main one, each with the full name of its branch.
    pub fn linked_worktrees(&self, host: &Reader) -> Result<Vec<(PathBuf, Option<String>)>> {
        let mut worktrees = self.worktrees(host)?.into_iter().skip(1).collect::<Vec<_>>();
        worktrees.retain(|(path, _)| path.exists());
        Ok(worktrees)
    }

    /// All worktrees, each with the full name of its branch. The main one comes first.
    pub fn worktrees(&self, host: &Reader) -> Result<Vec<(PathBuf, Option<String>)>> {
        let listing = self.bytes(host, &["worktree", "list", "--porcelain"])?;
        let mut worktrees: Vec<(PathBuf, Option<String>)> = Vec::new();
        for line in listing.split(|byte| *byte == b'\n') {
            if let Some(path) = line.strip_prefix(b"worktree ") {
                worktrees.push((to_path(path), None));
            } else if let (Some(name), Some(last)) =
                (line.strip_prefix(b"branch "), worktrees.last_mut())
            {
                last.1 = Some(String::from_utf8_lossy(name).into_owned());
            }
        }
        Ok(worktrees)
    }
}

#[derive(Default)]
struct Work {
    files: Vec<PathBuf>,
    commits: Vec<String>,
    worktrees: Vec<PathBuf>,
}
