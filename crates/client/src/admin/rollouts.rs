//! The routes of rollout groups.

use cm_api::{RolloutOrder, RolloutStatus};

use super::{Admin, failure};
use crate::failure::Outcome;

impl Admin {
    pub fn rollouts(&self) -> Outcome<Vec<RolloutStatus>> {
        self.0.get("/v1/rollouts").map_err(failure)
    }

    /// `order` is `pause` or `resume`.
    pub fn order_rollout(&self, group: &RolloutStatus, order: &str) -> Outcome<RolloutStatus> {
        let body = RolloutOrder { environment: Some(group.environment.clone()) };
        self.0.post(&format!("/v1/rollouts/{}/{order}", group.group), &body).map_err(failure)
    }
}
