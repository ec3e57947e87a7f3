//! The host's package managers.

mod apt;
mod dnf;
mod dpkg;
mod held_back;
mod inventory;
mod locks;
mod manager;
mod rpm;
mod session;
mod version;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use cm_catalog::types::PackageProvider;

pub use apt::Apt;
pub use held_back::HoldBack;
pub use inventory::{Instance, Inventory, State};
pub use manager::{Manager, Plan, Target, Transaction, Verb};
pub use session::Session;

use super::{Reader, Result};

pub fn manager(provider: PackageProvider) -> &'static dyn Manager {
    match provider {
        PackageProvider::Apt => &Apt,
        PackageProvider::Dnf => &dnf::Dnf,
    }
}

/// A value for each package manager, loaded when it is first asked for.
pub struct PerProvider<T>([OnceCell<Rc<T>>; 2]);

impl<T> Default for PerProvider<T> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<T> PerProvider<T> {
    pub fn get(&self, of: PackageProvider, load: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        let slot = &self.0[usize::from(of == PackageProvider::Dnf)];
        let value = slot.get().cloned().map_or_else(|| load().map(Rc::new), Ok)?;
        Ok(slot.get_or_init(|| value).clone())
    }
}

/// By title, the versions that upgrades would take.
pub struct Candidates(pub HashMap<String, String>);

#[derive(Default)]
struct UsualProvider(OnceCell<PackageProvider>);

impl Reader<'_> {
    /// The declared package manager, or else the one that is installed. Where both are, the OS
    /// family decides.
    pub fn package_provider(&self, declared: Option<PackageProvider>) -> PackageProvider {
        let usual = || {
            let [apt, dnf] = ["/usr/bin/apt-get", "/usr/bin/dnf"].map(|it| Path::new(it).exists());
            let is_debian = crate::facts::os_fact("/family").as_deref() != Some("RedHat");
            let uses_apt = if apt == dnf { is_debian } else { apt };
            if uses_apt { PackageProvider::Apt } else { PackageProvider::Dnf }
        };
        declared.unwrap_or_else(|| *self.kept::<UsualProvider>().0.get_or_init(usual))
    }

    /// All packages at once, read again only after some program has run.
    pub fn packages(&self, provider: PackageProvider) -> Result<Rc<Inventory>> {
        let known = self.cached(|| Ok(PerProvider::<Inventory>::default()))?;
        known.get(provider, || manager(provider).inventory())
    }

    /// For when the packages or their sources may have changed without cm running a program.
    pub fn forget_packages(&self) {
        self.forget::<PerProvider<Inventory>>();
        self.forget::<PerProvider<Candidates>>();
    }
}
