//! `service`: whether a unit runs and starts at boot. It gets at most one job in a run.

mod boot;
mod commands;
mod decide;
mod hindrances;

use std::path::Path;
use std::time::Duration;

use boot::BootChange;
use cm_catalog::types::{Attributes, Service, ServiceEnsure, ServiceProvider, Unit, UnitEnsure};
use decide::{Activity, Found, Presence, ServiceChange};

use super::units::install::Install;
use super::units::{self, path_of};
use crate::change::Applied;
use crate::converge::{Converge, Declared};
use crate::error::{Error, Result};
use crate::host::systemd::{Job, UNIT_DIRECTORIES, UnitStatus, is_template, own_unit};
use crate::host::{Reader, SimulatedHost, Writer};
use crate::state::RefreshKind;

pub(crate) const DEFAULT_START_WAIT: Duration = Duration::from_secs(15);
/// `systemctl` waits for as long as the job takes.
const SYSTEMCTL_WAIT: Duration = Duration::from_secs(3600);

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
            switch: None,
            can_reload: false,
            stop_first: Vec::new(),
        };
        if self.provider == Some(ServiceProvider::Commands) {
            return commands::observe(self, &mut found, host).map(|()| found);
        }
        if !is_template(&found.unit) {
            let status = units::status(&found.unit, host)?;
            observe_running(self, it, &status, &mut found, host)?;
        } else if Install::of(&found.unit, None, host)?.is_none() {
            found.presence = Presence::Missing;
        }
        let is_real = found.presence == Presence::Loaded;
        observe_simulated_file(&mut found, host)?;
        let is_unseen = found.presence == Presence::Missing
            && (host.simulation().is_uncertain() || host.systemd().may_generate_units());
        if is_unseen
            || found.presence == Presence::Missing
                && boot::init_script(&found.unit, host)?.is_some()
        {
            found.presence = Presence::Loaded;
        }
        let needs_no_unit =
            (self.start.is_some() || self.status.is_some()) && self.enable != Some(true);
        if found.presence == Presence::Missing && needs_no_unit {
            found.presence = Presence::Loaded;
        }
        // systemd says nothing of a template's mask.
        if self.mask == Some(true) && boot::is_masked(&Service::unit_name(it.title), host)? {
            found.presence = Presence::Masked;
        }
        if found.presence == Presence::Masked && self.is_wanted() {
            check_can_be_unmasked(&found.unit, host)?;
        }
        if let Some(on) = self.enable
            && !is_left_as_it_boots(self, &found, host)?
        {
            found.switch = BootChange::needed(it.title, &found.unit, on, host)?;
            if is_unseen && on && host.simulation().is_uncertain() {
                found.switch = Some(BootChange::Enable);
            }
            // Under noop, systemd may know nothing yet of what would pull the unit in.
            let is_known = is_real && found.presence == Presence::Loaded && self.mask != Some(true);
            if is_known
                && let Some(caveat) = boot::caveat(&found.unit, on, found.switch.as_ref(), host)?
            {
                host.messages.warn_of_resource(caveat);
            }
        }
        Ok(found)
    }

    fn diff(&self, it: &Declared, found: Found) -> Result<Option<ServiceChange>> {
        decide::decide(self, it.refresh.as_ref(), found)
    }

    fn apply(&self, it: &Declared, change: &ServiceChange, host: &mut Writer) -> Result<Applied> {
        let unit = change.unit.as_str();
        if change.unmask {
            host.unmask_unit(unit)?;
        }
        if let (Some(switch), Some(on)) = (&change.switch, self.enable) {
            switch.apply(unit, host)?;
            boot::confirm(it.title, unit, on, host)?;
        }
        units::stop_all(&change.stop_first, host)?;
        let applied = change.job.map_or(Ok(Applied::Done), |job| run_job(self, job, unit, host))?;
        // A masked unit has no `ExecStop`, so the mask has to wait for the stop.
        if change.mask && matches!(applied, Applied::Done) {
            host.mask_unit(&Service::unit_name(it.title))?;
        }
        Ok(applied)
    }

    fn simulate(&self, _: &Declared, change: &ServiceChange, host: &mut SimulatedHost) {
        change.switch.iter().for_each(|switch| switch.simulate(&change.unit, host));
        units::simulate_stop(&change.stop_first, host);
        // A service makes its directories and sockets when it starts.
        if change.job == Some(Job::Start) {
            host.any_path();
        }
        if change.job == Some(Job::Stop) {
            units::simulate_stop(std::slice::from_ref(&change.unit), host);
        }
    }
}

