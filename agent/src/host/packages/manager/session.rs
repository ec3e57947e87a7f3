//! Runs a package manager: unattended, in its turn, and so that nothing cuts it short.

use std::cell::Cell;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use cm_catalog::attribute::Seconds;
use cm_system::command::{Command, DEFAULT_PATH, Output, Status};

use super::{Manager, Plan, Transaction, program};
use crate::error::{Error, Result};
use crate::host::packages::held_back::{HoldBack, home};
use crate::host::packages::output::{failure, summary};
use crate::host::{Writer, systemd};

const LOCK_WAIT: Seconds = Seconds(300);
const TIMEOUT: Seconds = Seconds(3600);
/// The limit for commands that change no package, and so may be ended: solving, and fetching lists.
const PREPARATION_TIMEOUT: Duration = Duration::from_secs(900);
const LOCK_POLL: Duration = Duration::from_millis(200);
/// How much of the end of a command's output is read back.
const LOG_LIMIT: u64 = 16 * 1024 * 1024;

const UNATTENDED: [(&str, &str); 5] = [
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("APT_LISTCHANGES_FRONTEND", "none"),
    ("APT_LISTBUGS_FRONTEND", "none"),
    ("UCF_FORCE_CONFFOLD", "1"),
    // needrestart would restart services unasked.
    ("NEEDRESTART_SUSPEND", "1"),
];

/// Set once a wait for a lock has run out, so that the rest of the run does not wait again.
#[derive(Default)]
struct GaveUpWaiting(Cell<bool>);

pub struct ManagerSession<'s, 'a> {
    pub host: &'s mut Writer<'a>,
    pub manager: &'static dyn Manager,
    pub hold_back: HoldBack,
    /// The error of a transaction that timed out, and was left to finish. Until it has finished,
    /// the database proves nothing: rpm lists a package before its scripts have run.
    pub timed_out: Option<Error>,
    /// What the last command that changed packages said.
    pub last_output: String,
    lock_wait: Duration,
    timeout: Duration,
}

impl<'s, 'a> ManagerSession<'s, 'a> {
    pub fn new(
        host: &'s mut Writer<'a>,
        manager: &'static dyn Manager,
        lock_wait: Option<Seconds>,
        timeout: Option<Seconds>,
    ) -> Self {
        let (lock_wait, timeout) = (lock_wait.unwrap_or(LOCK_WAIT), timeout.unwrap_or(TIMEOUT));
        let (lock_wait, timeout) = (lock_wait.into(), timeout.into());
        Self {
            host,
            manager,
            hold_back: HoldBack::default(),
            timed_out: None,
            last_output: String::new(),
            lock_wait,
            timeout,
        }
    }

    /// A private directory for packages' files and notes, which exists.
    pub fn home(&self) -> Result<PathBuf> {
        let home = home(self.host)?;
        cm_system::fs::create_dirs(&home, 0o700)?;
        Ok(home)
    }

    /// Returns when no other program is using the package manager.
    pub fn take_turn(&mut self) -> Result<()> {
        self.wait_for_lock(Instant::now())
    }

    fn wait_for_lock(&self, since: Instant) -> Result<()> {
        let given_up = self.host.kept::<GaveUpWaiting>();
        while let Some(holder) = self.manager.lock_holder() {
            if given_up.0.get()
                || since.elapsed() >= self.lock_wait
                || self.host.context.is_stopping()
            {
                given_up.0.set(true);
                return Err(Error::new(format!(
                    "the package manager is busy: {holder}. Run again when it has finished, or \
                     raise `lock_wait`"
                )));
            }
            self.host.context.pause(LOCK_POLL);
            self.host.packages().forget();
        }
        Ok(())
    }

    /// Finds out what a transaction would do.
    pub fn plan(&mut self, transaction: &Transaction) -> Result<Plan> {
        let manager = self.manager;
        manager.read_plan(&self.run_unchecked(manager.program(), &manager.simulation(transaction))?)
    }

