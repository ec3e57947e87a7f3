//! What a `revision` means, in every spelling that git takes.

use std::fmt;

use cm_catalog::Digest;
use cm_catalog::types::Git;

use super::repository::{Head, Repository, short};
use crate::error::{Error, Result};
use crate::host::Reader;

pub const BRANCHES: &str = "refs/heads/";
pub const TAGS: &str = "refs/tags/";
pub const TRACKING: &str = "refs/remotes/origin/";
/// cm keeps what it has fetched below this ref, and so knows that it is not somebody's own work.
pub const FETCHED: &str = "refs/cm/fetched";

/// The meanings that a revision may have, before the remote is asked.
#[derive(Debug, Default, PartialEq)]
pub struct Revision {
    /// Full names on the remote. The first that exists wins, so a branch wins over a tag.
    refs: Vec<String>,
    /// A commit's id, or the start of one, in lower case.
    commit: Option<String>,
    /// The way from there to an ancestor, as in `~2^2`.
    ancestry: String,
}

/// What the revision is on the remote.
#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    Ref {
        name: String,
        commit: String,
    },
    /// An id or the start of one, perhaps with the way to an ancestor.
    Commit(String),
}

fn is_hexadecimal(text: &str) -> bool {
    text.len() >= 4 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn is_full_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && is_hexadecimal(text)
}

/// The local name for a ref of the remote. It is a hash, since `fix` and `fix/login` could not
/// both be kept.
pub fn fetched_name(name: &str) -> String {
    format!("{FETCHED}/{}", Digest::of(name))
}

impl Revision {
    pub fn parse(written: Option<&str>) -> Self {
        let Some(written) = written else { return Self::default() };
        let (name, ancestry) = Git::split_revision(written);
        Self { ancestry, ..Self::named(name) }
    }

    fn named(name: &str) -> Self {
        if is_full_id(name) {
            return Self { commit: Some(name.to_lowercase()), ..Self::default() };
        }
        let prefixes = [TRACKING, "remotes/origin/", "origin/"];
        let tracked = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix));
        if matches!(tracked.unwrap_or(name), "HEAD" | "@") {
            return Self::default();
        }
        let mut refs = if name.starts_with("refs/") {
            vec![name.to_owned()]
        } else {
            [BRANCHES, TAGS, "refs/"].map(|prefix| format!("{prefix}{name}")).into()
        };
        refs.extend(tracked.map(|branch| format!("{BRANCHES}{branch}")));
        // `git describe` names a commit as in v1.2-3-g1a2b3c4.
        let id = name.rsplit_once("-g").map_or(name, |(_, id)| id);
        Self {
            refs,
            commit: if is_hexadecimal(id) { Some(id.to_lowercase()) } else { None },
            ..Self::default()
        }
    }

    fn is_default_branch(&self) -> bool {
        self.refs.is_empty() && self.commit.is_none()
    }

    /// Whether the revision names the very commit of `head`, so that nothing on the remote can move
    /// it.
    pub fn pins(&self, head: &Head) -> bool {
        let ids = self.commit.as_ref().zip(head.commit.as_ref());
        self.ancestry.is_empty() && ids.is_some_and(|(id, at)| at.starts_with(id))
    }

    /// Whether `head` is on this revision, as far as can be told without the remote.
    pub fn is_checked_out(&self, repo: &Repository, head: &Head, host: &Reader) -> Result<bool> {
        if head.commit.is_none() {
            return Ok(false);
        }
        if !self.ancestry.is_empty() {
            // Only the remote knows where the count from a branch or tag starts.
            let Some(id) = &self.commit else { return Ok(false) };
            return Ok(repo.commit_of(host, &format!("{id}{}", self.ancestry))? == head.commit);
        }
        let branch = head.branch.as_ref().map(|name| format!("{BRANCHES}{name}"));
        if self.is_default_branch() || branch.is_some_and(|it| self.refs.contains(&it)) {
            return Ok(true);
        }
        let local_names = self
            .refs
            .iter()
            .filter(|it| !it.starts_with(BRANCHES))
            .map(|name| if name.starts_with(TAGS) { name.clone() } else { fetched_name(name) });
        // An id may be that of an annotated tag.
        let local_names: Vec<String> = local_names.chain(self.commit.clone()).collect();
        let local_names: Vec<&str> = local_names.iter().map(String::as_str).collect();
        Ok(repo.commits_of(host, &local_names)?.contains(&head.commit))
    }

    /// Asks the declared source what the revision is. Gives `None` if the source has no such
    /// revision.
    pub fn resolve(&self, repo: &Repository, host: &Reader) -> Result<Option<Target>> {
        let peeled: Vec<String> = self.refs.iter().map(|name| format!("{name}^{{}}")).collect();
        let mut query = [&["ls-remote", "--symref"], repo.remote_options()].concat();
        query.extend(["--", repo.source(), "HEAD"]);
        query.extend(self.refs.iter().chain(&peeled).map(String::as_str));
        Ok(self.find_in(&repo.lines(host, &query)?))
    }

    /// Says that the source does not have this revision of `git`.
    pub fn not_found(&self, git: &Git) -> Error {
        Error::new(match git.revision.as_deref().map(Git::split_revision) {
            Some((name, _)) if !self.is_default_branch() => {
                format!("its `source` has no branch or tag `{name}`")
            }
            _ => "its `source` has no default branch: give a `revision`".to_owned(),
        })
    }

    fn find_in(&self, listing: &[String]) -> Option<Target> {
        let start = self.find_name_in(listing)?;
        if self.ancestry.is_empty() {
            return Some(start);
        }
        Some(Target::Commit(format!("{}{}", start.commit(), self.ancestry)))
    }

    fn find_name_in(&self, listing: &[String]) -> Option<Target> {
        let values = |wanted: String| {
            let rows = listing.iter().filter_map(|line| line.split_once('\t'));
            rows.filter(move |(_, name)| *name == wanted).map(|(value, _)| value)
        };
        let commit = |name: &str| {
            let mut values = values(format!("{name}^{{}}")).chain(values(name.to_owned()));
            values.find(|value| is_full_id(value)).map(String::from)
        };
        if self.is_default_branch() {
            let branch = values("HEAD".into()).find_map(|value| value.strip_prefix("ref: "));
            return Some(Target::Ref {
                name: branch.unwrap_or("HEAD").into(),
                commit: commit("HEAD")?,
            });
        }
        let mut refs = self.refs.iter();
        refs.find_map(|name| Some(Target::Ref { name: name.clone(), commit: commit(name)? }))
            .or_else(|| self.commit.clone().map(Target::Commit))
    }
}

