//! Starting, following and stopping pushes.

use cm_api::{OutdatedNodes, Push, PushRequest};
use cm_catalog::NodeName;

use super::{Admin, failure, percent_encoded};
use crate::failure::Outcome;

/// Few enough that a busy server answers before a load balancer gives up.
const COMPILES_PER_REQUEST: u32 = 250;

impl Admin {
    pub fn start_push(&self, request: &PushRequest) -> Outcome<Push> {
        self.0.post("/v1/pushes", request).map_err(failure)
    }

    /// Waits for a version after that one, and gives the nodes that have changed since.
    pub fn push_news(&self, id: i64, after: i64) -> cm_client::Result<Push> {
        self.0.get(&format!("/v1/pushes/{id}?after={after}"))
    }

    pub fn stop_push(&self, id: i64) -> Outcome<Push> {
        self.0.post(&format!("/v1/pushes/{id}/stop"), &()).map_err(failure)
    }

    /// The nodes whose catalogs would now differ from those of their last real runs.
    pub fn outdated_nodes(&self, environment: &str) -> Outcome<Vec<NodeName>> {
        let route = format!("/v1/outdated?environment={}", percent_encoded(environment));
        let (mut nodes, mut after) = (Vec::new(), String::new());
        loop {
            let path = format!("{route}&limit={COMPILES_PER_REQUEST}&after={after}");
            let page: OutdatedNodes = self.0.get(&path).map_err(failure)?;
            nodes.extend(page.nodes);
            let Some(next) = page.next else { return Ok(nodes) };
            after = next.to_string();
        }
    }
}
