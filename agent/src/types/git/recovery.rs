//! Clears up after a git that was killed or ran out of space: its lock files, and the files of a
//! checkout that it had begun.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::repository::{Head, Repository};
use super::tree::{Difference, Version};
use crate::error::{Error, Result};
use crate::host::{Reader, Writer};

/// These two refs exist while cm moves a checkout from one commit to another.
pub const SWITCH_FROM: &str = "refs/cm/switch/from";
pub const SWITCH_TO: &str = "refs/cm/switch/to";

const LOCKED_FILES: [&str; 5] = ["index", "HEAD", "config", "shallow", "packed-refs"];

/// The paths that a checkout which was cut short may have written, and that nobody has edited
/// since. Each has the version that it should go back to.
#[derive(Default)]
pub struct Leftovers(Vec<(PathBuf, Option<Version>)>);

impl Leftovers {
    pub fn paths(&self) -> BTreeSet<&Path> {
        self.0.iter().map(|(path, _)| path.as_path()).collect()
    }
}

impl Repository<'_> {
    pub fn is_mid_switch(&self, host: &Reader) -> Result<bool> {
        Ok(self.commit_of(host, SWITCH_TO)?.is_some())
    }

    /// `next` is the commit that is checked out next. In a repository that has none yet, an
    /// earlier attempt may have been at it.
    pub fn leftovers(&self, host: &Reader, head: &Head, next: Option<&str>) -> Result<Leftovers> {
        let (from, to) = (self.commit_of(host, SWITCH_FROM)?, self.commit_of(host, SWITCH_TO)?);
        let first = if head.commit.is_none() { next } else { None };
        let Some(to) = to.as_deref().or(first) else { return Ok(Leftovers::default()) };
        // git moves HEAD even if it could not write every file.
        let has_moved = head.commit.as_deref() == Some(to);
        if !has_moved && head.commit != from {
            return Ok(Leftovers::default());
        }
        let mut differences = self.differences(host, from.as_deref(), to)?;
        differences.retain(|it| !it.old.iter().chain(&it.new).any(Version::is_submodule));
        let paths = differences.iter().map(|it| it.path.as_path());
        let files: Vec<&Path> = paths.filter(|path| self.is_plain_file(path)).collect();
        let mut hashes = files.iter().zip(self.hashes(host, &files)?).peekable();
        let mut leftovers = Vec::new();
        for difference in &differences {
            let hash = hashes.next_if(|(path, _)| **path == difference.path).map(|(_, hash)| hash);
            if self.is_gits_own(host, difference, hash)? {
                let version = if has_moved { &difference.new } else { &difference.old };
                leftovers.push((difference.path.clone(), version.clone()));
            }
        }
        Ok(Leftovers(leftovers))
    }

    /// Whether the path is missing, is one of its two versions, or is the start of the new one.
    fn is_gits_own(&self, host: &Reader, it: &Difference, hash: Option<String>) -> Result<bool> {
        let path = self.path.join(&it.path);
        let mut versions = it.old.iter().chain(&it.new);
        let content = |version: &Version| self.bytes(host, &["cat-file", "blob", &version.id]);
        if let Ok(target) = path.read_link() {
            let targets = versions.map(content).collect::<Result<Vec<_>>>()?;
            return Ok(targets.iter().any(|it| it == target.as_os_str().as_bytes()));
        }
        let Some(hash) = hash else { return Ok(true) };
        if versions.any(|version| version.id == hash) {
            return Ok(true);
        }
        let Some(new) = &it.new else { return Ok(false) };
        Ok(content(new)?.starts_with(&std::fs::read(path)?))
    }

    /// Makes the leftovers what HEAD has, in the index and on disk.
    pub fn clear_leftovers(&self, host: &mut Writer, leftovers: &Leftovers) -> Result<()> {
        if leftovers.0.is_empty() {
            return Ok(());
        }
        let (mut removed, mut entries, mut restored) = (Vec::new(), Vec::new(), Vec::new());
        for (path, version) in &leftovers.0 {
            let name = [path.as_os_str().as_bytes(), b"\0"].concat();
            if let Some(Version { mode, id }) = version {
                entries.extend(format!("{mode} {id}\t").bytes().chain(name.iter().copied()));
                restored.extend(name);
                continue;
            }
            removed.extend(name);
            // Below a link, the name is that of some other file.
            let is_below_link = path.ancestors().skip(1).any(|it| self.path.join(it).is_symlink());
            let full = self.path.join(path);
            if !is_below_link && full.symlink_metadata().is_ok_and(|it| !it.is_dir()) {
                host.delete_file(&full)?;
            }
        }
        let steps: [(&[&str], Vec<u8>); 3] = [
            (&["update-index", "--force-remove", "-z", "--stdin"], removed),
            (&["update-index", "--replace", "-z", "--index-info"], entries),
            (&["checkout-index", "--force", "--index", "-z", "--stdin"], restored),
        ];
        for (arguments, input) in steps {
            host.run_checked(&format!("git {}", arguments[0]), self.git(arguments).stdin(input))?;
        }
        Ok(())
    }

    pub fn end_switch(&self, host: &mut Writer) -> Result<()> {
        self.run(host, &["update-ref", "-d", SWITCH_TO])?;
        self.run(host, &["update-ref", "-d", SWITCH_FROM])
    }

    /// The lock files that would stop a change. This fails if their git may still be at work.
    pub fn stale_locks(&self, host: &Reader) -> Result<Vec<PathBuf>> {
        // A linked worktree has a directory of its own, and shares the other one.
        let (own, refs) = (self.git_path(host, "HEAD")?, self.git_path(host, "refs")?);
        let mut locks = BTreeSet::new();
        for name in LOCKED_FILES {
            let candidates = [&own, &refs].map(|it| it.with_file_name(format!("{name}.lock")));
            locks.extend(candidates.into_iter().filter(|lock| lock.exists()));
        }
        let mut folders = vec![refs];
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|it| it.is_dir()) {
                    folders.push(entry.path());
                } else if entry.file_name().as_bytes().ends_with(b".lock") {
                    locks.insert(entry.path());
                }
            }
        }
        let locks: Vec<PathBuf> = locks.into_iter().collect();
        if let Some(lock) = locks.first()
            && let Some(process) = self.process_at_work(host, &locks)?
        {
            return Err(Error::new(format!(
                "process {process} is at work in the checkout, and may hold {}: try again when it \
                 has ended",
                lock.display()
            )));
        }
        Ok(locks)
    }

    /// A git in any worktree of this repository, or any process that has one of `locks` open.
    fn process_at_work(&self, host: &Reader, locks: &[PathBuf]) -> Result<Option<String>> {
        let worktrees = self.worktrees(host)?.into_iter().map(|(path, _)| path);
        let places: Vec<PathBuf> = worktrees.chain(self.path.canonicalize()).collect();
        let locks: Vec<PathBuf> = locks.iter().flat_map(|lock| lock.canonicalize()).collect();
        let is_at_work = |process: &Path| {
            let is_git = std::fs::read(process.join("comm")).is_ok_and(|it| it.starts_with(b"git"));
            let directory = process.join("cwd").read_link().unwrap_or_default();
            let descriptors = process.join("fd").read_dir().into_iter().flatten().flatten();
            is_git && places.iter().any(|place| directory.starts_with(place))
                || descriptors.flat_map(|it| it.path().read_link()).any(|it| locks.contains(&it))
        };
        let process = std::fs::read_dir("/proc")?.flatten().find(|it| is_at_work(&it.path()));
        Ok(process.map(|it| it.file_name().to_string_lossy().into_owned()))
    }
}
