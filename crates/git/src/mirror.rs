//! A bare copy of a remote's branches and tags.
//!
//! Invariant: [`Refs`] change only after a fetch that wholly succeeded. Git's own refs do not keep
//! that promise, as it prunes before it downloads.

use std::collections::BTreeMap;
use std::path::Path;

use cm_catalog::Digest;
use cm_diagnostic::Diagnostic;
use cm_system::command::Command;
use cm_system::lock::Lock;
use serde::{Deserialize, Serialize};

use crate::repository::Repository;
use crate::{Commit, CommitInfo, Git, RefName, Reference, Result, Url, failed, run, trees};

const REFS_FILE: &str = "cm-refs-1.json";

/// Git keeps whole packs only, so that a commit that is there has all its files. It never drops a
/// commit, because a lock or a rollback may name one that no branch leads to any more.
const FETCH_SETTINGS: [&str; 4] = [
    "fetch.unpackLimit=1",
    "gc.pruneExpire=never",
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
];

/// The branches and tags that a remote had at one moment. A name that is not a valid [`RefName`] is
/// left out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refs {
    /// None if the remote's HEAD names no branch that exists.
    pub default_branch: Option<RefName>,
    pub branches: BTreeMap<RefName, Commit>,
    pub tags: BTreeMap<RefName, Commit>,
}

#[derive(Debug, Clone)]
pub struct Mirror {
    pub(crate) repository: Repository,
}

impl Refs {
    pub fn get<'a>(&'a self, reference: &'a Reference) -> Option<&'a Commit> {
        match reference {
            Reference::DefaultBranch => self.branches.get(self.default_branch.as_ref()?),
            Reference::Branch(name) => self.branches.get(name),
            Reference::Tag(name) => self.tags.get(name),
            Reference::Commit(commit) => Some(commit),
        }
    }

    /// Parses the output of `ls-remote` or `show-ref`, in which a tag's commit follows the tag's
    /// own object.
    fn parse(listing: &[u8]) -> Self {
        let mut refs = Self::default();
        for line in listing.split(|byte| *byte == b'\n').flat_map(std::str::from_utf8) {
            if let Some(branch) = line.strip_prefix("ref: refs/heads/") {
                let default = branch.strip_suffix("\tHEAD").and_then(|name| name.parse().ok());
                refs.default_branch = default.or(refs.default_branch);
            }
            let Some((commit, name)) = line.split_once(['\t', ' ']) else { continue };
            let (list, name) =
                match name.trim_end_matches("^{}").splitn(3, '/').collect::<Vec<_>>()[..] {
                    ["refs", "heads", name] => (&mut refs.branches, name),
                    ["refs", "tags", name] => (&mut refs.tags, name),
                    _ => continue,
                };
            list.extend(name.parse().ok().zip(commit.parse().ok()));
        }
        refs
    }
}

impl Mirror {
    pub(crate) fn new(git: &Git, url: &Url) -> Self {
        let name = format!("{:.32}.git", Digest::of(url.to_string()));
        let git_dir = git.cache.join("mirrors").join(name);
        Self { repository: Repository { git: git.clone(), git_dir, url: url.clone() } }
    }

    pub fn url(&self) -> &Url {
        &self.repository.url
    }

    /// Brings the mirror up to date. When nothing has changed, that takes one listing.
    pub fn fetch(&self) -> Result<Refs> {
        let lock = self.lock()?;
        let list = run::git().args(["ls-remote", "--symref", "--", self.url().exposed()]);
        let listed =
            Refs::parse(&self.remote(list.args(["HEAD", "refs/heads/*", "refs/tags/*"]))?);
        if self.refs().as_ref() == Some(&listed) {
            return Ok(listed);
        }
        let download = || {
            self.prepare(listed.branches.values().chain(listed.tags.values()).next())?;
            self.download(&["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"])
        };
        download().or_else(|error| {
            if self.set_aside_if_damaged(&lock)? { download() } else { Err(error) }
        })?;
        // A push may have come between the listing and the download.
        let shown = run::output(self.repository.command().args(["show-ref", "--dereference"]))?;
        let is_empty = shown.status.exit_code() == 1 && shown.stderr.is_empty();
        if !shown.success() && !is_empty {
            return Err(run::failure("list the mirror's branches", shown, str::to_owned));
        }
        let mut refs = Refs::parse(&shown.stdout);
        refs.default_branch = listed.default_branch.filter(|it| refs.branches.contains_key(it));
        let json = serde_json::to_vec(&refs).map_err(failed)?;
        cm_system::fs::write(self.dir().join(REFS_FILE), json, 0o600).map_err(failed)?;
        Ok(refs)
    }

    /// Returns the refs of the last fetch that succeeded, if there was one.
    pub fn refs(&self) -> Option<Refs> {
        serde_json::from_slice(&std::fs::read(self.dir().join(REFS_FILE)).ok()?).ok()
    }

