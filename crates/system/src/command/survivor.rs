//! Finds a command that has outlived the process that started it.
//!
//! The command writes its own process id and start time into a note, between fork and exec. Until
//! exec it shares its parent's locks, so whoever takes such a lock next finds the note complete.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

use nix::fcntl::{OFlag, open};
use nix::sys::signal::{Signal, killpg};
use nix::sys::stat::Mode;
use nix::unistd::{self, Pid};

use crate::{Error, Result};

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

/// Starts the note of a command that may take `timeout`. Its lines are the boot's id, the second
/// of that boot at which the time is up, and then the command's `/proc/self/stat`.
pub(super) fn begin_note(mut note: &File, timeout: Duration) -> io::Result<()> {
    let deadline = since_boot().saturating_add(timeout).as_secs().saturating_add(1);
    note.write_all(format!("{}\n{deadline}\n", boot_id()).as_bytes())
}

/// Runs between fork and exec, so it neither allocates nor locks. Without /proc it adds nothing.
pub(super) fn end_note(note: impl AsFd) {
    let mut stat = [0; 1024];
    if let Ok(own) = open(c"/proc/self/stat", OFlag::O_RDONLY | OFlag::O_CLOEXEC, Mode::empty())
        && let Ok(count) = unistd::read(own, &mut stat)
    {
        unistd::write(note, &stat[..count]).ok();
    }
}

/// A command that was started with [`super::Command::noted_in`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Survivor {
    process: Process,
    deadline: Duration,
}

/// The start time is needed too, because the id may have been given to another process since.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Process {
    id: i32,
    start_time: u64,
}

impl Process {
    /// Reads `/proc/ID/stat`. A process that has exited is `None`, even if nobody has reaped it.
    fn parse(stat: &str) -> Option<Self> {
        // The program's name, in brackets, may hold any character.
        let (id, _) = stat.split_once(' ')?;
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        if matches!(*fields.first()?, "Z" | "X") {
            return None;
        }
        Some(Self { id: id.parse().ok()?, start_time: fields.get(19)?.parse().ok()? })
    }
}

impl Survivor {
    /// The command of this note, if it still runs and is not waiting for this very process.
    pub fn find(note: &str) -> Option<Self> {
        let mut lines = note.splitn(3, '\n');
        if lines.next()? != boot_id() {
            return None;
        }
        let deadline = Duration::from_secs(lines.next()?.parse().ok()?);
        let survivor = Self { process: Process::parse(lines.next()?)?, deadline };
        let is_own_session = unistd::getsid(None).is_ok_and(|it| it.as_raw() == survivor.id());
        if survivor.is_running() && !is_own_session { Some(survivor) } else { None }
    }

    pub fn id(&self) -> i32 {
        self.process.id
    }

    pub fn is_running(&self) -> bool {
        let stat = std::fs::read(format!("/proc/{}/stat", self.id())).unwrap_or_default();
        Process::parse(&String::from_utf8_lossy(&stat)).as_ref() == Some(&self.process)
    }

    /// How much of its timeout is left.
    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_sub(since_boot())
    }

    /// Ends its process group, as its timeout would have.
    pub fn end(&self) -> Result<()> {
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            if self.is_running() {
                killpg(Pid::from_raw(self.id()), signal).ok();
            }
            let started = std::time::Instant::now();
            while self.is_running() && started.elapsed() < super::supervise::GRACE {
                std::thread::sleep(super::supervise::TICK);
            }
        }
        if self.is_running() {
            let process = format!("process {}", self.id());
            return Err(Error::refused("end", Path::new(&process), "it outlasts SIGKILL"));
        }
        Ok(())
    }
}

fn boot_id() -> String {
    std::fs::read_to_string(BOOT_ID).unwrap_or_default().trim().to_owned()
}

/// Unlike the time of day, the time since boot is never set back or forward.
fn since_boot() -> Duration {
    let uptime = std::fs::read_to_string("/proc/uptime").unwrap_or_default();
    Duration::from_secs(uptime.split('.').next().and_then(|it| it.parse().ok()).unwrap_or(0))
}
