//! The machine that labs run on: what it must have, where their files go, and running its tools.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use cm_system::command::{Command, DEFAULT_PATH};
use cm_system::lock::Lock;

use crate::error::At;
use crate::{Error, Result};

const DEFAULT_HOME: &str = "/var/cache/cm-lab";
/// The limit for a command or a lock. It is enough to build an image over a slow line.
const TIMEOUT: Duration = Duration::from_secs(3600);
const BOOT_TIMEOUT: Duration = Duration::from_secs(120);

/// A program that a lab needs, and the Debian or Ubuntu package that has it.
const NEEDS: [(&str, &str); 5] = [
    ("apt-ftparchive", "apt-utils"),
    ("debootstrap", "debootstrap"),
    ("ip", "iproute2"),
    ("systemd-nspawn", "systemd-container"),
    ("nsenter", "util-linux"),
];

pub fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

pub(crate) fn check() -> Result<()> {
    if !is_root() {
        return Err(Error::NotRoot);
    }
    let missing = NEEDS.into_iter().filter(|(need, _)| find_program(need).is_none());
    let packages: Vec<_> = missing.map(|(_, package)| package).collect();
    if packages.is_empty() { Ok(()) } else { Err(Error::MissingPackages(packages)) }
}

pub(crate) fn find_program(name: &str) -> Option<PathBuf> {
    std::env::split_paths(&search_path()).map(|dir| dir.join(name)).find(|path| path.is_file())
}

/// The user's PATH, and the system directories that a plain `su` leaves out of it.
fn search_path() -> OsString {
    let mut path = std::env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into());
    path.push(format!(":{DEFAULT_PATH}"));
    path
}

/// Returns the directory `images` or `labs`. Only root may enter either, as they hold setuid
/// programs and the nodes' secrets.
pub(crate) fn directory(name: &str) -> Result<PathBuf> {
    if !is_root() {
        return Err(Error::NotRoot);
    }
    let home = std::env::var_os("CM_LAB_HOME").filter(|home| !home.is_empty());
    let dir = PathBuf::from(home.unwrap_or_else(|| DEFAULT_HOME.into())).join(name);
    let dir = std::path::absolute(&dir).at(&dir)?;
    if dir.to_str().is_none_or(|text| text.contains([':', ',', '"', '\\', ' '])) {
        return Err(Error::UnusableHome(dir));
    }
    cm_system::fs::private_dir(&dir)?;
    Ok(dir)
}

pub(crate) fn cgroup_root() -> Result<PathBuf> {
    let mounts = fs::read_to_string("/proc/self/mounts").at("/proc/self/mounts")?;
    let root = mounts.lines().find_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, point, "cgroup2", ..] => Some(PathBuf::from(point)),
        _ => None,
    });
    root.ok_or(Error::NoCgroup)
}

/// The processes that are directly in a cgroup; none if it does not exist.
pub(crate) fn pids(cgroup: &Path) -> Vec<u32> {
    let list = fs::read_to_string(cgroup.join("cgroup.procs")).unwrap_or_default();
    list.lines().filter_map(|pid| pid.parse().ok()).collect()
}

pub(crate) fn lock(path: &Path) -> Result<Lock> {
    Lock::acquire_within(path, TIMEOUT)?.ok_or_else(|| Error::Busy(path.to_owned()))
}

/// Runs a command line and gives its stdout. It keeps the user's environment, for apt's proxy.
pub(crate) fn run(action: &str, line: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String> {
    let command = Command::new("env").args(line).inherit_env().env("PATH", search_path());
    let output = command.env("LC_ALL", "C").current_dir("/").timeout(TIMEOUT).run()?;
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    if output.success() {
        return Ok(stdout.into_owned());
    }
    Err(failed(action, &format!("{stdout}{stderr}")))
}

/// Starts a script that outlives this process, and that is nobody's child. `enter` puts it in
/// other namespaces. It prints to `DIR/log`, and creates `DIR/ended` when it ends.
pub(crate) fn spawn_daemon(enter: Vec<OsString>, script: Vec<OsString>, dir: &Path) -> Result<()> {
    let log = dir.join("log");
    let command = Command::new("env").args(enter).args(["setsid", "--fork", "bash"]).args(script);
    command.log_to(File::create(&log).at(&log)?).run_checked()?;
    Ok(())
}

/// Waits for `ready`, but no longer than the daemon of `dir` lives.
pub(crate) fn wait_for_daemon(action: &str, dir: &Path, ready: impl Fn() -> bool) -> Result<()> {
    let started = Instant::now();
    while !ready() {
        if dir.join("ended").exists() || started.elapsed() > BOOT_TIMEOUT {
            let log = fs::read(dir.join("log")).at(dir.join("log"))?;
            return Err(failed(action, &String::from_utf8_lossy(&log)));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

pub(crate) fn failed(action: &str, output: &str) -> Error {
    let lines: Vec<&str> = output.lines().collect();
    let last = lines.iter().skip(lines.len().saturating_sub(12));
    Error::Failed {
        action: action.to_owned(),
        output: last.map(|line| format!("\n  {line}")).collect(),
    }
}
