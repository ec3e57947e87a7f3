//! hiera.yaml: the levels of a layer, and the files that they name for a node.

mod config;
mod data_file;
mod glob;
mod near_miss;
mod reach;
mod resolve;
mod template;

use std::sync::Arc;

use cm_diagnostic::{Diagnostic, Position};
pub(crate) use near_miss::{misnamed, misnamed_config, misnamed_sources, other_spelling};
pub(crate) use reach::read_reachable;
pub(crate) use resolve::{Resolved, Source};
pub(crate) use template::Template;

/// One hiera.yaml: the environment's, or a module's.
pub(crate) struct Config {
    pub hierarchy: Vec<Arc<Level>>,
    /// The levels that are read only when nothing else has the key.
    pub default_hierarchy: Vec<Arc<Level>>,
}

pub(crate) struct Level {
    pub name: String,
    pub position: Option<Position>,
    /// The directory of its hiera.yaml: empty for the environment's.
    pub home: String,
    pub datadir: Template,
    pub backend: Backend,
    pub locations: Locations,
    pub eyaml: EyamlOptions,
}

pub(crate) enum Backend {
    Yaml,
    Json,
    Eyaml,
    /// A backend that cm lacks. It is an error only for a node that has a file at this level.
    Unsupported(Diagnostic),
}

pub(crate) enum Locations {
    Paths(Vec<Template>),
    Globs(Vec<Template>),
    /// One path for each item of the variable `list`, in which `item` names it.
    Mapped {
        list: String,
        item: String,
        path: Template,
    },
    /// Locations that cm cannot use, which are an error for every node.
    Unusable(Diagnostic),
}

#[derive(Default)]
pub(crate) struct EyamlOptions {
    pub private_key: Option<Template>,
    pub private_key_env_var: Option<Template>,
    pub public_key: Option<Template>,
}

impl Level {
    pub fn templates(&self) -> &[Template] {
        match &self.locations {
            Locations::Paths(paths) | Locations::Globs(paths) => paths,
            Locations::Mapped { path, .. } => std::slice::from_ref(path),
            Locations::Unusable(_) => &[],
        }
    }
}

impl Config {
    pub fn levels(&self) -> impl Iterator<Item = &Arc<Level>> {
        self.hierarchy.iter().chain(&self.default_hierarchy)
    }
}
