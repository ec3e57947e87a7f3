//! The modules that an author works on, each taken out of its site.
//!
//! Invariant: a module in a [`Sandbox`] sees only itself and what it `requires`, so what holds
//! there holds in any site.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use cm_compiler::Snapshot;
use cm_diagnostic::{Diagnostic, FileName, did_you_mean};
use cm_lookup::Access;
use cm_value::yaml::{Node, read_manifest};
use tempfile::TempDir;

use crate::failure::{Failure, Outcome};

const METADATA: &str = "module.yaml";

/// The modules of a control repo, or one module in a directory of its own.
pub struct LocalModules {
    root: PathBuf,
    by_name: BTreeMap<String, PathBuf>,
}

/// A temporary control repo, which links to a module and to all that it requires.
pub struct Sandbox {
    dir: TempDir,
    pub name: String,
    /// The real directory of each module that is linked in.
    pub modules: BTreeMap<String, PathBuf>,
}

pub fn module_name(text: &str) -> Result<String, &'static str> {
    text.parse::<cm_registry::Name>().map(|name| name.to_string())
}

impl LocalModules {
    pub fn find(dir: &Path) -> Outcome<Self> {
        let root = dir
            .canonicalize()
            .map_err(|error| Failure::new(format!("cannot open {}: {error}", dir.display())))?;
        let mut by_name = BTreeMap::new();
        if let Some(metadata) = metadata(&root).map_err(|it| it.in_repo(&root))? {
            let name = metadata.get("name").and_then(Node::as_text).unwrap_or_default();
            let name = module_name(name)
                .map_err(|rule| Diagnostic::error("module.yaml needs a valid `name`").hint(rule))?;
            by_name.insert(name, root.clone());
        } else {
            for entry in root.join("modules").read_dir().into_iter().flatten() {
                let path = entry?.path();
                let name = path.file_name().and_then(|name| module_name(name.to_str()?).ok());
                if path.is_dir()
                    && let Some(name) = name
                {
                    by_name.insert(name, path);
                }
            }
        }
        Ok(Self { root, by_name })
    }

    /// The named modules, or all that are here.
    pub fn sandboxes(&self, names: &[String]) -> Outcome<Vec<Sandbox>> {
        if self.by_name.is_empty() {
            return Err(Diagnostic::error(format!("{} has no modules", self.root.display()))
                .hint("give a control repo or a module with `--repo`, or run `cm module new NAME`")
                .into());
        }
        if names.is_empty() {
            return self.by_name.keys().map(|name| self.sandbox(name)).collect();
        }
        names.iter().map(|name| self.sandbox(name)).collect()
    }

    fn sandbox(&self, name: &str) -> Outcome<Sandbox> {
        let own = self.by_name.get(name).ok_or_else(|| {
            Diagnostic::error(format!("{} has no module `{name}`", self.root.display()))
                .maybe_hint(did_you_mean(name, self.by_name.keys()))
        })?;
        let dir = tempfile::Builder::new().prefix("cm-module-").tempdir()?;
        std::fs::create_dir(dir.path().join("modules"))?;
        let mut sandbox = Sandbox { dir, name: name.to_owned(), modules: BTreeMap::new() };
        let mut pending = vec![(name.to_owned(), own.clone())];
        while let Some((name, dir)) = pending.pop() {
            if sandbox.modules.insert(name.clone(), dir.clone()).is_some() {
                continue;
            }
            symlink(&dir, sandbox.path().join("modules").join(&name))?;
            // Validation says what is wrong with a module.yaml, with its line.
            let metadata = metadata(&dir).ok().flatten();
            let requires = metadata.as_ref().and_then(|it| it.get("requires")?.as_mapping());
            for wanted in requires.unwrap_or_default() {
                pending.push((wanted.key.to_string(), self.required(&wanted.key, &name)?));
            }
        }
        sandbox.write("site.yaml", "")?;
        Ok(sandbox)
    }

    fn required(&self, name: &str, by: &str) -> Outcome<PathBuf> {
        if let Some(own) = self.by_name.get(name) {
            return Ok(own.clone());
        }
        let installed = crate::modules::installed(&self.root)?.remove(name);
        let is_alone = self.root.join(METADATA).exists();
        let beside = Some(self.root.with_file_name(name))
            .filter(|dir| is_alone && module_name(name).is_ok() && dir.join(METADATA).exists());
        installed.or(beside).ok_or_else(|| {
            let hint = match is_alone {
                true => format!(
                    "put it beside this module, as ../{name}, or run `cm module add {name}`"
                ),
                false => format!("put it in modules/, or run `cm module add {name}`"),
            };
            Diagnostic::error(format!("`{by}` requires `{name}`, which is not here"))
                .hint(hint)
                .into()
        })
    }
}

/// The module.yaml in `dir`, as it is written.
pub fn metadata(dir: &Path) -> Outcome<Option<Node>> {
    let Some(bytes) = cm_system::fs::read(dir.join(METADATA))? else { return Ok(None) };
    let file = FileName::new(METADATA);
    Ok(Some(read_manifest(cm_lookup::decode(&bytes, file)?, file)?))
}

impl Sandbox {
    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// The module's own directory.
    pub fn module_dir(&self) -> &Path {
        &self.modules[&self.name]
    }

    /// Replaces hiera.yaml or site.yaml.
    pub fn write(&self, name: &str, text: &str) -> Outcome<()> {
        Ok(std::fs::write(self.path().join(name), text)?)
    }

    pub fn load(&self) -> Result<Snapshot, Vec<Diagnostic>> {
        Snapshot::load(self.path(), &Access::local())
    }

    /// Prints the diagnostics. Their source lines can be quoted only while the sandbox exists.
    pub fn show(&self, diagnostics: &[Diagnostic]) {
        crate::snippet::print(diagnostics, Some(self.path()));
    }

    /// Prints what `cm validate` would, and returns the snapshot if there is no error.
    pub fn validated(&self) -> Option<Snapshot> {
        let snapshot = self.load().map_err(|errors| self.show(&errors)).ok()?;
        let findings = snapshot.validate();
        self.show(&findings);
        if findings.iter().any(Diagnostic::is_error) { None } else { Some(snapshot) }
    }
}
