//! Named credentials, each with one role.

use cm_catalog::api::{Certificate, Code, OperatorCreated, OperatorRequest, Role};
use jiff::Timestamp;

use super::admin::ADMIN;
use super::new_key;
use crate::Server;
use crate::http::{Operator, Refusal};
use crate::store::IssuedCertificate;

pub async fn create_operator(
    server: &Server,
    caller: &Operator,
    request: OperatorRequest,
) -> Result<OperatorCreated, Refusal> {
    let (name, role, scope) = (&request.name, request.role, request.scope.as_ref());
    if !role.is_operators() {
        return Err(Refusal::bad_request(format!("an operator cannot be a {}", role.as_str())));
    }
    if scope.is_some() != (role == Role::Provisioner) {
        return Err(Refusal::bad_request("a provisioner needs a scope, and no other role has one")
            .hint("--certname GLOB and --label K=V give it"));
    }
    let is_valid = name.len() <= 64
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-' | b'@'));
    if !is_valid || name == ADMIN {
        return Err(Refusal::bad_request(
            "an operator's name is up to 64 lower-case letters, digits and `._-@`, and not `admin`",
        ));
    }
    let mut transaction = server.store.begin().await?;
    let works = |it: &IssuedCertificate| {
        it.revoked.is_none() && !it.certificate.is_expired(Timestamp::now())
    };
    if let Some(role) = transaction.role_of(name).await?
        && transaction.certificates(role, name).await?.iter().any(works)
    {
        return Err(Refusal::new(Code::NameTaken, format!("{name} already has a credential"))
            .hint(format!("to replace it, first run `cm operator revoke {name}`")));
    }
    let key = new_key().map_err(Refusal::internal)?;
    let certificate = server.authority.issue_client(role, name, &key)?;
    let expires = Certificate::from_pem(&certificate).map_err(Refusal::internal)?.not_after;
    transaction.record_certificate(role, &certificate).await?;
    transaction.record_operator(name, role, scope).await?;
    let detail = scope.map_or(role.as_str().to_owned(), |scope| format!("provisioner of {scope}"));
    transaction.audit(&caller.name, "operator.create", name, &detail).await?;
    transaction.commit().await?;
    Ok(OperatorCreated { certificate, key: key.serialize_pem(), expires })
}

/// Gives the serials that it revoked.
pub async fn revoke_operator(server: &Server, name: &str) -> Result<Vec<String>, Refusal> {
    let Some(operator) = server.store.operators().await?.into_iter().find(|it| it.name == name)
    else {
        return Err(Refusal::new(Code::NotFound, format!("there is no operator {name:?}"))
            .hint("`cm operator list` shows them"));
    };
    Ok(server.revocations.revoke(&server.store, operator.role, name).await?)
}
