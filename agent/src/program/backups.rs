//! `cm-agent backups` and `cm-agent restore`.

use std::path::{Path, PathBuf};

use super::{print, tell};
use crate::session::records::{Disabled, Record};
use crate::session::{Failure, Result, Settings};
use crate::state::StateDir;
use crate::state::backups::{self, Backup};

pub fn list(settings: &Settings, path: Option<&Path>) -> Result<()> {
    let path = path.map(absolute).transpose()?;
    let found = backups::list(&settings.state_dir, path.as_deref())?;
    if found.is_empty() {
        tell("there are no backups");
    }
    for Backup { number, taken, size, path, .. } in found {
        print(format_args!("{number:<4} {taken:.0} {size:>9} bytes  {}", path.escape_debug()));
    }
    Ok(())
}

pub fn restore(
    settings: &Settings,
    path: &Path,
    number: Option<u64>,
    to: Option<&Path>,
) -> Result<()> {
    let state = StateDir::lock(&settings.state_dir)?;
    let (path, to) = (absolute(path)?, to.map(absolute).transpose()?);
    let Backup { number, taken, .. } = backups::restore(&state, &path, number, to.as_deref())?;
    let place = to.as_ref().unwrap_or(&path).display();
    tell(format_args!("restored {place} from backup {number}, of {taken:.0}"));
    if to.is_none() && matches!(Disabled::read(&settings.state_dir), Ok(None)) {
        tell(
            "the next run undoes this, unless the catalog changes or you `cm-agent --disable REASON`",
        );
    }
    Ok(())
}

/// The path in the one spelling that a catalog gives it.
fn absolute(path: &Path) -> Result<PathBuf> {
    let whole = std::path::absolute(path).map(|path| path.components().collect());
    whole.map_err(|error| Failure::new(format!("cannot use {}: {error}", path.display())))
}
