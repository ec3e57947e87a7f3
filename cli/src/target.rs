//! The repo and the node that a command works on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cm_api::{Labels, NodeDetail, PRODUCTION};
use cm_catalog::{Catalog, Facts, NodeName};
use cm_compiler::{Node, OtherNodes, Snapshot};
use cm_diagnostic::{Diagnostic, FileName};
use cm_lookup::Access;
use cm_value::{Secrets, yaml};

use crate::failure::{Failure, Outcome};
use crate::remote_nodes::RemoteNodes;
use crate::server::ServerArgs;
use crate::{modules, snippet};

#[derive(clap::Args)]
pub struct RepoArgs {
    /// The control repo
    #[arg(long = "repo", value_name = "DIR", default_value = ".")]
    pub dir: PathBuf,
}

/// All that describes a node but its name.
#[derive(clap::Args)]
pub struct NodeArgs {
    /// The node's facts, as JSON or YAML [default: those that the server has, or this host's]
    #[arg(long, value_name = "FILE")]
    pub facts: Option<PathBuf>,
    /// One of `trusted.extensions`, as a token's label would give it
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = label)]
    pub labels: Vec<(String, String)>,
    /// The value of `environment` [default: production]
    #[arg(long, value_name = "NAME")]
    pub environment: Option<String>,
}

/// A node, owning what [`Node`] borrows.
pub struct Target {
    pub name: NodeName,
    facts: Facts,
    facts_incomplete: bool,
    pub labels: Labels,
    environment: String,
    pub others: Option<Arc<dyn OtherNodes>>,
}

/// What a server knows of a node besides its facts. `cm facts --node` saves it with them, so that a
/// compile from that file gives what the server's would.
#[derive(Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct ServerRecord {
    labels: Labels,
    environment: Option<String>,
    facts_incomplete: bool,
}

impl ServerRecord {
    pub const KEY: &str = "cm_server";

    pub fn of(NodeDetail { summary, facts_incomplete, .. }: &NodeDetail) -> Self {
        let environment = Some(summary.runs_in().to_owned()).filter(|it| it != PRODUCTION);
        Self { labels: summary.labels.clone(), environment, facts_incomplete: *facts_incomplete }
    }
}

/// Returns the warning for a compile that takes a node's labels for absent, when they are only
/// unknown.
pub fn labels_unknown(whose: &str, hint: &str) -> Diagnostic {
    let message =
        format!("the repo uses `trusted.extensions`, and the labels of {whose} are not known");
    Diagnostic::warning(message).hint(hint)
}

impl RepoArgs {
    pub fn load(&self) -> Outcome<Snapshot> {
        let mounts = modules::installed(&self.dir)?;
        Snapshot::load_with(&self.dir, &Access::local(), mounts)
            .map_err(|errors| self.failure(errors))
    }

    /// Compiles the node's catalog, and prints any warnings.
    pub fn compile(&self, snapshot: &Snapshot, target: &Target) -> Outcome<Catalog> {
        let compiled = snapshot.compile(&target.node()).map_err(|errors| self.failure(errors))?;
        snippet::print(&compiled.warnings, Some(&self.dir));
        Ok(compiled.catalog)
    }

    pub fn failure(&self, diagnostics: Vec<Diagnostic>) -> Failure {
        Failure::all(diagnostics).in_repo(&self.dir)
    }
}

impl NodeArgs {
    /// Without `--facts`, a named node is asked of `server`, if that is given and configured. Failing
    /// that, the facts are this host's. Without a name, the node is the one that the facts describe.
    pub fn target(
        &self,
        name: Option<NodeName>,
        repo: &RepoArgs,
        server: Option<&ServerArgs>,
    ) -> Outcome<Target> {
        let server = server.filter(|server| server.config_file().is_some());
        let mut target = match (&self.facts, name, server) {
            (Some(file), name, _) => Target::described(name, read_facts(file)?)?,
            (None, Some(name), Some(server)) => stored(name, server)?,
            (None, name, _) => {
                let (facts, facts_incomplete) = own_facts(&repo.dir)?;
                Target { facts_incomplete, ..Target::described(name, facts)? }
            }
        };
        target.others = server.map(|server| Arc::new(RemoteNodes::new(server)) as _);
        target.labels.extend(self.labels.iter().cloned());
        if let Some(environment) = &self.environment {
            target.set_environment(environment);
        }
        Ok(target)
    }
}

