//! The programs of script types, kept by their hash in the agent's private directory. They are
//! fetched once, also under noop, and then serve a cached catalog too.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cm_catalog::Hasher;
use cm_catalog::attribute::Blob;
use cm_system::fs::{self, Permissions};

use super::content::Contents;
use super::{Body, Writer};
use crate::error::Result;

const FOLDER: &str = "types";

/// The programs that this run has found to be intact.
#[derive(Default)]
struct Checked(RefCell<HashSet<Blob>>);

impl Contents<'_> {
    /// The path of an executable with this content.
    pub fn program(&self, content: &Blob) -> Result<PathBuf> {
        let folder = self.host.context.state_dir().join(FOLDER);
        let path = folder.join(content.sha256.to_string());
        let checked = self.host.kept::<Checked>();
        if !checked.0.borrow().contains(content) && !holds(&path, content) {
            fs::private_dir(&folder)?;
            let mut staged = fs::stage(&path)?;
            self.stream(&Body::Blob(*content), &mut staged)?;
            staged.set_permissions(Permissions::mode(0o700))?;
            staged.commit()?;
        }
        checked.0.borrow_mut().insert(*content);
        Ok(path)
    }
}

impl Writer<'_> {
    pub fn drop_unused_programs(&mut self) -> Result<()> {
        let entries = match std::fs::read_dir(self.context.state_dir().join(FOLDER)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            entries => entries?,
        };
        let programs =
            self.context.catalog().resources.iter().filter_map(|it| it.attributes.program());
        let used: HashSet<String> = programs.map(|it| it.content.sha256.to_string()).collect();
        for entry in entries {
            let entry = entry?;
            if !used.contains(&*entry.file_name().to_string_lossy()) {
                fs::remove(entry.path())?;
            }
        }
        Ok(())
    }
}

fn holds(path: &Path, content: &Blob) -> bool {
    let mut hasher = Hasher::default();
    File::open(path).and_then(|mut file| io::copy(&mut file, &mut hasher)).is_ok()
        && hasher.finish() == content.sha256
}
