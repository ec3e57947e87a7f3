//! Runs a page of docs/ from its own text, in one shell, from top to bottom.
//!
//! A block with `title="PATH"` is a file to write. In a `console` block a line that starts with
//! `$ ` is a command, and the lines below it must be in its output, in order; `…` stands for any
//! text. A command must fail if, and only if, one of those lines starts with `error` or `FAIL`.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use super::{Run, checkout, programs_dir};

const MARK: &str = "@@ status ";

/// `sudo` is a function, as the tests that need it are root. Jobs that the page starts end with its
/// shell.
const PRELUDE: &str = r#"
exec 2>&1
sudo() { "$@"; }
trap 'for job in $(jobs -p); do kill "$job"; done; wait' EXIT
"#;

pub struct Page {
    text: String,
    path: String,
}

struct Step<'a> {
    command: &'a str,
    shown: Vec<&'a str>,
}

impl Page {
    pub fn read(name: &str) -> Self {
        let text = std::fs::read_to_string(checkout().join("docs").join(name)).unwrap();
        Self { text, path: std::env::var("PATH").unwrap() }.with_programs(programs_dir())
    }

    /// Puts a directory at the front of the PATH.
    pub fn with_programs(self, dir: &Path) -> Self {
        Self { path: format!("{}:{}", dir.display(), self.path), ..self }
    }

    /// Replaces text in the page, such as a path or a port that the test cannot have to itself.
    #[track_caller]
    pub fn replacing(self, old: &str, new: &str) -> Self {
        assert!(self.text.contains(old), "the page has no {old:?}");
        Self { text: self.text.replace(old, new), ..self }
    }

    /// Runs the page, and returns the number of its commands. `dir` is also the home directory.
    #[track_caller]
    pub fn run_in(&self, dir: &Path) -> usize {
        let (script, steps) = self.script();
        let mut bash = Command::new("bash");
        bash.args(["-c", &script]).current_dir(dir).env("PATH", &self.path).env("HOME", dir);
        let output = bash.env_remove("CM_CONFIG").env_remove("XDG_CACHE_HOME").run();
        let mut rest = output.stdout.as_str();
        for Step { command, shown } in &steps {
            let ended = rest.split_once(MARK);
            let (printed, after) = ended.unwrap_or_else(|| panic!("`{command}` ended it:\n{rest}"));
            let (status, after) = after.split_once('\n').unwrap();
            let fails = shown.iter().any(|it| it.starts_with("error") || it.starts_with("FAIL"));
            assert!((status != "0") == fails, "`{command}` exited with {status}:\n{printed}");
            let mut lines = printed.lines();
            for wanted in shown {
                let found = lines.any(|line| fits(line.trim_end(), wanted));
                assert!(found, "`{command}` did not print {wanted:?}:\n{printed}");
            }
            rest = after;
        }
        steps.len()
    }

    fn script(&self) -> (String, Vec<Step<'_>>) {
        let (mut script, mut steps) = (PRELUDE.to_owned(), Vec::<Step>::new());
        for block in self.text.split("\n```").skip(1).step_by(2) {
            let (info, body) = block.split_once('\n').unwrap();
            if let Some(path) = info.split('"').nth(1) {
                let write = format!("mkdir -p \"$(dirname {path})\"; cat >{path} <<'END-OF-FILE'");
                writeln!(script, "{write}\n{body}\nEND-OF-FILE").unwrap();
            }
            for line in body.lines().filter(|_| info == "console") {
                let Some(command) = line.strip_prefix("$ ") else {
                    steps.last_mut().unwrap().shown.push(line);
                    continue;
                };
                writeln!(script, "{command}\necho \"{MARK}$?\"").unwrap();
                steps.push(Step { command, shown: Vec::new() });
            }
        }
        (script, steps)
    }
}

fn fits(line: &str, pattern: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('…') else { return line == pattern };
    line.strip_prefix(start).is_some_and(|line| {
        let ends = line.char_indices().map(|(at, _)| at).chain([line.len()]);
        ends.into_iter().any(|at| fits(&line[at..], rest))
    })
}
