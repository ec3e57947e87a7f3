//! The services that routes call, and the limits that all requests share.

use std::sync::Arc;

use cm_api::NodeSummary;
use cm_catalog::NodeName;

use super::{AnonymousRate, RequestMemory, Turns};
use crate::ca::AgentCa;
use crate::check_in::CheckIns;
use crate::environment::Environments;
use crate::error::ApiError;
use crate::monitoring::Monitor;
use crate::named_ca::NamedCas;
use crate::push::Pushes;
use crate::rollout::Rollouts;
use crate::settings::Settings;
use crate::shutdown::Shutdown;
use crate::store::Store;

pub struct Server {
    pub settings: Arc<Settings>,
    pub store: Arc<Store>,
    pub shutdown: Arc<Shutdown>,
    pub agent_ca: Arc<AgentCa>,
    pub environments: Arc<Environments>,
    pub check_ins: Arc<CheckIns>,
    pub named_cas: Arc<NamedCas>,
    pub pushes: Arc<Pushes>,
    pub rollouts: Arc<Rollouts>,
    pub monitor: Arc<Monitor>,
    pub request_memory: Arc<RequestMemory>,
    pub anonymous_rate: AnonymousRate,
    pub turns: Turns,
}

impl Server {
    /// Gives the node that a path names, or the refusal for one that the store does not know.
    pub(super) async fn known_node(&self, name: &NodeName) -> Result<NodeSummary, ApiError> {
        let node = self.store.node(name, self.settings.stale_before()).await?;
        node.ok_or_else(|| ApiError::no_such_node(name))
    }
}
