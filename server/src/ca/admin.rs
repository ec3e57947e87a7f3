//! `STATE/admin.yaml`: an admin's certificate, its key, and where the server is. Each server has
//! its own.

use cm_api::{AdminConfig, Certificate, Code, Role};
use cm_diagnostic::Diagnostic;
use jiff::Timestamp;

use super::{AgentCa, new_key, read, renewal, write};
use crate::context::Context;
use crate::error::ApiError;

pub(super) const ADMIN: &str = "admin";
const ISSUING: &str = "cannot issue the certificate of admin.yaml";

/// Writes the file only if it is missing, wrong or due for renewal.
pub(super) async fn renew_config(agent_ca: &AgentCa) -> Result<(), Diagnostic> {
    let path = agent_ca.settings.state_dir.join("admin.yaml");
    let found = read(&path)?.and_then(|text| serde_yaml::from_str::<AdminConfig>(&text).ok());
    let (certificate, key) = credentials(agent_ca, found.as_ref())
        .await
        .map_err(|refusal| refusal.0.message)
        .context(ISSUING)?;
    let config = AdminConfig {
        version: AdminConfig::VERSION,
        server: format!("https://{}", agent_ca.local_address),
        ca: agent_ca.authorities.load().pem.clone(),
        certificate,
        key,
    };
    if found.as_ref() == Some(&config) {
        return Ok(());
    }
    write(&path, &serde_yaml::to_string(&config).context(ISSUING)?, 0o600)
}

async fn credentials(
    agent_ca: &AgentCa,
    found: Option<&AdminConfig>,
) -> Result<(String, String), ApiError> {
    if let Some(old) = found
        && let Ok(certificate) = Certificate::from_pem(&old.certificate)
        && !agent_ca.revocations.covers(&certificate)
        && agent_ca.revocations.is_on_record(&agent_ca.store, Role::Admin, &certificate).await?
    {
        if !agent_ca.authorities.load().bundle.would_renew(&certificate, Timestamp::now()) {
            return Ok((old.certificate.clone(), old.key.clone()));
        }
        match renewal::renew(agent_ca, Role::Admin, &certificate).await {
            Ok(issued) => return Ok((issued.certificate, old.key.clone())),
            Err(refusal) if refusal.0.code == Code::CertificateRevoked => {}
            Err(refusal) => return Err(refusal),
        }
    }
    let key = new_key().map_err(ApiError::internal)?;
    let mut transaction = agent_ca.store.begin().await?;
    let issued = super::issue(agent_ca, &mut transaction, Role::Admin, ADMIN, &key).await?;
    transaction.commit().await?;
    Ok((issued.certificate, key.serialize_pem()))
}
