//! Asks apt whether it could work with a configuration. apt reads a private copy, so the question
//! can be put before anything is changed, and under noop.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::manager::{ask, program, scratch_dir};
use super::output::summary;
use crate::error::{Error, Result};

const HOME: &str = "/etc/apt";
/// apt would otherwise replace its caches with ones that describe the copy.
const NO_CACHES: [&str; 2] = ["-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache="];

#[derive(Clone, Copy)]
pub enum AptCheck {
    /// Checks whether the entries are well formed and agree with each other. It is quick, and needs
    /// no package list.
    Entries,
    /// Checks the entries, and whether the package lists, the pins and the default release go with
    /// them.
    Everything,
}

impl AptCheck {
    /// `files` stand in for all of apt's source files, by their real paths.
    pub fn run(self, files: &BTreeMap<PathBuf, Vec<u8>>) -> Result<()> {
        let scratch = scratch_dir()?;
        std::fs::create_dir(scratch.path().join("sources.list.d"))?;
        for (path, content) in files {
            std::fs::write(scratch.path().join(path.strip_prefix(HOME)?), content)?;
        }
        let copy = scratch.path().display().to_string();
        let list = format!("-oDir::Etc::SourceList={copy}/sources.list");
        let parts = format!("-oDir::Etc::SourceParts={copy}/sources.list.d");
        let (name, question) = match self {
            Self::Entries => ("apt-get", ["indextargets", "--no-release-info"]),
            Self::Everything => ("apt-cache", ["policy", "dpkg"]),
        };
        let answer = ask(name, &[&[&*list, &parts][..], &NO_CACHES, &question].concat());
        answer.map(drop).map_err(|error| {
            let output = error.output().unwrap_or_default().replace(&copy, HOME);
            error.with_output(output)
        })
    }
}

/// Fails if apt would refuse this pin, or pass over it with a warning. `path` is where it will be.
pub fn check_apt_pin(path: &Path, text: &str) -> Result<()> {
    let scratch = scratch_dir()?;
    let (copy, empty) = (scratch.path().join("pin"), scratch.path().join("empty"));
    std::fs::write(&copy, text)?;
    std::fs::create_dir(&empty)?;
    let (copy, empty) = (copy.display().to_string(), empty.display());
    let alone = [
        format!("-oDir::Etc::Preferences={copy}"),
        format!("-oDir::Etc::PreferencesParts={empty}"),
        format!("-oDir::Etc::SourceList={empty}/sources.list"),
        format!("-oDir::Etc::SourceParts={empty}"),
        "-oAPT::Default-Release=".into(),
    ];
    let mut output = program("apt-cache").args(alone).args(NO_CACHES).arg("policy").run()?;
    output.stdout.clear();
    let complaints = summary(&output).replace(&copy, &path.display().to_string());
    if output.success() && !complaints.contains("Did not understand pin") {
        return Ok(());
    }
    Err(Error::new("apt does not accept its `pin` or `priority`").with_output(complaints))
}
