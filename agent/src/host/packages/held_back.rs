//! Keeps packages' scripts from starting, stopping or restarting the services that the catalog
//! manages. The scripts find `systemctl.sh` first on their PATH, which leaves a note instead.
//!
//! Invariant: this acts only through the environment of the package manager that cm starts. So it
//! lasts as long as that process, even if the agent dies, and never affects any other. An
//! administrator's `policy-rc.d` is neither moved nor bypassed.

use std::path::PathBuf;

use cm_catalog::types::{Attributes, Service, ServiceEnsure};
use cm_system::fs::{self, Dir};
use nix::unistd::{AccessFlags, access};

use crate::error::{Error, Result};
use crate::host::{Reader, Writer, systemd};
use crate::state::RefreshKind;

const STAND_IN: &str = include_str!("systemctl.sh");

/// How much to hold back in one transaction.
#[derive(Debug, Clone, Default)]
pub struct HoldBack {
    /// Whether to hold back stops too. An upgrade's stop is half of a restart, but a removal's is
    /// intended.
    pub stops: bool,
    /// Whether `systemctl` also does nothing where a script calls it by its full path. That cannot
    /// tell one service from another, so it is only for a package that a managed service depends
    /// on.
    pub all_direct_calls: bool,
    /// The resource to name as the cause of a refresh.
    pub cause: String,
}

/// The directory for all that package work keeps.
pub(super) fn home(host: &Reader) -> Result<PathBuf> {
    Ok(std::path::absolute(host.context.state_dir())?.join("packages"))
}

impl HoldBack {
    /// Gives the directory to put first on the scripts' PATH, unless no service is managed.
    pub(super) fn arm(&self, host: &mut Writer) -> Result<Option<String>> {
        let units = host.context.managed_services();
        if units.is_empty() || !systemd::is_booted() {
            return Ok(None);
        }
        let home = home(host)?;
        let bin = home.join("bin");
        fs::create_dirs(home.join("held-back"), 0o700)?;
        fs::create_dirs(&bin, 0o700)?;
        fs::write(home.join("units"), units.join("\n") + "\n", 0o600)?;
        fs::write(bin.join("systemctl"), STAND_IN, 0o700)?;
        if self.stops {
            fs::write(home.join("hold-stops"), "", 0o600)?;
        } else {
            fs::remove(home.join("hold-stops"))?;
        }
        let runs = access(&bin.join("systemctl"), AccessFlags::X_OK).is_ok();
        match bin.to_str().filter(|bin| runs && !bin.contains(':')) {
            Some(bin) => Ok(Some(bin.to_owned())),
            None => Err(Error::new(format!(
                "cannot keep the package's scripts away from managed services, as no program can \
                 be run from {}: use a state directory that has no `:` in its path and is not \
                 mounted `noexec`",
                bin.display()
            ))),
        }
    }

    /// Turns the notes that scripts have left into owed refreshes.
    pub fn collect(host: &mut Writer, cause: &str) -> Result<()> {
        let notes = match Dir::open(home(host)?.join("held-back")) {
            Err(error) if error.is_not_found() => return Ok(()),
            opened => opened?,
        };
        for unit in notes.names()? {
            let asked = fs::read(notes.path().join(&unit))?.unwrap_or_default();
            let asked = String::from_utf8_lossy(&asked);
            let only_reloads = !asked.is_empty() && asked.lines().all(|line| line == "reload");
            let kind = if only_reloads { RefreshKind::Reload } else { RefreshKind::Restart };
            host.owe_refresh(&unit.to_string_lossy(), kind, cause)?;
            notes.remove_file(&unit)?;
        }
        if systemd::is_booted() {
            make_up_for_starts(host);
        }
        Ok(())
    }
}

/// Makes the directories that a held-back start would have made, which the resources between a
/// package and its service may need. A start is owed until it succeeds, so this also helps a host
/// on which an earlier run failed.
fn make_up_for_starts(host: &mut Writer) {
    for resource in &host.context.catalog().resources {
        let Attributes::Service(service) = &resource.attributes else { continue };
        let unit = Service::unit_name(&resource.title);
        let is_owed = host.context.owed().refresh(&resource.to_string()).is_some();
        let may_start = service.ensure != Some(ServiceEnsure::Stopped) && !resource.noop;
        if is_owed
            && may_start
            && !systemd::is_template(&unit)
            && let Err(error) = host.make_service_directories(&unit)
        {
            host.messages.warn(format!("cannot make the directories of {unit}: {error}"));
        }
    }
}
