//! Running a command, and asserting on what its user sees.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::{Duration, Instant};

/// The deadline makes a hang fail one test, with its output, instead of stalling the suite.
const DEADLINE: Duration = Duration::from_secs(600);

pub trait Run {
    /// Runs to the end, with this on standard input.
    fn run_with_input(&mut self, input: &[u8]) -> Output;

    #[track_caller]
    fn run(&mut self) -> Output {
        self.run_with_input(b"")
    }
}

impl Run for Command {
    #[track_caller]
    fn run_with_input(&mut self, input: &[u8]) -> Output {
        // Files, unlike pipes, neither fill up nor stay open for a child in the background.
        let [mut stdin, stdout, stderr] = [(); 3].map(|()| tempfile::tempfile().unwrap());
        stdin.write_all(input).unwrap();
        stdin.rewind().unwrap();
        self.stdin(stdin).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
        let mut child = self.spawn().unwrap_or_else(|error| panic!("{self:?}: {error}"));
        let started = Instant::now();
        while child.try_wait().unwrap().is_none() && started.elapsed() < DEADLINE {
            std::thread::sleep((started.elapsed() / 10).min(Duration::from_millis(50)));
        }
        let ended = child.try_wait().unwrap().is_some();
        child.kill().unwrap();
        let status = child.wait().unwrap();
        let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap();
        let output = Output { code, stdout: text(stdout), stderr: text(stderr) };
        assert!(ended, "{self:?} did not end:\n{output}");
        output
    }
}

fn text(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().unwrap();
    file.read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A command's output and exit code. The assertions chain:
/// `cm("validate").run().exits(2).says("line 3")`.
#[derive(Debug, Clone, PartialEq)]
pub struct Output {
    /// The exit code, or 128 plus the signal that ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == code, "expected exit code {code}:\n{self}");
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Asserts that `text` is on stdout or stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.contains(text), "expected {text:?} in:\n{self}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.contains(text), "did not expect {text:?} in:\n{self}");
        self
    }

    pub fn contains(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON ({error}):\n{self}"),
        }
    }
}

/// The form for snapshots: stdout, then the marked lines of stderr, then the exit code.
impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stdout.lines().try_for_each(|line| writeln!(f, "{line}"))?;
        for line in self.stderr.lines() {
            writeln!(f, "{}", format!("[stderr] {line}").trim_end())?;
        }
        write!(f, "[exit {}]", self.code)
    }
}
