//! Where a resource's bytes come from, when they are not written in `content`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{AbsolutePath, Attribute, Input, Line, Rejected, Text};
use crate::Digest;

/// Content that travels apart from the catalog, named by its hash.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Blob {
    pub sha256: Digest,
    pub size: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Source {
    /// A module's file. Small text does not come this way: the compiler makes it `content`.
    Blob(Blob),
    /// A module's directory. Parents come before what they hold.
    Tree { entries: Vec<TreeEntry> },
    /// A file or directory on the node itself.
    Local(AbsolutePath),
    /// An `http://` or `https://` address.
    Url(Line),
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TreeEntry {
    /// The path relative to the tree's root, which it cannot leave.
    pub path: Arc<str>,
    #[serde(flatten)]
    pub item: TreeItem,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum TreeItem {
    Directory,
    File {
        executable: bool,
        #[serde(flatten)]
        content: Content,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Content {
    Inline { content: Text },
    Blob(Blob),
}

impl Source {
    /// The content that the agent has to fetch by hash.
    pub fn blobs(&self) -> Vec<Blob> {
        match self {
            Self::Blob(blob) => vec![*blob],
            Self::Tree { entries } => entries
                .iter()
                .filter_map(|entry| match entry.item {
                    TreeItem::File { content: Content::Blob(blob), .. } => Some(blob),
                    _ => None,
                })
                .collect(),
            Self::Local(_) | Self::Url(_) => Vec::new(),
        }
    }

    /// Whether `text` names something outside the modules, which the compiler leaves as it is.
    pub fn is_external(text: &str) -> bool {
        ["/", "http://", "https://"].iter().any(|prefix| text.starts_with(prefix))
    }
}

impl Attribute for Source {
    const NAMES_MODULE_FILE: bool = true;

    fn expected() -> String {
        "a name in the module's `files/`, `other:name` for another module's, an absolute path on \
         the node, or an http(s) URL"
            .into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        match (input, input.get("entries")) {
            (Input::Text(text), _) if text.starts_with('/') => {
                AbsolutePath::parse(input).map(Self::Local)
            }
            (Input::Text(text), _) if Self::is_external(text) => Line::parse(input).map(Self::Url),
            (_, Some(Input::List(entries))) => {
                let entries = entries.iter().map(tree_entry).collect::<Option<_>>();
                entries.map(|entries| Self::Tree { entries }).ok_or_else(Rejected::default)
            }
            _ => blob(input).map(Self::Blob).ok_or_else(Rejected::default),
        }
    }
}

fn blob(input: &Input) -> Option<Blob> {
    let sha256 = input.get("sha256")?.text()?.parse().ok()?;
    Some(Blob { sha256, size: u64::parse(input.get("size")?).ok()? })
}

fn tree_entry(input: &Input) -> Option<TreeEntry> {
    let path = input.get("path")?.text()?.clone();
    if path.contains('\0') || path.split('/').any(|part| matches!(part, "" | "." | "..")) {
        return None;
    }
    let item = match input.get("kind")?.word()? {
        "directory" => TreeItem::Directory,
        "file" => TreeItem::File {
            executable: bool::parse(input.get("executable")?).ok()?,
            content: match input.get("content") {
                Some(content) => Content::Inline { content: content.text()?.clone() },
                None => Content::Blob(blob(input)?),
            },
        },
        _ => return None,
    };
    Some(TreeEntry { path, item })
}
