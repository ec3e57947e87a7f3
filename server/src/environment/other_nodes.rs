//! Answers a compile's questions about other nodes from the store.

use std::sync::{Arc, OnceLock};

use cm_api::{Export, Neighbour, NodeClass};
use cm_compiler::OtherNodes;
use tokio::runtime::Handle;

use super::Environments;
use crate::store;

/// The view of one compile, whose thread may block.
pub struct StoredNodes {
    environments: Arc<Environments>,
    runtime: Handle,
    failure: OnceLock<Arc<store::Error>>,
}

impl StoredNodes {
    pub fn new(environments: &Arc<Environments>) -> Arc<Self> {
        let (environments, runtime) = (environments.clone(), Handle::current());
        Arc::new(Self { environments, runtime, failure: OnceLock::new() })
    }

    /// Fails if the store failed during the compile. That is worth a retry, unlike the compile's
    /// own errors.
    pub fn check(&self) -> store::Result<()> {
        self.failure.get().map_or(Ok(()), |error| Err(store::Error::Batch(error.clone())))
    }

    fn wait<T>(&self, query: impl Future<Output = store::Result<T>>) -> Result<T, String> {
        self.runtime.block_on(query).map_err(|error| {
            if let store::Error::TooMuch(message) = error {
                return message;
            }
            self.failure.get_or_init(|| Arc::new(error));
            "the server's database is failing".to_owned()
        })
    }
}

impl OtherNodes for StoredNodes {
    fn nodes(&self, environment: &str, class: Option<&str>) -> Result<Vec<Arc<Neighbour>>, String> {
        let nodes = self.wait(self.environments.store.neighbours(environment, class))?;
        Ok(nodes.into_iter().map(Arc::new).collect())
    }

    fn classes(&self, environment: &str, class: Option<&str>) -> Result<Vec<NodeClass>, String> {
        self.wait(self.environments.store.classes(environment, class))
    }

    fn exports(
        &self,
        environment: &str,
        define: &str,
        class: Option<&str>,
    ) -> Result<Vec<Export>, String> {
        self.wait(self.environments.store.exports(environment, define, class))
    }
}
