//! Finds a class, define or script type by its name, and reads it when first asked.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cm_compiler_core::limits::TYPE_PATTERN_BYTES;
use cm_compiler_core::meter;
use cm_compiler_core::pattern::Pattern;
use cm_compiler_core::signature::{Signature, module_of};
use cm_compiler_core::types::TypeDefinitions;
use cm_diagnostic::{Diagnostic, FileName};
use cm_lookup::File;
use cm_value::yaml::{Node, read_manifest};

use crate::manifest::Manifest;

#[derive(Default)]
pub struct Manifests {
    by_name: BTreeMap<Arc<str>, Arc<ManifestFile>>,
    /// The same files, for the quick lookup that every instance makes.
    hashed: foldhash::HashMap<Arc<str>, Arc<ManifestFile>>,
    /// Files among the manifests that are not read, with the name that they were meant to have.
    pub misnamed: Vec<(String, FileName)>,
    patterns: Mutex<Patterns>,
}

/// The patterns of types, by their source. They last as long as the snapshot, so no compile's limit bounds them.
#[derive(Default)]
struct Patterns {
    compiled: foldhash::HashMap<String, Pattern>,
    bytes: isize,
}

struct ManifestFile {
    file: Arc<File>,
    /// Another file that would have the same name.
    rival: Option<FileName>,
    yaml: OnceLock<Result<Node, Diagnostic>>,
    manifest: OnceLock<Result<Arc<Manifest>, Vec<Diagnostic>>>,
}

impl Manifests {
    pub fn add(&mut self, module: &str, path: &str, file: Arc<File>) {
        let Some((stem, extension)) = path.rsplit_once('.') else { return };
        let name = match stem {
            "init" => module.to_owned(),
            _ => format!("{module}::{}", stem.replace('/', "::")),
        };
        if extension == "yaml" {
            self.insert(name, file);
        } else if extension == "yml" {
            self.misnamed.push((name, file.name()));
        }
    }

    /// `stem` is the definition's path in `types/`, without `.yaml`.
    pub(super) fn add_script_type(&mut self, module: &str, stem: &str, file: Arc<File>) {
        self.insert(format!("{module}::{}", stem.replace('/', "::")), file);
    }

    fn insert(&mut self, name: String, file: Arc<File>) {
        let rival = self.by_name.get(&*name).map(|other| other.file.name());
        let file = ManifestFile { file, rival, yaml: OnceLock::new(), manifest: OnceLock::new() };
        let (name, file) = (Arc::<str>::from(name), Arc::new(file));
        self.hashed.insert(name.clone(), file.clone());
        self.by_name.insert(name, file);
    }

    pub fn unparsed(&self) -> Self {
        let mut fresh = Self { misnamed: self.misnamed.clone(), ..Self::default() };
        for (name, known) in &self.by_name {
            let (file, yaml, manifest) = (known.file.clone(), OnceLock::new(), OnceLock::new());
            let file = Arc::new(ManifestFile { file, rival: known.rival, yaml, manifest });
            fresh.hashed.insert(name.clone(), file.clone());
            fresh.by_name.insert(name.clone(), file);
        }
        fresh
    }

    /// A manifest as it is written.
    pub fn yaml(&self, name: &str) -> Option<&Node> {
        self.by_name.get(name)?.yaml().as_ref().ok()
    }

    pub fn names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.by_name.keys()
    }

    pub fn has(&self, name: &str) -> bool {
        self.hashed.contains_key(name)
    }

    pub fn get(&self, name: &str) -> Option<&Result<Arc<Manifest>, Vec<Diagnostic>>> {
        let (name, file) = self.hashed.get_key_value(name)?;
        Some(file.manifest.get_or_init(|| {
            if let Some(rival) = file.rival {
                let error = Diagnostic::error(format!("{rival} is also called `{name}`"));
                return Err(vec![error.at(file.file.name().at(1, 1)).hint("rename one of them")]);
            }
            let root = file.yaml().as_ref().map_err(|error| vec![error.clone()])?;
            Manifest::read(name, root, self).map(Arc::new)
        }))
    }

    pub fn signatures(&self) -> impl Iterator<Item = &Signature> {
        self.names().filter_map(|name| Some(&*self.get(name)?.as_ref().ok()?.signature))
    }
}

impl TypeDefinitions for Manifests {
    fn pattern(&self, source: &str) -> Result<Pattern, String> {
        let mut patterns = self.patterns.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = patterns.compiled.get(source) {
            return Ok(known.clone());
        }
        if patterns.bytes > TYPE_PATTERN_BYTES {
            return Err(format!(
                "the patterns of all types take more than {} MiB",
                TYPE_PATTERN_BYTES >> 20
            ));
        }
        let before = meter::held();
        let pattern = Pattern::new(source)?;
        patterns.bytes += meter::held() - before;
        patterns.compiled.insert(source.to_owned(), pattern.clone());
        Ok(pattern)
    }

    /// `Lb::Settings` is an alias of any manifest of `lb`, and `Lb::Pool::Settings` one of
    /// `lb::pool`. A bare name is looked for in the manifest itself, and then in its module.
    fn alias(&self, within: &str, alias: &str) -> Option<(Arc<str>, Arc<str>)> {
        let (owner, alias) = alias.rsplit_once("::").unwrap_or((within, alias));
        let owner = owner.to_ascii_lowercase();
        let in_module =
            self.by_name.iter().filter(|(name, _)| module_of(name) == module_of(&owner));
        self.by_name.get_key_value(&*owner).into_iter().chain(in_module).find_map(|(name, file)| {
            let definition = file.yaml().as_ref().ok()?.get("types")?.get(alias)?;
            Some((name.clone(), definition.as_scalar()?.text.clone()))
        })
    }
}

impl ManifestFile {
    fn yaml(&self) -> &Result<Node, Diagnostic> {
        self.yaml.get_or_init(|| read_manifest(self.file.text()?, self.file.name()))
    }
}
