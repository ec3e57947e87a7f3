//! `exec`: a command, run at most once in a run, and only when its guards say that it is needed.

use std::path::Path;
use std::time::Duration;

use cm_catalog::attribute::CommandLine;
use cm_catalog::report::Step;
use cm_catalog::types::{Exec, LogOutput};
use cm_system::command::{Command, DEFAULT_TIMEOUT, Output, Status};

use crate::change::{Applied, Description, Sign};
use crate::converge::{Change, Converge, Declared};
use crate::error::{Error, Result};
use crate::host::{Reader, SimulatedHost, Writer};

const KEPT_OUTPUT_BYTES: usize = 64 * 1024;

/// What `timeout: 0` stands for.
const FOR_EVER: Duration = Duration::from_secs(10 * 365 * 86_400);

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
        for (name, guard, wanted) in
            [("unless", &self.unless, false), ("onlyif", &self.onlyif, true)]
        {
            let Some(guard) = guard else { continue };
            match ask(self, name, guard, host) {
                Ok(answer) if answer != wanted => return Ok(false),
                Ok(_) => {}
                Err(error) if error.is_missing() && needs_simulated_file(self, guard, host) => {
                    host.messages
                        .say(format!("its `{name}` command needs a file that is yet to be made"));
                }
                Err(error) => return Err(error),
            }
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
        let title = CommandLine::Shell(it.title.into());
        let line = self.command.as_ref().unwrap_or(&title);
        let mut tries_left = self.tries.unwrap_or(1);
        let output = loop {
            let mut command = command(self, line, host)?;
            if let Some(stdin) = &self.stdin {
                command = command.stdin(stdin.as_bytes());
            }
            let output = host.run(command)?;
            tries_left = tries_left.saturating_sub(1);
            let pause = self.try_sleep.map_or(Duration::ZERO, Duration::from);
            if has_succeeded(self, &output) || tries_left == 0 || !host.context.pause(pause) {
                break output;
            }
        };
        check_creates(self, it, has_succeeded(self, &output), host)?;
        match (has_succeeded(self, &output), self.logoutput) {
            (false, Some(LogOutput::Never)) => Err(Error::new(format!("it {}", output.status))),
            (false, _) => Err(Error::command("it", &output)),
            (true, Some(LogOutput::Always)) if !output.tail().is_empty() => {
                host.messages.say(output.tail());
                Ok(Applied::Done)
            }
            (true, _) => Ok(Applied::Done),
        }
    }

    fn simulate(&self, _: &Declared, _: &Execution, host: &mut SimulatedHost) {
        host.anything();
    }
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
    exec.unless.is_none() && exec.onlyif.is_none() && exec.refreshonly != Some(true)
}

/// Whether a guard could not start only because noop has not made its directory or program.
fn needs_simulated_file(exec: &Exec, guard: &CommandLine, host: &Reader) -> bool {
    exec.cwd.as_ref().is_some_and(|cwd| host.simulation().is_simulated(cwd.as_ref()))
        || guard.argv().iter().any(|word| host.simulation().has_a_file_named_in(word))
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

/// Whether a guard succeeds. A guard that cannot give an answer is an error, and never a "no".
fn ask(exec: &Exec, name: &str, guard: &CommandLine, host: &Reader) -> Result<bool> {
    let what = format!("its `{name}` command");
    let output = host.query(command(exec, guard, host)?).map_err(|error| error.context(&what))?;
    let is_shell = matches!(guard, CommandLine::Shell(_));
    match output.status {
        // The shell's statuses for a program that it could not start, or that a signal ended.
        // dash's `command -v` also answers 127, but then without a complaint.
        Status::Exited(126 | 127) if is_shell && !output.stderr.is_empty() => {
            let message = format!("{what} names a program that cannot be run");
            Err(Error::missing(message).with_output(output.tail()))
        }
        Status::Exited(129..=159) if is_shell => Err(Error::command(what, &output)),
        Status::Exited(code) => Ok(code == 0),
        Status::Signalled(_) | Status::TimedOut(_) => Err(Error::command(what, &output)),
    }
}

fn command(exec: &Exec, line: &CommandLine, host: &Reader) -> Result<Command> {
    let mut words = line.argv().into_iter();
    let timeout = exec.timeout.map_or(DEFAULT_TIMEOUT, Duration::from);
    let mut command = Command::new(words.next().unwrap_or_default())
        .args(words)
        .timeout(if timeout.is_zero() { FOR_EVER } else { timeout })
        .output_limit(KEPT_OUTPUT_BYTES);
    if let Some(identity) = host.accounts().identity(exec.user.as_ref(), exec.group.as_ref())? {
        command = command.identity(identity);
    }
    if let Some(path) = &exec.path {
        command = command.env("PATH", path.iter().map(|it| &**it).collect::<Vec<_>>().join(":"));
    }
    for (name, value) in exec.environment.iter().flat_map(|environment| &environment.0) {
        command = command.env(&**name, &**value);
    }
    if let Some(cwd) = &exec.cwd {
        command = command.current_dir(cwd);
    }
    if let Some(umask) = &exec.umask {
        command = command.umask(umask.resolve(0, false));
    }
    Ok(command)
}