impl Target {
    /// A name for its commit that means the same in every repository.
    pub fn commit(&self) -> &str {
        let (Self::Ref { commit, .. } | Self::Commit(commit)) = self;
        commit
    }

    pub fn branch(&self) -> Option<&str> {
        self.name()?.strip_prefix(BRANCHES)
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Ref { name, .. } => Some(name),
            Self::Commit(_) => None,
        }
    }

    pub fn is_at(&self, head: &Head) -> bool {
        head.commit.as_ref().is_some_and(|at| at.starts_with(self.commit()))
            && self.branch().is_none_or(|branch| head.branch.as_deref() == Some(branch))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Commit(id) => f.write_str(id),
            Self::Ref { name, commit } => {
                let name = self.branch().or(name.strip_prefix(TAGS)).unwrap_or(name);
                write!(f, "{name}@{}", short(commit))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Revision;

    #[test]
    fn each_spelling_finds_its_ref_or_commit() {
        let row = |digit: &str, name: &str| format!("{}\t{name}", digit.repeat(40));
        let listing = [
            "ref: refs/heads/main\tHEAD".to_owned(),
            row("1", "HEAD"),
            row("1", "refs/heads/main"),
            row("2", "refs/heads/both"),
            row("3", "refs/tags/both"),
            row("4", "refs/tags/both^{}"),
            row("5", "refs/pull/7/head"),
            row("6", "refs/tags/2024"),
        ];
        for (written, expected) in [
            ("HEAD", "main@1111111111"),
            ("origin/HEAD", "main@1111111111"),
            ("both", "both@2222222222"),
            ("origin/both", "both@2222222222"),
            ("refs/remotes/origin/both", "both@2222222222"),
            ("heads/both", "both@2222222222"),
            ("tags/both", "both@4444444444"),
            ("refs/tags/both", "both@4444444444"),
            ("pull/7/head", "refs/pull/7/head@5555555555"),
            ("2024", "2024@6666666666"),
            ("ABC12", "abc12"),
            ("v1.2-3-gabc1234", "abc1234"),
            ("tags/both^{}", "both@4444444444"),
            ("abc12^{commit}~2^", "abc12~2^"),
            ("both~1", &format!("{}~1", "2".repeat(40))),
            ("typo", "none"),
        ] {
            let found = Revision::parse(Some(written)).find_in(&listing);
            assert_eq!(found.map_or("none".into(), |it| it.to_string()), expected, "{written}");
        }
    }
}
