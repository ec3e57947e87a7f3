//! Names of commits, branches and tags that are safe to hand to git.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A commit's full name: 40 or 64 hexadecimal digits.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Commit(String);

/// The name of a branch or a tag, without `refs/heads/`. It may hold `/`, so it cannot serve as a
/// file's name.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RefName(String);

/// What a source asks for. It displays as "the tag v1".
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reference {
    DefaultBranch,
    Branch(RefName),
    Tag(RefName),
    Commit(Commit),
}

impl Commit {
    pub fn short(&self) -> &str {
        &self.0[..12]
    }
}

impl TryFrom<String> for Commit {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Self(text.to_ascii_lowercase()));
        }
        Err("a commit is named in full, by its 40 or 64 hexadecimal digits")
    }
}

impl TryFrom<String> for RefName {
    type Error = &'static str;

    /// Applies the rules of `git check-ref-format`, and also refuses a `-` at the start.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_odd = |found: char| found.is_control() || " ~^:?*[\\".contains(found);
        let is_odd_part =
            |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
        let is_invalid = text.contains(is_odd)
            || text.split('/').any(is_odd_part)
            || text.starts_with('-')
            || text.ends_with('.')
            || text.contains("..")
            || text.contains("@{")
            || text == "@";
        if is_invalid {
            Err("this cannot be the name of a branch or a tag")
        } else {
            Ok(Self(text))
        }
    }
}

macro_rules! text_type {
    ($($name:ident),*) => {$(
        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}
text_type!(Commit, RefName);

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DefaultBranch => f.write_str("the default branch"),
            Self::Branch(name) => write!(f, "the branch {name}"),
            Self::Tag(name) => write!(f, "the tag {name}"),
            Self::Commit(commit) => write!(f, "the commit {}", commit.short()),
        }
    }
}