impl Target {
    /// `facts` are from a file or from this host, and may have a [`ServerRecord`] part.
    pub fn new(name: NodeName, mut facts: Facts) -> Self {
        let saved =
            facts.shift_remove(ServerRecord::KEY).and_then(|it| serde_json::from_value(it).ok());
        Self::with(name, facts, saved.unwrap_or_default())
    }

    fn with(name: NodeName, facts: Facts, saved: ServerRecord) -> Self {
        let ServerRecord { labels, environment, facts_incomplete } = saved;
        let environment = environment.unwrap_or_else(|| PRODUCTION.to_owned());
        Self { name, facts, facts_incomplete, labels, environment, others: None }
    }

    /// Returns `None` if the node has not yet sent its facts.
    pub fn stored(node: NodeDetail) -> Option<Self> {
        let saved = ServerRecord::of(&node);
        Some(Self::with(node.summary.name, node.facts?, saved))
    }

    pub fn node(&self) -> Node<'_> {
        let Self { name, facts, labels, environment, others, .. } = self;
        Node {
            name,
            facts,
            facts_incomplete: self.facts_incomplete,
            labels,
            environment,
            others: others.as_ref(),
        }
    }

    fn described(name: Option<NodeName>, facts: Facts) -> Outcome<Self> {
        let claimed = || {
            let fqdn = facts.get("networking").and_then(|it| it.get("fqdn")).or(facts.get("fqdn"));
            fqdn?.as_str()?.parse().ok()
        };
        let unnamed =
            || Diagnostic::error("the facts name no node").hint("give its name with `--node`");
        Ok(Self::new(name.or_else(claimed).ok_or_else(unnamed)?, facts))
    }

    pub fn set_environment(&mut self, environment: &str) {
        self.environment = environment.to_owned();
    }
}

fn stored(name: NodeName, server: &ServerArgs) -> Outcome<Target> {
    let hint = "give the node's facts with `--facts FILE`; `cm facts` prints a host's";
    let node = server.connect()?.node(&name).map_err(|error| Failure::from(error).hint(hint))?;
    let no_facts = || Diagnostic::error(format!("{name} has not yet sent its facts")).hint(hint);
    Ok(Target::stored(node).ok_or_else(no_facts)?)
}

/// Returns this host's facts, and whether a source of them failed.
fn own_facts(repo: &Path) -> Outcome<(Facts, bool)> {
    let mut gathered = cm_agent::facts::gather(&modules::fact_dirs(repo)?)?;
    // A host must not be able to give itself labels through a fact.
    gathered.facts.shift_remove(ServerRecord::KEY);
    let is_incomplete = !gathered.warnings.is_empty();
    snippet::print(
        &gathered.warnings.into_iter().map(Diagnostic::warning).collect::<Vec<_>>(),
        None,
    );
    Ok((gathered.facts, is_incomplete))
}

/// The files of a `--facts-dir`, by node.
pub fn facts_files(dir: &Path) -> Outcome<BTreeMap<NodeName, PathBuf>> {
    let unreadable = |error| Failure::new(format!("cannot read {}: {error}", dir.display()));
    let mut files = BTreeMap::new();
    for entry in std::fs::read_dir(dir).map_err(unreadable)? {
        let path = entry.map_err(unreadable)?.path();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        if stem.starts_with('.')
            || !path.extension().is_some_and(|it| it == "json" || it == "yaml" || it == "yml")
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

/// Reads a JSON or YAML file. The facts are at its top, or under `values`, as `puppet facts` saves
/// them.
pub fn read_facts(path: &Path) -> Outcome<Facts> {
    let name = path.display().to_string();
    let bytes =
        std::fs::read(path).map_err(|e| Failure::new(format!("cannot read {name}: {e}")))?;
    let text = cm_lookup::decode(&bytes, FileName::new(&name))?;
    let json = match serde_json::from_str(text) {
        Ok(json) => json,
        Err(_) => {
            let text = text.replacen("!ruby/object:Puppet::Node::Facts", "", 1);
            yaml::read_data(&text, FileName::new(&name))?.root.to_json(Secrets::Show)
        }
    };
    let mut facts = match json {
        serde_json::Value::Object(facts) => facts,
        serde_json::Value::Null => Facts::new(),
        _ => return Err(Failure::new(format!("{name} must hold a hash of facts"))),
    };
    let is_wrapper = |key: &String| ["name", "values", "timestamp", "expiration"].contains(&&**key);
    if facts.contains_key("name")
        && facts.keys().all(is_wrapper)
        && let Some(serde_json::Value::Object(values)) = facts.get_mut("values")
    {
        return Ok(std::mem::take(values));
    }
    Ok(facts)
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write KEY=VALUE")
}
