//! `unit`: a unit file or drop-in. systemd reloads before its next job, and at the end of the run.

use std::path::{Path, PathBuf};

use cm_catalog::report::Step;
use cm_catalog::types::{Unit, UnitEnsure};
use cm_system::fs::Kind;

use super::units::{self, install_section, path_of};
use crate::engine::{Applied, Change, Converge, Declared, Description, Sign};
use crate::host::systemd::{UNIT_DIRECTORIES, is_running, is_template};
use crate::host::{
    Body, Error, FileChange, FileState, Foresight, ManagedFile, Reader, Result, Shape, Writer,
};

/// What has to go with the change of the file.
#[derive(Default)]
pub struct Besides {
    /// The unit ceases to exist, and does not just fall back to a package's file.
    retires: bool,
    stop: Vec<String>,
    disable: bool,
    /// It is enabled, by an `[Install]` section that is about to change.
    relink: bool,
}

pub struct UnitChange {
    file: FileChange,
    besides: Besides,
    masks: bool,
}

impl Change for UnitChange {
    fn describe(&self) -> Description {
        let mut description = self.file.describe();
        if self.masks {
            description = Description::new(Sign::Update, [Step::action("mask")]);
        }
        let stops = self.besides.stop.iter().map(|unit| Step::set("stop", unit));
        let disable = self.besides.disable.then(|| Step::action("disable"));
        description.steps.splice(..0, stops.chain(disable));
        description.steps.extend(self.besides.relink.then(|| Step::action("enable anew")));
        description
    }
}

impl Converge for Unit {
    type State = (FileState, Besides);
    type Change = UnitChange;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Self::State> {
        let shape = match (self.ensure.unwrap_or(UnitEnsure::Present), &self.content, &self.source)
        {
            (UnitEnsure::Absent, ..) => Shape::Absent,
            (UnitEnsure::Masked, ..) => Shape::Link("/dev/null".into()),
            (_, Some(content), _) => Shape::File(Some(Body::Text(content.clone()))),
            (_, _, Some(source)) => Shape::File(Some(Body::of(source)?)),
            (_, None, None) => return Err(Error::new("a unit needs `content` or `source`")),
        };
        let file =
            ManagedFile { parents: true, ..ManagedFile::new(path_of(it.title), shape.clone()) };
        let state = host.inspect(file)?;
        if state.is_in_sync() || host.is_uncertain() && !is_running() {
            return Ok((state, Besides::default()));
        }
        // Asking first means that nothing is written where there is no systemd to load it.
        let (unit, drop_in) = Unit::split_title(it.title);
        let is_enabled = host.unit_file_state(unit)?.is_some_and(|state| state == "enabled");
        let is_file = state.found().is_some_and(|found| found.kind == Kind::File);
        let besides = match shape {
            Shape::Absent if is_file && drop_in.is_none() && !has_other_file(unit, host)? => {
                let disable = is_enabled || is_template(unit);
                Besides { retires: true, stop: running(unit, host)?, disable, relink: false }
            }
            Shape::Link(_) => Besides::default(),
            _ => {
                let (mut old, mut new) = (Vec::new(), Vec::new());
                if is_file {
                    host.stream(&Body::Local(path_of(it.title)), &mut old)?;
                }
                if let Shape::File(Some(body)) = &shape {
                    host.stream(body, &mut new)?;
                }
                let relink = is_enabled && install_section(&old) != install_section(&new);
                Besides { relink, ..Besides::default() }
            }
        };
        Ok((state, besides))
    }

    fn diff(&self, _: &Declared, (state, besides): Self::State) -> Result<Option<UnitChange>> {
        let masks = self.ensure == Some(UnitEnsure::Masked);
        Ok(state.diff()?.map(|file| UnitChange { file, besides, masks }))
    }

    fn apply(&self, it: &Declared, change: &UnitChange, host: &mut Writer) -> Result<Applied> {
        let (unit, besides) = (Unit::split_title(it.title).0, &change.besides);
        // Both need the file: it says how the unit is stopped, and which links are its own.
        units::stop_all(&besides.stop, host)?;
        if besides.disable {
            host.disable_unit(unit)?;
        }
        if besides.retires && !is_template(unit) {
            host.reset_failed(unit)?;
        }
        if besides.relink {
            host.owe_relinking(unit)?;
        }
        host.change_file(&change.file)?;
        Ok(Applied::Done)
    }

    fn foresee(&self, _: &Declared, change: &UnitChange, future: &mut Foresight) {
        units::foresee_stop(&change.besides.stop, future);
        future.change_file(&change.file);
    }

    fn paths(&self, title: &str) -> Vec<PathBuf> {
        vec![path_of(title)]
    }
}

pub(super) fn has_other_file(unit: &str, host: &Reader) -> Result<bool> {
    for directory in &UNIT_DIRECTORIES[1..] {
        if host.exists(Path::new(directory).join(unit))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What runs from this unit's file, in the order in which to stop it.
fn running(unit: &str, host: &Reader) -> Result<Vec<String>> {
    let loaded =
        if is_template(unit) { host.instances(unit)? } else { vec![units::status(unit, host)?] };
    let mut running = Vec::new();
    for status in loaded {
        running.extend(units::doomed_triggers(&status, host)?);
        running.extend((!status.is_stopped()).then_some(status.id));
    }
    Ok(running)
}
