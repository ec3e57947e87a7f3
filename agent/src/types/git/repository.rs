//! Runs git in one repository, as its owner: a repository's settings and hooks can run programs.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cm_catalog::attribute::Account;
use cm_catalog::types::Git;
use cm_system::command::{Command, DEFAULT_TIMEOUT, Identity, Output};
use cm_system::fs::Permissions;

use crate::error::{Error, Result};
use crate::host::{Reader, Writer};

/// git lists every file of a checkout for some questions.
const OUTPUT_LIMIT: usize = 256 * 1024 * 1024;

/// These settings keep git from working in the background, and from doing more than it is asked to.
const SETTINGS: [&str; 6] = [
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
    "advice.detachedHead=false",
    "submodule.recurse=false",
    "fetch.pruneTags=false",
    "remote.origin.pruneTags=false",
];

/// A checkout, or one of its submodules.
#[derive(Clone)]
pub struct Repository<'a> {
    pub declared: &'a Git,
    pub path: PathBuf,
    pub is_submodule: bool,
    identity: Option<Identity>,
    environment: Vec<(&'static str, OsString)>,
}

#[derive(Clone, Default)]
pub struct Head {
    /// The commit, which is `None` in a repository without commits.
    pub commit: Option<String>,
    pub branch: Option<String>,
}

pub fn short(commit: &str) -> &str {
    commit.get(..10).unwrap_or(commit)
}

/// The fields of output that git made with `-z`.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

pub fn to_path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.branch, &self.commit) {
            (Some(branch), Some(commit)) => write!(f, "{branch}@{}", short(commit)),
            (_, commit) => f.write_str(commit.as_deref().map_or("none", short)),
        }
    }
}

/// The user and group that control the checkout at `path`. That is the directory's owner, unless
/// root made the directory for another user to clone into.
pub fn found_owner(path: &Path) -> Option<(u32, u32)> {
    let owner = |path: &Path| path.symlink_metadata().ok().map(|it| (it.uid(), it.gid()));
    match owner(path)? {
        (0, gid) => owner(&path.join(".git")).or(Some((0, gid))),
        other => Some(other),
    }
}

impl<'a> Repository<'a> {
    /// Stands for a checkout that may be yet to be made. Without a declared `owner`, git runs as
    /// the owner of the directory.
    pub fn new(git: &'a Git, path: &Path, host: &Reader) -> Result<Self> {
        let found = found_owner(path).filter(|(uid, _)| *uid != nix::unistd::geteuid().as_raw());
        let identity = match (git.account(), found) {
            (None, Some((uid, gid))) => {
                let group = git.group.clone().unwrap_or(Account::Id(gid));
                host.accounts().identity(Some(&Account::Id(uid)), Some(&group))?
            }
            (owner, _) => host.accounts().identity(owner, git.group.as_ref())?,
        };
        Ok(Self::run_as(identity, git, path))
    }

    fn run_as(identity: Option<Identity>, git: &'a Git, path: &Path) -> Self {
        let (path, environment) = (path.to_owned(), Vec::new());
        Self { declared: git, path, is_submodule: false, identity, environment }
    }

    /// Opens an existing checkout. It fails if that belongs to another than the declared `owner`.
    pub fn open(git: &'a Git, path: &Path, host: &Reader) -> Result<Self> {
        if let (Some(owner), Some((uid, _))) = (git.account(), found_owner(path))
            && host.accounts().user_id(owner)? != uid
        {
            // Noop has not changed the checkout's owner, so git runs as the present one.
            if host.simulation().is_simulated(path)
                && host.files().entry(path)?.map(|it| it.uid) == host.accounts().user_id(owner).ok()
            {
                let identity = host.accounts().identity(Some(&Account::Id(uid)), None)?;
                return Ok(Self::run_as(identity, git, path));
            }
            return Err(Error::new(format!(
                "the checkout belongs to {}: hand it over with a `file` that has `owner` and \
                 `recurse`",
                host.accounts().user_name(uid)
            )));
        }
        Self::new(git, path, host)
    }

    pub fn submodule(&self, path: &Path) -> Self {
        // A submodule's address comes from the repository, so git allows it only the safe
        // protocols.
        let environment = vec![("GIT_PROTOCOL_FROM_USER", "0".into())];
        Self { path: self.path.join(path), is_submodule: true, environment, ..self.clone() }
    }

