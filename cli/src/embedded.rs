//! The files that `cm` carries, as build.rs lists them.

use std::path::Path;

use cm_system::fs;

use crate::failure::Outcome;

#[derive(Clone, Copy)]
pub struct Embedded {
    pub name: &'static str,
    pub text: &'static str,
    pub is_executable: bool,
}

/// The control repo at the root of cm's own sources.
pub const STARTER: &[Embedded] = include!(concat!(env!("OUT_DIR"), "/starter.rs"));

/// A new module, with a placeholder for its name.
pub const SKELETON: &[Embedded] = include!(concat!(env!("OUT_DIR"), "/skeleton.rs"));

impl Embedded {
    /// Creates `path` with `text` and this file's mode. An existing file is an error.
    pub fn create(&self, path: &Path, text: &str) -> Outcome<()> {
        path.parent().map(|parent| fs::create_dirs(parent, 0o755)).transpose()?;
        Ok(fs::create(path, text, if self.is_executable { 0o755 } else { 0o644 })?)
    }
}
