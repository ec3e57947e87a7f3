//! The host, as resource types see it: a [`Reader`] to look, a [`Writer`] to change, and under noop
//! a [`SimulatedHost`] to note what would have changed. Types change it in no other way.

mod accounts;
mod body;
mod claims;
mod content;
mod download;
mod entry;
mod files;
pub mod nss;
pub mod packages;
mod paths;
mod programs;
mod running;
mod simulated;
pub mod systemd;
mod unfinished;
mod writer;

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use cm_catalog::Resource;
use cm_system::command::{Command, Output};

use self::accounts::Accounts;
pub use self::body::Body;
use self::claims::Claims;
use self::content::Contents;
pub use self::content::{ContentSource, NoContent};
pub use self::entry::Entry;
use self::files::Files;
use self::files::shared::SharedFiles;
pub use self::files::shared::{self, FileEdit, Location, SharedFile, WriteError};
pub use self::files::{Backup, FileChange, FileState, ManagedFile, Shape, TextFile};
use self::packages::Packages;
pub use self::simulated::SimulatedHost;
use self::simulated::{Simulated, Simulation};
pub use self::systemd::OwnRestart;
use self::systemd::Systemd;
pub use self::writer::Writer;
use crate::context::{Messages, RunContext};
use crate::error::{Error, Result};

type Values = RefCell<HashMap<TypeId, Rc<dyn Any>>>;

/// Gives the paths that a resource manages, which only its type knows.
type PathsOf = fn(&Resource) -> Vec<PathBuf>;

/// Read-only access to the host: what a resource may do while it observes, also under noop.
///
/// Each subject, such as [`Files`] or [`Systemd`], is a small struct that borrows the reader, and
/// keeps what it has read in [`Reader::cached`] or [`Reader::kept`].
pub struct Reader<'a> {
    /// The run on whose behalf the host is read.
    pub context: &'a RunContext<'a>,
    /// The context's messages, which nearly every type adds to.
    pub messages: &'a Messages,
    content_source: &'a dyn ContentSource,
    paths_of: PathsOf,
    simulated: RefCell<Simulated>,
    cached: Values,
    kept: Values,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(
        context: &'a RunContext<'a>,
        content_source: &'a dyn ContentSource,
        paths_of: PathsOf,
    ) -> Self {
        let (simulated, cached, kept) = Default::default();
        Self {
            context,
            messages: &context.messages,
            content_source,
            paths_of,
            simulated,
            cached,
            kept,
        }
    }

    pub fn files(&self) -> Files<'_> {
        Files { host: self }
    }

    pub fn shared_files(&self) -> SharedFiles<'_> {
        SharedFiles { host: self }
    }

    pub fn content(&self) -> Contents<'_> {
        Contents { host: self }
    }

    pub fn accounts(&self) -> Accounts<'_> {
        Accounts { host: self }
    }

    pub fn packages(&self) -> Packages<'_> {
        Packages { host: self }
    }

    pub fn systemd(&self) -> Systemd<'_> {
        Systemd { host: self }
    }

    pub fn claims(&self) -> Claims<'_> {
        Claims { host: self }
    }

    pub fn simulation(&self) -> Simulation<'_> {
        Simulation { host: self }
    }

    /// Runs a program that changes nothing. Only a failure to start it is an error.
    pub fn query(&self, command: Command) -> Result<Output> {
        Ok(command.run()?)
    }

    /// Like [`Reader::query`], but it must succeed. `what` names it in the error.
    pub fn query_checked(&self, what: &str, command: Command) -> Result<Output> {
        checked(what, self.query(command)?)
    }

    /// The one `T` of this run, loaded on first use and again after any [`Writer::run`].
    pub fn cached<T: 'static>(&self, load: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        if let Some(found) = stored(&self.cached) {
            return Ok(found);
        }
        Ok(store(&self.cached, load()?))
    }

    /// The one `T` of this run, which is never forgotten: for notes such as "the package lists
    /// have been refreshed", in a `Cell`.
    pub fn kept<T: Default + 'static>(&self) -> Rc<T> {
        stored(&self.kept).unwrap_or_else(|| store(&self.kept, T::default()))
    }

    /// Makes [`Reader::cached`] load `T` again.
    pub fn forget<T: 'static>(&self) {
        self.cached.borrow_mut().remove(&TypeId::of::<T>());
    }

    pub(crate) fn forget_all(&self) {
        self.cached.borrow_mut().clear();
    }
}

fn stored<T: 'static>(values: &Values) -> Option<Rc<T>> {
    values.borrow().get(&TypeId::of::<T>())?.clone().downcast().ok()
}

fn store<T: 'static>(values: &Values, value: T) -> Rc<T> {
    let value = Rc::new(value);
    values.borrow_mut().insert(TypeId::of::<T>(), value.clone());
    value
}

fn checked(what: &str, output: Output) -> Result<Output> {
    if !output.success() {
        return Err(Error::command(what, &output));
    }
    if output.stdout_truncated {
        return Err(Error::new(format!("{what} printed more than the limit")));
    }
    Ok(output)
}
