//! A module's files, checked and in memory, on their way between a directory and an archive.
//!
//! Invariant: a package holds only plain files, with paths that stay inside it, within the limits.

mod archive;
mod dir;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io::Read;

use cm_catalog::{Digest, Hasher};
use cm_compiler::Metadata;
use cm_diagnostic::{Diagnostic, FileName};
use cm_value::Value;

use crate::api::About;
use crate::{Name, Result, requires_of};

pub const MAX_ARCHIVE_BYTES: usize = 32 << 20;
const MAX_BYTES: u64 = 128 << 20;
/// The limit on files and directories together.
const MAX_ENTRIES: usize = 10_000;
const MAX_PATH_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 255;
const MAX_METADATA_BYTES: usize = 16 << 10;

/// The first line of what is hashed, and the content of an archive's first entry.
const FORMAT: &str = "cm module 1\n";

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Package {
    files: BTreeMap<String, File>,
}

#[derive(Debug, PartialEq, Eq)]
struct File {
    bytes: Vec<u8>,
    is_executable: bool,
}

/// Collects files from an untrusted source, and checks their paths and sizes.
#[derive(Default)]
struct Builder {
    package: Package,
    entries: usize,
    bytes: u64,
}

impl Package {
    /// The checksum depends on the files' paths, bytes and executable bits, and on nothing else.
    pub fn checksum(&self) -> Digest {
        let mut hasher = Hasher::default();
        hasher.update(FORMAT.as_bytes());
        for (path, file) in &self.files {
            let mode = if file.is_executable { 'x' } else { '-' };
            hasher.update(format!("{mode} {} {path}\n", Digest::of(&file.bytes)).as_bytes());
        }
        hasher.finish()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub fn file(&self, path: &str) -> Option<&[u8]> {
        self.files.get(path).map(|file| file.bytes.as_slice())
    }

    /// Returns the files outside tests/ that hold a private key.
    pub fn private_keys(&self) -> impl Iterator<Item = &str> {
        self.paths().filter(|path| !path.starts_with("tests/")).filter(|path| {
            let text = self.file(path).and_then(|bytes| std::str::from_utf8(bytes).ok());
            text.is_some_and(|text| Value::from(text).is_secret())
        })
    }

    /// Fails unless module.yaml has all that a release needs.
    pub fn about(&self) -> Result<About> {
        let lacks = |what: &str| {
            Diagnostic::error(format!("the module has no {what}"))
                .hint("a release needs a module.yaml with `name`, `version` and `summary`")
        };
        let metadata = self.metadata("module.yaml", None)?.ok_or_else(|| lacks("module.yaml"))?;
        let about = About {
            name: Name::at(&metadata.name.ok_or_else(|| lacks("`name`"))?, None)?,
            version: metadata.version.ok_or_else(|| lacks("`version`"))?,
            summary: metadata.summary.ok_or_else(|| lacks("`summary`"))?.trim().to_owned(),
            license: metadata.license,
            source: metadata.source,
            requires: requires_of(&metadata.requires)?,
        };
        // No range can tell 1.0.0+a from 1.0.0+b, so one would be a second 1.0.0.
        if !about.version.build.is_empty() || about.version.to_string().len() > 64 {
            return Err(Diagnostic::error(
                "a release's version has at most 64 characters and no `+`",
            ));
        }
        Ok(about)
    }

    /// `shown_as` is the name of module.yaml in messages.
    pub(crate) fn metadata(&self, shown_as: &str, name: Option<&Name>) -> Result<Option<Metadata>> {
        let Some(bytes) = self.file("module.yaml") else { return Ok(None) };
        if bytes.len() > MAX_METADATA_BYTES {
            let limit = MAX_METADATA_BYTES >> 10;
            return Err(Diagnostic::error(format!("{shown_as} is larger than {limit} KiB")));
        }
        let file = FileName::new(shown_as);
        Metadata::parse(cm_lookup::decode(bytes, file)?, file, name.map(Name::as_str)).map(Some)
    }
}

impl Builder {
    /// Counts a file or a directory, and says whether it belongs in the package.
    fn admits(&mut self, path: &str) -> Result<bool> {
        self.entries += 1;
        if self.entries > MAX_ENTRIES {
            return Err(Diagnostic::error(format!("the module has over {MAX_ENTRIES} files")));
        }
        let problem =
            if path.len() > MAX_PATH_BYTES || path.split('/').any(|it| it.len() > MAX_NAME_BYTES) {
                "is too long"
            } else if path.split('/').any(|part| matches!(part, "" | "." | "..")) {
                "is not a plain path within the module"
            } else if path.contains(char::is_control) {
                "has a control character in it"
            } else {
                return Ok(!is_left_out(path));
            };
        Err(Diagnostic::error(format!("the name {} {problem}", quoted(path))))
    }

    fn add(&mut self, path: &str, is_executable: bool, content: impl Read) -> Result<()> {
        let mut bytes = Vec::new();
        content
            .take(MAX_BYTES - self.bytes + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| Diagnostic::error(format!("cannot read {path}: {error}")))?;
        self.bytes += bytes.len() as u64;
        if self.bytes > MAX_BYTES {
            return Err(too_large());
        }
        match self.package.files.insert(path.to_owned(), File { bytes, is_executable }) {
            Some(_) => Err(Diagnostic::error(format!("{path} is there twice"))),
            None => Ok(()),
        }
    }

    fn finish(self) -> Result<Package> {
        let files = &self.package.files;
        let mut dirs =
            files.keys().flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]));
        match dirs.find(|dir| files.contains_key(*dir)) {
            Some(both) => Err(Diagnostic::error(format!("{both} is both a file and a directory"))),
            None => Ok(self.package),
        }
    }
}

/// Whether `path` is clutter, such as an editor's backup. A hidden file counts as clutter at the
/// top, but further down it may be content.
fn is_left_out(path: &str) -> bool {
    let is_leftover = |part: &str| {
        part.eq_ignore_ascii_case(".git")
            || part == ".DS_Store"
            || part.ends_with('~')
            || part.starts_with(".#")
            || part.starts_with('.') && part.ends_with(".swp")
    };
    let top = path.split('/').next().unwrap_or_default();
    top.starts_with('.') || top.ends_with(".tar.gz") || path.split('/').any(is_leftover)
}

fn too_large() -> Diagnostic {
    Diagnostic::error(format!("the module's files are over {} MiB", MAX_BYTES >> 20))
        .hint("have nodes download what is large, with `archive` or a `file` whose source is a URL")
}

fn quoted(path: &str) -> String {
    format!("{:?}", path.chars().take(100).collect::<String>())
}
