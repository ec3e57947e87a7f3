//! A real PostgreSQL on loopback, with TLS and a password. It ends with the process that started it.

mod pgbouncer;

use std::io::{BufRead, BufReader, Error, Result, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

pub use pgbouncer::PgBouncer;

pub const PASSWORD: &str = "only-for-tests";
const NOBODY: u32 = 65_534;

pub struct Postgres {
    script: Child,
    answers: BufReader<ChildStdout>,
    address: SocketAddr,
    dir: PathBuf,
    bin: PathBuf,
}

impl Postgres {
    /// Returns the PostgreSQL that all tests of this process share. They must not stop it.
    pub fn shared() -> Result<&'static Self> {
        static SHARED: OnceLock<Result<Postgres>> = OnceLock::new();
        SHARED.get_or_init(Self::start).as_ref().map_err(|error| Error::other(error.to_string()))
    }

    pub fn start() -> Result<Self> {
        // PostgreSQL gets an address of its own, so that nothing takes its port while it is
        // stopped.
        let [.., high, low] = std::process::id().to_be_bytes();
        let address = TcpListener::bind((Ipv4Addr::new(127, 254, high, low), 0))?.local_addr()?;
        let bin = programs()?;
        let mut command = unprivileged_shell(include_str!("run.sh"))?;
        command.arg(&bin).args([&address.ip().to_string(), &address.port().to_string(), PASSWORD]);
        let mut script = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut answers = BufReader::new(script.stdout.take().ok_or(Error::other("no pipe"))?);
        let dir = answer(&mut answers)?.into();
        Ok(Self { script, answers, address, dir, bin })
    }

    /// The URL of a new, empty database.
    pub fn create_database(&self) -> Result<String> {
        static COUNT: AtomicU32 = AtomicU32::new(1);
        let name = format!("cm{}", COUNT.fetch_add(1, Ordering::Relaxed));
        self.sql(&self.url("postgres"), &format!("CREATE DATABASE {name}"))?;
        Ok(self.url(&name))
    }

    /// What psql prints for `statements`, without headings.
    pub fn sql(&self, url: &str, statements: &str) -> Result<String> {
        self.client("psql", &["-XAtq", "--command", statements, url])
    }

    /// All that the database holds, as SQL.
    pub fn dump(&self, url: &str) -> Result<String> {
        self.client("pg_dump", &[url])
    }

    /// Stops PostgreSQL without a checkpoint, so that the next start recovers from its log.
    pub fn crash(&mut self) -> Result<()> {
        self.order("stop")
    }

    pub fn start_again(&mut self) -> Result<()> {
        self.order("start")
    }

    /// Runs a shell script in [`Postgres::dir`] as PostgreSQL's user, and restarts it.
    pub fn reconfigure(&mut self, script: &str) -> Result<()> {
        let output = unprivileged_shell(script)?.current_dir(&self.dir).output()?;
        if !output.status.success() {
            return Err(Error::other(String::from_utf8_lossy(&output.stderr)));
        }
        self.crash()?;
        self.start_again()
    }

    /// The directory with `ca.pem` and `ca.key`, and PostgreSQL's own files in `data/`.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    fn url(&self, name: &str) -> String {
        let ca = self.dir.join("ca.pem");
        format!("postgres://cm:{PASSWORD}@{}/{name}?sslrootcert={}", self.address, ca.display())
    }

    fn client(&self, program: &str, arguments: &[&str]) -> Result<String> {
        let output = Command::new(self.bin.join(program)).args(arguments).output()?;
        if !output.status.success() {
            return Err(Error::other(String::from_utf8_lossy(&output.stderr)));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }

    fn order(&mut self, order: &str) -> Result<()> {
        writeln!(self.script.stdin.as_ref().ok_or(Error::other("no pipe"))?, "{order}")?;
        answer(&mut self.answers).map(drop)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // `wait` first closes the script's stdin, which makes it stop.
        let _ = self.script.wait();
    }
}

/// PostgreSQL and PgBouncer refuse to run as root.
fn unprivileged_shell(script: &str) -> Result<Command> {
    let mut command = Command::new("sh");
    command.args(["-ec", script, "sh"]).current_dir("/");
    if std::fs::metadata("/proc/self")?.uid() == 0 {
        command.uid(NOBODY).gid(NOBODY);
    }
    Ok(command)
}

fn answer(answers: &mut impl BufRead) -> Result<String> {
    answers.lines().next().unwrap_or(Err(Error::other("it did not start, as stderr says")))
}

/// Finds PostgreSQL's programs, which Debian keeps off the PATH, in a folder per version.
fn programs() -> Result<PathBuf> {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut places = versions.map(|it| it.path().join("bin")).chain(std::env::split_paths(&path));
    places
        .find(|dir| dir.join("initdb").exists())
        .ok_or(Error::other("PostgreSQL is not installed: scripts/test installs it"))
}
