//! `unit`: a unit file or drop-in. systemd reloads before its next job, and at the end of the run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cm_catalog::report::Step;
use cm_catalog::types::{Unit, UnitEnsure};
use cm_system::command::Command;
use cm_system::fs::Kind;

use super::units::install::{self, Install, Rewritten};
use super::units::{self, path_of};
use crate::change::{Applied, Description, Sign};
use crate::converge::{Change, Converge, Declared};
use crate::error::{Error, Result};
use crate::host::systemd::{UNIT_DIRECTORIES, is_booted, is_template};
use crate::host::{
    Body, Entry, FileChange, FileState, ManagedFile, Reader, Shape, SimulatedHost, Writer,
};

/// What has to go with the change of the file.
#[derive(Default)]
pub struct SideEffects {
    /// True if the unit ceases to exist, and does not just fall back to a package's file.
    retires: bool,
    stop: Vec<String>,
    /// The removals of links that enable it, and would be left over.
    unlink: Vec<FileChange>,
    /// The unit, or its instances, that are enabled by an `[Install]` section that is to change.
    relink: Vec<String>,
}

pub struct UnitChange {
    file: FileChange,
    side_effects: SideEffects,
    masks: bool,
}

impl Change for UnitChange {
    fn describe(&self) -> Description {
        let mut description = self.file.describe();
        if self.masks {
            description = Description::new(Sign::Update, [Step::action("mask")]);
        }
        let stops = self.side_effects.stop.iter().map(|unit| Step::set("stop", unit));
        let SideEffects { retires, unlink, relink, .. } = &self.side_effects;
        let disable = if *retires && !unlink.is_empty() {
            Some(install::unlinking("disable", unlink))
        } else {
            None
        };
        description.steps.splice(..0, stops.chain(disable));
        let relink =
            if relink.is_empty() { None } else { Some(install::unlinking("enable anew", unlink)) };
        description.steps.extend(relink);
        description
    }
}

impl Converge for Unit {
    type State = (FileState, SideEffects);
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
        if matches!(&shape, Shape::File(Some(Body::Text(text))) if text.is_empty())
            && units::services_of(it.title, host).any(|(_, service)| service.is_wanted())
        {
            return Err(Error::new(
                "its `content` is empty, which systemd takes for a mask, and its `service` is to run",
            ));
        }
        let file =
            ManagedFile { parents: true, ..ManagedFile::new(path_of(it.title), shape.clone()) };
        let state = host.files().inspect(file)?;
        if state.is_in_sync() || host.simulation().is_uncertain() && !is_booted() {
            return Ok((state, SideEffects::default()));
        }
        // Asking first means that nothing is written where there is no systemd to load it.
        host.systemd().fresh_unit_status("default.target")?;
        let ((unit, drop_in), path) = (Unit::split_title(it.title), path_of(it.title));
        let is_defined_here = drop_in.is_none() && state.found().is_some_and(defines_unit);
        let side_effects = match shape {
            Shape::Absent if is_defined_here && !has_other_file(unit, host)? => {
                retirement(unit, host)?
            }
            Shape::Link(_) if is_defined_here && !host.context.ledger().knows(&path) => {
                return Err(Error::new(format!(
                    "a mask would take the place of {}, which cm did not create: move that away, or \
                     declare it `absent` first",
                    path.display()
                )));
            }
            Shape::Link(_) => SideEffects::default(),
            Shape::File(Some(body)) => {
                let mut content = Vec::new();
                host.content().stream(&body, &mut content)?;
                check_calendar(&content, host)?;
                relinking(unit, (&path, Some(&content)), host)?
            }
            _ => relinking(unit, (&path, None), host)?,
        };
        Ok((state, side_effects))
    }

    fn diff(&self, _: &Declared, (state, side_effects): Self::State) -> Result<Option<UnitChange>> {
        let masks = self.ensure == Some(UnitEnsure::Masked);
        Ok(state.diff()?.map(|file| UnitChange { file, side_effects, masks }))
    }

    fn apply(&self, it: &Declared, change: &UnitChange, host: &mut Writer) -> Result<Applied> {
        let (unit, side_effects) = (Unit::split_title(it.title).0, &change.side_effects);
        // Stopping needs the file, which says how the unit is stopped.
        units::stop_all(&side_effects.stop, host)?;
        if side_effects.retires && !is_template(unit) {
            host.reset_failed(unit)?;
        }
        side_effects.relink.iter().try_for_each(|name| host.owe_relinking(name))?;
        side_effects.unlink.iter().try_for_each(|link| host.change_file(link))?;
        host.change_file(&change.file)?;
        Ok(Applied::Done)
    }

    fn simulate(&self, _: &Declared, change: &UnitChange, host: &mut SimulatedHost) {
        units::simulate_stop(&change.side_effects.stop, host);
        change.side_effects.unlink.iter().for_each(|link| host.change_file(link));
        host.change_file(&change.file);
        change.side_effects.relink.iter().for_each(|name| install::simulate_links(name, host));
    }

    fn paths(&self, title: &str) -> Vec<PathBuf> {
        vec![path_of(title)]
    }
}

