//! Which content a node may fetch.

use cm_api::Code;
use cm_catalog::{Digest, NodeName};

use super::CheckIns;
use crate::ca::enrolment_of;
use crate::environment::assign;
use crate::error::ApiError;

/// The refusal is the same whether or not the content exists, so that a guess confirms nothing.
pub async fn must_be_fetchable(
    check_ins: &CheckIns,
    node: &NodeName,
    digest: Digest,
) -> Result<(), ApiError> {
    if check_ins.store.may_fetch(node, digest).await?
        || is_own_fact_file(check_ins, node, digest).await?
    {
        return Ok(());
    }
    let message = format!("the catalog of {node} does not name the content {digest}");
    Err(ApiError::new(Code::Forbidden, message))
}

/// Whether the content is in the `facts.d` of an environment that the node has or may choose.
async fn is_own_fact_file(
    check_ins: &CheckIns,
    node: &NodeName,
    digest: Digest,
) -> Result<bool, ApiError> {
    let pinned = enrolment_of(&check_ins.store, node).await?.pinned;
    let is_own =
        |name: &String| assign(&check_ins.settings, node, pinned.as_deref(), Some(name)) == name;
    Ok(check_ins.environments.with_fact_file(digest).iter().any(is_own))
}
