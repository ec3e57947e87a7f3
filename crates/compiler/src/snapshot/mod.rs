//! One revision of a control repo, in memory.
//!
//! Invariant: a snapshot never changes. What it works out on first use, such as a parsed manifest,
//! depends on its files alone.

pub(crate) mod main_manifest;
mod module;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use cm_api::FactFile;
use cm_catalog::{Digest, Hasher};
use cm_compiler_core::files::{Files, ServedFile};
use cm_diagnostic::{Diagnostic, FileName};
use cm_lang_puppet::Puppet;
use cm_lang_yaml::{Sources, Yaml};
use cm_lookup::{Access, File, Hiera, Mounts, Tree};
use main_manifest::MainManifest;
pub use module::{Metadata, Module, Requirement, version_range};

use crate::signing_policy::SigningPolicy;
use crate::site::Site;

/// A snapshot is cheap to clone, and shared by any number of compiles at once.
#[derive(Clone)]
pub struct Snapshot(pub(crate) Arc<Repo>);

pub(crate) struct Repo {
    pub revision: String,
    pub hiera: Hiera,
    pub site: Site,
    pub modules: BTreeMap<String, Module>,
    pub files: Arc<Files>,
    pub yaml: Yaml,
    pub puppet: Puppet,
    /// A warning for a main manifest that is not evaluated.
    pub ignored_main_manifest: Option<Diagnostic>,
    /// Files in `templates/` that replace no template of their module.
    pub idle_overrides: Vec<FileName>,
    fact_files: Vec<FactFile>,
    served_facts: Vec<ServedFile>,
}

impl Snapshot {
    pub fn load(dir: &Path, access: &Access) -> Result<Self, Vec<Diagnostic>> {
        Self::load_with(dir, access, Mounts::new())
    }

    /// Loads a repo with modules that lie outside `modules/`, such as those of modules.lock.
    pub fn load_with(dir: &Path, access: &Access, mounts: Mounts) -> Result<Self, Vec<Diagnostic>> {
        let paths = [Site::FILE, "site.yml", "hiera.yml", "modules", "templates"];
        let tree = Tree::lazy(dir, access).map_err(|error| vec![error])?;
        let tree = tree.mounting(mounts);
        main_manifest::capture(&tree);
        Self::of_tree(tree.captured(&paths), dir)
    }

    /// `tree` is what a snapshot of `dir` has captured.
    pub fn of_tree(tree: Tree, dir: &Path) -> Result<Self, Vec<Diagnostic>> {
        let repo = Repo::load(Arc::new(tree), dir).map_err(|error| vec![error])?;
        Ok(Self(Arc::new(repo)))
    }

    /// Frees the manifests and templates that it has parsed, unless it has been cloned. They are
    /// parsed again when they are needed.
    pub fn forget_parsed(&mut self) {
        if let Some(repo) = Arc::get_mut(&mut self.0) {
            repo.yaml.forget_parsed();
            repo.puppet.forget_parsed();
        }
    }

    /// Whether any of its data, manifests or templates names the labels of a node.
    pub fn mentions_labels(&self) -> bool {
        const LABELS: [&str; 3] = ["trusted.extensions", "['extensions']", "[\"extensions\"]"];
        let is_source = |file: &Arc<File>| !file.name().as_str().ends_with(".md");
        let files = self.tree().files().into_iter().filter(is_source);
        files
            .into_iter()
            .any(|file| file.text().is_ok_and(|text| LABELS.iter().any(|it| text.contains(it))))
    }

    /// A digest of all the content, secrets included: key it before it is stored.
    pub fn revision(&self) -> &str {
        &self.0.revision
    }

    /// All that a node may fetch by hash: modules' files, `facts.d` and the programs of their types.
    /// Never a private key.
    pub fn blobs(&self) -> impl Iterator<Item = &ServedFile> {
        self.0.files.served().chain(&self.0.served_facts).chain(self.0.yaml.programs())
    }

    pub fn tree(&self) -> &Tree {
        self.0.hiera.tree()
    }

