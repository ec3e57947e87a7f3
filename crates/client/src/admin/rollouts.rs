//! The routes of rollout groups.

use cm_api::{RolloutOrder, RolloutStatus};

use super::Admin;
use crate::Result;

impl Admin {
    pub fn rollouts(&self) -> Result<Vec<RolloutStatus>> {
        self.client.get("/v1/rollouts")
    }

    /// `action` is `pause` or `resume`.
    pub fn control_rollout(&self, group: &RolloutStatus, action: &str) -> Result<RolloutStatus> {
        let body = RolloutOrder { environment: Some(group.environment.clone()) };
        self.client.post(&format!("/v1/rollouts/{}/{action}", group.group), &body)
    }
}
