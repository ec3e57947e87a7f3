//! The `cm-agent` program, which is also `cm agent`.

mod args;
mod backups;
mod enrol;
mod settings;
mod status;

use std::io::Write;
use std::process::ExitCode;
use std::sync::atomic::Ordering;

pub use args::Args;
use args::Command;
use jiff::Timestamp;

use crate::daemon;
use crate::output::{self, Console};
use crate::session::records::{Disabled, Record};
use crate::session::{Failure, Result, Session, Settings};

pub fn run(args: &Args) -> ExitCode {
    dispatch(args).unwrap_or_else(|failure| {
        failure.diagnostics.iter().for_each(tell);
        ExitCode::FAILURE
    })
}

/// Prints a usage error. Clap would exit with 2, which here means that there were changes.
pub fn usage(error: &clap::Error) -> ExitCode {
    let _ = error.print();
    ExitCode::from(u8::from(error.use_stderr()))
}

fn dispatch(args: &Args) -> Result<ExitCode> {
    if args.command.is_some() && args.steers_a_run() {
        return Err(Failure::new("a flag that is for a run cannot go with a command"));
    }
    let settings = args.settings()?;
    match (&args.command, &args.disable) {
        (Some(Command::Enrol { no_start, wait }), _) => {
            let is_the_services = args.config.is_none() && args.state_dir.is_none();
            enrol::run(
                &settings,
                is_the_services && !no_start,
                wait.map(|it| it.0).unwrap_or_default(),
            )?;
        }
        (Some(Command::Status { json }), _) => status::show(&settings, *json)?,
        (Some(Command::Backups { path }), _) => backups::list(&settings, path.as_deref())?,
        (Some(Command::Restore { path, backup, to }), _) => {
            backups::restore(&settings, path, *backup, to.as_deref())?;
        }
        (Some(Command::Check), _) => tell("the settings are valid"),
        (None, Some(reason)) => {
            disable(&settings, reason)?;
            tell_the_server(&settings);
        }
        (None, None) if args.enable => {
            Disabled::remove(&settings.state_dir)?;
            tell("the agent is enabled");
            tell_the_server(&settings);
        }
        (None, None) if args.daemon => daemon::run(&|| args.settings())?,
        (None, None) => return run_once(&settings),
    }
    Ok(ExitCode::SUCCESS)
}

/// Tells the server whether the agent is disabled. If that fails, the next run tells it again.
fn tell_the_server(settings: &Settings) {
    if let Err(failure) = crate::session::tell_whether_disabled(settings) {
        tell(format_args!("warning: the server has not heard of that yet: {}", failure.summary()));
    }
}

fn run_once(settings: &Settings) -> Result<ExitCode> {
    let stop = crate::options::stop_on_signals()
        .map_err(|error| Failure::new(format!("cannot handle signals: {error}")))?;
    let (overdue, limit) = (stop.clone(), settings.run_timeout);
    let timer = std::thread::Builder::new().spawn(move || {
        std::thread::sleep(limit);
        overdue.store(true, Ordering::Relaxed);
        tell("over run_timeout: the run ends after the resource that it is at");
    });
    timer.map_err(|error| Failure::new(format!("cannot start a thread: {error}")))?;
    let session = Session { settings, stop, warnings: Vec::new(), is_retry: false, trigger: None };
    let ended = session.run(&mut Console)?;
    let report = &ended.finished.report;
    if let Some(why) = &report.cached_catalog {
        tell(format_args!("warning: the cached catalog was used: {why}"));
    }
    Console.finish(report);
    report.errors.iter().for_each(tell);
    let code = output::exit_code(report, settings.run.detailed_exitcodes);
    ended.restart_if_owed()?;
    Ok(code.into())
}

/// Disables the agent. This takes no lock, so it also works during a run, which still finishes.
fn disable(settings: &Settings, reason: &str) -> Result<()> {
    let by = ["SUDO_USER", "USER"].into_iter().find_map(|name| std::env::var(name).ok());
    let by = by.unwrap_or_else(|| format!("uid {}", nix::unistd::getuid()));
    cm_system::fs::private_dir(&settings.state_dir)?;
    Disabled { reason: reason.into(), by, since: Timestamp::now() }.write(&settings.state_dir)?;
    tell("the agent is disabled: no run starts until `cm-agent --enable`");
    Ok(())
}

/// Prints a message on stderr. A closed pipe is no reason to stop.
fn tell(what: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{what}");
}

/// Prints data on stdout.
fn print(what: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{what}");
}
