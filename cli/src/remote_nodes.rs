//! Asks the server about other nodes, for a compile on this host.

use std::sync::{Arc, OnceLock};

use cm_api::{Export, Neighbour, NodeClass};
use cm_client::Admin;
use cm_compiler::OtherNodes;

use crate::failure::Outcome;
use crate::server::ServerArgs;

/// The server is contacted only if a compile asks about other nodes.
pub struct RemoteNodes {
    server: ServerArgs,
    admin: OnceLock<Outcome<Admin>>,
}

impl RemoteNodes {
    pub fn new(server: &ServerArgs) -> Self {
        Self { server: server.clone(), admin: OnceLock::new() }
    }

    fn admin(&self) -> Result<&Admin, String> {
        self.admin.get_or_init(|| self.server.connect()).as_ref().map_err(ToString::to_string)
    }
}

impl OtherNodes for RemoteNodes {
    fn nodes(&self, environment: &str, class: Option<&str>) -> Result<Vec<Arc<Neighbour>>, String> {
        let nodes = self.admin()?.published_nodes(environment, class);
        Ok(nodes.map_err(|error| error.to_string())?.into_iter().map(Arc::new).collect())
    }

    fn classes(&self, environment: &str, class: Option<&str>) -> Result<Vec<NodeClass>, String> {
        self.admin()?.published_classes(environment, class).map_err(|error| error.to_string())
    }

    fn exports(
        &self,
        environment: &str,
        define: &str,
        class: Option<&str>,
    ) -> Result<Vec<Export>, String> {
        let exports = self.admin()?.published_exports(environment, define, class);
        exports.map_err(|error| error.to_string())
    }
}
