//! Replacing the CA, in two steps with any time between them.
//!
//! After the start, both CAs are trusted. A client learns of the new one on its next request, and
//! trades its certificate in. The finish drops the old CA, once every client has been seen with a
//! certificate of the new one: that it was issued does not show that it arrived.

use std::sync::PoisonError;

use cm_api::{Certificate, Code, Expiring};

use super::{AgentCa, Authorities, Authority};
use crate::error::ApiError;
use crate::operator::CallingOperator;

const NAMED_IN_A_REFUSAL: usize = 5;

pub async fn start_rotation(agent_ca: &AgentCa, caller: &CallingOperator) -> Result<(), ApiError> {
    let mut transaction = agent_ca.store.begin().await?;
    let authorities = super::authorities(agent_ca, &mut transaction).await?;
    if authorities.outgoing.is_some() {
        return Err(ApiError::new(Code::Conflict, "a rotation is under way")
            .hint("`cm ca status` shows what it waits for, and `cm ca rotate finish` ends it"));
    }
    let next = Authority::create(&agent_ca.store, agent_ca.settings.ca_lifetime)
        .map_err(|error| ApiError::internal(&error.message))?;
    transaction.record_authority(&next).await?;
    let old = &authorities.current.certificate.name;
    transaction.audit(&caller.name, "ca.start-rotation", old, "").await?;
    transaction.commit().await?;
    super::refresh(agent_ca).await.map_err(|error| ApiError::internal(&error.message))
}

pub async fn finish_rotation(
    agent_ca: &AgentCa,
    caller: &CallingOperator,
    force: bool,
) -> Result<(), ApiError> {
    let mut transaction = agent_ca.store.begin().await?;
    let authorities = super::authorities(agent_ca, &mut transaction).await?;
    let Some(outgoing) = &authorities.outgoing else {
        return Err(ApiError::new(Code::Conflict, "no rotation is under way")
            .hint("`cm ca rotate start` begins one"));
    };
    // Nothing can be issued while the transaction lasts, so the list can only shrink.
    let behind = agent_ca.store.not_moved_to(&authorities.current.certificate.name).await?;
    if !behind.is_empty() && !force {
        let message = format!("the old CA is still needed by {}", list(&behind));
        return Err(ApiError::new(Code::Conflict, message).hint(
            "a node moves in its next run, an operator with `cm operator renew`, and a token \
             expires; --force locks them out",
        ));
    }
    transaction.drop_authority(&outgoing.pem).await?;
    let detail =
        if behind.is_empty() { String::new() } else { format!("without {}", list(&behind)) };
    transaction
        .audit(&caller.name, "ca.finish-rotation", &outgoing.certificate.name, &detail)
        .await?;
    transaction.commit().await?;
    super::refresh(agent_ca).await.map_err(|error| ApiError::internal(&error.message))
}

/// Records that a certificate of the new CA is in use. Outside a rotation it does nothing.
pub async fn note_use(agent_ca: &AgentCa, authorities: &Authorities, certificate: &Certificate) {
    let seen = || authorities.seen.lock().unwrap_or_else(PoisonError::into_inner);
    if authorities.outgoing.is_none()
        || certificate.issuer != authorities.current.certificate.name
        || seen().contains(&certificate.serial)
    {
        return;
    }
    match agent_ca.store.record_use(&certificate.serial).await {
        Ok(()) => drop(seen().insert(certificate.serial.clone())),
        Err(error) => tracing::warn!("cannot record that {} has moved: {error}", certificate.name),
    }
}

pub(super) fn list(holders: &[Expiring]) -> String {
    let named = holders.iter().take(NAMED_IN_A_REFUSAL);
    let named: Vec<_> = named.map(|it| format!("{} {}", it.kind, it.name)).collect();
    match holders.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