    pub(in crate::host::packages) fn run(
        &mut self,
        name: &str,
        arguments: &[impl AsRef<OsStr>],
    ) -> Result<Output> {
        succeeded(name, self.run_unchecked(name, arguments)?)
    }

    pub(in crate::host::packages) fn run_unchecked(
        &mut self,
        name: &str,
        arguments: &[impl AsRef<OsStr>],
    ) -> Result<Output> {
        self.run_in_turn(|| program(name).args(arguments).timeout(PREPARATION_TIMEOUT))
    }

    /// Runs a command that runs packages' scripts. `arguments` is given the PATH that they are to
    /// have. Whatever happens to the agent, the command goes on to its end.
    pub(in crate::host::packages) fn run_scripts<A: AsRef<OsStr>>(
        &mut self,
        name: &str,
        arguments: impl Fn(&str) -> Vec<A>,
    ) -> Result<Output> {
        let stand_in = self.hold_back.arm(self.host)?;
        let offline = stand_in.is_some() && self.hold_back.all_direct_calls;
        let prefix = stand_in.map(|dir| dir + ":").unwrap_or_default();
        let path = format!("{prefix}{DEFAULT_PATH}");
        // Scripts write units, and may have been kept from telling systemd.
        self.host.owe_systemd_reload()?;
        let timeout = self.timeout;
        let output = self.run_in_turn(|| {
            let command =
                outside_own_unit(name).args(arguments(&path)).timeout(timeout).never_kill();
            let command = command.env("PATH", &path).env("CM_SCRIPT_PATH_PREFIX", &prefix);
            if offline { command.env("SYSTEMD_OFFLINE", "1") } else { command }
        });
        HoldBack::collect(self.host, &self.hold_back.cause)?;
        match output? {
            Output { status: status @ Status::TimedOut(_), .. } => {
                self.host.kept::<GaveUpWaiting>().0.set(true);
                self.host.touched();
                let error = Error::new(format!(
                    "{name} {status}, and was left to finish: its output is in {}",
                    self.home()?.join("last.log").display()
                ));
                Err(self.timed_out.insert(error).clone())
            }
            output => {
                self.last_output = summary(&output);
                succeeded(name, output)
            }
        }
    }

    /// Runs the command when the package manager is free. Both of its streams come back as
    /// `stdout`.
    fn run_in_turn(&mut self, command: impl Fn() -> Command) -> Result<Output> {
        let (started, path) = (Instant::now(), self.home()?.join("last.log"));
        loop {
            self.wait_for_lock(started)?;
            // The log is a new file, since a command that was left to finish may still write to the
            // old one.
            cm_system::fs::write(&path, "", 0o600)?;
            let log = File::options().append(true).open(&path)?;
            let command = command().log_to(log);
            let command = UNATTENDED.iter().fold(command, |it, (name, value)| it.env(name, value));
            let mut output = self.host.run(command)?;
            let mut log = File::open(&path)?;
            log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(LOG_LIMIT)))?;
            log.take(LOG_LIMIT).read_to_end(&mut output.stdout)?;
            let was_overtaken = !output.success() && self.manager.lost_lock(&output);
            if !was_overtaken
                || started.elapsed() >= self.lock_wait
                || self.host.context.is_stopping()
            {
                return Ok(output);
            }
            self.host.context.pause(LOCK_POLL);
        }
    }
}

/// Stopping the agent's service kills all of its cgroup, so the command gets a scope of its own.
fn outside_own_unit(name: &str) -> Command {
    let cgroups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let in_service = cgroups.lines().any(|line| line.ends_with(".service"));
    if in_service && systemd::is_booted() {
        program("systemd-run").args(["--scope", "--quiet", "--collect", "--", name])
    } else {
        program(name)
    }
}

fn succeeded(name: &str, output: Output) -> Result<Output> {
    if output.success() { Ok(output) } else { Err(failure(name, &output)) }
}
