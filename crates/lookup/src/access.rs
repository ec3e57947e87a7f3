//! What a repo may reach beyond itself.

use std::path::{Path, PathBuf};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Access {
    pub outside: Outside,
    pub keys: Keys,
}

/// Where a `datadir` or a link may lead. A module never reads outside itself, whatever this says.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outside {
    Anywhere,
    Dirs(Vec<PathBuf>),
}

/// The private keys that decrypt eyaml values.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Keys {
    /// The key that hiera.yaml names for the level.
    AsNamed,
    /// The key that hiera.yaml names. If the repo lacks that file, it is sought in this directory.
    AsNamedOrIn(PathBuf),
    /// No key: a ciphertext stands in for its secret, which only suits a comparison.
    Withheld,
    /// These files, each tried in turn, whatever hiera.yaml names.
    Granted(Vec<PathBuf>),
}

impl Access {
    /// The access of a command that reads its own user's repo with that user's rights.
    pub fn local() -> Self {
        Self { outside: Outside::Anywhere, keys: Keys::AsNamed }
    }

    /// Access to the repo alone, with no keys.
    pub fn walled() -> Self {
        Self { outside: Outside::Dirs(Vec::new()), keys: Keys::Granted(Vec::new()) }
    }
}

impl Outside {
    pub(crate) fn allows(&self, path: &Path) -> bool {
        match self {
            Self::Anywhere => true,
            Self::Dirs(dirs) => dirs.iter().any(|dir| path.starts_with(dir)),
        }
    }

    /// The same directories, each also by the name that it has with its links followed.
    pub(crate) fn resolved(&self) -> Self {
        let Self::Dirs(dirs) = self else { return Self::Anywhere };
        let real = dirs.iter().filter_map(|dir| dir.canonicalize().ok());
        Self::Dirs(dirs.iter().cloned().chain(real).collect())
    }
}
