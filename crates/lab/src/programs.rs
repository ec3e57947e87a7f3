//! Puts the host's `cm`, `cm-agent` and `cm-server` where nodes can run them.
//!
//! A lab has one directory of programs, which every node sees at [`MOUNT_POINT`]:
//!
//! - `bin` has the programs. A node runs them with its own C library, as a real host would.
//! - `lib` and `wrapped` are made for the first node whose C library is too old for that. They have
//!   the host's libraries, and for each program a script that runs it with those.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use cm_system::fs::{create_dirs, write};

use crate::error::At;
use crate::{Result, host};

pub(crate) const NAMES: [&str; 3] = ["cm", "cm-agent", "cm-server"];

/// Where a node finds the directory that [`Programs::install`] made.
pub(crate) const MOUNT_POINT: &str = "/usr/local/lib/cm-lab";

#[derive(Debug, Clone)]
pub struct Programs(Vec<(&'static str, PathBuf)>);

impl Programs {
    /// Looks for each program in `dir`, then on PATH. Nodes go without one that is in neither.
    pub fn find(dir: &Path) -> Self {
        let find = |name| {
            let beside = Some(dir.join(name)).filter(|path| path.is_file());
            Some((name, beside.or_else(|| host::find_program(name))?.canonicalize().ok()?))
        };
        Self(NAMES.into_iter().filter_map(find).collect())
    }

    /// Looks for each program beside the one that is running, then on PATH.
    pub fn beside_current_exe() -> std::io::Result<Self> {
        Ok(Self::find(std::env::current_exe()?.parent().unwrap_or(Path::new("/"))))
    }

    pub fn missing(&self) -> Vec<&'static str> {
        NAMES.into_iter().filter(|name| self.0.iter().all(|(found, _)| found != name)).collect()
    }

    /// Fills `dir`, whose `bin` then has the three commands.
    pub(crate) fn install(&self, dir: &Path) -> Result<()> {
        create_dirs(dir.join("bin"), 0o755)?;
        self.0.iter().try_for_each(|(name, path)| link_or_copy(path, &dir.join("bin").join(name)))
    }
}

/// Puts the programs on the PATH of the node whose first files are in `root`.
pub(crate) fn link_into(root: &Path) -> Result<()> {
    create_dirs(root.join("usr/local/bin"), 0o755)?;
    NAMES.into_iter().try_for_each(|name| {
        let link = root.join("usr/local/bin").join(name);
        symlink(format!("{MOUNT_POINT}/bin/{name}"), &link).at(&link)
    })
}

/// Makes `wrapped/NAME` a script that runs the program with the host's loader and libraries. Gives
/// false for a program that loads no libraries.
pub(crate) fn wrap(name: &str, dir: &Path) -> Result<bool> {
    let program = dir.join("bin").join(name);
    let action = format!("list the libraries of {name}");
    // `ldd` fails for a static program and for a script.
    let listing = host::run(&action, ["ldd".as_ref(), program.as_os_str()]).unwrap_or_default();
    // Only the lines of libraries are indented. The others complain of a missing version.
    let words =
        listing.lines().filter(|line| line.starts_with('\t')).flat_map(str::split_whitespace);
    let libraries: Vec<&Path> = words.filter(|word| word.starts_with('/')).map(Path::new).collect();
    let mut names = libraries.iter().filter_map(|path| path.file_name()?.to_str());
    let Some(loader) = names.find(|name| name.starts_with("ld-")) else { return Ok(false) };

    create_dirs(dir.join("lib"), 0o755)?;
    create_dirs(dir.join("wrapped"), 0o755)?;
    for library in &libraries {
        let copy = dir.join("lib").join(library.file_name().unwrap_or_default());
        if !copy.exists() {
            link_or_copy(&library.canonicalize().at(library)?, &copy)?;
        }
    }
    let lib = format!("{MOUNT_POINT}/lib");
    let script = format!(
        "#!/bin/sh\nexec {lib}/{loader} --library-path {lib} {MOUNT_POINT}/bin/{name} \"$@\"\n"
    );
    write(dir.join("wrapped").join(name), script, 0o755)?;
    Ok(true)
}

/// Puts a program into the lab by a hard link, or else a copy, so that a later build at `from` does
/// not replace it.
fn link_or_copy(from: &Path, to: &Path) -> Result<()> {
    fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop)).at(from)
}
