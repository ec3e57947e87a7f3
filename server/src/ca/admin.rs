//! `STATE/admin.yaml`: the operator's certificate, its key, and where the server is.

use cm_catalog::api::{AdminConfig, Role};
use cm_diagnostic::Diagnostic;
use tokio::sync::Mutex;

use super::credentials::is_current;
use super::{new_key, read, write};
use crate::{Context, Server};

pub(super) const ADMIN: &str = "admin";
const ISSUING: &str = "cannot issue the certificate of admin.yaml";

/// Revokes every copy, and writes a new one. Gives the serials that it revoked.
pub async fn replace_admin_config(server: &Server) -> Result<Vec<String>, Diagnostic> {
    let revoking = server.revocations.revoke(&server.store, Role::Admin, ADMIN);
    let serials = revoking.await.context("cannot revoke admin.yaml")?;
    renew_admin_config(server).await?;
    tracing::info!("revoked every copy of admin.yaml, and wrote a new one");
    Ok(serials)
}

/// Writes only if the file is missing, wrong or due.
pub async fn renew_admin_config(server: &Server) -> Result<(), Diagnostic> {
    static WRITING: Mutex<()> = Mutex::const_new(());
    let _turn = WRITING.lock().await;
    let path = server.settings.state_dir.join("admin.yaml");
    let found = read(&path)?.and_then(|text| serde_yaml::from_str::<AdminConfig>(&text).ok());
    let (certificate, key) = match &found {
        Some(old) if is_current(&old.certificate, server) => {
            (old.certificate.clone(), old.key.clone())
        }
        _ => issue(server).await?,
    };
    let config = AdminConfig {
        version: AdminConfig::VERSION,
        server: format!("https://{}", server.local_address),
        ca: server.authority.pem.clone(),
        certificate,
        key,
    };
    if found.as_ref() == Some(&config) {
        return Ok(());
    }
    write(&path, &serde_yaml::to_string(&config).context(ISSUING)?, 0o600)
}

async fn issue(server: &Server) -> Result<(String, String), Diagnostic> {
    let key = new_key()?;
    let pem = server.authority.issue_client(Role::Admin, ADMIN, &key).context(ISSUING)?;
    let mut transaction = server.store.begin().await.context(ISSUING)?;
    transaction.record_certificate(Role::Admin, &pem).await.context(ISSUING)?;
    transaction.commit().await.context(ISSUING)?;
    Ok((pem, key.serialize_pem()))
}
