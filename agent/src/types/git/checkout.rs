//! Runs git in one checkout, as its owner: a repository's settings and hooks can run programs.

use std::fmt;
use std::path::Path;

use cm_catalog::attribute::Account;
use cm_catalog::types::{Git, GitEnsure};
use cm_system::command::{Command, DEFAULT_TIMEOUT, Identity};
use cm_system::fs::{Metadata, Permissions};

use crate::host::{Error, Reader, Result, Writer};

/// Marks the commit that cm checked out last, which is so known not to be somebody's own work.
const CHECKED_OUT: &str = "refs/cm/checked-out";

pub struct Checkout<'a> {
    declared: &'a Git,
    path: &'a Path,
    identity: Option<Identity>,
}

pub struct Head {
    /// Missing in a repository without commits.
    commit: Option<String>,
    branch: Option<String>,
}

/// What the declared revision is on the remote.
pub enum Target {
    Branch { name: String, commit: String },
    Tag { name: String, commit: String },
    Commit(String),
}

fn short(commit: &str) -> &str {
    commit.get(..10).unwrap_or(commit)
}

fn may_be_commit(revision: &str) -> bool {
    revision.len() >= 7 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.branch, &self.commit) {
            (Some(branch), Some(commit)) => write!(f, "{branch}@{}", short(commit)),
            (_, commit) => f.write_str(commit.as_deref().map_or("none", short)),
        }
    }
}

impl<'a> Checkout<'a> {
    pub fn new(
        git: &'a Git,
        path: &'a str,
        host: &Reader,
        found: Option<Metadata>,
    ) -> Result<Self> {
        let found = found.filter(|it| it.uid != nix::unistd::geteuid().as_raw());
        let identity = match (git.account(), found) {
            (None, Some(found)) => {
                let group = git.group.clone().unwrap_or(Account::Id(found.gid));
                host.identity(Some(&Account::Id(found.uid)), Some(&group))?
            }
            (owner, _) => host.identity(owner, git.group.as_ref())?,
        };
        Ok(Self { declared: git, path: Path::new(path), identity })
    }

    pub fn owner(&self) -> Permissions {
        let identity = self.identity.as_ref();
        Permissions { uid: identity.map(|it| it.uid), gid: identity.map(|it| it.gid), mode: None }
    }

    fn source(&self) -> &str {
        self.declared.source.as_deref().unwrap_or_default()
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git")
            .args(["-c", "gc.autoDetach=false", "-c", "advice.detachedHead=false"])
            .args(arguments)
            .env("GIT_TERMINAL_PROMPT", "0")
            // Looking must not refresh the index.
            .env("GIT_OPTIONAL_LOCKS", "0")
            // A damaged checkout must not be mistaken for one further up.
            .env("GIT_CEILING_DIRECTORIES", self.path.parent().unwrap_or(self.path))
            .timeout(self.declared.timeout.map_or(DEFAULT_TIMEOUT, Into::into));
        if self.path.join(".git").exists() {
            command = command.current_dir(self.path);
        }
        if let Some(key) = &self.declared.identity {
            let ssh = r#"ssh -oBatchMode=yes -oIdentitiesOnly=yes -i "$CM_IDENTITY""#;
            command = command.env("GIT_SSH_COMMAND", ssh).env("CM_IDENTITY", &**key);
        }
        match &self.identity {
            Some(identity) => command.identity(identity.clone()),
            None => command,
        }
    }

    /// What git prints, or `None` for its status 1, which means "there is none".
    fn ask(&self, host: &Reader, arguments: &[&str]) -> Result<Option<String>> {
        let output = host.query(self.git(arguments)).map_err(|error| {
            if error.is_missing() { error.context("declare the package `git`") } else { error }
        })?;
        match output.status.exit_code() {
            0 => Ok(Some(output.stdout_text().trim_end().to_owned())),
            1 => Ok(None),
            _ => Err(Error::command(format_args!("git {}", arguments[0]), &output)),
        }
    }

