//! What a package database holds, in one form for both families.

use std::collections::{BTreeSet, HashMap};

/// One instance of a package. A name may have several, for other architectures or versions.
#[derive(Debug, Clone, PartialEq)]
pub struct Instance {
    pub name: String,
    pub architecture: String,
    /// `[epoch:]version[-release]`, without an epoch of 0.
    pub version: String,
    pub state: State,
    pub held: bool,
    pub provides: Vec<Provided>,
}

/// Another name by which a package can be asked for.
#[derive(Debug, Clone, PartialEq)]
pub struct Provided {
    pub name: String,
    /// The version of the provided name. Only apt can install by it.
    pub version: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Installed,
    /// The database has only a selection for the package, such as a hold.
    Missing,
    /// The package is removed, but not purged.
    ConfigFiles,
    /// The package's files are in place, and its scripts have yet to succeed.
    Unconfigured,
    /// The package has to be unpacked again.
    HalfInstalled,
}

impl Instance {
    /// Whether its files are on the host, working or not.
    pub fn has_files(&self) -> bool {
        !matches!(self.state, State::Missing | State::ConfigFiles)
    }

    pub fn is_broken(&self) -> bool {
        matches!(self.state, State::Unconfigured | State::HalfInstalled)
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Inventory {
    by_name: HashMap<String, Vec<Instance>>,
    /// An index from a name in `Provides`, such as `mail-transport-agent`, to the packages that have
    /// listed it. [`Inventory::providers`] checks that they are installed and still do.
    providers: HashMap<String, BTreeSet<String>>,
    /// True if the package manager was stopped with its journal open.
    pub interrupted: bool,
}

impl Inventory {
    pub fn add(&mut self, instance: Instance) {
        for provided in instance.provides.iter().filter(|it| it.name != instance.name) {
            self.providers.entry(provided.name.clone()).or_default().insert(instance.name.clone());
        }
        // Nearly every name has one instance, and a list that grows by itself has room for four.
        let instances = self.by_name.entry(instance.name.clone());
        instances.or_insert_with(|| Vec::with_capacity(1)).push(instance);
    }

    /// Adds `instance` in place of an older record of it.
    pub fn update(&mut self, instance: Instance) {
        if let Some(known) = self.by_name.get_mut(&instance.name) {
            known.retain(|old| old.architecture != instance.architecture);
        }
        self.add(instance);
    }

    pub fn named(&self, name: &str) -> &[Instance] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The working packages that provide `name`, in the order of their own names.
    pub fn providers(&self, name: &str) -> impl Iterator<Item = (&Instance, &Provided)> {
        let packages = self.providers.get(name).into_iter().flatten().flat_map(|it| self.named(it));
        let working = packages.filter(|it| it.state == State::Installed);
        working.filter_map(move |it| Some((it, it.provides.iter().find(|it| it.name == name)?)))
    }

    pub fn needs_repair(&self) -> bool {
        self.interrupted || self.by_name.values().flatten().any(Instance::is_broken)
    }
}
