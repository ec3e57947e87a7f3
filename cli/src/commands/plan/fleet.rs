//! The nodes of a plan. Their facts are read one node at a time.

use std::collections::BTreeMap;
use std::path::PathBuf;

use cm_catalog::NodeName;
use cm_client::Admin;
use cm_plan::{AsNode, Fleet};

use super::Args;
use crate::failure::{Failure, Outcome};
use crate::target::{Target, facts_files, read_facts};

pub struct NodeList {
    /// The nodes that `--node` selects, sorted. There is at least one.
    selected: Vec<NodeName>,
    all: Vec<NodeName>,
    source: Source,
}

enum Source {
    Files { files: BTreeMap<NodeName, PathBuf>, environment: Option<String> },
    Server(Box<Admin>),
}

impl NodeList {
    pub fn new(args: &Args) -> Outcome<Self> {
        let (mut names, source): (Vec<NodeName>, _) = match &args.facts_dir {
            Some(dir) => {
                let files = facts_files(dir)?;
                (
                    files.keys().cloned().collect(),
                    Source::Files { files, environment: args.environment.clone() },
                )
            }
            None => {
                let admin = args.server.connect().map_err(|failure| {
                    failure.hint(
                        "set CM_CONFIG or --config to a server's admin.yaml, or give `--facts-dir`",
                    )
                })?;
                let nodes = admin.nodes()?.into_iter().filter(|node| {
                    !node.revoked
                        && args.environment.as_ref().is_none_or(|name| name == node.runs_in())
                });
                (nodes.map(|node| node.name).collect(), Source::Server(admin.into()))
            }
        };
        if let Some(glob) =
            args.nodes.iter().find(|glob| !names.iter().any(|name| glob.matches(name)))
        {
            return Err(Failure::new(format!("no node matches `{}`", glob.as_str())));
        }
        let all = names.clone();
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
        Ok(Self { selected: names, all, source })
    }

    /// Whether the facts come from files, none of which has labels.
    pub fn lacks_labels(&self) -> bool {
        let has_labels =
            |name| self.load(name).is_ok_and(|it| it.is_some_and(|it| !it.labels.is_empty()));
        matches!(self.source, Source::Files { .. }) && !self.all.iter().any(has_labels)
    }
}

impl Fleet for NodeList {
    type Node = Target;
    type Error = Failure;

    fn selected(&self) -> &[NodeName] {
        &self.selected
    }

    fn all(&self) -> &[NodeName] {
        &self.all
    }

    fn load(&self, name: &NodeName) -> Outcome<Option<Target>> {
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

impl AsNode for Target {
    fn as_node(&self) -> cm_compiler::Node<'_> {
        self.node()
    }
}