/// Whether the entry is the unit's file or a link to that, and not a mask or an alias.
fn defines_unit(found: &Entry) -> bool {
    let is_linked = |target: &PathBuf| target.file_name() == found.path.file_name();
    found.kind == Kind::File || found.target.as_ref().is_some_and(is_linked)
}

fn retirement(unit: &str, host: &Reader) -> Result<SideEffects> {
    let aliases = Install::of(unit, None, host)?.unwrap_or_default().alias_links(unit);
    let mut links = install::links_to(unit, UNIT_DIRECTORIES[0], host)?;
    links.extend(install::own_aliases(unit, aliases, host)?);
    let unlink = install::removals(links, host)?;
    Ok(SideEffects { retires: true, stop: running(unit, host)?, unlink, relink: Vec::new() })
}

/// Links that the old `[Install]` section did not ask for were made by hand, and stay.
fn relinking(unit: &str, rewritten: Rewritten, host: &Reader) -> Result<SideEffects> {
    let (old, new) = (Install::of(unit, None, host)?, Install::of(unit, Some(rewritten), host)?);
    let (Some(old), Some(new)) = (old, new) else { return Ok(SideEffects::default()) };
    if old == new {
        return Ok(SideEffects::default());
    }
    let links = install::links_to(unit, UNIT_DIRECTORIES[0], host)?;
    let names = links.iter().filter_map(|link| Some(link.file_name()?.to_str()?.to_owned()));
    let mut enabled: BTreeSet<String> = names.collect();
    if !install::own_aliases(unit, old.alias_links(unit), host)?.is_empty() && !old.has_dependents()
    {
        enabled.insert(unit.to_owned());
    }
    let mut stale = Vec::new();
    for name in &enabled {
        let kept = [new.dependency_links(name), new.alias_links(name)].concat();
        let made = old.dependency_links(name).into_iter().filter(|link| links.contains(link));
        let aliases = install::own_aliases(name, old.alias_links(name), host)?;
        stale.extend(made.chain(aliases).filter(|link| !kept.contains(link)));
    }
    let unlink = install::removals(stale, host)?;
    Ok(SideEffects { unlink, relink: enabled.into_iter().collect(), ..SideEffects::default() })
}

/// systemd passes over an event that it cannot read, and runs the timer by the others.
fn check_calendar(content: &[u8], host: &Reader) -> Result<()> {
    for (key, event) in install::settings(content, "Timer") {
        if key != "OnCalendar" || event.is_empty() || event.contains('%') {
            continue;
        }
        let command = Command::new("systemd-analyze").args(["calendar", "--", &event]);
        if let Some(output) = host.query(command).ok().filter(|it| it.status.exit_code() == 1) {
            let error = Error::new("systemd cannot read one of its calendar events");
            return Err(error.with_output(output.tail()));
        }
    }
    Ok(())
}

fn has_other_file(unit: &str, host: &Reader) -> Result<bool> {
    for directory in &UNIT_DIRECTORIES[1..] {
        if host.files().exists(Path::new(directory).join(unit))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What runs from this unit's file, in the order in which to stop it.
fn running(unit: &str, host: &Reader) -> Result<Vec<String>> {
    let loaded = if is_template(unit) {
        host.systemd().instances(unit)?
    } else {
        vec![units::status(unit, host)?]
    };
    let mut running = Vec::new();
    for status in loaded {
        running.extend(units::triggers_to_stop(&status, host)?);
        if !status.is_stopped() {
            running.push(status.id);
        }
    }
    Ok(running)
}
