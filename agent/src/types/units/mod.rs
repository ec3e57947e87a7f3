//! What `unit` and `service` share: unit files and their links, and stopping a unit for good.

pub(super) mod install;

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cm_catalog::Resource;
use cm_catalog::types::{Attributes, Service, ServiceEnsure};

use crate::change::Applied;
use crate::error::{Error, Result};
use crate::host::systemd::{Job, UNIT_DIRECTORIES, UnitStatus};
use crate::host::{Entry, Reader, SimulatedHost, Writer};

/// Longer than systemd's own default limit, after which it kills the unit.
const STOP_WAIT: Duration = Duration::from_secs(200);

pub(super) fn path_of(title: &str) -> PathBuf {
    Path::new(UNIT_DIRECTORIES[0]).join(title)
}

/// The catalog's `service` resources for this unit.
pub(super) fn services_of<'a>(
    unit: &str,
    host: &Reader<'a>,
) -> impl Iterator<Item = (&'a Resource, &'a Service)> {
    host.context.catalog().resources.iter().filter_map(move |it| match &it.attributes {
        Attributes::Service(service) if Service::unit_name(&it.title) == unit => {
            Some((it, &**service))
        }
        _ => None,
    })
}

/// Whether the entry is a link to /dev/null, which masks a unit or cancels a dependency.
pub(super) fn is_null_link(entry: &Entry) -> bool {
    entry.target.as_deref() == Some(Path::new("/dev/null"))
}

/// Units that a noop run would have stopped by now.
#[derive(Default)]
struct Stopped(RefCell<HashSet<String>>);

pub(super) fn simulate_stop(units: &[String], host: &mut SimulatedHost) {
    host.kept::<Stopped>().0.borrow_mut().extend(units.iter().cloned());
}

pub(super) fn would_be_stopped(unit: &str, host: &Reader) -> bool {
    host.kept::<Stopped>().0.borrow().contains(unit)
}

/// The unit as it is, or under noop would be by now.
pub(super) fn status(unit: &str, host: &Reader) -> Result<UnitStatus> {
    let mut status = host.systemd().unit_status(unit)?;
    if would_be_stopped(&status.id, host) {
        (status.active, status.sub, status.job) = ("inactive".into(), "dead".into(), String::new());
    }
    Ok(status)
}

/// The running sockets, timers and paths that would revive `unit`, and that the catalog wants gone
/// as well. They have to be stopped first, wherever they come in the catalog.
pub(super) fn triggers_to_stop(unit: &UnitStatus, host: &Reader) -> Result<Vec<String>> {
    let is_to_stop = |trigger: &str| {
        let resources = host.context.catalog().resources.iter().filter(|it| !it.noop);
        resources.filter(|it| &*it.title == trigger).any(|it| match &it.attributes {
            Attributes::Service(service) => {
                matches!(**service, Service { ensure: Some(ServiceEnsure::Stopped), .. })
            }
            Attributes::Unit(_) => it.attributes.is_absent(),
            _ => false,
        })
    };
    let mut to_stop = Vec::new();
    for trigger in host.systemd().related(unit, "TriggeredBy")? {
        if is_to_stop(&trigger) && !status(&trigger, host)?.is_stopped() {
            to_stop.push(trigger);
        }
    }
    Ok(to_stop)
}

/// Stops the units, and fails unless all have stopped: what comes next cannot go ahead while they
/// run.
pub(super) fn stop_all(units: &[String], host: &mut Writer) -> Result<()> {
    for unit in units {
        let stopped = host.run_job(Job::Stop, unit, STOP_WAIT);
        if let Applied::Pending(why) = stopped.map_err(|error| error.context(unit))? {
            return Err(Error::new(format!("{unit}: {why}")));
        }
    }
    Ok(())
}
