//! The data files that `cm secret` reads and replaces.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use cm_diagnostic::FileName;
use cm_system::Error;
use cm_system::fs::{self, Permissions, Staged};

use crate::failure::{Failure, Outcome};

pub fn name(path: &Path) -> FileName {
    let here = std::env::current_dir().unwrap_or_default();
    FileName::new(&path.strip_prefix(here).unwrap_or(path).to_string_lossy())
}

pub fn read_bytes(path: &Path) -> Outcome<Vec<u8>> {
    Ok(std::fs::read(path).map_err(|error| Error::new("read", path, error))?)
}

pub fn read(path: &Path) -> Outcome<String> {
    String::from_utf8(read_bytes(path)?)
        .map_err(|_| Failure::new(format!("{} is not UTF-8: save it as that", path.display())))
}

/// Stages the new content, ready to be put in place. A link stays a link, and a file keeps its
/// owner and mode.
pub fn stage(path: &Path, text: &str) -> Outcome<Staged> {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut staged = fs::stage(&real)?;
    staged.append(text.as_bytes())?;
    match File::open(&real) {
        Ok(old) => {
            let was = old.metadata()?;
            let mode = Permissions::mode(was.mode() & 0o777);
            let owned = Permissions { uid: Some(was.uid()), gid: Some(was.gid()), ..mode };
            // Only root can give a file away; anyone else owns what they edit.
            staged.inherit(&old, if cm_lab::is_root() { owned } else { mode })?;
        }
        Err(_) => staged.set_permissions(Permissions::mode(0o644))?,
    }
    staged.complete()?;
    Ok(staged)
}
