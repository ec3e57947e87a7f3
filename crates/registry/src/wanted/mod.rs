//! modules.yaml: the modules that a repo asks for.

mod edit;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use cm_compiler::version_range;
use cm_diagnostic::{Diagnostic, FileName, Position};
use cm_git::{Reference, Url};
use cm_value::yaml::{Fields, Node, read_manifest};
pub use edit::Entry;
use semver::VersionReq;

use crate::{Name, Result};

pub(crate) const FILE: &str = "modules.yaml";
const VERSION: &str = "1";

#[derive(Default)]
pub(crate) struct WantedModules {
    pub text: String,
    pub modules: BTreeMap<Name, Want>,
}

pub(crate) struct Want {
    pub source: Source,
    pub position: Position,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Source {
    Registry(VersionReq),
    Git(GitSource),
    /// A directory as it is written, and so relative to the repo.
    Path(String),
}

#[derive(Clone, PartialEq)]
pub(crate) struct GitSource {
    pub url: Url,
    /// The URL without credentials, or the path as it is written: the same on every host.
    pub shown: String,
    pub reference: Reference,
    /// The module's directory in the repository.
    pub path: Option<String>,
}

impl WantedModules {
    /// If any line may hold a URL with a password, errors do not quote lines in full.
    pub fn parse(text: String, repo: &Path) -> Result<Self> {
        let has_credentials = text.lines().any(|line| line.contains("://") && line.contains('@'));
        match read(&text, repo) {
            Ok(modules) => Ok(Self { text, modules }),
            Err(error) if has_credentials => Err(error.masked()),
            Err(error) => Err(error),
        }
    }
}

fn read(text: &str, repo: &Path) -> Result<BTreeMap<Name, Want>> {
    let root = read_manifest(text, FileName::new(FILE))?;
    let fields = Fields::of(&root, FILE)?;
    if let Some(node) = fields.get("version").filter(|node| node.as_text() != Some(VERSION)) {
        return Err(Diagnostic::error(format!(
            "this cm reads only `version: {VERSION}` of {FILE}"
        ))
        .at(node.position)
        .hint("upgrade cm"));
    }
    let Some(modules) = fields.only(&["version", "modules"])?.get("modules") else {
        return Ok(BTreeMap::new());
    };
    let read = |entry: &cm_value::yaml::Entry| {
        let position = entry.key_position;
        let source = source(&entry.value, repo).map_err(|error| error.at(position))?;
        Ok((Name::at(&entry.key, position)?, Want { source, position }))
    };
    Fields::of(modules, "`modules`")?.iter().map(read).collect()
}

fn source(node: &Node, repo: &Path) -> Result<Source> {
    if node.as_scalar().is_some() {
        return range(node);
    }
    let fields = Fields::of(node, "a module's source")?;
    let fields = fields.only(&["version", "git", "tag", "branch", "commit", "path"])?;
    let given: Vec<&str> = ["version", "git", "tag", "branch", "commit"]
        .into_iter()
        .filter(|key| fields.iter().any(|entry| &*entry.key == *key))
        .collect();
    let value = |key: &str| {
        let missing = || Diagnostic::error(format!("`{key}` must be text"));
        node.get(key).and_then(Node::as_text).filter(|text| !text.is_empty()).ok_or_else(missing)
    };
    let invalid = |key: &'static str| {
        move |rule: &str| Diagnostic::error(rule).at(node.get(key).map(|node| node.position))
    };
    let path = node.get("path").map(|_| value("path")).transpose()?;
    let reference = match (&given[..], path) {
        (["version"], None) => return range(node.get("version").unwrap_or(node)),
        ([], Some(path)) => return Ok(Source::Path(path.to_owned())),
        (["git"], _) => Reference::DefaultBranch,
        (["git", "tag"], _) => Reference::Tag(value("tag")?.parse().map_err(invalid("tag"))?),
        (["git", "branch"], _) => {
            Reference::Branch(value("branch")?.parse().map_err(invalid("branch"))?)
        }
        (["git", "commit"], _) => {
            Reference::Commit(value("commit")?.parse().map_err(invalid("commit"))?)
        }
        _ => {
            return Err(Diagnostic::error("these keys do not name one source").hint(
                "give a range of versions, or `path`, or `git` with one of `tag`, `branch` and `commit`",
            ));
        }
    };
    let path = path.map(|path| path.trim_end_matches('/'));
    if path.is_some_and(|path| path.split('/').any(|part| matches!(part, "" | "." | ".."))) {
        return Err(invalid("path")(
            "with `git`, `path` is a directory of that repository, as in a/b",
        ));
    }
    let written = value("git")?;
    let url = Url::or_path(written, repo).map_err(invalid("git"))?;
    let shown = if Url::is_url(written) { url.to_string() } else { written.to_owned() };
    Ok(Source::Git(GitSource { url, shown, reference, path: path.map(str::to_owned) }))
}

/// An empty value means any version.
fn range(node: &Node) -> Result<Source> {
    let text = if node.is_null() { Some("*") } else { node.as_text() };
    text.and_then(version_range).map(Source::Registry).ok_or_else(|| {
        Diagnostic::error("this is not a range of versions").at(node.position).hint(
            "write one such as `^1.2`, `1.2.3` or `'>=1.2, <3'`, or `{git: URL}` or `{path: DIR}`",
        )
    })
}

impl GitSource {
    /// Returns the reference as the lock records it.
    pub fn full_ref(&self) -> String {
        match &self.reference {
            Reference::DefaultBranch => "HEAD".to_owned(),
            Reference::Branch(name) => format!("refs/heads/{name}"),
            Reference::Tag(name) => format!("refs/tags/{name}"),
            Reference::Commit(commit) => commit.to_string(),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry(range) => write!(f, "{range}"),
            Self::Git(git) => write!(f, "{} of {}", git.reference, git.shown),
            Self::Path(path) => write!(f, "the directory {path}"),
        }
    }
}
