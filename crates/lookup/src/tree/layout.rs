//! Where a repo keeps its modules and its main manifest, as environment.conf says.

use std::collections::BTreeMap;

use cm_diagnostic::Diagnostic;
use cm_value::yaml::read_manifest;

use super::{File, Tree};

const OWN_MODULES: &str = "modules";
const SITE: &str = "site.yaml";

/// The two settings of environment.conf that mean something to cm.
pub struct Layout {
    /// The directories of modules. The first that has a module's name wins.
    pub module_path: Vec<String>,
    /// The file or directory of Puppet's main manifest.
    pub main_manifest: String,
}

impl Default for Layout {
    fn default() -> Self {
        Self { module_path: vec![OWN_MODULES.into()], main_manifest: "manifests".into() }
    }
}

impl Layout {
    pub const FILE: &str = "environment.conf";

    pub fn read(tree: &Tree) -> Result<Self, Diagnostic> {
        let mut layout = Self::default();
        let Some(file) = tree.file(Self::FILE)? else { return Ok(layout) };
        for (key, value) in file.text()?.lines().filter_map(|line| line.split_once('=')) {
            let value = value.trim().trim_matches(['"', '\'']);
            match key.trim() {
                "manifest" if !value.is_empty() => layout.main_manifest = tree.join("", value),
                "modulepath" => {
                    // `$basemodulepath` and absolute paths are on Puppet's server, not in the repo.
                    let named = value.split(':').map(str::trim).filter(|dir| !dir.contains('$'));
                    let dirs = named.map(|dir| tree.join("", dir));
                    let inside = dirs.filter(|dir| !dir.is_empty() && !dir.starts_with('/'));
                    layout.module_path = inside.collect();
                }
                _ => {}
            }
        }
        if !layout.module_path.iter().any(|dir| dir == OWN_MODULES) {
            layout.module_path.push(OWN_MODULES.into());
        }
        Ok(layout)
    }
}

impl Tree {
    /// The directory of each module, by the module's name.
    pub fn modules(&self) -> Result<&BTreeMap<String, String>, Diagnostic> {
        self.modules.get_or_init(|| self.find_modules()).as_ref().map_err(Clone::clone)
    }

    /// The directory of a module, or the one that it would have.
    pub fn module_dir(&self, name: &str) -> String {
        let found = self.modules().ok().and_then(|modules| modules.get(name).cloned());
        found.unwrap_or_else(|| format!("{OWN_MODULES}/{name}"))
    }

    /// The module that holds `path`, and the rest of the path.
    pub fn module_of<'a>(&self, path: &'a str) -> Option<(&'a str, &'a str)> {
        let modules = self.modules().ok()?;
        path.match_indices('/').find_map(|(end, _)| {
            let (dir, name) = (&path[..end], path[..end].rsplit('/').next()?);
            if modules.get(name)? == dir { Some((name, &path[end + 1..])) } else { None }
        })
    }

    /// Whether the repo has nothing that only cm reads, and so is Puppet's without the key `puppet`.
    pub fn is_plain_puppet_repo(&self) -> Result<bool, Diagnostic> {
        if self.entries("")?.iter().any(|entry| [SITE, "modules.yaml"].contains(&&*entry.name)) {
            return Ok(false);
        }
        let dirs = Layout::read(self).unwrap_or_default().module_path;
        Ok(!dirs.iter().any(|dir| {
            let entries = self.entries(dir).unwrap_or_default();
            let mut modules = entries.iter().filter(|entry| entry.is_dir);
            modules.any(|entry| self.has_yaml_manifest(&format!("{dir}/{}", entry.name)))
        }))
    }

    /// Whether a file in a Puppet module's manifests/ has a name that no class can have. Some modules
    /// ship their release notes there, which must not pass for YAML manifests.
    pub fn is_stray(&self, module_dir: &str, file: &File) -> bool {
        let has = |name| self.file(&format!("{module_dir}/{name}")).is_ok_and(|it| it.is_some());
        let path = file.name().as_str().strip_prefix(module_dir);
        path.is_some_and(|it| it.contains('-')) && has("metadata.json") && !has("module.yaml")
    }

    fn has_yaml_manifest(&self, dir: &str) -> bool {
        let manifests = self.files_ending(&format!("{dir}/manifests"), ".yaml").unwrap_or_default();
        manifests.iter().any(|file| !self.is_stray(dir, file))
    }

    /// A repo of YAML modules may keep the environment.conf of its past, whose modules must not
    /// bring their files and data into its catalogs.
    fn module_path(&self) -> Vec<String> {
        let path = Layout::read(self).unwrap_or_default().module_path;
        let has_key = || {
            let file = self.file(SITE).ok()??;
            let site = read_manifest(file.text().ok()?, file.name()).ok()?;
            site.to_value().get("puppet").map(drop)
        };
        let is_usual = path == [OWN_MODULES];
        if is_usual || has_key().is_some() || self.is_plain_puppet_repo().unwrap_or(false) {
            path
        } else {
            Layout::default().module_path
        }
    }

    /// What is wrong with environment.conf or its directories is left for a compile of Puppet's main
    /// manifest to report.
    fn find_modules(&self) -> Result<BTreeMap<String, String>, Diagnostic> {
        let mut modules = BTreeMap::new();
        for dir in self.module_path() {
            let is_own = dir == OWN_MODULES;
            let entries =
                if is_own { self.entries(&dir)? } else { self.entries(&dir).unwrap_or_default() };
            for entry in entries.iter().filter(|entry| entry.is_dir) {
                let home = format!("{dir}/{}", entry.name);
                if !modules.contains_key(&entry.name) || is_own && self.is_yaml_module(&home) {
                    modules.insert(entry.name.clone(), home);
                }
            }
        }
        Ok(modules)
    }

    /// A YAML module in modules/ is never hidden by the Puppet module that it has replaced.
    fn is_yaml_module(&self, dir: &str) -> bool {
        self.file(&format!("{dir}/module.yaml")).is_ok_and(|file| file.is_some())
            || self.has_yaml_manifest(dir)
    }
}