fn run_job(service: &Service, job: Job, unit: &str, host: &mut Writer) -> Result<Applied> {
    let has_command = commands::for_job(service, job).is_some();
    if service.provider == Some(ServiceProvider::Commands)
        || has_command && own_unit().as_deref() != Some(unit)
    {
        host.reload_systemd_if_owed()?;
        commands::run(service, job, host)?;
        // With its own `status`, the service need not be active for systemd.
        if job == Job::Restart && service.status.is_none() {
            host.confirm(Job::Reload, unit)?;
        }
        return Ok(Applied::Done);
    }
    // The members of a rollout may have to start together.
    let waits = service.as_systemctl == Some(true) && service.rollout.is_none();
    let default_wait = if waits { SYSTEMCTL_WAIT } else { DEFAULT_START_WAIT };
    host.run_job(job, unit, service.start_wait.map_or(default_wait, Duration::from))
}

/// Whether `systemctl is-enabled` gives an answer that `enable` has no reason to change.
fn is_left_as_it_boots(service: &Service, found: &Found, host: &Reader) -> Result<bool> {
    if service.as_systemctl != Some(true) {
        return Ok(false);
    }
    if found.presence == Presence::Masked {
        return Ok(!service.is_wanted());
    }
    let is_indirect = |install: Install| {
        !install.has_dependents()
            && install.alias_links(&found.unit).is_empty()
            && !install.also(&found.unit).is_empty()
    };
    Ok(Install::of(&found.unit, None, host)?.is_some_and(is_indirect))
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
        _ if should_run && host.systemd().has_finished(status)? => Activity::Finished,
        _ => Activity::Stopped,
    };
    if service.as_systemctl == Some(true)
        && matches!(found.activity, Activity::Crashed | Activity::Finished)
    {
        found.activity = Activity::Stopped;
    }
    commands::observe(service, found, host)?;
    if it.refresh.as_ref().is_some_and(|refresh| refresh.kind == RefreshKind::Reload) {
        found.can_reload = host.systemd().can_reload(status)?;
    }
    if service.ensure == Some(ServiceEnsure::Stopped) && found.is_busy {
        found.stop_first = units::triggers_to_stop(status, host)?;
    }
    match decide::job(service.ensure, it.refresh.as_ref(), found) {
        None if should_run && status.sub == "exited" && service.status.is_none() => {
            hindrances::warn_of_dead_daemon(status, host)?
        }
        Some((job @ (Job::Start | Job::Restart), _))
            if status.id.ends_with(".socket") && commands::for_job(service, job).is_none() =>
        {
            found.stop_first = hindrances::in_the_way_of_socket(status, job, host)?;
        }
        _ => {}
    }
    Ok(())
}

/// Under noop, systemd has not seen the unit file that a real run would have written by now.
fn observe_simulated_file(found: &mut Found, host: &Reader) -> Result<()> {
    let names = [Some(found.unit.clone()), Unit::template_of(&found.unit)].into_iter().flatten();
    let mut paths = names.flat_map(|name| UNIT_DIRECTORIES.map(|dir| Path::new(dir).join(&name)));
    let Some(path) = paths.find(|path| host.simulation().is_simulated(path)) else { return Ok(()) };
    found.presence = match host.files().entry(&path)? {
        Some(entry) if units::is_null_link(&entry) => Presence::Masked,
        Some(_) if is_empty_file(&path, host)? => Presence::Masked,
        Some(_) => Presence::Loaded,
        None if Install::of(&found.unit, None, host)?.is_some() => Presence::Loaded,
        None => Presence::Missing,
    };
    Ok(())
}

fn is_empty_file(path: &Path, host: &Reader) -> Result<bool> {
    let is_file = host.files().entry(path)?.is_some_and(|it| it.target.is_none());
    Ok(is_file && host.files().foreign_content(path).is_some_and(|it| it.is_empty()))
}

fn check_can_be_unmasked(unit: &str, host: &Reader) -> Result<()> {
    // Each run would mask the unit, and unmask it again.
    let masks = |it: &&cm_catalog::Resource| match &it.attributes {
        Attributes::Unit(file) => &*it.title == unit && file.ensure == Some(UnitEnsure::Masked),
        _ => false,
    };
    if let Some(mask) = host.context.catalog().resources.iter().find(masks) {
        return Err(Error::new(format!(
            "it cannot be used, as {mask} at {} masks it",
            mask.position
        )));
    }
    // Unmasking would delete an empty file in /etc, and leave one that a package has.
    for path in UNIT_DIRECTORIES.map(|directory| Path::new(directory).join(unit)) {
        if is_empty_file(&path, host)? && (path != path_of(unit) || host.claims().is_claimed(&path))
        {
            let path = path.display();
            return Err(Error::new(format!("{path} is empty, which systemd takes for a mask")));
        }
        if host.files().entry(&path)?.is_some() {
            break;
        }
    }
    let until_reboot = Path::new(UNIT_DIRECTORIES[1]).join(unit);
    if host.files().entry(path_of(unit))?.is_none() && host.files().entry(until_reboot)?.is_none() {
        return Err(Error::new(format!(
            "it is masked by a package or through its template, which cm does not undo: see \
             `systemctl cat {unit}`"
        )));
    }
    Ok(())
}
