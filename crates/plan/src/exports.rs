//! Predicts what nodes will see of each other once they have all run under one revision.
//!
//! An export may be made from what its node collects. So the fleet is compiled in rounds, each of
//! which sees the results of the round before, until nothing changes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cm_api::{Export, Neighbour, NodeClass};
use cm_catalog::NodeName;
use cm_compiler::{Node, OtherNodes, Publication, Snapshot};

use crate::fleet::{AsNode, Fleet};

const MAX_ROUNDS: usize = 10;

/// The rounds run only if a compile asks about other nodes.
pub struct PredictedNodes<F> {
    fleet: Arc<F>,
    snapshot: Snapshot,
    settled: OnceLock<Result<Arc<Round<F>>, String>>,
}

/// What the nodes have published after some number of rounds.
struct Round<F> {
    fleet: Arc<F>,
    results: BTreeMap<NodeName, NodeResult>,
    /// The nodes that `nodes()` has found so far. Facts are large, so no others are held.
    neighbours: Mutex<BTreeMap<NodeName, Arc<Neighbour>>>,
}

#[derive(Clone, PartialEq)]
struct NodeResult {
    environment: String,
    publication: Publication,
    asked_about_others: bool,
}

impl<F: Fleet> PredictedNodes<F> {
    pub fn new(fleet: &Arc<F>, snapshot: &Snapshot) -> Self {
        Self { fleet: fleet.clone(), snapshot: snapshot.clone(), settled: OnceLock::new() }
    }

    fn settled(&self) -> Result<&Round<F>, String> {
        // The rounds get their own thread, because the one that asks is in the middle of a compile.
        let settle = || std::thread::scope(|scope| scope.spawn(|| self.settle()).join());
        let settled = self.settled.get_or_init(|| settle().map_err(|_| "a compile crashed")?);
        settled.as_deref().map_err(String::clone)
    }

    fn settle(&self) -> Result<Arc<Round<F>>, String> {
        let round = |results| {
            Arc::new(Round { fleet: self.fleet.clone(), results, neighbours: Mutex::default() })
        };
        let (mut last, mut names) = (round(BTreeMap::new()), self.fleet.all().to_vec());
        for _ in 0..MAX_ROUNDS {
            let (others, mut results) = (last.clone() as Arc<dyn OtherNodes>, last.results.clone());
            for name in names {
                let Some(loaded) = load(&*self.fleet, &name)? else { continue };
                let node = Node { others: Some(&others), ..loaded.as_node() };
                let (publication, asked_about_others) = self.snapshot.publication(&node);
                let environment = node.environment.to_owned();
                results.insert(name, NodeResult { environment, publication, asked_about_others });
            }
            if results == last.results {
                return Ok(last);
            }
            // Only a node that asked about others can publish something else in the next round.
            let asking = results.iter().filter(|(_, result)| result.asked_about_others);
            names = asking.map(|(name, _)| name.clone()).collect();
            last = round(results);
        }
        Err(format!("their exports still change one another after {MAX_ROUNDS} rounds of runs"))
    }
}

fn load<F: Fleet>(fleet: &F, name: &NodeName) -> Result<Option<F::Node>, String> {
    fleet.load(name).map_err(|error| error.to_string())
}

impl<F: Fleet> OtherNodes for PredictedNodes<F> {
    fn nodes(&self, environment: &str, class: Option<&str>) -> Result<Vec<Arc<Neighbour>>, String> {
        self.settled()?.nodes(environment, class)
    }

    fn classes(&self, environment: &str, class: Option<&str>) -> Result<Vec<NodeClass>, String> {
        self.settled()?.classes(environment, class)
    }

    fn exports(
        &self,
        environment: &str,
        define: &str,
        class: Option<&str>,
    ) -> Result<Vec<Export>, String> {
        self.settled()?.exports(environment, define, class)
    }
}

impl<F: Fleet> OtherNodes for Round<F> {
    fn nodes(&self, environment: &str, class: Option<&str>) -> Result<Vec<Arc<Neighbour>>, String> {
        let mut neighbours = self.neighbours.lock().unwrap_or_else(PoisonError::into_inner);
        let mut found = Vec::new();
        for (name, result) in self.results.iter().filter(|(_, it)| it.environment == environment) {
            if class.is_some_and(|class| !result.publication.has_class(class)) {
                continue;
            }
            if !neighbours.contains_key(name)
                && let Some(loaded) = load(&*self.fleet, name)?
            {
                let Node { labels, facts, .. } = loaded.as_node();
                let (labels, facts) = (labels.clone(), facts.clone());
                neighbours
                    .insert(name.clone(), Neighbour { name: name.clone(), labels, facts }.into());
            }
            found.extend(neighbours.get(name).cloned());
        }
        Ok(found)
    }

    fn classes(&self, environment: &str, class: Option<&str>) -> Result<Vec<NodeClass>, String> {
        let results = self.results.iter().filter(|(_, result)| result.environment == environment);
        Ok(results.flat_map(|(name, result)| result.publication.classes_of(name, class)).collect())
    }

    fn exports(
        &self,
        environment: &str,
        define: &str,
        class: Option<&str>,
    ) -> Result<Vec<Export>, String> {
        let results = self.results.values().filter(|result| result.environment == environment);
        Ok(results.flat_map(|result| result.publication.exports_of(define, class)).collect())
    }
}
