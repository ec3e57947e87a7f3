//! The modules that an author works on, each taken out of its site.
//!
//! Invariant: a module in a [`Sandbox`] sees only itself and what it `requires`, so what holds
//! there holds in any site. A Puppet module need not say what it uses, so it sees all that are here.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use cm_compiler::Snapshot;
use cm_diagnostic::{Diagnostic, FileName, did_you_mean};
use cm_lookup::{Access, Tree};
use cm_value::yaml::{Node, read_manifest};
use tempfile::TempDir;

use crate::failure::{Failure, Outcome};
use crate::snippet;

const METADATA: &str = "module.yaml";
const PUPPET_METADATA: &str = "metadata.json";

/// The modules of a control repo, or one module in a directory of its own.
pub struct LocalModules {
    root: PathBuf,
    by_name: BTreeMap<String, PathBuf>,
    /// The modules that a Puppet module in a directory of its own may use.
    fixtures: BTreeMap<String, PathBuf>,
}

/// A temporary control repo, which links to a module and to all that it requires.
pub struct Sandbox {
    dir: TempDir,
    pub name: String,
    /// The real directory of each module that is linked in.
    pub modules: BTreeMap<String, PathBuf>,
    /// The directory of each of the author's own modules, from the root of the repo.
    homes: BTreeMap<String, PathBuf>,
}

pub fn module_name(text: &str) -> Result<String, &'static str> {
    text.parse::<cm_registry::Name>().map(|name| name.to_string())
}

impl LocalModules {
    pub fn find(dir: &Path) -> Outcome<Self> {
        let root = dir
            .canonicalize()
            .map_err(|error| Failure::new(format!("cannot open {}: {error}", dir.display())))?;
        let (mut by_name, mut fixtures) = (BTreeMap::new(), BTreeMap::new());
        if let Some(metadata) = metadata(&root).map_err(|it| it.in_repo(&root))? {
            let name = metadata.get("name").and_then(Node::as_text).unwrap_or_default();
            let name = module_name(name)
                .map_err(|rule| Diagnostic::error("module.yaml needs a valid `name`").hint(rule))?;
            by_name.insert(name, root.clone());
        } else if let Some((name, dependencies)) = puppet_metadata(&root)? {
            let beside = dependencies.into_iter().map(|it| (it.clone(), root.with_file_name(it)));
            fixtures.extend(beside.filter(|(_, dir)| dir.is_dir()));
            fixtures.extend(modules_in(&root.join("spec/fixtures/modules"))?);
            fixtures.remove(&name);
            by_name.insert(name, root.clone());
        } else {
            by_name = modules_in(&root.join("modules"))?;
            let tree = Tree::lazy(&root, &Access::local())?;
            let on_path =
                tree.modules().into_iter().flatten().filter(|it| module_name(it.0).is_ok());
            by_name.extend(on_path.map(|(name, home)| (name.clone(), root.join(home))));
        }
        Ok(Self { root, by_name, fixtures })
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// The modules' names, without the Puppet modules that have no cases, as a site installs many.
    pub fn with_cases(&self) -> Vec<String> {
        let has_cases = |dir: &Path| has_file_ending(&dir.join("tests"), "yaml");
        let wanted =
            self.by_name.iter().filter(|(_, dir)| !is_puppet_module(dir) || has_cases(dir));
        wanted.map(|(name, _)| name.clone()).collect()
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
        let homes = self
            .by_name
            .iter()
            .filter_map(|(name, dir)| {
                Some((name.clone(), dir.strip_prefix(&self.root).ok()?.into()))
            })
            .collect();
        let mut sandbox = Sandbox { dir, name: name.to_owned(), modules: BTreeMap::new(), homes };
        let (mut pending, mut has_all) = (vec![(name.to_owned(), own.clone())], false);
        while let Some((name, dir)) = pending.pop() {
            if sandbox.modules.insert(name.clone(), dir.clone()).is_some() {
                continue;
            }
            symlink(&dir, sandbox.path().join("modules").join(&name))?;
            if is_puppet_module(&dir) && !std::mem::replace(&mut has_all, true) {
                let installed = crate::modules::installed(&self.root)?;
                pending.extend(
                    installed.into_iter().chain(self.fixtures.clone()).chain(self.by_name.clone()),
                );
            }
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

fn modules_in(dir: &Path) -> Outcome<BTreeMap<String, PathBuf>> {
    let mut modules = BTreeMap::new();
    for entry in dir.read_dir().into_iter().flatten() {
        let path = entry?.path();
        let name = path.file_name().and_then(|name| module_name(name.to_str()?).ok());
        modules.extend(name.filter(|_| path.is_dir()).map(|name| (name, path)));
    }
    Ok(modules)
}

fn is_puppet_module(dir: &Path) -> bool {
    let manifests = dir.join("manifests");
    let has_only_puppet =
        || has_file_ending(&manifests, "pp") && !has_file_ending(&manifests, "yaml");
    !dir.join(METADATA).exists() && (dir.join(PUPPET_METADATA).exists() || has_only_puppet())
}

fn has_file_ending(dir: &Path, extension: &str) -> bool {
    dir.read_dir().into_iter().flatten().flatten().any(|entry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => has_file_ending(&entry.path(), extension),
        _ => entry.path().extension().is_some_and(|it| it == extension),
    })
}

/// The name of the Puppet module in `dir`, and those of its dependencies. A control repo may have a
/// metadata.json too, and is no module.
fn puppet_metadata(dir: &Path) -> Outcome<Option<(String, Vec<String>)>> {
    let is_repo = ["modules", "site.yaml", "environment.conf", "Puppetfile"]
        .iter()
        .any(|it| dir.join(it).exists());
    let Some(bytes) = cm_system::fs::read(dir.join(PUPPET_METADATA))?.filter(|_| !is_repo) else {
        return Ok(None);
    };
    let json: serde_json::Value = serde_json::from_slice(&bytes)
        .map_err(|error| Failure::new(format!("{PUPPET_METADATA} is not valid: {error}")))?;
    // The Forge writes `author-name` or `author/name`.
    let name =
        |it: &serde_json::Value| module_name(it["name"].as_str()?.rsplit(['-', '/']).next()?).ok();
    let own = name(&json)
        .ok_or_else(|| Failure::new(format!("{PUPPET_METADATA} needs a valid `name`")))?;
    Ok(Some((
        own,
        json["dependencies"].as_array().into_iter().flatten().filter_map(name).collect(),
    )))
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
        snippet::print_renamed(diagnostics, Some(self.path()), |file| self.at_home(file));
    }

    /// The author's path of a file in a Puppet module, which need not be in modules/.
    fn at_home(&self, file: &str) -> Option<String> {
        let (module, rest) = file.strip_prefix("modules/")?.split_once('/')?;
        let home = self.homes.get(module)?;
        is_puppet_module(self.modules.get(module)?).then(|| home.join(rest).display().to_string())
    }

    /// Prints what `cm validate` would, and returns the snapshot if there is no error.
    pub fn validated(&self) -> Option<Snapshot> {
        let snapshot = self.load().map_err(|errors| self.show(&errors)).ok()?;
        let findings = snapshot.validate_module(&self.name);
        self.show(&findings);
        if findings.iter().any(Diagnostic::is_error) { None } else { Some(snapshot) }
    }
}
