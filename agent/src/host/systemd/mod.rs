//! Talks to systemd over D-Bus. A run that has no unit to look at never connects.
//!
//! Invariant: once a unit file may have changed, systemd reloads before its next job, even if that
//! is in a later run.

mod bus;
mod control;
mod direct;
mod directories;
mod job;
mod sources;
mod status;
mod watch;

use std::cell::RefCell;
use std::path::Path;

pub(crate) use bus::Bus;
use cm_catalog::report::Step;
pub use job::Job;
pub use sources::UNIT_DIRECTORIES;
pub use status::{UnitStatus, is_template};
pub use watch::{WatchedUnit, watch_units};
use zbus::wire::OwnedObjectPath;

use super::{Reader, Writer};
use crate::change::Applied;
use crate::error::Result;
use crate::state::{Owed, RefreshKind, StateDir};

/// Whether systemd is this host's init, by the test that its own programs use.
pub fn is_booted() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

fn boot_id() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().into()
}

/// The service that this process runs in, if any.
pub fn own_unit() -> Option<String> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").ok()?;
    let group = |prefix| groups.lines().find_map(|line| Some(line.split_once(prefix)?.1));
    // A container on a host with both hierarchies shows both, and its systemd uses only one.
    let both = ["0::", ":name=systemd:"].into_iter().filter_map(group);
    both.flat_map(|group| group.split('/'))
        .find(|name| name.ends_with(".service"))
        .map(str::to_owned)
}

/// A restart or stop of the unit that this process runs in, which would have ended the run.
pub struct OwnRestart {
    job: Job,
    unit: String,
    /// The resource that is still owed the restart.
    resource: String,
}

impl OwnRestart {
    /// Asks systemd for the job without waiting. This process can expect SIGTERM at once.
    pub fn request(self, state: &StateDir) -> Result<()> {
        // The refresh is cleared first. Otherwise the process could be ended before it had done
        // that, and would restart for ever.
        let mut owed = Owed::load(state, false, &mut Vec::new())?;
        owed.clear(&self.resource);
        owed.save()?;
        let body = (&self.unit, "replace");
        let queued = Bus::default().manager::<OwnedObjectPath>(self.job.method(), &body);
        if queued.is_err() && self.job == Job::Restart {
            owed.add(self.resource, "an earlier run", RefreshKind::Restart);
            owed.save()?;
        }
        Ok(queued.map(drop)?)
    }
}

#[derive(Default)]
struct Deferred(RefCell<Option<OwnRestart>>);

/// Asks systemd about its units.
pub struct Systemd<'a> {
    pub(super) host: &'a Reader<'a>,
}

impl Systemd<'_> {
    pub(crate) fn take_own_restart(&self) -> Option<OwnRestart> {
        self.host.kept::<Deferred>().0.take()
    }
}

impl Writer<'_> {
    /// Durably notes that systemd must reload before its next job. Call it before the change.
    /// [`Writer::change_file`] does so itself for a path that makes a unit.
    pub fn owe_systemd_reload(&mut self) -> Result<()> {
        self.forget::<status::Managed>();
        if is_booted() {
            self.context.owed().set_systemd_reload(true);
            self.context.owed().save()?;
        }
        Ok(())
    }

    /// Durably notes that a unit must be enabled anew. Call it before its `[Install]` changes.
    pub fn owe_relinking(&mut self, unit: &str) -> Result<()> {
        self.context.owed().relink().insert(unit.to_owned());
        self.owe_systemd_reload()
    }

    pub(super) fn before_changing(&mut self, path: &Path) -> Result<()> {
        if sources::makes_units(path) {
            self.owe_systemd_reload()?;
        }
        Ok(())
    }

    pub fn reload_systemd_if_owed(&mut self) -> Result<()> {
        if !self.context.owed().systemd_reload() || !is_booted() {
            return Ok(());
        }
        let relinked = self.context.owed().relink().clone();
        for unit in relinked {
            if let Err(error) = self.make_links(&unit) {
                self.messages.warn(format!("cannot renew the links of {unit}: {error}"));
            }
        }
        self.systemd().bus()?.manager::<()>("Reload", &())?;
        self.forget::<status::Managed>();
        self.context.owed().relink().clear();
        self.context.owed().set_systemd_reload(false);
        Ok(())
    }

    fn defer_own(&mut self, job: Job, unit: String) -> Applied {
        let resource = self.context.current().map(ToString::to_string).unwrap_or_default();
        self.kept::<Deferred>().0.replace(Some(OwnRestart { job, unit, resource }));
        self.messages.keep_refresh();
        self.also(Step::action("after this run").note("cm itself runs in this unit"));
        Applied::Done
    }
}
