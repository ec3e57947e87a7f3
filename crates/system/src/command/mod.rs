//! Runs other programs, the same way from a terminal as from a daemon.
//!
//! A command gets no shell, a fixed environment, umask and directory, none of this process's
//! descriptors, and a session of its own. It ends when the program itself exits or its time is up,
//! whatever its children do with the output pipes.

mod child;
mod output;
mod supervise;
mod survivor;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use crate::{Error, Result};

pub use child::Identity;
pub use output::{Output, Status};
pub use survivor::Survivor;

pub const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
const DEFAULT_OUTPUT_LIMIT: usize = 1024 * 1024;
/// Programs differ in whether they read these in lower or upper case, so both are passed on.
const PROXY_VARIABLES: [&str; 5] =
    ["all_proxy", "ftp_proxy", "http_proxy", "https_proxy", "no_proxy"];

/// A command is not `Debug`, because its arguments, environment and input may be secret.
#[must_use]
pub struct Command {
    program: OsString,
    args: Vec<OsString>,
    env: BTreeMap<OsString, OsString>,
    inherit_env: bool,
    names_account: bool,
    dir: Option<PathBuf>,
    identity: Option<Identity>,
    umask: u32,
    stdin: Option<Vec<u8>>,
    log: Option<File>,
    note: Option<File>,
    timeout: Duration,
    kill_on_timeout: bool,
    output_limit: usize,
}

