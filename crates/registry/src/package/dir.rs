//! Reads a package from a directory, and writes it to one.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use cm_diagnostic::Diagnostic;
use cm_system::Error;

use super::{Builder, Package};
use crate::{Result, failed};

impl Package {
    /// A link within the module counts as a copy of what it leads to. Any other is an error.
    pub fn from_dir(dir: &Path) -> Result<Self> {
        let root = dir.canonicalize().map_err(|error| failed(Error::new("read", dir, error)))?;
        let mut builder = Builder::default();
        read(&mut builder, &root, "", &mut vec![root.clone()])?;
        builder.finish()
    }

    /// Writes the files into an empty directory. They are read-only, as a reminder that they are
    /// copies.
    pub fn write_to(&self, dir: &Path) -> Result<()> {
        for (path, file) in &self.files {
            let path = dir.join(path);
            let write = || {
                fs::create_dir_all(path.parent().unwrap_or(dir))?;
                let mode = if file.is_executable { 0o555 } else { 0o444 };
                let mut options = fs::File::options();
                options.write(true).create_new(true).mode(mode).open(&path)?.write_all(&file.bytes)
            };
            write().map_err(|error| failed(Error::new("write", &path, error)))?;
        }
        Ok(())
    }
}

/// `within` is the directory `prefix` and those that hold it, with their links followed.
fn read(builder: &mut Builder, root: &Path, prefix: &str, within: &mut Vec<PathBuf>) -> Result<()> {
    let dir = root.join(prefix);
    let listed: io::Result<Vec<_>> = fs::read_dir(&dir).and_then(Iterator::collect);
    for entry in listed.map_err(|error| failed(Error::new("read", &dir, error)))? {
        let name = entry.file_name().into_string().map_err(|name| {
            Diagnostic::error(format!("the name {prefix}{} is not UTF-8", name.display()))
        })?;
        let path = format!("{prefix}{name}");
        if !builder.admits(&path)? {
            continue;
        }
        let unreadable = |error| failed(Error::new("read", &path, error));
        // A dangling link gets the same error as one that leads outside, so the error tells nothing
        // about the host.
        let real = match entry.path().canonicalize() {
            Ok(real) if real.starts_with(root) => real,
            Err(error) if !entry.path().is_symlink() => return Err(unreadable(error)),
            _ => {
                return Err(Diagnostic::error(format!(
                    "{path} is a link to nothing in the module"
                ))
                .hint("a module reads nothing outside itself: copy the file into it"));
            }
        };
        let found = real.metadata().map_err(unreadable)?;
        if found.is_file() {
            let file = fs::File::open(&real).map_err(unreadable)?;
            builder.add(&path, found.permissions().mode() & 0o111 != 0, file)?;
        } else if !found.is_dir() {
            return Err(Diagnostic::error(format!("{path} is neither a file nor a directory")));
        } else if within.contains(&real) {
            return Err(Diagnostic::error(format!(
                "{path} is a link to a directory that holds it"
            )));
        } else {
            within.push(real);
            read(builder, root, &format!("{path}/"), within)?;
            within.pop();
        }
    }
    Ok(())
}
