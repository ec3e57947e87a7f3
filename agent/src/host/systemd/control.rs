//! Starts and stops units. A job that is `done` proves little, so the unit is looked at afterwards.

use std::time::{Duration, Instant};

use cm_system::command::Command;
use nix::libc::CLD_EXITED;

use super::job::JobEnd;
use super::status::Managed;
use super::{Job, Systemd, UnitStatus};
use crate::change::Applied;
use crate::error::{Error, Result};
use crate::host::Writer;

/// A `Type=simple` service counts as started once it is forked. It is watched for this long after
/// its program has been executed, which catches one that refuses its configuration.
const WATCH: Duration = Duration::from_millis(250);
const WATCH_LIMIT: Duration = Duration::from_secs(10);
const WATCH_STEP: Duration = Duration::from_millis(25);

/// The type of a change, the link, and its target.
type LinkChanges = Vec<(String, String, String)>;

impl Writer<'_> {
    /// Runs a job on a unit. The result is pending if the job still runs after `wait`.
    pub fn run_job(&mut self, job: Job, unit: &str, wait: Duration) -> Result<Applied> {
        self.reload_systemd_if_owed()?;
        let (bus, mut status) = (self.systemd().bus()?, self.systemd().fresh_unit_status(unit)?);
        // systemd does not notice a new init script by itself.
        let is_stale =
            status.load == "not-found" || bus.property(&status.path, "Unit", "NeedDaemonReload")?;
        if job != Job::Stop && is_stale {
            self.owe_systemd_reload()?;
            self.reload_systemd_if_owed()?;
            status = self.systemd().fresh_unit_status(unit)?;
        }
        if super::own_unit().is_some_and(|own| own == status.id) && job != Job::Reload {
            return Ok(self.defer_own(job, status.id));
        }
        self.forget::<Managed>();
        if job != Job::Stop {
            // This also clears the count of starts, which may have reached its limit.
            self.reset_failed(&status.id)?;
        }
        // A plain start would sit out the rest of `RestartSec`.
        let queued =
            if job == Job::Start && status.is_between_restarts() { Job::Restart } else { job };
        let gives_up = |started: Instant| self.context.is_stopping() || started.elapsed() >= wait;
        match bus.run_job(queued, &status, &gives_up)? {
            JobEnd::StillRunning if self.context.is_stopping() => {
                Ok(Applied::Pending(format!("its {job} job is still running")))
            }
            JobEnd::StillRunning => {
                let waited = wait.as_secs();
                Ok(Applied::Pending(format!("its {job} job is still running after {waited} s")))
            }
            JobEnd::Result { word, .. } if word != "done" => {
                let what = match word.as_str() {
                    "failed" => format!("it failed to {job}"),
                    "dependency" => format!("it did not {job}, as a unit that it requires failed"),
                    other => format!("its {job} job ended as `{other}`"),
                };
                Err(self.systemd().unit_failure(&status, &what))
            }
            JobEnd::Result { conditions_met, .. } => {
                self.confirm_with(job, &status.id, conditions_met).map(|()| Applied::Done)
            }
            JobEnd::Unheard => self.confirm(job, &status.id).map(|()| Applied::Done),
        }
    }

    /// Checks that the unit is as `job` should have left it.
    pub fn confirm(&mut self, job: Job, unit: &str) -> Result<()> {
        self.confirm_with(job, unit, None)
    }

    fn confirm_with(&mut self, job: Job, unit: &str, conditions_met: Option<bool>) -> Result<()> {
        let status = self.systemd().fresh_unit_status(unit)?;
        if job == Job::Stop {
            return match status.is_active() {
                true => Err(Error::new("it was stopped, but something has started it again")),
                false => Ok(()),
            };
        }
        let service_type = self.systemd().service_type(&status)?;
        let is_unwatched =
            job != Job::Reload && matches!(&*service_type, "simple" | "exec" | "idle");
        if status.is_active() && (!is_unwatched || self.systemd().stays_up(&status)?) {
            return Ok(());
        }
        let conditions_met = match conditions_met {
            Some(heard) => heard,
            None => {
                let (bus, path) = (self.systemd().bus()?, &status.path);
                // A unit that systemd has forgotten reads as if it had never been checked.
                bus.property(path, "Unit", "ConditionResult")?
                    || bus.property::<u64>(path, "Unit", "ConditionTimestampMonotonic")? == 0
            }
        };
        if !conditions_met {
            let id = &status.id;
            return Err(Error::new(format!(
                "it did not start, as one of its conditions is not met: see `systemctl status {id}`"
            )));
        }
        if service_type == "oneshot" && status.active == "inactive" {
            self.context.ledger().note_run(&status.id, super::boot_id());
            return Ok(());
        }
        Err(self
            .systemd()
            .unit_failure(&status, &format!("it did not keep running after its {job}")))
    }

    pub fn reset_failed(&mut self, unit: &str) -> Result<()> {
        match self.systemd().bus()?.manager("ResetFailedUnit", &(unit,)) {
            Err(fault) if fault.is(&["NoSuchUnit"]) => Ok(()),
            reset => Ok(reset?),
        }
    }

    pub fn enable_unit(&mut self, unit: &str) -> Result<()> {
        self.owe_systemd_reload()?;
        self.make_links(unit)?;
        self.touched();
        Ok(())
    }

    pub(super) fn make_links(&mut self, unit: &str) -> Result<()> {
        let body = (&[unit][..], false, false);
        self.systemd().bus()?.manager::<(bool, LinkChanges)>("EnableUnitFiles", &body)?;
        Ok(())
    }

    /// Fails if the unit's own file is where the mask would go.
    pub fn mask_unit(&mut self, unit: &str) -> Result<()> {
        self.owe_systemd_reload()?;
        let body = (&[unit][..], false, false);
        self.systemd().bus()?.manager::<LinkChanges>("MaskUnitFiles", &body)?;
        self.touched();
        Ok(())
    }

    pub fn unmask_unit(&mut self, unit: &str) -> Result<()> {
        self.owe_systemd_reload()?;
        for until_reboot in [false, true] {
            self.systemd()
                .bus()?
                .manager::<LinkChanges>("UnmaskUnitFiles", &(&[unit][..], until_reboot))?;
            self.touched();
        }
        Ok(())
    }
}