impl Command {
    /// A name without a slash is looked for on the command's own `PATH`.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            program: program.as_ref().to_owned(),
            args: Vec::new(),
            env: BTreeMap::new(),
            inherit_env: false,
            names_account: true,
            dir: None,
            identity: None,
            umask: 0o022,
            stdin: None,
            log: None,
            note: None,
            timeout: DEFAULT_TIMEOUT,
            kill_on_timeout: true,
            output_limit: DEFAULT_OUTPUT_LIMIT,
        }
    }

    pub fn shell(script: impl AsRef<OsStr>) -> Self {
        Self::new("/bin/sh").arg("-c").arg(script)
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Adds to, or overrides, the defaults: `PATH`, `LANG=C.UTF-8`, `HOME`, `USER` and `LOGNAME`.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().to_owned(), value.as_ref().to_owned());
        self
    }

    /// Leaves `HOME`, `USER` and `LOGNAME` out of the defaults.
    pub fn without_account_variables(mut self) -> Self {
        self.names_account = false;
        self
    }

    /// Passes on this process's proxy variables, for a program that downloads on its behalf.
    pub fn with_proxy(mut self) -> Self {
        for name in PROXY_VARIABLES.iter().flat_map(|it| [(*it).to_owned(), it.to_uppercase()]) {
            if let Some(value) = std::env::var_os(&name) {
                self.env.entry(name.into()).or_insert(value);
            }
        }
        self
    }

    /// Starts from this process's environment and directory instead of the defaults: for programs
    /// that act for the person at the terminal, such as an editor or git.
    pub fn inherit_env(mut self) -> Self {
        self.inherit_env = true;
        self
    }

    /// The default is `/`.
    pub fn current_dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.dir = Some(dir.as_ref().to_owned());
        self
    }

    pub fn identity(mut self, identity: Identity) -> Self {
        self.identity = Some(identity);
        self
    }

    /// The default is 022.
    pub fn umask(mut self, umask: u32) -> Self {
        self.umask = umask;
        self
    }

    /// The default is `/dev/null`.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(bytes.into());
        self
    }

    /// Sends both streams to a file instead of capturing them. Unlike a pipe, a file outlives this
    /// process, so a program that must finish its work gets no SIGPIPE.
    pub fn log_to(mut self, file: File) -> Self {
        self.log = Some(file);
        self
    }

    /// Has the command write its process id and start time to `note`, so that [`Survivor::find`]
    /// can find it if this process dies first.
    pub fn noted_in(mut self, note: File) -> Self {
        self.note = Some(note);
        self
    }

    /// Whether the command is killed when its time is up, as it is without [`Command::never_kill`].
    pub fn may_be_killed(&self) -> bool {
        self.kill_on_timeout
    }

    /// When the time is up, the process group gets SIGTERM, and a little later SIGKILL.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// When the time is up, stops waiting but sends no signal: for programs such as dpkg, which
    /// do more harm when cut short than when left alone. Use it with [`Command::log_to`].
    pub fn never_kill(mut self) -> Self {
        self.kill_on_timeout = false;
        self
    }

    /// How many bytes of each stream are kept, counted from its end. The default is 1 MiB.
    pub fn output_limit(mut self, bytes: usize) -> Self {
        self.output_limit = bytes;
        self
    }

    /// Runs the program and captures what it prints. Only a failure to start it is an error.
    pub fn run(self) -> Result<Output> {
        let run = || {
            let child = self.detached(Stdio::piped)?.spawn()?;
            supervise::supervise(child, &self)
        };
        run().map_err(|error| self.error(error))
    }

    /// Like [`Command::run`], but anything other than exit status 0 with complete output is an
    /// error, which quotes the end of what the program printed.
    pub fn run_checked(self) -> Result<Output> {
        let program = self.program.clone();
        let output = self.run()?;
        if !output.success() {
            return Err(Error::refused("run", program, &format!("it {}", output.describe())));
        }
        if output.stdout_truncated {
            return Err(Error::refused("run", program, "it printed more than the limit"));
        }
        Ok(output)
    }

    /// Starts a program that is meant to keep running, in a session of its own. Its output goes
    /// to [`Command::log_to`], or nowhere; it has no input and no timeout.
    pub fn spawn(self) -> Result<std::process::Child> {
        self.detached(Stdio::null)
            .and_then(|mut command| command.stdin(Stdio::null()).spawn())
            .map_err(|error| self.error(error))
    }

    /// Runs the program on this process's terminal and standard streams, with no timeout.
    pub fn interactive(self) -> Result<Status> {
        let status =
            self.prepared(child::ProcessSession::Shared).and_then(|mut command| command.status());
        status.map(Status::from).map_err(|error| self.error(error))
    }

    fn detached(&self, output: fn() -> Stdio) -> io::Result<std::process::Command> {
        let mut command = self.prepared(child::ProcessSession::Own)?;
        command.stdin(if self.stdin.is_some() { Stdio::piped() } else { Stdio::null() });
        match &self.log {
            Some(log) => command.stdout(log.try_clone()?).stderr(log.try_clone()?),
            None => command.stdout(output()).stderr(output()),
        };
        Ok(command)
    }

    fn prepared(&self, session: child::ProcessSession) -> io::Result<std::process::Command> {
        let mut command = std::process::Command::new(&self.program);
        command.args(&self.args);
        if !self.inherit_env {
            command.env_clear().current_dir("/").env("PATH", DEFAULT_PATH).env("LANG", "C.UTF-8");
        }
        if !self.inherit_env && self.names_account {
            let (name, home) = match &self.identity {
                Some(identity) => (&identity.name, &identity.home),
                None => child::own_account(),
            };
            command.env("HOME", home).env("USER", name).env("LOGNAME", name);
        }
        command.envs(&self.env);
        if let Some(dir) = &self.dir {
            // Spawning would report a missing directory as a missing program.
            std::fs::metadata(dir).map_err(|error| Error::new("enter", dir, error))?;
            command.current_dir(dir);
        }
        let note = self.note.as_ref().map(File::try_clone).transpose()?;
        if let Some(note) = &note {
            // A full disk must not stop the command, which may be the one that frees space.
            survivor::begin_note(note, self.timeout).ok();
        }
        child::prepare(&mut command, session, self.umask, self.identity.clone(), note);
        Ok(command)
    }

    fn error(&self, cause: io::Error) -> Error {
        Error::new("run", &self.program, cause)
    }
}
