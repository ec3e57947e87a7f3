//! Reads and runs the host's package managers.

mod apt;
mod apt_check;
mod dnf;
mod dnf_output;
mod dpkg;
mod held_back;
mod inventory;
mod locks;
mod manager;
mod options;
mod output;
mod rpm;
mod version;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

pub use apt_check::{AptCheck, check_apt_pin};
use cm_catalog::types::PackageProvider;
pub use held_back::HoldBack;
pub use inventory::{Instance, Inventory, State};
pub use manager::{
    Incoming, Manager, ManagerSession, OneRepository, Plan, Target, Transaction, Verb,
};

use super::Reader;
use super::files::Stamp;
use crate::error::Result;

pub fn manager(provider: PackageProvider) -> &'static dyn Manager {
    match provider {
        PackageProvider::Apt => &apt::Apt,
        PackageProvider::Dnf => &dnf::Dnf,
    }
}

/// A value for each package manager, loaded when it is first asked for.
struct PerProvider<T>([OnceCell<Rc<T>>; 2]);

impl<T> Default for PerProvider<T> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<T> PerProvider<T> {
    fn get(&self, of: PackageProvider, load: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        self.get_shared(of, || load().map(Rc::new))
    }

    fn get_shared(
        &self,
        of: PackageProvider,
        load: impl FnOnce() -> Result<Rc<T>>,
    ) -> Result<Rc<T>> {
        let slot = &self.0[usize::from(of == PackageProvider::Dnf)];
        let value = slot.get().cloned().map_or_else(load, Ok)?;
        Ok(slot.get_or_init(|| value).clone())
    }
}

/// What the package manager has said about what is on offer. It holds until the packages or their
/// sources change.
#[derive(Default)]
pub struct Offers {
    /// The result of [`Manager::foreign_names`] for all declared packages.
    pub foreign_names: OnceCell<HashMap<String, String>>,
    /// The result of [`Manager::candidates`] for each list of [`Manager::source_options`].
    pub candidates: RefCell<HashMap<Vec<String>, HashMap<String, String>>>,
}

/// What a noop run would have changed by now, and the package manager's answers know nothing of.
#[derive(Default)]
pub struct Skipped {
    pub repositories: Cell<bool>,
    pub installs: Cell<bool>,
}

/// The result of [`Manager::automatic`], and the packages that were installed at the time. Asking
/// dnf is slow, so it is only asked again when those have changed.
#[derive(Default)]
struct Automatic(RefCell<Option<(Rc<Inventory>, HashSet<String>)>>);

/// The inventory as it was last read. Most commands leave it alone, and parsing it is slow.
#[derive(Default)]
struct LastRead(RefCell<Option<(Stamp, Rc<Inventory>)>>);

#[derive(Default)]
struct UsualProvider(OnceCell<PackageProvider>);

/// Asks the package managers what is installed and on offer.
pub struct Packages<'a> {
    pub(super) host: &'a Reader<'a>,
}

impl Packages<'_> {
    /// The declared package manager, or else the one that is installed. Where both are, the OS
    /// family decides.
    pub fn provider(&self, declared: Option<PackageProvider>) -> PackageProvider {
        let usual = || {
            let has = |program| Path::new("/usr/bin").join(program).exists();
            let (apt, dnf) = (has("apt-get"), has("dnf") || has("dnf5"));
            let is_debian = crate::facts::os_fact("/family").as_deref() != Some("RedHat");
            let uses_apt = if apt == dnf { is_debian } else { apt };
            if uses_apt { PackageProvider::Apt } else { PackageProvider::Dnf }
        };
        declared.unwrap_or_else(|| *self.host.kept::<UsualProvider>().0.get_or_init(usual))
    }

    /// All packages at once, read again only if a program has run and may have changed them.
    pub fn inventory(&self, provider: PackageProvider) -> Result<Rc<Inventory>> {
        let known = self.host.cached(|| Ok(PerProvider::<Inventory>::default()))?;
        known.get_shared(provider, || {
            let last = self
                .host
                .kept::<PerProvider<LastRead>>()
                .get(provider, || Ok(LastRead::default()))?;
            let stamp = manager(provider).stamp();
            let inventory = match last.0.take() {
                Some((then, inventory)) if Some(&then) == stamp.as_ref() => inventory,
                _ => Rc::new(manager(provider).inventory()?),
            };
            last.0.replace(stamp.map(|stamp| (stamp, inventory.clone())));
            Ok(inventory)
        })
    }

    pub fn offers(&self, provider: PackageProvider) -> Result<Rc<Offers>> {
        let known = self.host.cached(|| Ok(PerProvider::<Offers>::default()))?;
        known.get(provider, || Ok(Offers::default()))
    }

    /// Whether `autoremove` may take this package once no other needs it.
    pub fn is_automatic(&self, provider: PackageProvider, instance: &Instance) -> Result<bool> {
        let (manager, now) = (manager(provider), self.inventory(provider)?);
        let kept = self.automatic(provider)?;
        let names = match kept.0.take() {
            Some((then, names)) if Rc::ptr_eq(&then, &now) || then == now => names,
            // The packages are there all the same, so this must not fail what depends on them.
            _ => manager.automatic(&now).unwrap_or_else(|error| {
                let program = manager.program();
                self.host
                    .messages
                    .warn(format!("cannot tell which packages {program} may autoremove: {error}"));
                HashSet::new()
            }),
        };
        let is_automatic = names.contains(&manager.full_name(instance));
        kept.0.replace(Some((now, names)));
        Ok(is_automatic)
    }

    /// Drops the cached marks, for when they have changed and the packages have not.
    pub fn forget_automatic(&self, provider: PackageProvider) -> Result<()> {
        self.automatic(provider)?.0.take();
        Ok(())
    }

    fn automatic(&self, provider: PackageProvider) -> Result<Rc<Automatic>> {
        self.host.kept::<PerProvider<Automatic>>().get(provider, || Ok(Automatic::default()))
    }

    /// Finds out what a transaction would do, without waiting for a turn as a [`ManagerSession`] does.
    pub fn run_solver(&self, provider: PackageProvider, work: &Transaction) -> Result<Plan> {
        let manager = manager(provider);
        let command = manager::program(manager.program()).args(manager.simulation(work));
        manager.read_plan(&self.host.query(command)?)
    }

    /// Drops what is cached, for when the packages or their sources may have changed without cm
    /// running a program.
    pub fn forget(&self) {
        self.host.forget::<PerProvider<Inventory>>();
        self.host.forget::<PerProvider<Offers>>();
    }
}
