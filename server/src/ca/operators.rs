//! Named credentials with a narrow role. So far the only one is `publisher`.

use cm_catalog::api::{Certificate, Code, OperatorCreated, OperatorRequest, Role};
use jiff::Timestamp;

use super::admin::ADMIN;
use super::new_key;
use crate::Server;
use crate::http::Refusal;
use crate::store::IssuedCertificate;

pub async fn create_operator(
    server: &Server,
    request: &OperatorRequest,
) -> Result<OperatorCreated, Refusal> {
    let (name, role) = (&request.name, Role::Publisher);
    if request.role != role.as_str() {
        return Err(Refusal::bad_request("the only role that can be given is `publisher`"));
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
    if transaction.certificates(role, name).await?.iter().any(works) {
        return Err(Refusal::new(Code::NameTaken, format!("{name} already has a credential"))
            .hint(format!("to replace it, first run `cm operator revoke {name}`")));
    }
    let key = new_key().map_err(Refusal::internal)?;
    let certificate = server.authority.issue_client(role, name, &key)?;
    let expires = Certificate::from_pem(&certificate).map_err(Refusal::internal)?.not_after;
    transaction.record_certificate(role, &certificate).await?;
    transaction.commit().await?;
    tracing::info!("made a publisher's credential for {name}");
    Ok(OperatorCreated { certificate, key: key.serialize_pem(), expires })
}

/// Gives the serials that it revoked.
pub async fn revoke_operator(server: &Server, name: &str) -> Result<Vec<String>, Refusal> {
    if !server.store.operators().await?.iter().any(|operator| operator.name == name) {
        return Err(Refusal::new(Code::NotFound, format!("there is no operator {name:?}"))
            .hint("`cm operator list` shows them"));
    }
    let serials = server.revocations.revoke(&server.store, Role::Publisher, name).await?;
    tracing::info!("revoked the operator {name}");
    Ok(serials)
}
