//! `exec`: a command, run only when its guards say that it is needed.

mod guards;
mod process;

use std::path::Path;
use std::time::Duration;

use cm_catalog::attribute::CommandLine;
use cm_catalog::report::Step;
use cm_catalog::types::{Exec, LogOutput};
use cm_system::command::{Output, Status};

use self::process::command;
use crate::change::{Applied, Description, Sign};
use crate::converge::{Change, Converge, Declared};
use crate::error::{Error, Result};
use crate::host::{Reader, SimulatedHost, Writer};

pub struct Execution {
    reason: Option<String>,
}

impl Change for Execution {
    fn describe(&self) -> Description {
        Description::new(Sign::Update, [Step { note: self.reason.clone(), ..Step::action("run") }])
    }
}

impl Converge for Exec {
    /// Whether the command is needed.
    type State = bool;
    type Change = Execution;

    const REFRESHES: bool = true;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<bool> {
        if self.refreshonly == Some(true) && it.refresh.is_none() {
            return Ok(false);
        }
        if let Some(path) = created(self, host)? {
            if host.context.is_unfinished_at(it.resource, path) {
                host.messages.warn_of_resource(left_by_failure(path));
            }
            return Ok(false);
        }
        if !guards::allow(self, host)? {
            return Ok(false);
        }
        // A `noop: true` command may need something from other resources that are also only
        // reported.
        if !it.resource.noop {
            check_startable(self, host)?;
        }
        host.accounts().identity(self.user.as_ref(), self.group.as_ref()).map(|_| true)
    }

    fn diff(&self, it: &Declared, is_needed: bool) -> Result<Option<Execution>> {
        Ok(if is_needed {
            Some(Execution { reason: it.refresh.as_ref().map(|it| it.reason()) })
        } else {
            None
        })
    }

    fn apply(&self, it: &Declared, _: &Execution, host: &mut Writer) -> Result<Applied> {
        let is_refreshed = it.refresh.is_some();
        if self.refreshonly == Some(true) {
            run_for_refresh(self, it, host)?;
            return Ok(Applied::Done);
        }
        run(self, it, host)?;
        if is_refreshed && self.rerun.unwrap_or(self.refresh.is_some()) {
            host.touched();
            if created(self, host)?.is_none() && guards::allow(self, host)? {
                host.also(Step::action("run again").note("for the refresh"));
                run_for_refresh(self, it, host)?;
            }
        }
        Ok(Applied::Done)
    }

    fn simulate(&self, _: &Declared, _: &Execution, host: &mut SimulatedHost) {
        host.anything();
    }
}

/// Runs the command until it succeeds or has no try left.
fn run(exec: &Exec, it: &Declared, host: &mut Writer) -> Result<()> {
    let title = CommandLine::Shell(it.title.into());
    let line = exec.command.as_ref().unwrap_or(&title);
    let mut tries_left = exec.tries.unwrap_or(1);
    let output = loop {
        let mut command = command(exec, line, host)?;
        if let Some(stdin) = &exec.stdin {
            command = command.stdin(stdin.as_bytes());
        }
        let output = host.run(command)?;
        tries_left = tries_left.saturating_sub(1);
        let pause = exec.try_sleep.map_or(Duration::ZERO, Duration::from);
        if has_succeeded(exec, &output) || tries_left == 0 || !host.context.pause(pause) {
            break output;
        }
    };
    check_creates(exec, it, has_succeeded(exec, &output), host)?;
    match (has_succeeded(exec, &output), exec.logoutput) {
        (false, Some(LogOutput::Never)) => Err(Error::new(format!("it {}", output.status))),
        (false, _) => Err(Error::command("it", &output)),
        (true, Some(LogOutput::Always)) if !output.tail().is_empty() => {
            host.messages.say(output.tail());
            Ok(())
        }
        (true, _) => Ok(()),
    }
}

fn run_for_refresh(exec: &Exec, it: &Declared, host: &mut Writer) -> Result<()> {
    let Some(line) = &exec.refresh else { return run(exec, it, host) };
    let command = command(exec, line, host)?;
    let output = host.run(command)?;
    let error = Error::command("its `refresh` command", &output);
    match output.status {
        _ if has_succeeded(exec, &output) => {}
        // The shell could not start the program, so nothing has been refreshed.
        Status::Exited(126 | 127) | Status::TimedOut(_) => return Err(error),
        _ => host.messages.warn_of_resource(error.to_string()),
    }
    Ok(())
}

/// The first path of `creates` that exists.
fn created<'a>(exec: &'a Exec, host: &Reader) -> Result<Option<&'a Path>> {
    for path in exec.creates.as_deref().unwrap_or_default() {
        if host.files().exists(path)? {
            return Ok(Some(path.as_ref()));
        }
    }
    Ok(None)
}

fn left_by_failure(path: &Path) -> String {
    format!(
        "its command failed after making {}, so it is not run again: remove that to run it \
         again, or touch it if the work is complete",
        path.display()
    )
}

/// Warns where `creates` will mislead the next run, in either direction.
fn check_creates(exec: &Exec, it: &Declared, has_succeeded: bool, host: &mut Writer) -> Result<()> {
    if exec.creates.is_none() {
        return Ok(());
    }
    match created(exec, host)? {
        Some(path) if !has_succeeded => {
            host.touched();
            host.messages.warn_of_resource(left_by_failure(path));
            // The command's own error matters more than a note that cannot be written.
            host.begin_steps(it.resource).ok();
            return Ok(());
        }
        None if has_succeeded && is_guarded_by_creates_alone(exec) => {
            host.messages.warn_of_resource(
                "its command has made no path of `creates`, so it will run in every run".into(),
            )
        }
        _ => {}
    }
    host.end_steps(it.resource)
}

fn is_guarded_by_creates_alone(exec: &Exec) -> bool {
    exec.unless().chain(exec.onlyif()).next().is_none() && exec.refreshonly != Some(true)
}

/// Lets noop predict that the command cannot start. What a shell will look for is not known.
fn check_startable(exec: &Exec, host: &Reader) -> Result<()> {
    if let Some(cwd) = exec.cwd.as_deref()
        && !host.simulation().may_have_any_path()
        && !host.files().exists(cwd)?
    {
        return Err(Error::missing(format!("its `cwd`, {cwd}, does not exist")));
    }
    if let Some(CommandLine::Arguments(words)) = &exec.command
        && let Some(program) = words.first().filter(|word| word.starts_with('/'))
        && !host.simulation().may_have_any_path()
        && !host.files().exists(&**program)?
    {
        return Err(Error::missing(format!("there is no program {}", &**program)));
    }
    Ok(())
}

fn has_succeeded(exec: &Exec, output: &Output) -> bool {
    let accepted = exec.returns.as_deref().unwrap_or(&[0]);
    accepted.iter().any(|code| output.status == Status::Exited((*code).into()))
}