impl Systemd<'_> {
    fn stays_up(&self, unit: &UnitStatus) -> Result<bool> {
        let bus = self.bus()?;
        let main_process = || bus.property::<u32>(&unit.path, "Service", "MainPID");
        let (pid, started) = (main_process()?, Instant::now());
        let mut unsettled = started;
        while unsettled.elapsed() < WATCH && started.elapsed() < WATCH_LIMIT {
            std::thread::sleep(WATCH_STEP);
            if pid != 0 && !runs_its_program(pid) {
                unsettled = Instant::now();
            }
            let now = main_process()?;
            if now != pid {
                // With `RemainAfterExit`, the main process is free to end.
                return Ok(now == 0 && self.fresh_unit_status(&unit.id)?.is_active());
            }
        }
        Ok(self.fresh_unit_status(&unit.id)?.is_active())
    }

    /// An error that says `what`, and all that systemd knows of the reason.
    pub(crate) fn unit_failure(&self, unit: &UnitStatus, what: &str) -> Error {
        let details = || -> Result<String> {
            let (bus, interface) = (self.bus()?, unit.interface());
            let result: String = bus.property(&unit.path, &interface, "Result")?;
            if interface != "Service" {
                return Ok(format!(" (result {result})"));
            }
            let code: i32 = bus.property(&unit.path, &interface, "ExecMainCode")?;
            let status: i32 = bus.property(&unit.path, &interface, "ExecMainStatus")?;
            Ok(match code {
                // systemd has started it again, and forgotten why.
                0 if result == "success" => String::new(),
                0 => format!(" (result {result})"),
                CLD_EXITED => format!(" (result {result}, exit status {status})"),
                _ => format!(" (result {result}, signal {status})"),
            })
        };
        let (details, id) = (details().unwrap_or_default(), &unit.id);
        let error = Error::new(format!("{what}{details}: see `journalctl -u {id}`"));
        match self.last_lines_logged(unit) {
            Some(lines) => error.with_output(&lines),
            None => error,
        }
    }

    /// The last lines that the unit has logged since its latest start. Earlier ones may hold a
    /// secret that has been replaced, and that nothing would hide any more.
    fn last_lines_logged(&self, unit: &UnitStatus) -> Option<String> {
        let invocation = self.unit_life(&unit.id).ok()?.invocation;
        let journalctl = || Command::new("journalctl").timeout(JOURNAL_TIMEOUT);
        // The journal may not have stored the last output of a process yet.
        journalctl().arg("--sync").run().ok();
        let own = format!("_SYSTEMD_INVOCATION_ID={invocation}");
        let shown =
            journalctl().args(["--quiet", "--no-pager", "--output=cat", "--lines=10", &own]);
        let output = shown.output_limit(JOURNAL_BYTES).run().ok()?;
        let lines = String::from_utf8_lossy(&output.stdout);
        Some(lines.trim_end().to_owned()).filter(|lines| !lines.is_empty())
    }

    pub fn unit_life(&self, unit: &str) -> Result<UnitLife> {
        let (bus, unit) = (self.bus()?, self.fresh_unit_status(unit)?);
        let invocation: Vec<u8> = bus.property(&unit.path, "Unit", "InvocationID")?;
        let restarts = match &*unit.interface() {
            "Service" => bus.property(&unit.path, "Service", "NRestarts")?,
            _ => 0,
        };
        let invocation = invocation.iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(UnitLife { boot: super::boot_id(), invocation, restarts })
    }

    /// Whether the host is shutting down, or the run has been told to stop. A service that stops
    /// then has not failed.
    pub fn is_going_down(&self) -> bool {
        let state =
            Command::new("systemctl").arg("is-system-running").timeout(JOURNAL_TIMEOUT).run();
        self.host.context.is_stopping() || state.is_ok_and(|it| it.stdout.starts_with(b"stopping"))
    }
}

/// What tells one run of a unit from the next.
pub struct UnitLife {
    pub boot: String,
    /// systemd's invocation id, which is new at each start.
    pub invocation: String,
    /// How often systemd has restarted it by itself, since it was last started by hand.
    pub restarts: u32,
}

const JOURNAL_TIMEOUT: Duration = Duration::from_secs(5);
const JOURNAL_BYTES: usize = 8 << 10;

/// Whether the process has executed the service's program and lives. Before that, it is systemd's
/// own child, and names itself `(program)`.
fn runs_its_program(pid: u32) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let parts = stat.split_once(" (").and_then(|(_, rest)| rest.rsplit_once(") "));
    parts.is_some_and(|(name, state)| {
        !name.starts_with('(')
            && !matches!(name, "systemd" | "systemd-executo")
            && !state.starts_with('Z')
    })
}
