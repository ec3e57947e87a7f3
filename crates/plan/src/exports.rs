//! What the fleet's nodes would see of each other once all had run under one revision.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cm_api::{Export, Neighbour};
use cm_catalog::NodeName;
use cm_compiler::{Node, OtherNodes, Publication, Snapshot};

use super::fleet::Fleet;
use crate::target::Target;

/// Exports may be made from what is collected, and so on, this many times over.
const PASSES: usize = 10;

/// Compiles the whole fleet, but only if a node asks.
pub struct Foreseen {
    fleet: Arc<Fleet>,
    snapshot: Snapshot,
    settled: OnceLock<Result<Arc<Pass>, String>>,
}

struct Pass {
    fleet: Arc<Fleet>,
    members: BTreeMap<NodeName, Member>,
    /// Facts are large, so only those that were asked for are held.
    described: Mutex<BTreeMap<NodeName, Arc<Neighbour>>>,
}

#[derive(Clone, PartialEq)]
struct Member {
    environment: String,
    publication: Publication,
    asks: bool,
}

impl Foreseen {
    pub fn new(fleet: &Arc<Fleet>, snapshot: &Snapshot) -> Self {
        Self { fleet: fleet.clone(), snapshot: snapshot.clone(), settled: OnceLock::new() }
    }

    fn settled(&self) -> Result<&Pass, String> {
        // The thread that asks is in the middle of a compile.
        let settle = || std::thread::scope(|scope| scope.spawn(|| self.settle()).join());
        let settled = self.settled.get_or_init(|| settle().map_err(|_| "a compile crashed")?);
        settled.as_deref().map_err(String::clone)
    }

    fn settle(&self) -> Result<Arc<Pass>, String> {
        let pass = |members| {
            Arc::new(Pass { fleet: self.fleet.clone(), members, described: Mutex::default() })
        };
        let (mut last, mut names) = (pass(BTreeMap::new()), self.fleet.all.clone());
        for _ in 0..PASSES {
            let (others, mut members) = (last.clone() as Arc<dyn OtherNodes>, last.members.clone());
            for name in names {
                let Some(target) = load(&self.fleet, &name)? else { continue };
                let node = Node { others: Some(&others), ..target.node() };
                let (publication, asks) = self.snapshot.publication(&node);
                let environment = node.environment.to_owned();
                members.insert(name, Member { environment, publication, asks });
            }
            if members == last.members {
                return Ok(last);
            }
            names =
                members.iter().filter(|(_, it)| it.asks).map(|(name, _)| name.clone()).collect();
            last = pass(members);
        }
        Err(format!("their exports still change one another after {PASSES} rounds of runs"))
    }
}

fn load(fleet: &Fleet, name: &NodeName) -> Result<Option<Target>, String> {
    fleet.member(name).map_err(|failure| failure.to_string())
}

impl OtherNodes for Foreseen {
    fn nodes(&self, environment: &str, class: Option<&str>) -> Result<Vec<Arc<Neighbour>>, String> {
        self.settled()?.nodes(environment, class)
    }

    fn exports(&self, environment: &str, define: &str, class: &str) -> Result<Vec<Export>, String> {
        self.settled()?.exports(environment, define, class)
    }
}

impl OtherNodes for Pass {
    fn nodes(&self, environment: &str, class: Option<&str>) -> Result<Vec<Arc<Neighbour>>, String> {
        let mut described = self.described.lock().unwrap_or_else(PoisonError::into_inner);
        let mut found = Vec::new();
        for (name, member) in self.members.iter().filter(|(_, it)| it.environment == environment) {
            if class.is_some_and(|class| !member.publication.has_class(class)) {
                continue;
            }
            if !described.contains_key(name)
                && let Some(target) = load(&self.fleet, name)?
            {
                let Node { labels, facts, .. } = target.node();
                let (labels, facts) = (labels.clone(), facts.clone());
                described
                    .insert(name.clone(), Neighbour { name: name.clone(), labels, facts }.into());
            }
            found.extend(described.get(name).cloned());
        }
        Ok(found)
    }

    fn exports(&self, environment: &str, define: &str, class: &str) -> Result<Vec<Export>, String> {
        let members = self.members.values().filter(|member| member.environment == environment);
        Ok(members.flat_map(|member| member.publication.exports_of(define, class)).collect())
    }
}
