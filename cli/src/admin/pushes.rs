//! Starting, following and stopping pushes.

use cm_catalog::NodeName;
use cm_catalog::api::{Push, PushRequest};

use super::{Admin, failure, percent_encoded};
use crate::failure::Outcome;

impl Admin {
    pub fn start_push(&self, request: &PushRequest) -> Outcome<Push> {
        self.0.post("/v1/pushes", request).map_err(failure)
    }

    /// Waits for a version after that one, and gives the nodes that have changed since.
    pub fn push_news(&self, id: i64, after: i64) -> cm_agent::client::Result<Push> {
        self.0.get(&format!("/v1/pushes/{id}?after={after}"))
    }

    pub fn stop_push(&self, id: i64) -> Outcome<Push> {
        self.0.post(&format!("/v1/pushes/{id}/stop"), &()).map_err(failure)
    }

    /// The nodes whose catalogs would now differ from those of their last real runs.
    pub fn outdated_nodes(&self, environment: &str) -> Outcome<Vec<NodeName>> {
        let path = format!("/v1/outdated?environment={}", percent_encoded(environment));
        self.0.get(&path).map_err(failure)
    }
}
