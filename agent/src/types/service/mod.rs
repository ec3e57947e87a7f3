//! `service`: whether a unit runs and starts at boot. It gets at most one job in a run.

mod decide;

use std::time::Duration;

use cm_catalog::types::{Attributes, Service, ServiceEnsure, UnitEnsure};
use cm_system::command::Command;

use super::units::{self, install_section, path_of};
use crate::engine::{Applied, Converge, Declared};
use crate::host::systemd::{Job, UNIT_DIRECTORIES, UnitStatus, is_template, own_unit};
use crate::host::{Error, Foresight, Reader, Result, Writer};
use crate::state::RefreshKind;
use decide::{Activity, Enablement, Found, Presence, ServiceChange};

pub(crate) const DEFAULT_START_WAIT: Duration = Duration::from_secs(15);

impl Converge for Service {
    type State = Found;
    type Change = ServiceChange;

    const REFRESHES: bool = true;

    fn disrupts(change: &ServiceChange) -> bool {
        change.job.is_some_and(|job| job != Job::Start)
    }

    fn prepare(host: &mut Writer) -> Result<()> {
        host.reload_systemd_if_owed()
    }

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Found> {
        let mut found = Found {
            unit: Service::unit_name(it.title),
            presence: Presence::Loaded,
            activity: Activity::Stopped,
            is_busy: false,
            enablement: Enablement::Fixed,
            can_reload: false,
            triggers: Vec::new(),
        };
        if !is_template(&found.unit) {
            let status = units::status(&found.unit, host)?;
            observe_running(self, it, &status, &mut found, host)?;
        }
        if self.enable.is_some() {
            found.enablement = match host.unit_file_state(&found.unit)?.as_deref() {
                Some("enabled") => Enablement::Enabled,
                Some("static" | "indirect" | "generated" | "alias" | "transient") => {
                    Enablement::Fixed
                }
                _ => Enablement::Disabled,
            };
        }
        foresee_file(self, &mut found, host)?;
        if found.presence == Presence::Masked {
            check_not_declared_masked(self, &found.unit, host)?;
        }
        Ok(found)
    }

    fn diff(&self, it: &Declared, found: Found) -> Result<Option<ServiceChange>> {
        decide::decide(self, it.refresh.as_ref(), found)
    }

    fn apply(&self, _: &Declared, change: &ServiceChange, host: &mut Writer) -> Result<Applied> {
        let unit = change.unit.as_str();
        if change.unmask {
            host.unmask_unit(unit)?;
        }
        if let Some(enable) = change.enable {
            if enable { host.enable_unit(unit) } else { host.disable_unit(unit) }?;
            let state = host.unit_file_state(unit)?.unwrap_or_default();
            if state == if enable { "disabled" } else { "enabled" } {
                return Err(Error::new(format!("it is still {state}: see `systemctl cat {unit}`")));
            }
        }
        units::stop_all(&change.triggers, host)?;
        match (change.job, &self.restart) {
            (None, _) => Ok(Applied::Done),
            (Some(Job::Restart), Some(line)) if own_unit().as_deref() != Some(unit) => {
                host.reload_systemd_if_owed()?;
                let mut words = line.argv().into_iter();
                let command = Command::new(words.next().unwrap_or_default()).args(words);
                host.run_checked("its `restart` command", command)?;
                host.confirm(Job::Reload, unit).map(|()| Applied::Done)
            }
            (Some(job), _) => {
                host.run_job(job, unit, self.start_wait.map_or(DEFAULT_START_WAIT, Duration::from))
            }
        }
    }

    fn foresee(&self, _: &Declared, change: &ServiceChange, future: &mut Foresight) {
        units::foresee_stop(&change.triggers, future);
        if change.job == Some(Job::Stop) {
            units::foresee_stop(std::slice::from_ref(&change.unit), future);
        }
    }
}

/// Asks systemd only for what the decision can depend on.
fn observe_running(
    service: &Service,
    it: &Declared,
    status: &UnitStatus,
    found: &mut Found,
    host: &Reader,
) -> Result<()> {
    found.unit.clone_from(&status.id);
    found.is_busy = !status.is_stopped();
    found.presence = match status.load.as_str() {
        "not-found" => Presence::Missing,
        "masked" => Presence::Masked,
        _ => Presence::Loaded,
    };
    let should_run = service.ensure == Some(ServiceEnsure::Running);
    found.activity = match (status.active.as_str(), status.job.as_str()) {
        (_, "stop") => Activity::Stopping,
        (_, "restart") => Activity::Starting,
        _ if status.is_active() => Activity::Running,
        _ if status.is_between_restarts() => Activity::Crashed,
        // To wait for the unit that this process runs in would be to wait for itself.
        ("activating", _) if own_unit().is_some_and(|own| own == status.id) => Activity::Running,
        ("activating", _) | (_, "start") => Activity::Starting,
        ("deactivating", _) => Activity::Stopping,
        ("failed", _) => Activity::Crashed,
        _ if should_run && host.has_finished(status)? => Activity::Finished,
        _ => Activity::Stopped,
    };
    if it.refresh.as_ref().is_some_and(|refresh| refresh.kind == RefreshKind::Reload) {
        found.can_reload = host.can_reload(status)?;
    }
    if service.ensure == Some(ServiceEnsure::Stopped) && found.is_busy {
        found.triggers = units::doomed_triggers(status, host)?;
    }
    Ok(())
}

/// Under noop, systemd has not seen the unit file that a real run would have written by now.
fn foresee_file(service: &Service, found: &mut Found, host: &Reader) -> Result<()> {
    let template = found.unit.split_once('@').and_then(|(name, rest)| {
        rest.rsplit_once('.').map(|(_, suffix)| format!("{name}@.{suffix}"))
    });
    let names = [Some(found.unit.clone()), template].into_iter().flatten();
    let mut paths =
        names.flat_map(|name| UNIT_DIRECTORIES.map(|dir| std::path::Path::new(dir).join(&name)));
    let Some(path) = paths.find(|path| host.is_foreseen(path)) else {
        if found.presence == Presence::Missing && host.is_uncertain() {
            found.presence = Presence::Loaded;
        }
        return Ok(());
    };
    match host.entry(&path)? {
        Some(entry) if entry.target.as_deref() == Some("/dev/null".as_ref()) => {
            found.presence = Presence::Masked;
        }
        Some(_) => {
            found.presence = Presence::Loaded;
            if service.enable.is_some() && found.enablement != Enablement::Enabled {
                let is_static = install_section(host.text_file(&path)?.bytes()).is_empty();
                found.enablement = if is_static { Enablement::Fixed } else { Enablement::Disabled };
            }
        }
        None if path == path_of(&found.unit) && super::unit::has_other_file(&found.unit, host)? => {
            found.presence = Presence::Loaded;
        }
        None => (found.presence, found.enablement) = (Presence::Missing, Enablement::Disabled),
    }
    Ok(())
}

/// Each run would otherwise mask the unit, and unmask it again.
fn check_not_declared_masked(service: &Service, unit: &str, host: &Reader) -> Result<()> {
    let masks = |it: &&cm_catalog::Resource| match &it.attributes {
        Attributes::Unit(file) => &*it.title == unit && file.ensure == Some(UnitEnsure::Masked),
        _ => false,
    };
    let is_wanted = service.ensure == Some(ServiceEnsure::Running) || service.enable == Some(true);
    match host.catalog().resources.iter().find(masks) {
        Some(mask) if is_wanted => {
            Err(Error::new(format!("it cannot be used, as {mask} at {} masks it", mask.position)))
        }
        _ => Ok(()),
    }
}
