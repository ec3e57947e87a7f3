//! Reading a repository on this host: a mirror, or somebody's working copy.

use std::path::PathBuf;

use cm_system::command::Command;

use crate::{Commit, Git, Result, Url, run};

#[derive(Debug, Clone)]
pub(crate) struct Repository {
    pub git: Git,
    pub git_dir: PathBuf,
    /// The URL that the relative URLs of submodules start from.
    pub url: Url,
}

/// A commit's description. Whoever made the commit chose this text, so it is not trusted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommitInfo {
    pub subject: String,
    pub author: String,
    /// Seconds since 1970.
    pub committed_at: i64,
}

impl Repository {
    pub fn command(&self) -> Command {
        run::git_in(&self.git_dir)
    }

    pub fn has(&self, commit: &Commit) -> Result<bool> {
        Ok(self.find(commit.as_str())?.as_ref() == Some(commit))
    }

    pub fn find(&self, revision: &str) -> Result<Option<Commit>> {
        if revision.starts_with('-') || revision.contains(char::is_control) {
            return Ok(None);
        }
        let wanted = format!("{revision}^{{commit}}");
        let output =
            run::output(self.command().args(["rev-parse", "--verify", "--quiet", &wanted]))?;
        Ok(if output.success() { output.stdout_text().trim().parse().ok() } else { None })
    }

    pub fn describe(&self, commit: &Commit) -> Result<CommitInfo> {
        let list = ["rev-list", "--max-count=1", "--format=%ct%n%an%n%s", commit.as_str(), "--"];
        let text = run::stdout(self.command().args(list), &format!("read the commit {commit}"))?;
        let text = String::from_utf8_lossy(&text);
        let mut lines = text.lines().skip(1);
        let [time, author, subject] = [(); 3].map(|()| lines.next().unwrap_or_default().to_owned());
        Ok(CommitInfo { subject, author, committed_at: time.parse().unwrap_or_default() })
    }
}