    pub fn with_env(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name, value.as_ref().to_owned()));
        self
    }

    pub fn owner(&self) -> Permissions {
        let identity = self.identity.as_ref();
        Permissions { uid: identity.map(|it| it.uid), gid: identity.map(|it| it.gid), mode: None }
    }

    pub fn source(&self) -> &'a str {
        self.declared.source.as_deref().unwrap_or_default()
    }

    pub fn is_forced(&self) -> bool {
        self.declared.force == Some(true)
    }

    pub fn exists(&self) -> bool {
        self.path.join(".git").exists()
    }

    pub fn git(&self, arguments: &[&str]) -> Command {
        let mut is_safe = OsString::from("safe.directory=");
        is_safe.push(&self.path);
        let mut command = Command::new("git").args(SETTINGS.iter().flat_map(|it| ["-c", it]));
        // git refuses a directory of root's, although root can hardly be a danger to the user.
        if self.identity.is_some() && self.path.symlink_metadata().is_ok_and(|it| it.uid() == 0) {
            command = command.arg("-c").arg(is_safe);
        }
        command = command
            .args(arguments)
            .with_proxy()
            .env("GIT_TERMINAL_PROMPT", "0")
            // Looking must not refresh the index.
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_LITERAL_PATHSPECS", "1")
            // A damaged checkout must not be mistaken for one further up.
            .env("GIT_CEILING_DIRECTORIES", self.path.parent().unwrap_or(&self.path))
            .output_limit(OUTPUT_LIMIT)
            .timeout(self.declared.timeout.map_or(DEFAULT_TIMEOUT, Into::into));
        for (name, value) in &self.environment {
            command = command.env(name, value);
        }
        if self.exists() {
            command = command.current_dir(&self.path);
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

    /// The options that `fetch` and `ls-remote` need to read the declared source. Some versions of
    /// git refuse a local one that another user owns, but this one was named on purpose.
    pub fn remote_options(&self) -> &'static [&'static str] {
        if self.declared.has_local_source() && !self.is_submodule {
            &["--upload-pack=git -c 'safe.directory=*' upload-pack"]
        } else {
            &[]
        }
    }

    /// What a git command that changes nothing prints. Status 1 means "there is none".
    pub fn output(&self, host: &Reader, verb: &str, command: Command) -> Result<Vec<u8>> {
        let output: Output = host.query(command).map_err(|error| {
            if error.is_missing() { error.context("declare the package `git`") } else { error }
        })?;
        if output.status.exit_code() > 1 || output.stdout_truncated {
            return Err(Error::command(format_args!("git {verb}"), &output));
        }
        Ok(output.stdout)
    }

    pub fn bytes(&self, host: &Reader, arguments: &[&str]) -> Result<Vec<u8>> {
        self.output(host, arguments[0], self.git(arguments))
    }

    pub fn lines(&self, host: &Reader, arguments: &[&str]) -> Result<Vec<String>> {
        self.lines_for(host, arguments, "")
    }

    /// Like [`Repository::lines`], with `input` on standard input.
    pub fn lines_for(
        &self,
        host: &Reader,
        arguments: &[&str],
        input: impl Into<Vec<u8>>,
    ) -> Result<Vec<String>> {
        let output = self.output(host, arguments[0], self.git(arguments).stdin(input))?;
        Ok(String::from_utf8_lossy(&output).lines().map(String::from).collect())
    }

    pub fn line(&self, host: &Reader, arguments: &[&str]) -> Result<Option<String>> {
        Ok(self.lines(host, arguments)?.into_iter().next())
    }

    pub fn run(&self, host: &mut Writer, arguments: &[&str]) -> Result<()> {
        host.run_checked(&format!("git {}", arguments[0]), self.git(arguments)).map(drop)
    }

    /// Where git keeps `name`, such as `index`.
    pub fn git_path(&self, host: &Reader, name: &str) -> Result<PathBuf> {
        let printed = self.bytes(host, &["rev-parse", "--git-path", name])?;
        Ok(self.path.join(to_path(printed.trim_ascii_end())))
    }

    /// The commit that each name leads to.
    pub fn commits_of(&self, host: &Reader, names: &[&str]) -> Result<Vec<Option<String>>> {
        let input: String = names.iter().map(|name| format!("{name}^{{commit}}\n")).collect();
        let answers = self.lines_for(host, &["cat-file", "--batch-check=%(objectname)"], input)?;
        // The other answers are "NAME missing" and "NAME ambiguous".
        Ok(answers.into_iter().map(|it| Some(it).filter(|it| !it.contains(' '))).collect())
    }

    pub fn commit_of(&self, host: &Reader, name: &str) -> Result<Option<String>> {
        Ok(self.commits_of(host, &[name])?.pop().flatten())
    }

    pub fn head(&self, host: &Reader) -> Result<Head> {
        let branch = self.line(host, &["symbolic-ref", "--quiet", "HEAD"])?;
        let branch = branch.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned()));
        Ok(Head { commit: self.commit_of(host, "HEAD")?, branch })
    }

    /// git fetches from the first of a remote's addresses.
    pub fn origin(&self, host: &Reader) -> Result<Option<String>> {
        self.line(host, &["config", "--local", "--get-all", "remote.origin.url"])
    }

    pub fn set_origin(&self, host: &mut Writer) -> Result<()> {
        let Some(old) = self.origin(host)? else {
            return self.run(host, &["remote", "add", "--", "origin", self.source()]);
        };
        // The last argument is a pattern, which picks this address from any others.
        let mut pattern = String::from("^");
        for character in old.chars() {
            if r"\.[]{}()*+?^$|".contains(character) {
                pattern.push('\\');
            }
            pattern.push(character);
        }
        pattern.push('$');
        self.run(host, &["remote", "set-url", "--", "origin", self.source(), &pattern])
    }
}
