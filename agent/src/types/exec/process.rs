//! The process of a command or a guard: its user, directory, variables and limits.

use std::ffi::OsStr;
use std::time::Duration;

use cm_catalog::attribute::{CommandLine, program_of};
use cm_catalog::types::Exec;
use cm_system::command::{Command, DEFAULT_TIMEOUT};

use crate::error::Result;
use crate::host::Reader;

const KEPT_OUTPUT_BYTES: usize = 64 * 1024;

/// What `timeout: 0` stands for.
const FOR_EVER: Duration = Duration::from_secs(10 * 365 * 86_400);

/// Through `NOTIFY_SOCKET`, a command could speak to systemd as the agent.
const NOT_INHERITED: [&str; 5] = ["HOME", "LOGNAME", "PATH", "USER", "NOTIFY_SOCKET"];

/// The shell looks for the program itself, as only it has the command's user, directory and `PATH`.
/// Given a path, dash's `command -v` accepts anything that exists.
const PROGRAM_CHECK: &str = concat!(
    r#"command -v "$CM_PROGRAM" >/dev/null || { echo "$CM_PROGRAM: not found" >&2; exit 127; }; "#,
    r#"case $CM_PROGRAM in */*) [ -f "$CM_PROGRAM" ] && [ -x "$CM_PROGRAM" ] || "#,
    r#"{ echo "$CM_PROGRAM: Permission denied" >&2; exit 126; };; esac; unset CM_PROGRAM; "#,
);

pub fn command(exec: &Exec, line: &CommandLine, host: &Reader) -> Result<Command> {
    let checked = match line {
        CommandLine::Shell(text) if exec.check_programs == Some(true) => Some((
            CommandLine::Shell(format!("{PROGRAM_CHECK}{}", &**text).as_str().into()),
            program_of(text),
        )),
        _ => None,
    };
    let mut words = checked.as_ref().map_or(line, |(line, _)| line).argv().into_iter();
    let timeout = exec.timeout.map_or(DEFAULT_TIMEOUT, Duration::from);
    let mut command = Command::new(words.next().unwrap_or_default())
        .args(words)
        .timeout(if timeout.is_zero() { FOR_EVER } else { timeout })
        .output_limit(KEPT_OUTPUT_BYTES);
    if let Some((_, program)) = checked {
        command = command.env("CM_PROGRAM", program);
    }
    if let Some(identity) = host.accounts().identity(exec.user.as_ref(), exec.group.as_ref())? {
        command = command.identity(identity);
    }
    if exec.inherit_environment == Some(true) {
        let inherited = std::env::vars_os().filter(|(name, _)| is_inherited(name));
        command = inherited
            .fold(command, |command, (name, value)| command.env(name, value))
            .env("DEBIAN_FRONTEND", "noninteractive")
            .without_account_variables();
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

/// cm's own variables may hold a token or a key.
fn is_inherited(name: &OsStr) -> bool {
    !name.as_encoded_bytes().starts_with(b"CM_") && !NOT_INHERITED.iter().any(|it| name == *it)
}
