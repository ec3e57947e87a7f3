//! Unpacks into a private directory, and only then moves the result into place. So a damaged
//! archive changes nothing, and no link that is already there leads a file astray.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;
use std::time::Duration;

use cm_catalog::types::Archive;
use cm_system::command::Command;
use cm_system::fs::{self, Dir, Kind, Permissions};

use crate::host::{Error, Result, Writer};

const STAGING: &str = ".cm-unpacking~";
const TIMEOUT: Duration = Duration::from_secs(3600);

pub fn unpack(
    archive: &Archive,
    file: &str,
    into: &Path,
    owner: Permissions,
    host: &mut Writer,
) -> Result<()> {
    if into.symlink_metadata().is_err() {
        into.parent().map(|parent| fs::create_dirs(parent, 0o755)).transpose()?;
        Dir::holding(into).and_then(|(parent, name)| parent.create_dir(name, owner))?;
    }
    let (destination, name) = (Dir::open(into)?, OsStr::new(STAGING));
    destination.remove_tree(name)?;
    destination.create_dir(name, Permissions::mode(0o700))?;
    let mut fill_and_move = || {
        let staging = destination.child(name)?;
        if staging.own_metadata()?.uid != nix::unistd::geteuid().as_raw() {
            return Err(Error::new(format!("{} was replaced just now", staging.path().display())));
        }
        extract(archive, file, &staging, host)?;
        hand_over(&staging, owner, 0)?;
        // The files have to be on disk before their names say that the work is done.
        nix::unistd::syncfs(std::fs::File::open(by_descriptor(&staging))?)?;
        host.touched();
        merge(&staging, &destination)
    };
    let result = fill_and_move();
    destination.remove_tree(name)?;
    result
}

/// A path to `dir` that holds even if somebody renames it.
fn by_descriptor(dir: &Dir) -> String {
    format!("/proc/self/fd/{}", dir.as_fd().as_raw_fd())
}

fn extract(archive: &Archive, file: &str, staging: &Dir, host: &mut Writer) -> Result<()> {
    let (program, command) = if Archive::is_zip(file) {
        ("unzip", Command::new("unzip").args(["-q", "-o", file]))
    } else {
        let strip = format!("--strip-components={}", archive.strip_components.unwrap_or(0));
        let flags = ["--no-same-owner", "--no-same-permissions", "--no-overwrite-dir", &strip];
        (
            "tar",
            Command::new("tar").args(["--extract", "--force-local", "--file", file]).args(flags),
        )
    };
    let command = command.current_dir(by_descriptor(staging)).timeout(TIMEOUT);
    host.run_checked(program, command).map(drop).map_err(|error| {
        if error.is_missing() {
            error.context(format_args!("declare the package `{program}`"))
        } else {
            error
        }
    })
}

/// Gives all below `dir` its owner. A directory comes after its content, which until then is ours.
fn hand_over(dir: &Dir, owner: Permissions, depth: usize) -> Result<()> {
    for name in dir.names()? {
        let Some(found) = dir.metadata(&name)? else { continue };
        let refuse = |why| Err(Error::new(format!("the archive's {} {why}", name.display())));
        match found.kind {
            Kind::Special => return refuse("is a device, socket or pipe"),
            Kind::Directory if depth > Dir::MAX_DEPTH => return refuse("is nested too deeply"),
            Kind::Directory => hand_over(&dir.child(&name)?, owner, depth + 1)?,
            Kind::File | Kind::Link => {}
        }
        // Unlike tar, unzip takes no notice of the umask.
        let mode =
            Some(found.mode & !0o6022).filter(|it| *it != found.mode && found.kind != Kind::Link);
        if mode.is_some() || owner != Permissions::default() {
            dir.set_permissions(&name, &found, Permissions { mode, ..owner })?;
        }
    }
    Ok(())
}

/// Moves all of `from` into `to`. What is there already under other names stays.
fn merge(from: &Dir, to: &Dir) -> Result<()> {
    let kind = |dir: &Dir, name: &OsString| dir.metadata(name).map(|it| it.map(|it| it.kind));
    for name in from.names()? {
        match (kind(from, &name)?, kind(to, &name)?) {
            (Some(Kind::Directory), Some(Kind::Directory)) => {
                merge(&from.child(&name)?, &to.child(&name)?)?;
            }
            (Some(Kind::Directory), Some(Kind::Link)) => {
                merge(&from.child(&name)?, &Dir::open(to.path().join(&name))?)?;
            }
            _ => nix::fcntl::renameat(from, &*name, to, &*name)
                .map_err(|errno| cm_system::Error::new("replace", to.path().join(&name), errno))?,
        }
    }
    Ok(to.sync()?)
}
