//! Starting, following and stopping pushes.

use cm_api::{OutdatedNodes, Push, PushRequest};
use cm_catalog::NodeName;

use super::Admin;
use crate::{Result, percent_encoded};

/// A page is small enough that a busy server answers before a load balancer gives up.
const COMPILES_PER_REQUEST: u32 = 250;

impl Admin {
    pub fn start_push(&self, request: &PushRequest) -> Result<Push> {
        self.client.post("/v1/pushes", request)
    }

    /// Waits until the push's version is above `after`. The answer has only the nodes that have
    /// changed since.
    pub fn push_progress(&self, id: i64, after: i64) -> Result<Push> {
        self.client.get(&format!("/v1/pushes/{id}?after={after}"))
    }

    pub fn stop_push(&self, id: i64) -> Result<Push> {
        self.client.post(&format!("/v1/pushes/{id}/stop"), &())
    }

    /// The nodes whose catalogs would now differ from those of their last real runs.
    pub fn outdated_nodes(&self, environment: &str) -> Result<Vec<NodeName>> {
        let route = format!("/v1/outdated?environment={}", percent_encoded(environment));
        let (mut nodes, mut after) = (Vec::new(), String::new());
        loop {
            let path = format!("{route}&limit={COMPILES_PER_REQUEST}&after={after}");
            let page: OutdatedNodes = self.client.get(&path)?;
            nodes.extend(page.nodes);
            let Some(next) = page.next else { return Ok(nodes) };
            after = next.to_string();
        }
    }
}
