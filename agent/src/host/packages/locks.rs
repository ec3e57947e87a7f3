//! Finds out who holds a package manager's lock. No lock is ever taken, broken or removed here.

use std::fmt;
use std::fs::File;

use rustix::process::{Flock, FlockType, fcntl_getlk};

pub struct Holder {
    lock: String,
    /// The holder's process id, which is unknown for a process in another namespace.
    pid: Option<i32>,
}

pub(super) fn record_lock(path: &str) -> Option<Holder> {
    let held = fcntl_getlk(File::open(path).ok()?, &Flock::from(FlockType::WriteLock)).ok()??;
    Some(Holder { lock: path.into(), pid: held.pid.map(|pid| pid.as_raw_nonzero().get()) })
}

pub(super) fn pid_file(path: &str) -> Option<Holder> {
    let pid = std::fs::read_to_string(path).ok()?.trim().parse().ok()?;
    process_name(pid).map(|_| Holder { lock: path.into(), pid: Some(pid) })
}

fn process_name(pid: i32) -> Option<String> {
    Some(std::fs::read_to_string(format!("/proc/{pid}/comm")).ok()?.trim().to_owned())
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pid.and_then(|pid| Some((pid, process_name(pid)?))) {
            Some((pid, name)) => write!(f, "{name} (process {pid}) holds {}", self.lock),
            None => write!(f, "another program holds {}", self.lock),
        }
    }
}
