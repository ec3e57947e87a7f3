//! Enrolled nodes: knowing one, and locking one out.

use cm_api::{Code, Retired, Role};
use cm_catalog::NodeName;

use super::AgentCa;
use crate::error::ApiError;
use crate::operator::CallingOperator;
use crate::store::{Enrolment, Store};

/// Refuses a node that has a certificate and no enrolment. Without its labels it would silently get
/// another catalog.
pub async fn enrolment_of(store: &Store, name: &NodeName) -> Result<Enrolment, ApiError> {
    store.enrolment(name).await?.ok_or_else(|| {
        ApiError::new(Code::Forbidden, format!("the server's database does not know {name}"))
            .hint("restore the database, or delete the node's ssl/cert.pem and give it a new token")
    })
}

/// Whether the name has a certificate that is not revoked.
pub async fn is_name_in_use(
    agent_ca: &AgentCa,
    caller: &CallingOperator,
    name: &NodeName,
) -> Result<bool, ApiError> {
    caller.must_reach(&agent_ca.store, name).await?;
    Ok(agent_ca.store.is_certified(name).await?)
}

/// Gives the serials that it revoked.
pub async fn revoke_node(
    agent_ca: &AgentCa,
    caller: &CallingOperator,
    name: &NodeName,
) -> Result<Vec<String>, ApiError> {
    let mut transaction = agent_ca.store.begin().await?;
    let serials = transaction.revoke(Role::Node, name.as_str()).await?;
    transaction.audit(&caller.name, "node.revoke", name.as_str(), "").await?;
    transaction.commit().await?;
    agent_ca.revocations.reload(&agent_ca.store).await?;
    Ok(serials)
}

/// Revokes the node, and withdraws all that other nodes see of it.
pub async fn retire_node(
    agent_ca: &AgentCa,
    caller: &CallingOperator,
    name: &NodeName,
) -> Result<Retired, ApiError> {
    caller.must_reach(&agent_ca.store, name).await?;
    let mut transaction = agent_ca.store.begin().await?;
    let exports = transaction.retire(name).await?.ok_or_else(|| ApiError::no_such_node(name))?;
    let serials = transaction.revoke(Role::Node, name.as_str()).await?;
    transaction.audit(&caller.name, "node.retire", name.as_str(), "").await?;
    transaction.commit().await?;
    agent_ca.revocations.reload(&agent_ca.store).await?;
    Ok(Retired { serials, exports })
}
