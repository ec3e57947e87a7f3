//! Keeps a command from running twice at once. A command has a session of its own, so it lives on
//! when the run is killed; the next run waits for it before it looks at the host.
//!
//! The note is not flushed, because a power cut ends the command too.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::Duration;

use cm_system::command::{Command, Output, Survivor};

use super::{Reader, Writer};
use crate::context::STOP_CHECK;
use crate::error::Result;

/// A command that an earlier run started, and did not see to its end.
pub struct Abandoned {
    /// The resource that the command was run for, such as `Exec[migrate]`.
    pub resource: String,
    pub survivor: Option<Survivor>,
}

impl Reader<'_> {
    fn running_note(&self) -> PathBuf {
        self.context.state_dir().join("running")
    }

    pub(crate) fn abandoned_command(&self) -> Result<Option<Abandoned>> {
        let Some(note) = cm_system::fs::read(self.running_note())? else { return Ok(None) };
        let note = String::from_utf8_lossy(&note);
        // The command adds its name in brackets, so without one it was never started.
        let started = note.split_once('\0').filter(|(_, process)| process.contains('('));
        let abandoned = started.map(|(resource, process)| Abandoned {
            resource: resource.to_owned(),
            survivor: Survivor::find(process),
        });
        Ok(abandoned)
    }
}

impl Writer<'_> {
    pub(super) fn run_noted(&mut self, command: Command) -> Result<Output> {
        // The programs that may not be killed are package managers, which have locks of their own.
        if !command.may_be_killed() {
            return Ok(command.run()?);
        }
        // On a full disk the command runs without a note: it may be the one that frees space.
        let Ok(note) = self.begin_note() else { return Ok(command.run()?) };
        let output = command.noted_in(note).run();
        self.forget_abandoned();
        Ok(output?)
    }

    fn begin_note(&self) -> std::io::Result<File> {
        let mut options = File::options();
        let mut note = options
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(self.running_note())?;
        let resource = self.context.current().map_or_else(|| "cm".to_owned(), ToString::to_string);
        note.write_all(format!("{resource}\0").as_bytes())?;
        Ok(note)
    }

    /// Waits until the command has ended, and ends it when its time is up. It returns early if
    /// the run is told to stop.
    pub(crate) fn wait_for_command(&mut self, survivor: &Survivor) -> Result<()> {
        while survivor.is_running() && survivor.time_left() > Duration::ZERO {
            if !self.context.pause(STOP_CHECK) {
                return Ok(());
            }
        }
        Ok(survivor.end()?)
    }

    /// A note that cannot be removed only names a process that has ended.
    pub(crate) fn forget_abandoned(&mut self) {
        std::fs::remove_file(self.running_note()).ok();
    }
}
