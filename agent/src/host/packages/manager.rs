//! What cm needs of a package manager. Only the methods that take a [`Session`] change anything.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;

use cm_catalog::attribute::Line;
use cm_system::command::{Command, Output};

use super::inventory::{Instance, Inventory};
use super::locks::Holder;
use super::session::Session;
use crate::host::Result;
use crate::host::reader::checked;

pub trait Manager {
    /// The ending of a package's file, without the dot.
    fn extension(&self) -> &'static str;

    fn inventory(&self) -> Result<Inventory>;

    /// A title's name, and its architecture if it gives one.
    fn split<'a>(&self, title: &'a str) -> (&'a str, Option<&'a str>);

    /// The instances that a title stands for.
    fn select(&self, inventory: &Inventory, title: &str) -> Vec<Instance>;

    fn compare(&self, a: &str, b: &str) -> Ordering;

    fn matches(&self, pin: &str, instance: &Instance) -> bool;

    /// For those of these installed packages that have one, the version that an upgrade would take.
    fn candidates(&self, titles: &[&str]) -> Result<HashMap<String, String>>;

    /// Every version of a package that the repositories offer.
    fn versions(&self, title: &str) -> Result<Vec<String>>;

    /// The package in a file.
    fn inspect(&self, file: &Path) -> Result<Instance>;

    fn lock_holder(&self) -> Option<Holder>;

    /// Whether a command failed only because another program took the lock first.
    fn lost_lock(&self, output: &Output) -> bool;

    /// Finds out what a transaction would do.
    fn plan(&self, session: &mut Session, transaction: &Transaction) -> Result<Plan>;

    fn commit(&self, session: &mut Session, work: &Transaction, plan: &Plan) -> Result<()>;

    /// Fetches the package lists: all of them, or those of the repository with this title.
    fn refresh(&self, session: &mut Session, repository: Option<&str>) -> Result<()>;

    fn hold(&self, session: &mut Session, title: &str, held: bool) -> Result<()>;

    /// Finishes the work that an earlier transaction left half done.
    fn repair(&self, _session: &mut Session) -> Result<()> {
        Ok(())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Install,
    Remove,
    Purge,
}

pub struct Transaction<'a> {
    pub verb: Verb,
    pub targets: Vec<Target<'a>>,
    pub options: &'a [Line],
    /// Some target is half installed.
    pub reinstall: bool,
    /// Whether dnf may look for a solution that removes packages, as apt always does.
    pub erase_conflicts: bool,
}

pub struct Target<'a> {
    pub title: &'a str,
    pub version: Option<String>,
    /// Stands in for the title and version.
    pub file: Option<&'a Path>,
}

/// The names of the packages that a transaction touches.
#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    pub installs: Vec<String>,
    pub removals: Vec<String>,
}

/// A command whose output is parsed, and so must not be translated.
pub(super) fn program(name: &str) -> Command {
    Command::new(name).env("LC_ALL", "C").output_limit(256 * 1024 * 1024)
}

/// What a program that changes nothing prints.
pub(super) fn ask(name: &str, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
    let output = checked(name, program(name).args(arguments).run()?)?;
    Ok(output.stdout_text().into_owned())
}
