//! systemd: when it has to read its unit files again.

use std::path::Path;

use cm_system::command::Command;

use super::{Result, Writer};
use crate::state::StateDir;

/// A change below any of these is of no effect until systemd has reloaded.
const UNIT_DIRECTORIES: [&str; 5] = [
    "/etc/systemd/system",
    "/run/systemd/system",
    "/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/usr/local/lib/systemd/system",
];

/// Whether systemd is this host's init, by the test that its own programs use.
pub fn is_running() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

/// A restart of the unit that this process runs in, which is still owed.
pub struct OwnRestart {
    unit: String,
}

impl OwnRestart {
    /// Asks systemd for it without waiting. This process can expect SIGTERM at once.
    pub fn request(self, _state: &StateDir) -> Result<()> {
        Command::new("systemctl").args(["restart", "--no-block", &self.unit]).run_checked()?;
        Ok(())
    }
}

impl Writer<'_> {
    /// Durably notes that systemd must reload before its next job. Call it before the change.
    /// [`Writer::change_file`] does so itself for a path in a unit directory.
    pub fn owe_systemd_reload(&mut self) -> Result<()> {
        if is_running() {
            self.owed().set_systemd_reload(true);
            self.owed().save()?;
        }
        Ok(())
    }

    pub(super) fn before_changing(&mut self, path: &Path) -> Result<()> {
        if UNIT_DIRECTORIES.iter().any(|directory| path.starts_with(directory)) {
            self.owe_systemd_reload()?;
        }
        Ok(())
    }

    pub fn reload_systemd_if_owed(&mut self) -> Result<()> {
        if self.owed().systemd_reload() && is_running() {
            self.run_checked("systemctl", Command::new("systemctl").arg("daemon-reload"))?;
            self.owed().set_systemd_reload(false);
        }
        Ok(())
    }
}
