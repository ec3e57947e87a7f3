//! The commands that a service gives in place of systemd's own status and jobs.

use cm_catalog::attribute::CommandLine;
use cm_catalog::types::Service;
use cm_system::command::{Command, Status};

use super::decide::{Activity, Found};
use crate::error::{Error, Result};
use crate::host::systemd::Job;
use crate::host::{Reader, Writer};

/// Lets the `status` command, if there is one, say whether the service runs.
pub fn observe(service: &Service, found: &mut Found, host: &Reader) -> Result<()> {
    const WHAT: &str = "its `status` command";
    let Some(line) = &service.status else { return Ok(()) };
    let output = host.query(command(line)).map_err(|error| error.context(WHAT))?;
    let Status::Exited(code) = output.status else { return Err(Error::command(WHAT, &output)) };
    found.is_busy = code == 0;
    found.activity = if found.is_busy { Activity::Running } else { Activity::Stopped };
    Ok(())
}

pub fn for_job(service: &Service, job: Job) -> Option<&CommandLine> {
    match job {
        Job::Start => service.start.as_ref(),
        Job::Stop => service.stop.as_ref(),
        Job::Restart => service.restart.as_ref(),
        Job::Reload => None,
    }
}

/// Does a job with the service's own commands alone.
pub fn run(service: &Service, job: Job, host: &mut Writer) -> Result<()> {
    match (for_job(service, job), job) {
        (Some(line), _) => {
            host.run_checked(&format!("its `{job}` command"), command(line)).map(drop)
        }
        // A service that could not be started again must not be stopped.
        (None, Job::Restart) if service.start.is_some() => {
            run(service, Job::Stop, host)?;
            host.touched();
            run(service, Job::Start, host)
        }
        (None, _) => Err(Error::new(format!("it has no `{job}` command: give one"))),
    }
}

fn command(line: &CommandLine) -> Command {
    let mut words = line.argv().into_iter();
    Command::new(words.next().unwrap_or_default()).args(words)
}
