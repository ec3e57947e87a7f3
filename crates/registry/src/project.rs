//! What a control repo says about its modules, and whether its lock agrees.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use cm_compiler::Metadata;
use cm_diagnostic::Diagnostic;
use cm_lookup::{Access, Mounts, Tree};
use semver::Version;

use crate::lock::{self, Lock, Locked, fits};
use crate::wanted::{self, Entry, Source, WantedModules};
use crate::{Name, Requires, Result, requires_of};

/// A repo's modules.yaml and modules.lock, either of which may be missing.
pub struct Project {
    /// The repo's directory, with its links resolved.
    pub(crate) root: PathBuf,
    access: Access,
    pub(crate) wanted: WantedModules,
    pub(crate) is_edited: bool,
    pub(crate) lock: Lock,
}

/// A module that is used where it lies: one in `modules/`, or one with a `path`.
pub(crate) struct Local {
    pub version: Option<Version>,
    pub requires: Requires,
}

pub(crate) struct Locals {
    pub modules: BTreeMap<Name, Local>,
    /// The directories of the modules that have a `path`.
    pub mounts: Mounts,
}

impl Project {
    /// Reads only what `access` allows, as the snapshot will.
    pub fn read(dir: &Path, access: &Access) -> Result<Self> {
        let tree = Tree::lazy(dir, access)?;
        let root = tree.root().to_owned();
        let wanted = match tree.file(wanted::FILE)? {
            Some(file) => WantedModules::parse(file.text()?.to_owned(), &root)?,
            None if tree.file("modules.yml")?.is_some() => {
                return Err(Diagnostic::error(
                    "modules.yml is not read: its name must end in .yaml",
                ));
            }
            None => WantedModules::default(),
        };
        let lock = tree.file(lock::FILE)?.map(|file| Lock::parse(file.text()?)).transpose()?;
        let lock = lock.unwrap_or_default();
        Ok(Self { root, access: access.clone(), wanted, is_edited: false, lock })
    }

    pub fn lock(&self) -> &Lock {
        &self.lock
    }

    /// Sets a module's entry of modules.yaml, in memory until [`Project::install`].
    pub fn add(&mut self, name: &Name, entry: &Entry) -> Result<()> {
        self.wanted = self.wanted.edited(name, Some(entry), &self.root)?;
        self.is_edited = true;
        Ok(())
    }

    /// Drops a module's entry of modules.yaml, in memory until [`Project::install`].
    pub fn remove(&mut self, name: &Name) -> Result<()> {
        if !self.wanted.modules.contains_key(name) {
            let names = self.wanted.modules.keys().map(Name::as_str);
            return Err(Diagnostic::error(format!("modules.yaml does not list `{name}`"))
                .maybe_hint(cm_diagnostic::did_you_mean(name.as_str(), names)));
        }
        self.wanted = self.wanted.edited(name, None, &self.root)?;
        self.is_edited = true;
        Ok(())
    }

    /// Each `path` that leaves the repo, as it is written and where it leads.
    pub fn paths_outside(&self) -> Vec<(&str, PathBuf)> {
        let paths = self.wanted.modules.values().filter_map(|want| match &want.source {
            Source::Path(path) => Some((path.as_str(), self.root.join(path).canonicalize().ok()?)),
            _ => None,
        });
        let is_plain = |path: &str| {
            Path::new(path)
                .components()
                .all(|it| matches!(it, Component::Normal(_) | Component::CurDir))
        };
        paths.filter(|(path, _)| !is_plain(path)).collect()
    }

    /// Fails if the lock is stale.
    pub fn check(&self) -> Result<()> {
        self.checked_locals().map(drop)
    }

    /// The modules with a `path`, if the lock is not stale.
    pub(crate) fn checked_locals(&self) -> Result<Mounts> {
        // A repo that takes no modules from elsewhere need not have sound module.yaml files.
        if self.wanted.text.is_empty() && self.lock.modules.is_empty() {
            return Ok(Mounts::new());
        }
        let locals = self.locals()?;
        match self.staleness(&locals) {
            None => Ok(locals.mounts),
            Some(why) => Err(Diagnostic::error(format!("modules.lock is out of date: {why}"))
                .hint("run `cm module install`, and commit modules.lock")),
        }
    }

