//! What cm needs of a package manager. Only the methods that take a [`ManagerSession`] change anything.

mod session;

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use cm_catalog::attribute::Line;
use cm_system::command::{Command, Output};
pub use session::ManagerSession;
use tempfile::TempDir;

use super::inventory::{Instance, Inventory};
use super::locks::Holder;
use super::output::failure;
use crate::error::{Error, Result};
use crate::host::files::Stamp;

pub trait Manager {
    /// The ending of a package's file, without the dot.
    fn extension(&self) -> &'static str;

    /// The program that installs and removes packages.
    fn program(&self) -> &'static str;

    fn inventory(&self) -> Result<Inventory>;

    /// A stamp that changes whenever the inventory may have, if the package manager has one.
    fn stamp(&self) -> Option<Stamp> {
        None
    }

    /// The packages that `autoremove` may take once nothing needs them, as [`Manager::full_name`]
    /// spells them.
    fn automatic(&self, inventory: &Inventory) -> Result<HashSet<String>>;

    /// A name that stands for this instance's architecture alone.
    fn full_name(&self, instance: &Instance) -> String;

    /// The full names for the titles that name no architecture, and stand for a package of a
    /// foreign one. [`Manager::select`] cannot tell, as that depends on what is on offer.
    fn foreign_names(&self, _: &Inventory, _titles: &[&str]) -> Result<HashMap<String, String>> {
        Ok(HashMap::new())
    }

    /// A title's name, and its architecture if it gives one.
    fn split<'a>(&self, title: &'a str) -> (&'a str, Option<&'a str>);

    /// The instances that a title stands for.
    fn select(&self, inventory: &Inventory, title: &str) -> Vec<Instance>;

    fn compare(&self, a: &str, b: &str) -> Ordering;

    /// Whether `version` is the one that `pin` names, whatever the architecture.
    fn matches_version(&self, pin: &str, version: &str) -> bool;

    fn matches(&self, pin: &str, instance: &Instance) -> bool {
        self.matches_version(pin, &instance.version)
    }

    /// The options among a package's `install_options` that decide which versions are on offer.
    fn source_options<'a>(&self, options: &'a [Line]) -> Vec<&'a str>;

    /// The version that an upgrade would take, if there is one, for each of these installed
    /// packages. Holds are ignored. `options` are [`Manager::source_options`].
    fn candidates(
        &self,
        inventory: &Inventory,
        names: &[&str],
        options: &[&str],
    ) -> Result<HashMap<String, String>>;

    /// Every version of a package that the repositories offer.
    fn versions(&self, name: &str, options: &[&str]) -> Result<Vec<String>>;

    /// The packages on offer that provide this name.
    fn providers(&self, name: &str, options: &[&str]) -> Result<Vec<String>>;

    /// The packages that have made this one obsolete, and do not provide its name. The package
    /// manager installs them when it is asked for this one.
    fn successors(&self, _name: &str, _options: &[&str]) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The package in a file.
    fn inspect(&self, file: &Path) -> Result<Instance>;

    fn lock_holder(&self) -> Option<Holder>;

    /// Whether a command failed only because another program took the lock first.
    fn lost_lock(&self, output: &Output) -> bool;

    /// The arguments with which [`Manager::program`] only says what a transaction would do.
    fn simulation(&self, transaction: &Transaction) -> Vec<OsString>;

    /// Reads the output of a [`Manager::simulation`].
    fn read_plan(&self, output: &Output) -> Result<Plan>;

    fn commit(&self, session: &mut ManagerSession, work: &Transaction, plan: &Plan) -> Result<()>;

    /// Fetches the package lists: all of them, or those of one repository.
    fn refresh(&self, session: &mut ManagerSession, only: Option<OneRepository>) -> Result<()>;

    fn hold(&self, session: &mut ManagerSession, name: &str, held: bool) -> Result<()>;

    /// Fails if something that holds need is not installed.
    fn check_can_hold(&self) -> Result<()> {
        Ok(())
    }

    /// Records that these packages are wanted for their own sake, so that `autoremove` leaves them.
    fn mark_manual(&self, session: &mut ManagerSession, names: &[String]) -> Result<()>;

    /// Stores the answers to the questions that packages ask, if they ask any.
    fn preseed(&self, _session: &mut ManagerSession, _answers: &Path) -> Result<()> {
        Ok(())
    }

    /// Finishes the work that an earlier transaction left half done.
    fn repair(&self, _session: &mut ManagerSession) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct OneRepository<'a> {
    pub title: &'a str,
    /// The text of the repository's entry, without the others that share its file.
    pub entry: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Install,
    Remove,
    Purge,
}

#[derive(Clone)]
pub struct Transaction<'a> {
    pub verb: Verb,
    /// The packages to change. Without any, apt installs what the packages that are only unpacked
    /// depend on.
    pub targets: Vec<Target<'a>>,
    pub options: &'a [Line],
    /// Packages that are not installed, and that the solver must do without.
    pub kept_out: Vec<String>,
    /// True if a target is half installed.
    pub reinstall: bool,
    /// True if a target is held. This is only for noop, which cannot lift the hold as a run does.
    pub ignore_holds: bool,
    /// True if a package's configuration file takes the place of one that was changed.
    pub replaces_configuration: bool,
}

#[derive(Clone)]
pub struct Target<'a> {
    pub name: String,
    pub version: Option<String>,
    /// The package's file, which takes the place of the name and version.
    pub file: Option<&'a Path>,
}

/// The packages that a transaction touches.
#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    pub installs: Vec<Incoming>,
    pub removals: Vec<String>,
    /// The packages, as `NAME-VERSION`, that go to make room for another version that is installed
    /// beside it. dnf keeps only so many kernels.
    pub evicted: Vec<String>,
    /// The names of the packages that dnf upgrades or downgrades, so that their installed version
    /// goes.
    pub replaced: Vec<String>,
}

/// A package that is new, or that changes its version.
#[derive(Debug, PartialEq)]
pub struct Incoming {
    pub name: String,
    pub version: String,
}

/// A command whose output is parsed, and so must not be translated.
pub(super) fn program(name: &str) -> Command {
    Command::new(name).env("LC_ALL", "C").with_proxy().output_limit(256 * 1024 * 1024)
}

/// What a program that changes nothing prints.
pub(super) fn ask(name: &str, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
    let output = program(name).args(arguments).run()?;
    if !output.success() {
        return Err(failure(name, &output));
    }
    if output.stdout_truncated {
        return Err(Error::new(format!("{name} printed more than the limit")));
    }
    Ok(output.stdout_text().into_owned())
}

/// A private directory that vanishes when it is dropped. What is put there may hold a password.
pub(super) fn scratch_dir() -> Result<TempDir> {
    Ok(tempfile::Builder::new()
        .prefix("cm-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir()?)
}
