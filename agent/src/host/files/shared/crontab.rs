//! A user's crontab as a shared file. It is read and installed through the `crontab` program,
//! which checks it and tells cron.

use std::path::Path;

use cm_system::command::Command;

use super::{Location, SharedFile, SharedFiles, Stamp, Version, WriteError};
use crate::error::{Error, Result};
use crate::host::Writer;

/// Where Debian's, SUSE's and Red Hat's cron keep the crontabs.
const SPOOLS: [&str; 3] = ["/var/spool/cron/crontabs", "/var/spool/cron/tabs", "/var/spool/cron"];
const MAX_BYTES: usize = 64 * 1024 * 1024;

impl SharedFiles<'_> {
    /// Opens a user's crontab for editing. The error is a missing one if cron is not installed.
    pub fn crontab(&self, user: &str) -> Result<SharedFile> {
        let stamp = SPOOLS.iter().find_map(|spool| Stamp::of(&Path::new(spool).join(user)));
        let read = || self.list_crontab(user).map(Some);
        self.open_shared(Location::Crontab(user.to_owned()), Version::Disk(stamp), read)
    }

    fn list_crontab(&self, user: &str) -> Result<Vec<u8>> {
        let output = match self.host.query(crontab(user).arg("-l").output_limit(MAX_BYTES)) {
            Err(error) if error.is_missing() && self.host.simulation().is_uncertain() => {
                return Ok(Vec::new());
            }
            Err(error) if error.is_missing() => {
                return Err(Error::missing(
                    "there is no `crontab` program: declare the package `cron` or `cronie`",
                ));
            }
            listed => listed?,
        };
        if output.success() && !output.stdout_truncated {
            return Ok(output.stdout);
        }
        let is_only_simulated = || matches!(nix::unistd::User::from_name(user), Ok(None));
        if output.stderr_text().contains("no crontab for")
            || self.host.context.is_noop() && is_only_simulated()
        {
            return Ok(Vec::new());
        }
        Err(Error::new(format!("cannot list the crontab of `{user}`"))
            .with_output(output.stderr_text().trim()))
    }
}

impl Writer<'_> {
    pub(super) fn install_crontab(
        &mut self,
        user: &str,
        old: Option<&[u8]>,
        new: &[u8],
    ) -> Result<(), WriteError> {
        if self.shared_files().list_crontab(user)? != old.unwrap_or_default() {
            return Err(WriteError::outdated(format!("the crontab of `{user}`")));
        }
        let mut text = new.to_vec();
        // `crontab` refuses a last line without an ending, which an edit by hand can leave.
        if text.last().is_some_and(|last| *last != b'\n') {
            text.push(b'\n');
        }
        let output = self.run(crontab(user).arg("-").stdin(text))?;
        if !output.success() {
            return Err(WriteError::Refused(Error::command("crontab", &output)));
        }
        self.touched();
        Ok(())
    }
}

fn crontab(user: &str) -> Command {
    Command::new("crontab").args(["-u", user])
}
