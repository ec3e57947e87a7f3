//! `file_line`: one line of a file. Every other byte stays as it is.

mod plan;
mod search;

use std::path::PathBuf;

use cm_catalog::types::FileLine;

use super::entries::EntryChange;
use crate::change::Applied;
use crate::converge::{Converge, Declared};
use crate::error::{Error, Result};
use crate::host::{Reader, SharedFile, SimulatedHost, Writer};

impl Converge for FileLine {
    type State = SharedFile;
    type Change = EntryChange;

    const EDITS_SHARED_FILE: bool = true;

    fn observe(&self, _: &Declared, host: &Reader) -> Result<SharedFile> {
        let file = host.shared_files().open(self.path.as_deref().unwrap_or_default())?;
        if !file.exists() && host.simulation().is_uncertain() {
            return Err(missing(self));
        }
        if plan::is_only_above_its_place(self, &file.lines()) {
            host.messages.warn_of_resource(
                "the file has its line further up, so it is not added below what `after` matches: \
                 make the two lines differ, or manage the whole file"
                    .into(),
            );
        }
        Ok(file)
    }

    fn diff(&self, _: &Declared, file: SharedFile) -> Result<Option<EntryChange>> {
        let Some(plan) = plan::plan(self, &file.lines())? else { return Ok(None) };
        if !file.exists() {
            return Err(missing(self));
        }
        Ok(Some(plan.for_file(file)))
    }

    fn apply(&self, _: &Declared, change: &EntryChange, host: &mut Writer) -> Result<Applied> {
        host.edit_file(&change.edit).map(|()| Applied::Done)
    }

    fn simulate(&self, _: &Declared, change: &EntryChange, host: &mut SimulatedHost) {
        host.edit_file(&change.edit);
    }

    fn paths(&self, _: &str) -> Vec<PathBuf> {
        self.path.iter().map(|path| PathBuf::from(&**path)).collect()
    }
}

fn missing(declared: &FileLine) -> Error {
    let path = declared.path.as_deref().unwrap_or_default();
    Error::missing(format!("{path} does not exist: declare it, or require what makes it"))
}