    fn staleness(&self, locals: &Locals) -> Option<String> {
        let locked = &self.lock.modules;
        for (name, want) in &self.wanted.modules {
            let source = &want.source;
            match locked.get(name) {
                Some(found) if found.is_from(source) => {}
                Some(found) => {
                    return Some(format!(
                        "it has {name} {found}, but modules.yaml asks for {source}"
                    ));
                }
                None => return Some(format!("it lacks `{name}`, which modules.yaml asks for")),
            }
        }
        let mut needed: BTreeSet<&Name> = self.wanted.modules.keys().collect();
        let mut open: BTreeSet<&Name> =
            needed.iter().copied().chain(locals.modules.keys()).collect();
        while let Some(name) = open.pop_first() {
            let own = locals.modules.get(name).map(|local| &local.requires);
            let requires = own.or_else(|| locked.get(name)?.requires()).into_iter().flatten();
            // The versions of local modules are for `cm validate` to check.
            for (other, range) in requires.filter(|(it, _)| !locals.modules.contains_key(it)) {
                match locked.get(other) {
                    None => return Some(format!("it lacks `{other}`, which `{name}` requires")),
                    Some(found) if !fits(found.version(), range) => {
                        return Some(format!(
                            "it has {other} {found}, but `{name}` requires {range}"
                        ));
                    }
                    Some(Locked::Registry { .. }) if needed.insert(other) => open.extend([other]),
                    Some(_) => {}
                }
            }
        }
        let (extra, _) = locked.iter().find(|(name, _)| !needed.contains(name))?;
        Some(match locals.modules.contains_key(extra) {
            true => format!("it has `{extra}`, which is now the repo's own module"),
            false => format!("it has `{extra}` from a source that nothing asks for"),
        })
    }

    pub(crate) fn locals(&self) -> Result<Locals> {
        let tree = Tree::lazy(&self.root, &self.access)?;
        let own = tree.entries("modules")?;
        let mut mounts = Mounts::new();
        for (name, want) in &self.wanted.modules {
            if own.iter().any(|entry| entry.name == name.as_str()) {
                return Err(Diagnostic::error(format!("`{name}` is the repo's own module"))
                    .note(format!("cm never replaces modules/{name}"))
                    .hint(
                        "either remove that directory, or leave the module out of modules.yaml",
                    ));
            }
            if let Source::Path(path) = &want.source {
                let dir = locate(&tree, path).map_err(|error| error.at(want.position))?;
                mounts.insert(name.to_string(), dir);
            }
        }
        let tree = tree.mounting(mounts.clone());
        let all = tree.entries("modules")?;
        let mut modules = BTreeMap::new();
        for name in all.iter().filter(|it| it.is_dir).filter_map(|it| it.name.parse::<Name>().ok())
        {
            let metadata = Metadata::read(&tree, name.as_str())?;
            // The repo's own modules may have any names.
            let requires = metadata.iter().flat_map(|it| &it.requires).filter(|required| {
                required.module.parse::<Name>().is_ok()
                    || !own.iter().any(|it| it.name == required.module)
            });
            let requires = requires_of(requires)?;
            modules.insert(name, Local { version: metadata.and_then(|it| it.version), requires });
        }
        Ok(Locals { modules, mounts })
    }
}

/// A directory that `tree` may not read gets the same error as a missing one, so the error tells
/// nothing about the host.
fn locate(tree: &Tree, path: &str) -> Result<PathBuf> {
    let real = tree.root().join(path).canonicalize().ok();
    let Some(real) = real.filter(|real| real.is_dir() && tree.may_read(real)) else {
        if tree.may_read(Path::new("/")) {
            return Err(Diagnostic::error(format!("{path} is not a directory"))
                .hint("a `path` is relative to the repo"));
        }
        return Err(Diagnostic::error(format!("{path} is not a directory in the repo")).hint(
            "take the module from git or the registry, or add its directory to the server's \
             `data_dirs` setting",
        ));
    };
    if !real.join("module.yaml").exists() && !real.join("manifests").exists() {
        return Err(Diagnostic::error(format!("{path} has neither module.yaml nor manifests/")));
    }
    Ok(real)
}