    /// The commit that `reference` names in `refs`, or an error that lists what there is.
    pub fn resolve(&self, refs: &Refs, reference: &Reference) -> Result<Commit> {
        refs.get(reference).cloned().ok_or_else(|| {
            let (wanted, names) = match reference {
                Reference::Tag(name) => (name.as_str(), &refs.tags),
                Reference::Branch(name) => (name.as_str(), &refs.branches),
                _ => ("", &refs.branches),
            };
            let names: Vec<&str> = names.keys().map(RefName::as_str).collect();
            let some = names[names.len().saturating_sub(10)..].join(", ");
            let listed = if some.is_empty() { None } else { Some(format!("it has {some}")) };
            let hint = cm_diagnostic::did_you_mean(wanted, &names).or(listed);
            Diagnostic::error(format!("{} does not have {reference}", self.url())).maybe_hint(hint)
        })
    }

    /// Fetches only if the mirror lacks `commit`.
    pub fn ensure(&self, commit: &Commit) -> Result<()> {
        if self.repository.has(commit)? {
            return Ok(());
        }
        self.fetch()?;
        if !self.repository.has(commit)? {
            // No branch leads to the commit, but most hosts still hand it out.
            let _lock = self.lock()?;
            self.download(&[commit.as_str()]).ok();
        }
        if self.repository.has(commit)? {
            return Ok(());
        }
        Err(Diagnostic::error(format!("{} does not have the commit {commit}", self.url()))
            .hint("it was never pushed, or its history has been rewritten"))
    }

    /// Returns whether the mirror was damaged. The next fetch then makes a new one.
    pub(crate) fn set_aside_if_damaged(&self, _: &Lock) -> Result<bool> {
        let check = self.repository.command().args(["fsck", "--no-dangling", "--no-progress"]);
        if !self.dir().exists()
            || run::output(check.timeout(self.repository.git.timeout))?.success()
        {
            return Ok(false);
        }
        // The damaged mirror is kept, since it may have commits that the remote has lost.
        let aside = self.dir().with_extension("damaged");
        trees::clear(&aside)?;
        cm_system::fs::rename(self.dir(), aside).map_err(failed)?;
        Ok(true)
    }

    /// The commit that `revision` names in the mirror, such as `main~1` or a commit's first digits.
    pub fn find(&self, revision: &str) -> Result<Option<Commit>> {
        self.repository.find(revision)
    }

    pub fn describe(&self, commit: &Commit) -> Result<CommitInfo> {
        self.repository.describe(commit)
    }

    fn dir(&self) -> &Path {
        &self.repository.git_dir
    }

    pub(crate) fn lock(&self) -> Result<Lock> {
        let git = &self.repository.git;
        if git.is_offline {
            return Err(Diagnostic::error(format!("{} is needed, but cm is offline", self.url())));
        }
        cm_system::fs::create_dirs(git.cache.join("mirrors"), 0o700).map_err(failed)?;
        trees::lock(&self.dir().with_extension("lock"), git.timeout.saturating_mul(3))
    }

    /// `sample` is any commit of the remote, whose length tells its kind of hash.
    fn prepare(&self, sample: Option<&Commit>) -> Result<()> {
        if self.dir().exists() {
            remove_stale_locks(self.dir());
            return Ok(());
        }
        let staging = self.dir().with_extension("partial");
        trees::clear(&staging)?;
        let is_sha256 = sample.is_some_and(|commit| commit.as_str().len() == 64);
        let mut init = run::git().args(["init", "--quiet", "--bare", "--template="]);
        if is_sha256 {
            init = init.arg("--object-format=sha256");
        }
        run::stdout(init.arg("--").arg(&staging), "make a mirror")?;
        cm_system::fs::rename(staging, self.dir()).map_err(failed)
    }

    fn download(&self, refspecs: &[&str]) -> Result<()> {
        let settings = FETCH_SETTINGS.iter().flat_map(|setting| ["-c", setting]);
        let fetch = self.repository.command().args(settings).args(["fetch", "--quiet", "--prune"]);
        let fetch =
            fetch.args(["--no-tags", "--no-recurse-submodules", "--", self.url().exposed()]);
        self.remote(fetch.args(refspecs)).map(drop)
    }

    fn remote(&self, command: Command) -> Result<Vec<u8>> {
        let output = run::output(command.timeout(self.repository.git.timeout))?;
        if output.success() && !output.stdout_truncated {
            return Ok(output.stdout);
        }
        Err(run::failure(&format!("fetch {}", self.url()), output, |text| self.url().scrub(text))
            .hint("cm never prompts: `git ls-remote` must work on this URL for the same user"))
    }
}

/// A git that was killed leaves its lock files, and they would fail every later fetch.
fn remove_stale_locks(dir: &Path) {
    for entry in std::fs::read_dir(dir).into_iter().flatten().flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|extension| extension == "lock") {
            std::fs::remove_file(path).ok();
        } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            remove_stale_locks(&path);
        }
    }
}
