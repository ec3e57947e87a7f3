//! A new certificate for a key that already has one.

use cm_api::{Certificate, Issued, Role};
use jiff::Timestamp;
use rcgen::SubjectPublicKeyInfo;

use super::AgentCa;
use crate::error::ApiError;

/// If the key already has a certificate that needs no renewal, that one is given. So asking twice
/// is harmless.
pub async fn renew(
    agent_ca: &AgentCa,
    role: Role,
    presented: &Certificate,
) -> Result<Issued, ApiError> {
    let mut transaction = agent_ca.store.begin().await?;
    let mut history = transaction.certificates(role, &presented.name).await?;
    history.retain(|issued| issued.certificate.public_key == presented.public_key);
    // A revocation may have been committed since the request was let in. And a certificate that
    // was forged with a stolen CA key must not earn one of the next CA.
    if history.is_empty() || history.iter().any(|issued| issued.revoked.is_some()) {
        return Err(ApiError::revoked(presented));
    }
    let authorities = super::authorities(agent_ca, &mut transaction).await?;
    let now = Timestamp::now();
    let fresh =
        history.into_iter().find(|it| !authorities.bundle.would_renew(&it.certificate, now));
    if let Some(fresh) = fresh {
        return Ok(Issued { certificate: fresh.pem, ca: authorities.pem.clone() });
    }
    let key = SubjectPublicKeyInfo::from_der(&presented.public_key)?;
    let issued = super::issue(agent_ca, &mut transaction, role, &presented.name, &key).await?;
    transaction.commit().await?;
    tracing::info!("renewed the certificate of {}", presented.name);
    Ok(issued)
}
