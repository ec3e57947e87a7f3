//! The commands that say whether an `exec` is needed. They also run under noop.

use cm_catalog::attribute::CommandLine;
use cm_catalog::types::Exec;
use cm_system::command::Status;

use super::process::command;
use crate::error::{Error, Result};
use crate::host::Reader;

/// Asks the guards in order, up to the first that is against running the command.
pub fn allow(exec: &Exec, host: &Reader) -> Result<bool> {
    let unless = exec.unless().map(|guard| ("unless", guard, false));
    for (name, guard, wanted) in unless.chain(exec.onlyif().map(|guard| ("onlyif", guard, true))) {
        match ask(exec, name, guard, host) {
            Ok(answer) if answer != wanted => return Ok(false),
            Ok(_) => {}
            Err(error) if error.is_missing() && needs_simulated_file(exec, guard, host) => {
                host.messages
                    .say(format!("its `{name}` command needs a file that is yet to be made"));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(true)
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

/// Whether a guard could not start only because noop has not made its directory or program.
fn needs_simulated_file(exec: &Exec, guard: &CommandLine, host: &Reader) -> bool {
    exec.cwd.as_ref().is_some_and(|cwd| host.simulation().is_simulated(cwd.as_ref()))
        || guard.argv().iter().any(|word| host.simulation().has_a_file_named_in(word))
}
