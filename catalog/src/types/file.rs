use std::borrow::Cow;
use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

use super::{Implied, LinePattern, ResourceType, at_most_one};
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
        /// Content that the node puts together. A `concat` becomes this if the `source` of a
        /// fragment is on the node.
        content_parts: List<ContentPart>,
        /// Where to copy the content from. A list of modules' directories is merged, and the first
        /// that has a file gives it.
        source: Source,
        /// Paths on the node. The first of them that exists takes the place of `source` or `content`.
        preferred_sources: List<AbsolutePath>,
        /// What becomes of links in a `source` on the node: `manage` copies them as links, and
        /// `follow` copies what they lead to. By default only the `source` itself is followed.
        source_links: SourceLinks,
        /// Whether a copy takes the owner, group and mode that are not declared from its `source`:
        /// always (`use`), `use_when_creating`, or never (`ignore`). By default a new copy in a
        /// directory only stays executable.
        source_permissions: SourcePermissions,
        /// What a link points at.
        target: Line,
        /// The user that owns it.
        owner: Account,
        /// The group that owns it.
        group: Account,
        /// The permissions. A directory can be searched by whoever may read it, so `0644` gives it
        /// `0755`. Without this, a new file gets `0644`, or `0600` if its content is secret.
        mode: Mode,
        /// The mode that a new file starts with, in place of `0644` or `0600`.
        new_mode: Mode,
        /// The user in its SELinux label. The four parts are left alone where SELinux is off.
        seluser: Line,
        /// The role in its SELinux label.
        selrole: Line,
        /// The type in its SELinux label.
        seltype: Line,
        /// The range in its SELinux label.
        selrange: Line,
        /// If `false`, nothing is made where nothing is.
        create: bool,
        /// Keep a link or a directory where a file is declared, and the reverse, and set only its
        /// owner and mode. With `absent`, keep a directory.
        keep_other_kinds: bool,
        /// Also manage what is below a directory: copy the `source` there, and set the owner and
        /// mode of everything (`true`) or only of the copies (`remote`). Devices, sockets and pipes
        /// keep theirs.
        recurse: Recurse,
        /// How many levels `recurse` goes down. With 1 it manages only what the directory itself holds.
        recurselimit: u32,
        /// Fail if `recurse` finds more paths than this.
        max_files: u32,
        /// With `recurse`, remove the files below it that neither the `source` nor another resource
        /// accounts for. Directories go only with `force`.
        purge: bool,
        /// Names that `recurse` and `purge` pass over. `*` and `?` are wildcards.
        ignore: List<Line>,
        /// Like `ignore`, with regular expressions.
        ignore_matching: List<LinePattern>,
        /// Remove a directory that is not empty, or a link where a directory should be.
        force: bool,
        /// Remove a link where a directory should be, as `force` does, and nothing else.
        replace_link: bool,
        /// If `false`, a file or link that exists keeps its content or target.
        replace: bool,
        /// With `follow`, a link at the path is kept, and what it leads to is managed instead.
        /// `follow_if_right` does so while that has the right kind and content, and else replaces the link.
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
        /// The text that stands for the path in `validate_cmd`, in place of `%`. It is replaced
        /// inside quotes too.
        validate_replacement: Line,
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
        FollowIfRight = "follow_if_right",
    }
}

keywords! {
    pub enum SourceLinks {
        Manage = "manage",
        Follow = "follow",
    }
}

keywords! {
    pub enum SourcePermissions {
        Use = "use",
        UseWhenCreating = "use_when_creating",
        Ignore = "ignore",
    }
}

/// The first of `files` that exists on the node, or else `content`.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
pub struct ContentPart {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<AbsolutePath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Text>,
    /// Whether a line break is added if the part does not end with one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ensure_newline: bool,
}

impl Attribute for ContentPart {
    fn expected() -> String {
        "a hash of `files` on the node, the `content` if none exists, and `ensure_newline`".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let Input::Map(entries) = input else { return Err(Rejected::default()) };
        let mut part = Self::default();
        for (key, value) in entries {
            match &**key {
                "files" => part.files = List::parse(value)?.0,
                "content" => part.content = Some(Text::parse(value)?),
                "ensure_newline" => part.ensure_newline = bool::parse(value)?,
                _ => return Err(Rejected::default()),
            }
        }
        Ok(part)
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

    /// Whether its content may come from other files of the node.
    pub fn reads_files(&self) -> bool {
        matches!(self.source, Some(Source::Local(_)))
            || self.preferred_sources.is_some()
            || self.content_parts.is_some()
    }

    pub fn recurses(&self) -> bool {
        matches!(self.recurse, Some(Recurse::All | Recurse::Remote))
    }
}

impl File {
    /// Drops `create: false` if a second declaration of the path says what is to be there.
    pub fn yield_creation_to(&mut self, other: &Self) {
        let says_what = other.ensure.is_some()
            || other.content.is_some()
            || other.source.is_some()
            || other.target.is_some();
        if says_what && other.create.is_none() {
            self.create = None;
        }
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
        let content = self.bytes().is_some() || self.content_parts.is_some();
        let (source, target) = (self.source.is_some(), self.target.is_some());
        at_most_one(&[
            ("content", self.content.is_some()),
            ("content_base64", self.content_base64.is_some()),
            ("content_parts", self.content_parts.is_some()),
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
            _ if self.preferred_sources.is_some() && !content && !source => {
                Err("`preferred_sources` needs a `source` or `content` to fall back on".into())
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
