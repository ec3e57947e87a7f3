//! Named credentials, each with one role.

use cm_api::{Certificate, Code, Issued, OperatorCreated, OperatorRequest, Role};
use jiff::Timestamp;

use super::admin::ADMIN;
use super::{AgentCa, new_key};
use crate::error::ApiError;
use crate::operator::CallingOperator;
use crate::store::IssuedCertificate;

pub async fn create_operator(
    agent_ca: &AgentCa,
    caller: &CallingOperator,
    request: OperatorRequest,
) -> Result<OperatorCreated, ApiError> {
    let (name, role, scope) = (&request.name, request.role, request.scope.as_ref());
    if !role.is_operators() {
        return Err(ApiError::bad_request(format!("an operator cannot be a {}", role.as_str())));
    }
    if scope.is_some() != (role == Role::Provisioner) {
        return Err(ApiError::bad_request(
            "a provisioner needs a scope, and no other role has one",
        )
        .hint("--certname GLOB and --label K=V give it"));
    }
    let is_valid = name.len() <= 64
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-' | b'@'));
    if !is_valid || name == ADMIN {
        return Err(ApiError::bad_request(
            "an operator's name is up to 64 lower-case letters, digits and `._-@`, and not `admin`",
        ));
    }
    let mut transaction = agent_ca.store.begin().await?;
    let works = |it: &IssuedCertificate| {
        it.revoked.is_none() && !it.certificate.is_expired(Timestamp::now())
    };
    if let Some(role) = transaction.role_of(name).await?
        && transaction.certificates(role, name).await?.iter().any(works)
    {
        return Err(ApiError::new(Code::NameTaken, format!("{name} already has a credential"))
            .hint(format!("to replace it, first run `cm operator revoke {name}`")));
    }
    // An expired credential of the same name is revoked, so that none stays on record under its old
    // role.
    if let Some(old) = transaction.role_of(name).await? {
        transaction.revoke(old, name).await?;
    }
    let key = new_key().map_err(ApiError::internal)?;
    let Issued { certificate, ca } =
        super::issue(agent_ca, &mut transaction, role, name, &key).await?;
    let expires = Certificate::from_pem(&certificate).map_err(ApiError::internal)?.not_after;
    transaction.record_operator(name, role, scope).await?;
    let detail = scope.map_or(role.as_str().to_owned(), |scope| format!("provisioner of {scope}"));
    transaction.audit(&caller.name, "operator.create", name, &detail).await?;
    transaction.commit().await?;
    Ok(OperatorCreated { certificate, key: key.serialize_pem(), ca, expires })
}

/// Gives the serials that it revoked.
pub async fn revoke_operator(
    agent_ca: &AgentCa,
    caller: &CallingOperator,
    name: &str,
) -> Result<Vec<String>, ApiError> {
    let operators = agent_ca.store.operators().await?;
    let Some(operator) = operators.iter().find(|it| it.name == name) else {
        return Err(ApiError::new(Code::NotFound, format!("there is no operator {name:?}"))
            .hint("`cm operator list` shows them"));
    };
    revoke(agent_ca, caller, operator.role, name).await
}

/// Revokes every copy of every server's admin.yaml. Each server then writes a new one.
pub async fn replace_admin(
    agent_ca: &AgentCa,
    caller: &CallingOperator,
) -> Result<Vec<String>, ApiError> {
    let serials = revoke(agent_ca, caller, Role::Admin, ADMIN).await?;
    super::refresh(agent_ca).await.map_err(|error| ApiError::internal(&error.message))?;
    Ok(serials)
}

async fn revoke(
    agent_ca: &AgentCa,
    caller: &CallingOperator,
    role: Role,
    name: &str,
) -> Result<Vec<String>, ApiError> {
    let mut transaction = agent_ca.store.begin().await?;
    let serials = transaction.revoke(role, name).await?;
    transaction.audit(&caller.name, "operator.revoke", name, "").await?;
    transaction.commit().await?;
    agent_ca.revocations.reload(&agent_ca.store).await?;
    Ok(serials)
}