    /// The policy of each named CA, by the CA's name.
    pub fn signing_policies(&self) -> &BTreeMap<String, SigningPolicy> {
        &self.0.site.signing_policies
    }

    pub fn fact_files(&self) -> &[FactFile] {
        &self.0.fact_files
    }
}

impl Repo {
    fn load(tree: Arc<Tree>, dir: &Path) -> Result<Self, Diagnostic> {
        let is_bare = tree.file("hiera.yaml")?.is_none() && tree.file(Site::FILE)?.is_none();
        if is_bare
            && !matches!(MainManifest::find(&tree, &Site::default())?, MainManifest::Evaluated(_))
        {
            let hint = match tree.file("hiera.yml")?.or(tree.file("site.yml")?) {
                Some(misnamed) => {
                    format!("{} is not read: its name must end in .yaml", misnamed.name())
                }
                None => "give the directory with `--repo`, or start one with `cm init`".into(),
            };
            let message = format!("{} has neither hiera.yaml nor site.yaml", dir.display());
            return Err(Diagnostic::error(message).hint(hint));
        }
        let site = Site::read(&tree)?;
        let (main, ignored_main_manifest) = match MainManifest::find(&tree, &site)? {
            MainManifest::Missing => (None, None),
            MainManifest::Evaluated(files) => (Some(files), None),
            MainManifest::Ignored(warning) => (None, Some(warning)),
        };
        let (mut sources, mut files) = (Sources::default(), Files::default());
        let (mut fact_files, mut served_facts, mut overrides) =
            (Vec::new(), Vec::new(), Vec::new());
        let mut modules = BTreeMap::new();
        let mut revision = Hasher::default();
        for file in tree.files() {
            let name = file.name().as_str();
            let served = ServedFile::read(file.clone())?;
            let executable = u8::from(file.is_executable());
            for part in [name.as_bytes(), &[0, executable], &served.blob.sha256.0] {
                revision.update(part);
            }
            let Some((module, path)) = tree.module_of(name) else {
                if name.starts_with("templates/") && name.matches('/').count() > 1 {
                    overrides.push(file);
                }
                continue;
            };
            let (folder, path) = path.split_once('/').unwrap_or((path, ""));
            if !modules.contains_key(module) {
                modules.insert(module.to_owned(), Module::read(&tree, module));
            }
            // Scripts run on every node, so those of a module path count only in a repo that is Puppet's.
            let gives_facts =
                !path.contains('/') && (main.is_some() || name.starts_with("modules/"));
            match folder {
                "manifests" if tree.is_stray(&tree.module_dir(module), &file) => {}
                "manifests" => sources.add_manifest(module, path, file),
                "templates" => drop(sources.add_template(module, path, file)),
                "files" => files.add(module, path, served),
                "types" => sources.add_type_file(module, path, file, served),
                "facts.d" if gives_facts => {
                    let (module, name, digest) = (module.into(), path.into(), served.blob.sha256);
                    fact_files.push(FactFile { module, name, executable: executable == 1, digest });
                    served_facts.push(served);
                }
                _ => {}
            }
        }
        overrides.retain(|file| {
            let path = file.name().as_str().trim_start_matches("templates/");
            let (module, path) = path.split_once('/').unwrap_or_default();
            !sources.add_template(module, path, file.clone()) && modules.contains_key(module)
        });
        let broken = modules
            .iter()
            .filter_map(|(name, it)| Some((name.clone(), it.0.as_ref().err()?.clone())));
        Ok(Self {
            revision: short(revision.finish()),
            puppet: Puppet::new(tree.clone(), main, site.puppet.unwrap_or_default()),
            ignored_main_manifest,
            site,
            hiera: Hiera::new(tree),
            yaml: Yaml::new(sources, broken.collect()),
            modules,
            files: Arc::new(files),
            idle_overrides: overrides.iter().map(|file| file.name()).collect(),
            fact_files,
            served_facts,
        })
    }
}

/// Cuts a digest to the length of a git commit's name.
fn short(digest: Digest) -> String {
    digest.to_string().chars().take(40).collect()
}
