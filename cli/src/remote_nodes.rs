//! What the server's nodes have published, for a compile on this host.

use std::sync::{Arc, OnceLock};

use cm_api::{Export, Neighbour, Retired};
use cm_catalog::NodeName;
use cm_compiler::OtherNodes;

use super::{Admin, ServerArgs, failure, percent_encoded};
use crate::failure::Outcome;

impl Admin {
    pub fn retire(&self, name: &NodeName) -> Outcome<Retired> {
        self.0.post(&format!("/v1/nodes/{name}/retire"), &()).map_err(failure)
    }
}

/// Connects only when a compile asks.
pub struct ServersNodes {
    args: ServerArgs,
    admin: OnceLock<Outcome<Admin>>,
}

impl ServersNodes {
    pub fn new(ServerArgs { config, server }: &ServerArgs) -> Self {
        let args = ServerArgs { config: config.clone(), server: server.clone() };
        Self { args, admin: OnceLock::new() }
    }

    fn get<T: serde::de::DeserializeOwned>(
        &self,
        route: &str,
        query: &[(&str, &str)],
    ) -> Result<T, String> {
        let admin = self.admin.get_or_init(|| Admin::connect(&self.args));
        let admin = admin.as_ref().map_err(|failure| failure.to_string())?;
        let pair = |(name, value): &(&str, &str)| format!("{name}={}", percent_encoded(value));
        let query: Vec<String> = query.iter().map(pair).collect();
        let path = format!("/v1/published/{route}?{}", query.join("&"));
        admin.0.get(&path).map_err(|error| error.to_string())
    }
}

impl OtherNodes for ServersNodes {
    fn nodes(&self, environment: &str, class: Option<&str>) -> Result<Vec<Arc<Neighbour>>, String> {
        self.get("nodes", &[("environment", environment), ("class", class.unwrap_or_default())])
    }

    fn exports(&self, environment: &str, define: &str, class: &str) -> Result<Vec<Export>, String> {
        self.get("exports", &[("environment", environment), ("define", define), ("class", class)])
    }
}
