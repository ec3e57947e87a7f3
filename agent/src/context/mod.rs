//! The state of one run: what it was asked to do, where it has got to, and what it remembers.
//! Access to the host is apart from it, in [`crate::host`].

mod earlier_runs;
mod messages;

use std::cell::{Cell, RefCell, RefMut};
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use cm_catalog::types::{Kind, Service};
use cm_catalog::{Catalog, Resource};
use cm_client::Client;
pub use messages::Messages;
pub(crate) use messages::Remarks;

use crate::error::Result;
use crate::options::Options;
use crate::state::{Ledger, Owed, RefreshKind, StateDir, Turns};

/// How often a wait checks whether the run has been told to stop.
pub(crate) const STOP_CHECK: Duration = Duration::from_millis(100);

pub struct RunContext<'a> {
    catalog: &'a Catalog,
    options: &'a Options,
    state: &'a StateDir,
    server: Option<&'a Client>,
    pub messages: Messages,
    /// The index of the resource whose turn it is.
    current: Cell<Option<usize>>,
    owed: RefCell<Owed>,
    ledger: RefCell<Ledger>,
    turns: RefCell<Turns>,
    /// The paths in `ledger` that a resource of this run has looked at.
    inspected: RefCell<HashSet<PathBuf>>,
    /// The indexes of the services that came to be owed a refresh without an edge.
    restarted: RefCell<BTreeSet<usize>>,
}

impl<'a> RunContext<'a> {
    pub(crate) fn new(
        catalog: &'a Catalog,
        options: &'a Options,
        state: &'a StateDir,
        server: Option<&'a Client>,
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        Ok(Self {
            catalog,
            options,
            state,
            server,
            current: Cell::default(),
            owed: Owed::load(state, options.noop, &mut warnings)?.into(),
            ledger: Ledger::load(state, options.noop, &mut warnings)?.into(),
            turns: Turns::load(state, catalog, options.noop, &mut warnings)?.into(),
            inspected: RefCell::default(),
            restarted: RefCell::default(),
            messages: Messages::new(warnings),
        })
    }

    pub fn catalog(&self) -> &'a Catalog {
        self.catalog
    }

    /// The agent's private directory.
    pub fn state_dir(&self) -> &'a Path {
        self.state.path()
    }

    pub(crate) fn state(&self) -> &'a StateDir {
        self.state
    }

    /// The client of the server. There is none under `cm apply`, or while the server is away.
    pub fn server(&self) -> Option<&'a Client> {
        self.server
    }

    pub fn is_noop(&self) -> bool {
        self.options.noop
    }

    pub fn shows_diffs(&self) -> bool {
        self.options.noop || self.options.diff
    }

    /// Whether a real run with these options may change `resource`.
    pub fn enforces(&self, resource: &Resource) -> bool {
        !resource.noop && self.options.selects(self.catalog(), resource) && self.is_due(resource)
    }

    /// Whether its schedule, if it has one, lets `resource` have a turn in this run.
    pub(crate) fn is_due(&self, resource: &Resource) -> bool {
        self.options.ignore_schedules || self.turns.borrow().is_due(resource)
    }

    pub fn is_stopping(&self) -> bool {
        self.options.stop.load(Ordering::Relaxed)
    }

    /// Waits, unless the run is told to stop. Gives whether the run may go on.
    pub fn pause(&self, time: Duration) -> bool {
        let started = Instant::now();
        while !self.is_stopping() && started.elapsed() < time {
            std::thread::sleep(time.saturating_sub(started.elapsed()).min(STOP_CHECK));
        }
        !self.is_stopping()
    }

    pub(crate) fn current(&self) -> Option<&'a Resource> {
        self.catalog.resources.get(self.current.get()?)
    }

    pub(crate) fn current_index(&self) -> Option<usize> {
        self.current.get()
    }

    /// Makes this the resource that changes and remarks are attributed to.
    pub(crate) fn set_current(&self, resource: Option<usize>) {
        self.current.set(resource);
        if let Some(index) = resource {
            self.messages.set_current(index);
        }
    }

    /// The full names, such as `etcd.service`, of the units that the catalog has a `service` for.
    pub fn managed_services(&self) -> Vec<String> {
        self.services().map(|(_, unit)| unit).collect()
    }

    fn services(&self) -> impl Iterator<Item = (usize, String)> {
        let resources = self.catalog.resources.iter().enumerate();
        let services = resources.filter(|(_, it)| it.kind() == Kind::Service);
        services.map(|(index, it)| (index, Service::unit_name(&it.title)))
    }

    /// Notes in memory that a managed service is owed a refresh. Any other is left alone.
    pub(crate) fn note_refresh(&self, service: &str, kind: RefreshKind, cause: &str) {
        let wanted = Service::unit_name(service);
        if let Some((index, _)) = self.services().find(|(_, unit)| *unit == wanted) {
            self.owed().add(self.catalog.resources[index].to_string(), cause, kind);
            self.restarted.borrow_mut().insert(index);
        }
    }

    pub(crate) fn take_restarted(&self) -> BTreeSet<usize> {
        self.restarted.take()
    }

    pub(crate) fn owed(&self) -> RefMut<'_, Owed> {
        self.owed.borrow_mut()
    }

    pub(crate) fn ledger(&self) -> RefMut<'_, Ledger> {
        self.ledger.borrow_mut()
    }

    pub(crate) fn turns(&self) -> RefMut<'_, Turns> {
        self.turns.borrow_mut()
    }

    pub(crate) fn note_inspected(&self, path: &Path) {
        self.inspected.borrow_mut().insert(path.to_owned());
    }

    pub(crate) fn has_inspected(&self, path: &Path) -> bool {
        self.inspected.borrow().contains(path)
    }
}
