use std::sync::Arc;

use super::{File, Implied, Kind, ResourceType};
use crate::attribute::{AbsolutePath, Account, Line, Seconds, attributes, keywords};

attributes! {
    /// A checkout of a git repository. The title is its directory. Changes that were made in the
    /// checkout are never lost without `force`. It needs the `git` program.
    pub struct Git {
        /// `present`, the default, asks the remote nothing once `revision` is checked out. `latest`
        /// asks it on every run, also under noop, and follows the branch or tag as it moves.
        ensure: GitEnsure,
        /// The directory, when the title is only a name for edges.
        path: AbsolutePath,
        /// The repository's URL or absolute path. It is the remote `origin`. When it changes,
        /// `revision` is checked out anew from there.
        source: Line,
        /// A branch, a tag, another ref or a commit's id, as git spells them: `main`,
        /// `origin/main`, `tags/v1`, `refs/pull/7/head`, `1a2b3c4` or `v1~2`. Defaults to the
        /// remote's default branch.
        revision: Line,
        /// The user that owns the checkout. git runs as this user, with that user's credentials.
        owner: Account,
        /// Another name for `owner`.
        user: Account,
        /// The group of the files that git makes. Defaults to the owner's.
        group: Account,
        /// Whether submodules are checked out too. Defaults to `true`.
        submodules: bool,
        /// Fetch only this many commits of history.
        depth: u32,
        /// The private SSH key to fetch with.
        identity: AbsolutePath,
        /// When the checkout moves, discard edits to its files, and the other files and commits
        /// that are in the way. Also replace a directory that is no checkout, and let `absent`
        /// remove one that holds work.
        force: bool,
        /// How long each git command may take. Defaults to 5 minutes.
        timeout: Seconds,
    }
}

keywords! {
    pub enum GitEnsure {
        Present = "present",
        Latest = "latest",
        Absent = "absent",
    }
}

impl Git {
    pub fn account(&self) -> Option<&Account> {
        self.owner.as_ref().or(self.user.as_ref())
    }

    pub fn has_local_source(&self) -> bool {
        self.source.as_deref().is_some_and(|it| it.starts_with('/') || it.starts_with("file://"))
    }

    /// Splits a revision into a name and the way from there to an ancestor, as `v1` and `~2`.
    /// What only turns a tag into its commit is left out.
    pub fn split_revision(revision: &str) -> (&str, String) {
        let (name, rest) = revision.split_at(revision.find(['~', '^']).unwrap_or(revision.len()));
        let ancestry = rest.replace("^{}", "").replace("^{commit}", "");
        (name, if ancestry == "^0" { String::new() } else { ancestry })
    }
}

/// Whether git cannot take it for an option, a range, a pattern or a refspec.
fn is_revision(revision: &str) -> bool {
    let (name, ancestry) = Git::split_revision(revision);
    !name.is_empty()
        && !ancestry.starts_with(|c: char| c.is_ascii_digit())
        && ancestry.chars().all(|c| c.is_ascii_digit() || "~^".contains(c))
        && !name.starts_with(['-', '+', '/'])
        && !name.contains("..")
        && !name.contains("@{")
        && !name.contains(|c: char| c.is_whitespace() || ":?*[\\".contains(c))
}

impl ResourceType for Git {
    const NAMED_BY: Option<&'static str> = Some("path");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        File::title(written)
    }

    fn check(&self, _title: &str) -> Result<(), String> {
        let problem = match &self.source {
            _ if self.user.is_some() && self.user.as_ref() != self.account() => {
                "`owner` and `user` differ, but git runs as the user that owns the checkout"
            }
            _ if self.is_absent() => return Ok(()),
            None => "it needs a `source`",
            Some(url) if url.starts_with('-') || !url.starts_with('/') && !url.contains(':') => {
                "its `source` must be a URL or an absolute path"
            }
            _ if !self.revision.as_deref().is_none_or(is_revision) => {
                "its `revision` must be the name of a branch or tag, or a commit's id"
            }
            _ if self.depth == Some(0) => "its `depth` must be at least 1",
            _ => return Ok(()),
        };
        Err(problem.into())
    }

    fn implied(&self, title: &Arc<str>, edges: &mut Vec<Implied>) {
        edges.push(Implied::Parent(title.clone()));
        edges.push(Implied::Resource(Kind::File, title.clone()));
        edges.push(Implied::Resource(Kind::Package, "git".into()));
        edges.extend(self.identity.clone().map(|key| Implied::Resource(Kind::File, key.into())));
        edges.extend(Implied::accounts(self.account(), self.group.as_ref()));
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(GitEnsure::Absent)
    }
}
