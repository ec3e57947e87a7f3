use std::borrow::Cow;
use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

use super::{Implied, ResourceType, at_most_one};
use crate::Digest;
use crate::attribute::{
    AbsolutePath, Account, Attribute, CommandLine, Input, Line, List, Mode, Rejected, Source, Text,
    attributes, keywords,
};

attributes! {
    /// A file, a directory or a symbolic link, or its absence. The title is its absolute path.
    pub struct File {
        /// What should be there. `present`, the default, is a file if there is content to write, a
        /// link if there is a `target`, and otherwise whatever is there, or an empty file.
        ensure: FileEnsure,
        /// The path, when the title is only a name for edges.
        path: AbsolutePath,
        /// The file's whole content. `template` renders it from a module's template instead.
        content: Text,
        /// Content that is not text, in base64. A `content` that is binary data, such as a secret
        /// keytab, becomes this.
        content_base64: Base64,
        /// Where to copy the content from.
        source: Source,
        /// What a link points at.
        target: Line,
        /// The user that owns it.
        owner: Account,
        /// The group that owns it.
        group: Account,
        /// The permissions. A directory can be searched by whoever may read it, so `0644` gives it
        /// `0755`. Without this, a new file gets `0644`, or `0600` if its content is secret.
        mode: Mode,
        /// Also manage what is below a directory: copy the `source` there, and set the owner and
        /// mode of everything (`true`) or only of the copies (`remote`). Devices, sockets and pipes
        /// keep theirs.
        recurse: Recurse,
        /// With `recurse`, remove the files below it that neither the `source` nor another resource
        /// accounts for. Directories go only with `force`.
        purge: bool,
        /// Names that `recurse` and `purge` pass over. `*` and `?` are wildcards.
        ignore: List<Line>,
        /// Remove a directory that is not empty, or a link where a directory should be.
        force: bool,
        /// If `false`, a file or link that exists keeps its content or target.
        replace: bool,
        /// With `follow`, a link at the path is kept, and what it leads to is managed instead.
        links: Links,
        /// `false` hides its diff. `true` shows it also for a private file that cm did not write.
        /// A secret is never shown.
        show_diff: bool,
        /// Whether the old content is kept in the agent's state directory, as it is by default. A
        /// suffix keeps it beside the file instead.
        backup: FileBackup,
        /// A command that must accept new content before it is put in place. `%` stands for the
        /// path of the staged copy.
        validate_cmd: CommandLine,
        /// The SHA-256 that the `source` must have. With it, a URL is fetched only when the file
        /// differs.
        checksum_value: Digest,
    }
}

keywords! {
    pub enum FileEnsure {
        Present = "present",
        File = "file",
        Directory = "directory",
        Link = "link",
        Absent = "absent",
    }
}

keywords! {
    pub enum Recurse {
        All = "true",
        No = "false",
        Remote = "remote",
    }
}

keywords! {
    pub enum Links {
        Manage = "manage",
        Follow = "follow",
    }
}

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[serde(untagged)]
pub enum FileBackup {
    Enabled(bool),
    Suffix(Arc<str>),
}

impl Attribute for FileBackup {
    fn expected() -> String {
        "`true`, `false` or a suffix such as `.orig`".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        match Line::parse(input) {
            Ok(text) if text.len() > 1 && text.starts_with('.') && !text.contains('/') => {
                Ok(Self::Suffix(text.into()))
            }
            _ => bool::parse(input).map(Self::Enabled),
        }
    }
}

impl Attribute for Digest {
    fn expected() -> String {
        "a SHA-256 digest in hexadecimal".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        input.text().and_then(|text| text.parse().ok()).ok_or_else(Rejected::default)
    }
}

/// Any bytes.
#[derive(Debug, Clone, PartialEq)]
pub struct Base64(pub Arc<[u8]>);

impl Attribute for Base64 {
    fn expected() -> String {
        "base64".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let text: String = input.text().ok_or_else(Rejected::default)?.split_whitespace().collect();
        BASE64_STANDARD.decode(text).map(|it| Self(it.into())).map_err(|_| Rejected::default())
    }
}

impl serde::Serialize for Base64 {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl File {
    /// The content that the resource gives inline, in either form.
    pub fn bytes(&self) -> Option<&[u8]> {
        let binary = || self.content_base64.as_ref().map(|it| &*it.0);
        self.content.as_deref().map(str::as_bytes).or_else(binary)
    }

    pub fn recurses(&self) -> bool {
        matches!(self.recurse, Some(Recurse::All | Recurse::Remote))
    }
}

impl ResourceType for File {
    const NAMED_BY: Option<&'static str> = Some("path");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        match AbsolutePath::normalize(written) {
            Err(problem) => Err(format!("its title must be an absolute path, and {problem}")),
            Ok(path) if path == "/" => Err("the root directory cannot be managed".into()),
            Ok(Cow::Borrowed(_)) => Ok(written.clone()),
            Ok(Cow::Owned(path)) => Ok(path.into()),
        }
    }

    fn check(&self, _title: &str) -> Result<(), String> {
        let (content, source, target) =
            (self.bytes().is_some(), self.source.is_some(), self.target.is_some());
        at_most_one(&[
            ("content", self.content.is_some()),
            ("content_base64", self.content_base64.is_some()),
        ])?;
        at_most_one(&[("content", content), ("source", source), ("target", target)])?;
        let is_tree = matches!(self.source, Some(Source::Tree { .. }));
        match self.ensure {
            Some(FileEnsure::Absent) => Ok(()),
            _ if self.purge == Some(true) && !self.recurses() => {
                Err("`purge` needs `recurse: true`".into())
            }
            Some(FileEnsure::File) if is_tree => Err("its `source` is a directory".into()),
            _ if is_tree && !self.recurses() => {
                Err("its `source` is a directory, so it needs `recurse: true`".into())
            }
            _ if self.checksum_value.is_some() && (!source || self.recurses()) => {
                Err("`checksum_value` is for a `source` that is one file".into())
            }
            Some(FileEnsure::Link) if !target => Err("a link needs a `target`".into()),
            Some(FileEnsure::Directory) if content => Err("a directory has no `content`".into()),
            Some(FileEnsure::File | FileEnsure::Directory) if target => {
                Err("only a link has a `target`".into())
            }
            _ => Ok(()),
        }
    }

    fn implied(&self, title: &Arc<str>, edges: &mut Vec<Implied>) {
        edges.push(Implied::Parent(title.clone()));
        // A repository is checked against the other entries, so old ones have to be gone by then.
        let sources = ["/etc/apt/sources.list", "/etc/yum.repos.d"];
        if self.is_absent() && sources.iter().any(|it| title.starts_with(it)) {
            edges.push(Implied::BeforeAll(super::Kind::Repository));
        }
        edges.extend(Implied::accounts(self.owner.as_ref(), self.group.as_ref()));
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(FileEnsure::Absent)
    }

    fn source(&self) -> Option<&Source> {
        self.source.as_ref()
    }
}
