//! What the settings allow each environment, and who may choose it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use cm_api::{NameGlob, PRODUCTION};
use cm_catalog::NodeName;
use cm_lookup::{Access, Keys, Outside};
use serde::Deserialize;

/// The grants, by an environment's name, or by the start of one and `*`.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct AllGrants(pub BTreeMap<String, Grants>);

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    /// The directories that the environment may read outside its repo.
    pub data_dirs: Vec<PathBuf>,
    eyaml_keys: Option<Vec<PathBuf>>,
    /// The nodes that may ask for the environment.
    open_to: Vec<NameGlob>,
}

impl AllGrants {
    /// Gives the grants under the environment's own name, or else under the longest pattern. Grants
    /// are never added up.
    pub fn of(&self, environment: &str) -> &Grants {
        static NONE: Grants =
            Grants { data_dirs: Vec::new(), eyaml_keys: None, open_to: Vec::new() };
        let matches = |pattern: &str| {
            pattern.strip_suffix('*').is_some_and(|start| environment.starts_with(start))
        };
        let longest = || {
            self.0
                .iter()
                .filter(|(pattern, _)| matches(pattern))
                .max_by_key(|(pattern, _)| pattern.len())
        };
        self.0.get(environment).or_else(|| longest().map(|(_, grants)| grants)).unwrap_or(&NONE)
    }
}

impl Grants {
    pub fn access(&self, environment: &str) -> Access {
        let keys = match &self.eyaml_keys {
            Some(keys) => Keys::Granted(keys.clone()),
            None if environment == PRODUCTION => Keys::AsNamed,
            // Whoever can push a branch could otherwise name production's key in its hiera.yaml.
            None => Keys::Granted(Vec::new()),
        };
        Access { outside: Outside::Dirs(self.data_dirs.clone()), keys }
    }

    pub fn is_open_to(&self, node: &NodeName) -> bool {
        self.open_to.iter().any(|glob| glob.matches(node))
    }
}
