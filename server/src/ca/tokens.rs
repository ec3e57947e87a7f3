//! Making enrolment tokens.

use std::time::Duration;

use cm_api::{Code, Scope, Token, TokenCreated, TokenRequest};
use jiff::Timestamp;

use super::{AgentCa, describe, random};
use crate::error::ApiError;
use crate::operator::CallingOperator;
use crate::store::StoredToken;

pub async fn create_token(
    agent_ca: &AgentCa,
    caller: &CallingOperator,
    mut request: TokenRequest,
) -> Result<TokenCreated, ApiError> {
    if let Some(scope) = caller.scope(&agent_ca.store).await? {
        confine(&mut request, scope)?;
    }
    let mut transaction = agent_ca.store.begin().await?;
    let created = Timestamp::now();
    let expires = created.checked_add(Duration::from_secs(request.ttl_seconds)).ok();
    let Some(expires) = expires.filter(|expires| *expires > created && request.uses > 0) else {
        let message = "a token needs at least one use, and an expiry in the future";
        return Err(ApiError::new(Code::BadRequest, message));
    };
    let authorities = super::authorities(agent_ca, &mut transaction).await?;
    let ca = &authorities.current.certificate;
    let token = Token::new(random()?, ca.fingerprint());
    let TokenRequest { uses, certname, labels, .. } = request;
    let names = certname.as_ref().map_or("*", |glob| glob.as_str());
    let detail = format!("uses={uses} expires={expires:.0}{}", describe(&labels));
    transaction.audit(&caller.name, "token.create", names, &detail).await?;
    let maker = caller.name.clone();
    let stored = StoredToken { uses_left: uses.into(), certname, labels, maker, created, expires };
    transaction.record_token(token.id(), &ca.name, &stored).await?;
    transaction.commit().await?;
    Ok(TokenCreated { token: token.expose(), expires })
}

/// A label of its own choosing could give a node another's classes, and so another's secrets.
fn confine(request: &mut TokenRequest, scope: Scope) -> Result<(), ApiError> {
    let certname = request.certname.get_or_insert_with(|| scope.certname.clone());
    let is_fixed = |(key, value): (&String, &String)| scope.labels.get(key) == Some(value);
    if !scope.certname.covers(certname) || !request.labels.iter().all(is_fixed) {
        let message = format!("this provisioner may make tokens only for {scope}");
        return Err(ApiError::new(Code::Forbidden, message));
    }
    request.labels = scope.labels;
    Ok(())
}
