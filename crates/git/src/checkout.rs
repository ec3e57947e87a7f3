//! Reads the commits of somebody's working copy, and never writes to it.

use std::path::{Path, PathBuf};

use cm_diagnostic::Diagnostic;

use crate::repository::Repository;
use crate::{Commit, CommitInfo, Git, Result, Url, export, failed, run};

/// A directory in a working copy.
#[derive(Debug, Clone)]
pub struct Checkout {
    repository: Repository,
    /// The directory's path within the working copy.
    prefix: PathBuf,
}

impl Checkout {
    pub(crate) fn open(git: &Git, dir: &Path) -> Result<Self> {
        let dir = &std::path::absolute(dir).map_err(failed)?;
        let ask = ["rev-parse", "--absolute-git-dir", "--show-toplevel", "--show-prefix"];
        let what = format!("find the git repository of {}", dir.display());
        let answer = run::stdout(run::git().arg("-C").arg(dir).args(ask), &what)?;
        let answer = String::from_utf8_lossy(&answer);
        let mut lines = answer.lines();
        let [git_dir, top, prefix] = [(); 3].map(|()| lines.next().unwrap_or_default());
        let origin = run::git_in(git_dir.as_ref()).args(["config", "--get", "remote.origin.url"]);
        let url = Url::or_path(run::output(origin)?.stdout_text().trim(), top.as_ref())
            .or_else(|_| top.parse())
            .map_err(Diagnostic::error)?;
        let repository = Repository { git: git.clone(), git_dir: git_dir.into(), url };
        Ok(Self { repository, prefix: prefix.into() })
    }

    /// The commit that `revision` names, such as `origin/main` or `HEAD~2`.
    pub fn find(&self, revision: &str) -> Result<Option<Commit>> {
        self.repository.find(revision)
    }

    pub fn describe(&self, commit: &Commit) -> Result<CommitInfo> {
        self.repository.describe(commit)
    }

    /// Exports `commit` as [`crate::Mirror::export`] does, and returns this directory within it.
    pub fn export(&self, commit: &Commit) -> Result<PathBuf> {
        let top = match self.repository.git.trees().get_if_whole(commit.as_str())? {
            Some(top) => top,
            None => export::write_tree(&self.repository, commit)?,
        };
        Ok(top.join(&self.prefix))
    }
}
