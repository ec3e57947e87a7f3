//! An operator who calls the server, and the nodes that its role lets it act on.

use std::sync::Arc;

use cm_api::{Certificate, Code, Role, Scope};
use cm_catalog::NodeName;

use crate::error::ApiError;
use crate::store::Store;

/// A person or a program with any of the operators' roles.
pub struct CallingOperator {
    pub name: String,
    pub role: Role,
    pub certificate: Arc<Certificate>,
}

impl CallingOperator {
    /// The bounds of a provisioner. Other roles have none.
    pub async fn scope(&self, store: &Store) -> Result<Option<Scope>, ApiError> {
        if self.role != Role::Provisioner {
            return Ok(None);
        }
        let unknown = format!("the server's database does not know {}", self.name);
        let scope = store.scope(&self.name).await?;
        scope.map(Some).ok_or_else(|| ApiError::new(Code::Forbidden, unknown))
    }

    /// Refuses a provisioner's request about a node that is outside its names, or that lacks one of
    /// its labels.
    pub async fn must_reach(&self, store: &Store, node: &NodeName) -> Result<(), ApiError> {
        let Some(scope) = self.scope(store).await? else { return Ok(()) };
        let enrolment = store.enrolment(node).await?;
        if scope.certname.matches(node) && enrolment.is_none_or(|it| scope.is_among(&it.labels)) {
            return Ok(());
        }
        let message = format!("{} may act only on {scope}, and not on {node}", self.name);
        Err(ApiError::new(Code::Forbidden, message))
    }
}
