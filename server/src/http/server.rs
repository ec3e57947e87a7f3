//! The services that routes call, and the limits that all requests share.

use std::sync::Arc;

use super::{AnonymousRate, RequestMemory, Turns};
use crate::ca::AgentCa;
use crate::check_in::CheckIns;
use crate::environment::Environments;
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
