//! The bytes that a file should hold, or the place to get them from.

use std::path::PathBuf;
use std::sync::Arc;

use cm_catalog::attribute::{Blob, Source};

use crate::error::{Error, Result};

/// A file's content, or where to get it. It is not `Debug`, as it may be secret.
#[derive(Clone, PartialEq)]
pub enum Body {
    Text(Arc<str>),
    Bytes(Arc<[u8]>),
    Blob(Blob),
    /// A file on this node.
    Local(PathBuf),
    Url(Arc<str>),
}

impl Body {
    pub fn text(text: impl Into<Arc<str>>) -> Self {
        Self::Text(text.into())
    }

    /// Fails for a source that is a module's directory.
    pub fn of(source: &Source) -> Result<Self> {
        match source {
            Source::Blob(blob) => Ok(Self::Blob(*blob)),
            Source::Local(path) => Ok(Self::Local(PathBuf::from(&**path))),
            Source::Url(url) => Ok(Self::Url(url.clone().into())),
            Source::Tree { .. } => Err(Error::new("its `source` is a directory, not a file")),
        }
    }

    pub(super) fn in_memory(&self) -> Option<&[u8]> {
        match self {
            Self::Text(text) => Some(text.as_bytes()),
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }
}