    fn prints(&self, host: &Reader, arguments: &[&str]) -> Result<bool> {
        Ok(self.ask(host, arguments)?.is_some_and(|text| !text.is_empty()))
    }

    fn run(&self, host: &mut Writer, arguments: &[&str]) -> Result<()> {
        host.run_checked(&format!("git {}", arguments[0]), self.git(arguments)).map(drop)
    }

    fn commit_of(&self, host: &Reader, name: &str) -> Result<Option<String>> {
        self.ask(host, &["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")])
    }

    pub fn head(&self, host: &Reader) -> Result<Head> {
        let branch = self.ask(host, &["symbolic-ref", "--quiet", "HEAD"])?;
        let branch = branch.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned()));
        Ok(Head { commit: self.commit_of(host, "HEAD")?, branch })
    }

    pub fn origin(&self, host: &Reader) -> Result<Option<String>> {
        self.ask(host, &["config", "--local", "--get", "remote.origin.url"])
    }

    /// The revision to move to, in words, unless `head` will do.
    pub fn wanted(&self, host: &Reader, head: &Head) -> Result<Option<String>> {
        let revision = self.declared.revision.as_deref();
        let named = || Some(revision.unwrap_or("the default branch").to_owned());
        let Some(commit) = &head.commit else { return Ok(named()) };
        if revision.is_some_and(|it| may_be_commit(it) && commit.starts_with(&it.to_lowercase())) {
            return Ok(None);
        }
        if self.declared.ensure != Some(GitEnsure::Latest) {
            let Some(revision) = revision else { return Ok(None) };
            let will_do = head.branch.as_deref() == Some(revision)
                || self.commit_of(host, &format!("refs/tags/{revision}"))? == head.commit;
            return Ok(if will_do { None } else { named() });
        }
        Ok(match self.resolve(host)? {
            Target::Branch { name, commit: to }
                if to == *commit && head.branch.as_ref() == Some(&name) =>
            {
                None
            }
            Target::Tag { commit: to, .. } if to == *commit => None,
            Target::Branch { name, commit } | Target::Tag { name, commit } => {
                Some(format!("{name}@{}", short(&commit)))
            }
            Target::Commit(_) => named(),
        })
    }

    /// Asks the remote what the revision is. A branch wins over a tag of the same name.
    pub fn resolve(&self, host: &Reader) -> Result<Target> {
        let revision = self.declared.revision.as_deref();
        let name = revision.unwrap_or("HEAD");
        let refs = [
            format!("refs/heads/{name}"),
            format!("refs/tags/{name}"),
            format!("refs/tags/{name}^{{}}"),
        ];
        let query =
            ["ls-remote", "--symref", "--", self.source(), "HEAD", &refs[0], &refs[1], &refs[2]];
        let listing = self.ask(host, &query)?.unwrap_or_default();
        let rows = || listing.lines().filter_map(|line| line.split_once('\t'));
        let commit = |wanted: &str| {
            let row = rows().find(|(value, name)| *name == wanted && may_be_commit(value));
            row.map(|(commit, _)| commit.to_owned())
        };
        let default = rows().find(|(_, name)| *name == "HEAD");
        let default = default.and_then(|(value, _)| value.strip_prefix("ref: refs/heads/"));
        match (commit(&refs[0]), commit(&refs[2]).or_else(|| commit(&refs[1])), commit("HEAD")) {
            (Some(commit), ..) => Ok(Target::Branch { name: name.into(), commit }),
            (_, Some(commit), _) => Ok(Target::Tag { name: name.into(), commit }),
            (.., Some(commit)) if revision.is_none() => Ok(match default {
                Some(name) => Target::Branch { name: name.into(), commit },
                None => Target::Commit(commit),
            }),
            _ if may_be_commit(name) => Ok(Target::Commit(name.into())),
            _ if revision.is_none() => {
                Err(Error::new("its `source` has no default branch: give a `revision`"))
            }
            _ => Err(Error::new(format!("its `source` has no branch or tag `{name}`"))),
        }
    }

    pub fn has_stale_submodules(&self, host: &Reader) -> Result<bool> {
        let status = self.ask(host, &["submodule", "status", "--recursive"])?.unwrap_or_default();
        Ok(status.lines().any(|line| !line.starts_with(' ')))
    }

    /// Whether `tips` lead to commits that neither came from a remote nor went to one.
    fn has_own_commits(&self, host: &Reader, tips: &[&str]) -> Result<bool> {
        let known = ["--not", "--remotes", "--tags", CHECKED_OUT, "--"];
        self.prints(host, &[&["rev-list", "-n1", "--ignore-missing"], tips, &known].concat())
    }

    pub fn has_own_work(&self, host: &Reader) -> Result<bool> {
        Ok(self.prints(host, &["status", "--porcelain"])?
            || self.has_own_commits(host, &["HEAD", "--branches", "refs/stash"])?)
    }

    /// Makes an empty repository, or carries on with one whose first checkout was cut short.
    pub fn create(&self, host: &mut Writer) -> Result<()> {
        host.run_checked("git init", self.git(&["init", "--quiet"]).arg(self.path))?;
        cm_system::fs::remove(self.path.join(".git/index.lock"))?;
        self.set_origin(host)
    }

    pub fn set_origin(&self, host: &mut Writer) -> Result<()> {
        let verb = if self.origin(host)?.is_some() { "set-url" } else { "add" };
        self.run(host, &["remote", verb, "--", "origin", self.source()])
    }

    pub fn switch(&self, host: &mut Writer, target: &Target, force: bool) -> Result<()> {
        let own_branch = match target {
            Target::Branch { name, .. } => format!("refs/heads/{name}"),
            _ => "HEAD".into(),
        };
        if !force && self.has_own_commits(host, &["HEAD", &own_branch])? {
            return Err(Error::new(
                "it has commits of its own, which would be lost: push them, or give `force: true`",
            ));
        }
        let depth = self.declared.depth.map(|depth| format!("--depth={depth}"));
        let (refspec, start, depth) = match target {
            Target::Branch { name, .. } => {
                let tracking = format!("refs/remotes/origin/{name}");
                (format!("+refs/heads/{name}:{tracking}"), tracking, depth)
            }
            Target::Tag { name, .. } => {
                (format!("+refs/tags/{name}:refs/tags/{name}"), format!("refs/tags/{name}"), depth)
            }
            // Not every server gives out a commit by its id, and none by a part of it.
            Target::Commit(id) if depth.is_none() || id.len() < 40 => {
                ("+refs/heads/*:refs/remotes/origin/*".into(), id.clone(), None)
            }
            Target::Commit(id) => (id.clone(), id.clone(), depth),
        };
        let fetch = ["fetch", "--quiet", "--no-recurse-submodules"].into_iter();
        let fetch: Vec<&str> = fetch.chain(depth.as_deref()).chain(["origin", &refspec]).collect();
        self.run(host, &fetch)?;
        if self.commit_of(host, &start)?.is_none() {
            // A commit that no branch leads to.
            self.run(host, &["fetch", "--quiet", "origin", &start])?;
        }

        let mut checkout = vec!["checkout", "--quiet"];
        checkout.push(if force { "--force" } else { "--no-overwrite-ignore" });
        match target {
            Target::Branch { name, .. } => checkout.extend(["-B", name]),
            _ => checkout.push("--detach"),
        }
        checkout.extend([start.as_str(), "--"]);
        self.run(host, &checkout)?;
        host.touched();
        self.run(host, &["update-ref", CHECKED_OUT, "HEAD"])
    }

    pub fn update_submodules(&self, host: &mut Writer) -> Result<()> {
        self.run(host, &["submodule", "--quiet", "sync", "--recursive"])?;
        let mut update = vec!["submodule", "--quiet", "update", "--init", "--recursive"];
        update.extend((self.declared.force == Some(true)).then_some("--force"));
        self.run(host, &update)
    }
}
