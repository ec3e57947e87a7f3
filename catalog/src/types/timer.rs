use std::sync::Arc;

use super::unit::{has_unit_characters, has_unit_suffix};
use super::{Environment, Presence, ResourceType};
use crate::attribute::{AbsolutePath, Account, CommandLine, Line, List, Seconds, attributes};

attributes! {
    /// A command that systemd runs on a schedule. The title is its name. The compiler turns it into
    /// the units `NAME.service` and `NAME.timer` and the service `NAME.timer`, so those are what runs
    /// and reports show.
    pub struct Timer {
        /// `absent` stops it and removes its units. Defaults to `present`.
        ensure: Presence,
        /// What to run. It may hold no secret, as every user can read a unit.
        command: CommandLine,
        /// When to run it: a time between runs, such as `15m`, or a calendar event of
        /// systemd.time(7), such as `daily` or `Mon *-*-* 03:00`.
        interval: List<Line>,
        /// What `systemctl` says of it. Defaults to the title.
        description: Line,
        /// The user to run it as. Defaults to root.
        user: Account,
        /// The group to run it as.
        group: Account,
        /// The directory to run it in.
        cwd: AbsolutePath,
        /// The command's environment variables. Secret ones belong in an `environment_file`.
        environment: Environment,
        /// A file on the node with more variables, read at each run.
        environment_file: AbsolutePath,
        /// Put off each run by a random time up to this, so that nodes do not all start at once.
        splay: Seconds,
        /// Make up for a calendar event that was missed while the node was off.
        persistent: bool,
        /// How long a run may take. There is no limit by default.
        timeout: Seconds,
    }
}

impl ResourceType for Timer {
    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        let name = written.strip_suffix(".timer").unwrap_or(written);
        let is_name = has_unit_characters(&format!("{name}.service")) && !name.contains('@');
        if name.is_empty() || !is_name || has_unit_suffix(name) {
            return Err("a timer's name is made of letters, digits and `:-_.`".into());
        }
        Ok(name.into())
    }

    fn check(&self, _title: &str) -> Result<(), String> {
        let is_scheduled = self.interval.as_ref().is_some_and(|times| !times.is_empty());
        if self.is_absent() || (self.command.is_some() && is_scheduled) {
            return Ok(());
        }
        Err("a timer needs a `command` and an `interval`".into())
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(Presence::Absent)
    }
}
