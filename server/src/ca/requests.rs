//! Enrolment without a token: a key waits until an operator signs it.
//!
//! Invariant: a key never replaces another. Each key that asks for a name is listed by itself.

use cm_api::{Approval, Certificate, CleanRequest, Cleaned, Code, KeyState, NodeKey, Role};
use cm_catalog::NodeName;

use super::claim::Claim;
use super::{AgentCa, describe};
use crate::error::ApiError;
use crate::operator::CallingOperator;
use crate::store::Transaction;

const SEE_THE_LIST: &str = "`cm ca list` shows the requests";

/// Records the request, and gives the answer to it, which is never a certificate.
pub(super) async fn queue(
    agent_ca: &AgentCa,
    mut transaction: Transaction,
    claim: &Claim,
) -> Result<ApiError, ApiError> {
    let (name, limit) = (&claim.name, agent_ca.settings.max_pending_requests);
    claim.must_not_be_revoked()?;
    let keys = transaction.requested_keys(name).await?;
    if !keys.contains(&claim.key) {
        if transaction.count_requests().await? >= i64::from(limit) {
            let message = match limit {
                0 => "this server takes no request without a token".to_owned(),
                _ => format!("this server has no room for another request: it keeps {limit}"),
            };
            return Err(
                ApiError::new(Code::Forbidden, message).hint("`cm token create` makes a token")
            );
        }
        transaction.record_request(name, &claim.key).await?;
        transaction.commit().await?;
        tracing::info!("{name} asks for a certificate, with the key {}", claim.fingerprint());
    }
    claim.must_be_the_only_key()?;
    let rival = keys.iter().any(|key| *key != claim.key);
    let message = format!(
        "{name} waits to be signed{}",
        if rival { ", and another key asks for that name too" } else { "" }
    );
    Ok(ApiError::new(Code::AwaitingSignature, message))
}

pub async fn sign(
    agent_ca: &AgentCa,
    caller: &CallingOperator,
    name: NodeName,
    approval: Approval,
) -> Result<NodeKey, ApiError> {
    let mut transaction = agent_ca.store.begin().await?;
    let mut keys = transaction.requested_keys(&name).await?;
    keys.retain(|key| approval.fingerprint.is_none_or(|it| it == cm_catalog::Digest::of(key)));
    let Some(key) = keys.pop() else {
        return Err(no_request(&name, approval.fingerprint.is_some()));
    };
    if !keys.is_empty() {
        let message = format!("{} keys ask for the name {name}", keys.len() + 1);
        return Err(ApiError::new(Code::NameTaken, message)
            .hint("give --fingerprint, with the one that `cm-agent enrol` prints on the host"));
    }
    let claim = Claim::of(&mut transaction, name, key).await?;
    let issued = claim.grant(agent_ca, &mut transaction, &approval.labels).await?;
    let expires = Certificate::from_pem(&issued.certificate).map_err(ApiError::internal)?.not_after;
    let fingerprint = claim.fingerprint();
    let detail = format!("key={fingerprint}{}", describe(&approval.labels));
    transaction.audit(&caller.name, "node.sign", claim.name.as_str(), &detail).await?;
    transaction.commit().await?;
    Ok(NodeKey {
        name: claim.name,
        state: KeyState::Signed,
        fingerprint,
        since: jiff::Timestamp::now(),
        expires: Some(expires),
    })
}

pub async fn clean(
    agent_ca: &AgentCa,
    caller: &CallingOperator,
    name: &NodeName,
    CleanRequest { fingerprint }: CleanRequest,
) -> Result<Cleaned, ApiError> {
    let mut transaction = agent_ca.store.begin().await?;
    let requests = transaction.drop_requests(name, fingerprint).await?;
    let serials = match fingerprint {
        Some(_) => Vec::new(),
        None => transaction.revoke(Role::Node, name.as_str()).await?,
    };
    if requests == 0 && serials.is_empty() {
        return Err(no_request(name, fingerprint.is_some()));
    }
    let detail = format!("requests={requests} revoked={}", serials.len());
    transaction.audit(&caller.name, "node.clean", name.as_str(), &detail).await?;
    transaction.commit().await?;
    agent_ca.revocations.reload(&agent_ca.store).await?;
    Ok(Cleaned { requests, serials })
}

fn no_request(name: &NodeName, by_fingerprint: bool) -> ApiError {
    let key = if by_fingerprint { "key with that fingerprint" } else { "key" };
    ApiError::new(Code::NotFound, format!("no {key} asks for the name {name}")).hint(SEE_THE_LIST)
}
