//! How git is started.

use std::io::ErrorKind;
use std::path::Path;

use cm_diagnostic::Diagnostic;
use cm_system::command::{Command, Output};

use crate::url::SCHEMES;
use crate::{Result, failed};

/// The most that a list of refs or of files may take.
const LISTING_BYTES: usize = 256 << 20;

/// A git hook sets the `GIT_` variables for its own repository, and `SSH_ASKPASS` would open a
/// dialog.
const NOT_INHERITED: [&str; 13] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
    "SSH_ASKPASS",
];

/// Returns a git that never prompts. The command has its own session, so SSH finds no terminal to
/// ask on either.
pub(crate) fn git() -> Command {
    std::env::vars_os()
        .filter(|(name, _)| !NOT_INHERITED.iter().any(|other| name == other))
        .fold(Command::new("git"), |command, (name, value)| command.env(name, value))
        .env("GIT_ALLOW_PROTOCOL", SCHEMES.join(":"))
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("GCM_INTERACTIVE", "never")
        .env("SSH_ASKPASS_REQUIRE", "never")
        .env("GIT_NO_REPLACE_OBJECTS", "1")
        .env("LC_ALL", "C")
        .args(["-c", "core.hooksPath=/dev/null"])
        .output_limit(LISTING_BYTES)
}

pub(crate) fn git_in(git_dir: &Path) -> Command {
    git().arg("--git-dir").arg(git_dir)
}

/// Runs git, and returns its output whatever its exit status.
pub(crate) fn output(command: Command) -> Result<Output> {
    command.run().map_err(|error| {
        if error.kind() == ErrorKind::NotFound {
            failed(error).hint("install git")
        } else {
            failed(error)
        }
    })
}

/// Runs git, and returns its stdout if it succeeds. `what` follows "cannot" in the error.
pub(crate) fn stdout(command: Command, what: &str) -> Result<Vec<u8>> {
    let output = output(command)?;
    if output.success() && !output.stdout_truncated {
        return Ok(output.stdout);
    }
    Err(failure(what, output, str::to_owned))
}

pub(crate) fn failure(what: &str, output: Output, scrub: impl Fn(&str) -> String) -> Diagnostic {
    let ending = match output.success() {
        true => "printed more than the limit".to_owned(),
        false => output.status.to_string(),
    };
    let stderr = scrub(&output.stderr_text()).into_bytes();
    let said = Output { stdout: Vec::new(), stderr, ..output }.tail();
    let error = Diagnostic::error(format!("cannot {what}: git {ending}"));
    let lines = said.lines().map(|line| line.replace(char::is_control, " "));
    lines.filter(|line| !line.trim().is_empty()).fold(error, Diagnostic::note)
}
