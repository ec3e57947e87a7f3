//! What all nodes share: the hierarchies, compiled patterns and decrypted values of one tree.

use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use cm_diagnostic::Diagnostic;
use foldhash::HashMap;

use crate::eyaml::Keyring;
use crate::hierarchy::Config;
use crate::kept::KeptValues;
use crate::pattern::Pattern;
use crate::tree::Tree;

/// Facts can be interpolated into patterns, so the cache must not grow with every node.
const CACHED_PATTERNS: usize = 4096;

/// A repo's data. Cheap to clone.
#[derive(Clone)]
pub struct Hiera(Arc<Shared>);

type Loaded = OnceLock<Result<Option<Config>, Diagnostic>>;

struct Shared {
    tree: Arc<Tree>,
    environment: Loaded,
    modules: OnceLock<Result<HashMap<String, Loaded>, Diagnostic>>,
    patterns: RwLock<HashMap<String, Arc<Pattern>>>,
    keyring: Keyring,
    kept: KeptValues,
}

impl Hiera {
    /// Reads nothing yet: a broken file fails only the lookups that reach it.
    pub fn new(tree: Arc<Tree>) -> Self {
        Self(Arc::new(Shared {
            tree,
            environment: Loaded::new(),
            modules: OnceLock::new(),
            patterns: RwLock::default(),
            keyring: Keyring::default(),
            kept: KeptValues::default(),
        }))
    }

    pub fn tree(&self) -> &Arc<Tree> {
        &self.0.tree
    }

    pub(crate) fn keyring(&self) -> &Keyring {
        &self.0.keyring
    }

    pub(crate) fn kept(&self) -> &KeptValues {
        &self.0.kept
    }

    /// The hiera.yaml of a module, or of the environment.
    pub(crate) fn config(&self, module: Option<&str>) -> Result<Option<&Config>, Diagnostic> {
        let tree = self.tree();
        let loaded = match module {
            None => self.0.environment.get_or_init(|| Config::load(tree, "")),
            Some(name) => match self.modules()?.get(name) {
                Some(slot) => slot.get_or_init(|| Config::load(tree, &tree.module_dir(name))),
                None => return Ok(None),
            },
        };
        loaded.as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    /// The names of the modules, sorted.
    pub(crate) fn module_names(&self) -> Result<Vec<&str>, Diagnostic> {
        let mut names: Vec<_> = self.modules()?.keys().map(String::as_str).collect();
        names.sort_unstable();
        Ok(names)
    }

    fn modules(&self) -> Result<&HashMap<String, Loaded>, Diagnostic> {
        let modules = self.0.modules.get_or_init(|| {
            Ok(self.tree().modules()?.keys().map(|name| (name.clone(), Loaded::new())).collect())
        });
        modules.as_ref().map_err(Clone::clone)
    }

    /// A pattern of `lookup_options`.
    pub(crate) fn pattern(&self, source: &str) -> Result<Arc<Pattern>, Diagnostic> {
        let patterns = &self.0.patterns;
        if let Some(found) = patterns.read().unwrap_or_else(PoisonError::into_inner).get(source) {
            return Ok(found.clone());
        }
        let pattern = Arc::new(Pattern::new(source)?);
        let mut patterns = patterns.write().unwrap_or_else(PoisonError::into_inner);
        if patterns.len() < CACHED_PATTERNS {
            patterns.insert(source.to_owned(), pattern.clone());
        }
        Ok(pattern)
    }
}
