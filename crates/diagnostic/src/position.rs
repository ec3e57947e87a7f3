//! Places in source files.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

/// A file's path as users know it: relative to the repo where it lies inside it.
///
/// Names are interned for the life of the process, which makes the position on every value `Copy`.
/// Make one only for a file that exists, never from text that a peer sent.
#[derive(Debug, Clone, Copy, Eq, PartialOrd, Ord)]
pub struct FileName(&'static String);

/// Equal names are one string in memory, so their addresses tell them apart.
impl PartialEq for FileName {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl std::hash::Hash for FileName {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl FileName {
    pub fn new(path: &str) -> Self {
        static NAMES: Mutex<BTreeMap<&'static str, FileName>> = Mutex::new(BTreeMap::new());
        let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = names.get(path) {
            return *found;
        }
        let name = Self(Box::leak(Box::new(path.to_owned())));
        names.insert(name.as_str(), name);
        name
    }

    pub fn as_str(self) -> &'static str {
        self.0
    }

    /// Lines and columns count from 1, and columns count characters.
    pub fn at(self, line: u32, column: u32) -> Position {
        Position { file: self, line, column }
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// The place where a value or an entry was written. It displays as `file:line`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    pub file: FileName,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A [`Position`] that owns its file name, for the wire. Displays as `file:line:column`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(description = "A place in a source file."))]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl From<Position> for Location {
    fn from(Position { file, line, column }: Position) -> Self {
        Self { file: file.to_string(), line, column }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
