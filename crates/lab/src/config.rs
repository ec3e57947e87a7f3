//! `lab.yaml`: the nodes that a control repo is rehearsed on.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use cm_catalog::attribute::AbsolutePath;
use cm_catalog::{Facts, NodeName};
use indexmap::IndexMap;
use serde::Deserialize;

use crate::error::At;
use crate::{Error, Images, NodeSpec, Result, System};

const VERSION: u32 = 1;
/// The name of the node that runs `cm-server`.
pub const SERVER: &str = "server";

/// A checked `lab.yaml`.
#[derive(Debug)]
pub struct Config {
    pub(crate) repo: PathBuf,
    pub(crate) server: NodeSpec,
    pub(crate) agents: Vec<Agent>,
    pub(crate) images: Images,
    pub(crate) prepare: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Agent {
    pub spec: NodeSpec,
    pub labels: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    version: Option<u32>,
    system: System,
    nodes: Option<IndexMap<NodeName, Option<NodeEntry>>>,
    server: ServerEntry,
    packages: Vec<String>,
    prepare: Option<String>,
}

/// The host's paths, by the path at which the node sees each.
type Mounts = BTreeMap<String, PathBuf>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct NodeEntry {
    system: Option<System>,
    address: Option<Ipv4Addr>,
    labels: BTreeMap<String, String>,
    facts: Facts,
    mounts: Mounts,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ServerEntry {
    system: Option<System>,
    address: Option<Ipv4Addr>,
    mounts: Mounts,
}

impl Config {
    pub fn read(repo: &Path) -> Result<Self> {
        let repo = repo.canonicalize().at(repo)?;
        let file: File = cm_system::settings::read_if_present(repo.join("lab.yaml"))?
            .ok_or_else(|| Error::NoConfig(repo.clone()))?;
        if file.version.is_some_and(|version| version != VERSION) {
            return Err(Error::Config(format!("is not of version {VERSION}: upgrade cm")));
        }
        let nodes = file.nodes.ok_or_else(|| Error::Config("has no `nodes`".into()))?;
        if nodes.keys().any(|name| name.as_str() == SERVER) {
            return Err(Error::Config(format!(
                "cannot name a node `{SERVER}`: the lab adds that one"
            )));
        }

        let given = nodes.values().flatten().map(|node| node.address);
        let given: Vec<Ipv4Addr> = given.chain([file.server.address]).flatten().collect();
        let [a, b, c, _] = given.first().map_or([192, 168, 100, 0], Ipv4Addr::octets);
        let mut free =
            (1..=254).map(|d| Ipv4Addr::new(a, b, c, d)).filter(|ip| !given.contains(ip));
        let too_many = || Error::Config("has too many nodes without an `address`".into());

        let address = file.server.address.or_else(|| free.next_back()).ok_or_else(too_many)?;
        let name = SERVER.parse().map_err(|error| Error::Config(format!("{error}")))?;
        let server = NodeSpec { system: file.server.system, ..NodeSpec::new(name, address) };
        let server = mounted(server, &repo, file.server.mounts)?;
        let mut agents = Vec::new();
        for (name, entry) in nodes {
            let NodeEntry { system, address, labels, facts, mounts } = entry.unwrap_or_default();
            let address = address.or_else(|| free.next()).ok_or_else(too_many)?;
            let spec = NodeSpec { system, ..NodeSpec::new(name, address) };
            let mut spec = mounted(spec, &repo, mounts)?;
            if !facts.is_empty() {
                let facts = serde_json::Value::Object(facts);
                spec.files.push(("/etc/cm/facts.d/lab.json", format!("{facts:#}\n")));
            }
            agents.push(Agent { spec, labels });
        }
        let images = Images::new(file.system, &file.packages)?;
        let config = Self { repo, server, agents, images, prepare: file.prepare };
        NodeSpec::check(&config.specs().cloned().collect::<Vec<_>>())?;
        Ok(config)
    }

    pub(crate) fn specs(&self) -> impl Iterator<Item = &NodeSpec> {
        std::iter::once(&self.server).chain(self.agents.iter().map(|agent| &agent.spec))
    }
}

fn mounted(spec: NodeSpec, repo: &Path, mounts: Mounts) -> Result<NodeSpec> {
    mounts.into_iter().try_fold(spec, |spec, (inside, outside)| {
        let refusal = |why| Error::Config(format!("cannot mount anything at `{inside}`: {why}"));
        let inside = AbsolutePath::normalize(&inside).map_err(refusal)?;
        Ok(spec.bind(repo.join(outside), &*inside))
    })
}
