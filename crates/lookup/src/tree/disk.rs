//! Reads files and directories, and refuses those that lie beyond a wall.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cm_diagnostic::{Diagnostic, FileName};

use super::{Content, Entry, File, Found, Mounts, PathKind, path};
use crate::access::Outside;
use crate::limits::FILE_BYTES;

pub(super) struct Disk {
    pub root: PathBuf,
    /// The repo's directory with its links followed, and as it was given.
    pub root_names: [String; 2],
    pub outside: Outside,
    pub mounts: Mounts,
}

impl Disk {
    pub fn new(given: &Path, outside: &Outside) -> Result<Self, Diagnostic> {
        let fail = |error: io::Error| {
            Diagnostic::error(format!("cannot open the repo {}: {error}", given.display()))
        };
        let root = given.canonicalize().map_err(fail)?;
        fs::read_dir(&root).map_err(fail)?;
        let given = std::path::absolute(given).map_err(fail)?;
        let root_names = [&root, &given].map(|name| name.to_string_lossy().into_owned());
        Ok(Self { root, root_names, outside: outside.resolved(), mounts: Mounts::new() })
    }

    /// Refuses by name alone, so that the answer does not tell whether the file exists.
    pub fn check_name(&self, name: &str) -> Result<(), Diagnostic> {
        if name.starts_with('/') && !self.outside.allows(Path::new(name)) {
            return Err(not_granted(format!("{name} is outside the repo")));
        }
        Ok(())
    }

    pub fn read(&self, name: &str) -> Found {
        let found = self.read_one(name)?;
        if name != "modules" || self.mounts.is_empty() {
            return Ok(found);
        }
        let own = if let PathKind::Dir(own) = &found { &own[..] } else { &[] };
        let mounted = self.mounts.keys().map(|name| Entry { name: name.clone(), is_dir: true });
        let all: BTreeSet<Entry> = own.iter().cloned().chain(mounted).collect();
        Ok(PathKind::Dir(all.into_iter().collect()))
    }

    /// Where `name` is, if that is in a mounted module.
    fn mounted(&self, name: &str) -> Option<PathBuf> {
        let mut parts = name.strip_prefix("modules/")?.splitn(2, '/');
        let mut path = self.mounts.get(parts.next()?)?.clone();
        path.extend(parts);
        Some(path)
    }

    fn locate(&self, name: &str) -> PathBuf {
        self.mounted(name).unwrap_or_else(|| self.root.join(name))
    }

    fn read_one(&self, name: &str) -> Found {
        self.check_name(name)?;
        let fail = |error: io::Error| Diagnostic::error(format!("cannot read {name}: {error}"));
        let named = self.locate(name);
        let real = match named.canonicalize() {
            Err(error) if is_absent(&error) => return Ok(PathKind::Missing),
            real => real.map_err(fail)?,
        };
        if real != named {
            self.check_link(name, &named, &real)?;
        }
        let metadata = real.metadata().map_err(fail)?;
        if metadata.is_dir() {
            return list(&real).map(PathKind::Dir).map_err(fail);
        }
        if !metadata.is_file() {
            return Err(Diagnostic::error(format!("{name} is neither a file nor a directory")));
        }
        let (size, content) = if metadata.len() > FILE_BYTES {
            (metadata.len(), Content::Disk(real))
        } else {
            let bytes = fs::read(real).map_err(fail)?;
            (bytes.len() as u64, Content::Memory(bytes.into()))
        };
        let is_executable = metadata.permissions().mode() & 0o111 != 0;
        Ok(PathKind::File(File::new(FileName::new(name), content, size, is_executable)))
    }

    fn check_link(&self, name: &str, named: &Path, real: &Path) -> Result<(), Diagnostic> {
        let real_dir = |dir: &Path| dir.canonicalize().ok();
        if let Some(module) = path::module_dir(name)
            && !real_dir(&self.locate(module)).is_some_and(|module| real.starts_with(module))
        {
            return Err(Diagnostic::error(format!("{name} is a link that leads out of {module}"))
                .hint("a module reads nothing outside itself: copy the file into it"));
        }
        let is_inside = real.starts_with(&self.root) || self.mounted(name).is_some();
        if !is_inside && !self.outside.allows(real) {
            return Err(not_granted(format!("{name} is a link that leads out of the repo")));
        }
        if named.ancestors().skip(1).any(|above| real_dir(above).as_deref() == Some(real)) {
            return Err(Diagnostic::error(format!(
                "{name} is a link to a directory that holds it"
            ))
            .hint("remove the link"));
        }
        Ok(())
    }
}

fn not_granted(message: String) -> Diagnostic {
    Diagnostic::error(message)
        .hint("move it into the repo, or add its directory to the server's `data_dirs` setting")
}

/// A fact can give a name that no file could have: too long, or with a NUL in it.
fn is_absent(error: &io::Error) -> bool {
    use ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
    matches!(error.kind(), NotFound | NotADirectory | InvalidFilename | InvalidInput)
}

fn list(dir: &Path) -> io::Result<Arc<[Entry]>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        let name = entry.file_name().into_string().map_err(|name| {
            io::Error::other(format!("the name {} is not UTF-8; rename it", name.display()))
        })?;
        let kind = entry.file_type()?;
        if name != ".git" {
            // A link that cannot be followed may hide a directory, so whoever walks must try it.
            let may_be_dir = |target: io::Result<fs::Metadata>| {
                target.map_or_else(|error| !is_absent(&error), |target| target.is_dir())
            };
            let is_dir = kind.is_dir() || kind.is_symlink() && may_be_dir(entry.path().metadata());
            entries.push(Entry { name, is_dir });
        }
    }
    entries.sort();
    Ok(entries.into())
}
