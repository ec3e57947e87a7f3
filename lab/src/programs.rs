//! Puts the host's `cm`, `cm-agent` and `cm-server` where nodes can run them.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use cm_system::fs::{create_dirs, write};

use crate::error::At;
use crate::{Image, Result, host};

const NAMES: [&str; 3] = ["cm", "cm-agent", "cm-server"];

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

    pub fn missing(&self) -> Vec<&'static str> {
        NAMES.into_iter().filter(|name| self.0.iter().all(|(found, _)| found != name)).collect()
    }

    /// Fills `dir`, whose `bin` then has the three commands.
    pub(crate) fn install(&self, dir: &Path, image: &Image) -> Result<()> {
        let host_libc = libc_version(&["getconf".as_ref()])?;
        let node_libc =
            libc_version(&["chroot".as_ref(), image.base.as_ref(), "getconf".as_ref()])?;
        // A program that was linked against a newer C library does not load with an older one.
        let carry_libraries = host_libc != node_libc;
        for sub in ["bin", "lib"] {
            create_dirs(dir.join(sub), 0o755)?;
        }
        for (name, path) in &self.0 {
            if carry_libraries {
                install_with_libraries(name, path, dir)?;
            } else {
                link_or_copy(path, &dir.join("bin").join(name))?;
            }
        }
        Ok(())
    }

    /// Puts the programs on the PATH of the node whose first files are in `root`.
    pub(crate) fn link_into(root: &Path) -> Result<()> {
        create_dirs(root.join("usr/local/bin"), 0o755)?;
        NAMES.into_iter().try_for_each(|name| {
            let link = root.join("usr/local/bin").join(name);
            symlink(format!("{MOUNT_POINT}/bin/{name}"), &link).at(&link)
        })
    }
}

fn libc_version(getconf: &[&OsStr]) -> Result<String> {
    host::run("read the C library's version", [getconf, &["GNU_LIBC_VERSION".as_ref()]].concat())
}

/// Makes `bin/NAME` a script that runs the program with the host's loader and libraries.
fn install_with_libraries(name: &str, program: &Path, dir: &Path) -> Result<()> {
    let action = format!("list the libraries of {}", program.display());
    // `ldd` fails for a static program, which needs no help.
    let listing = host::run(&action, ["ldd".as_ref(), program.as_os_str()]).unwrap_or_default();
    let libraries: Vec<&Path> =
        listing.split_whitespace().filter(|word| word.starts_with('/')).map(Path::new).collect();
    let mut names = libraries.iter().filter_map(|path| path.file_name()?.to_str());
    let Some(loader) = names.find(|name| name.starts_with("ld-")) else {
        return link_or_copy(program, &dir.join("bin").join(name));
    };
    for library in &libraries {
        let copy = dir.join("lib").join(library.file_name().unwrap_or_default());
        if !copy.exists() {
            link_or_copy(&library.canonicalize().at(library)?, &copy)?;
        }
    }
    link_or_copy(program, &dir.join("lib").join(name))?;
    let lib = format!("{MOUNT_POINT}/lib");
    let script =
        format!("#!/bin/sh\nexec {lib}/{loader} --library-path {lib} {lib}/{name} \"$@\"\n");
    Ok(write(dir.join("bin").join(name), script, 0o755)?)
}

/// Either way the lab keeps this build, whatever later happens at `from`.
fn link_or_copy(from: &Path, to: &Path) -> Result<()> {
    fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop)).at(from)
}
