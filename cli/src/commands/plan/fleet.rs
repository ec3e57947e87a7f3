//! The nodes of a plan. Their facts are read one node at a time.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cm_catalog::NodeName;

use super::Args;
use crate::admin::Admin;
use crate::failure::{Failure, Outcome};
use crate::target::{Target, read_facts};

pub struct Fleet {
    /// Sorted, and never empty.
    pub names: Vec<NodeName>,
    source: Source,
}

enum Source {
    Files { files: BTreeMap<NodeName, PathBuf>, environment: Option<String> },
    Server(Admin),
}

impl Fleet {
    pub fn list(args: &Args) -> Outcome<Self> {
        let (mut names, source): (Vec<NodeName>, _) = match &args.facts_dir {
            Some(dir) => {
                let files = facts_files(dir)?;
                (
                    files.keys().cloned().collect(),
                    Source::Files { files, environment: args.environment.clone() },
                )
            }
            None => {
                let admin = Admin::connect(&args.server).map_err(|failure| {
                    failure.hint(
                        "set CM_CONFIG or --config to a server's admin.yaml, or give `--facts-dir`",
                    )
                })?;
                let nodes = admin.nodes()?.into_iter().filter(|node| {
                    !node.revoked
                        && args.environment.as_ref().is_none_or(|name| *name == node.environment)
                });
                (nodes.map(|node| node.name).collect(), Source::Server(admin))
            }
        };
        if let Some(glob) =
            args.nodes.iter().find(|glob| !names.iter().any(|name| glob.matches(name)))
        {
            return Err(Failure::new(format!("no node matches `{}`", glob.as_str())));
        }
        names.retain(|name| {
            args.nodes.is_empty() || args.nodes.iter().any(|glob| glob.matches(name))
        });
        if names.is_empty() {
            return Err(Failure::new(match (&args.facts_dir, &args.environment) {
                (Some(dir), _) => format!("{} holds no NODE.json", dir.display()),
                (None, Some(name)) => format!("the server has no node in the environment `{name}`"),
                (None, None) => "the server has no nodes".into(),
            }));
        }
        Ok(Self { names, source })
    }

    /// None if it has not yet sent facts.
    pub fn member(&self, name: &NodeName) -> Outcome<Option<Target>> {
        match &self.source {
            Source::Server(admin) => Ok(Target::stored(admin.node(name)?)),
            Source::Files { files, environment } => {
                let mut target = Target::new(name.clone(), read_facts(&files[name])?);
                environment.iter().for_each(|environment| target.set_environment(environment));
                Ok(Some(target))
            }
        }
    }
}

impl cm_plan::Member for Target {
    fn node(&self) -> cm_compiler::Node<'_> {
        Target::node(self)
    }
}

fn facts_files(dir: &Path) -> Outcome<BTreeMap<NodeName, PathBuf>> {
    let unreadable = |error| Failure::new(format!("cannot read {}: {error}", dir.display()));
    let mut files = BTreeMap::new();
    for entry in std::fs::read_dir(dir).map_err(unreadable)? {
        let path = entry.map_err(unreadable)?.path();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        if stem.starts_with('.') || !path.extension().is_some_and(|it| it == "json" || it == "yaml")
        {
            continue;
        }
        let name: NodeName =
            stem.parse().map_err(|error| Failure::new(format!("{}: {error}", path.display())))?;
        if let Some(other) = files.insert(name.clone(), path.clone()) {
            return Err(Failure::new(format!(
                "both {} and {} are the facts of {name}",
                other.display(),
                path.display()
            )));
        }
    }
    Ok(files)
}
