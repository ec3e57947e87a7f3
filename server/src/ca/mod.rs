//! The certificate authority, and who gets a certificate from it.
//!
//! Invariant: a certificate is built from a public key, an approved name and a [`Role`]. Nothing
//! else that a requester sends reaches it, and a node's has no alternative name and is for client
//! use only. The CAs live in the store, their keys sealed, so every server signs with the same ones.
//!
//! [`Role`]: cm_api::Role

mod admin;
mod authorities;
mod authority;
mod claim;
mod credentials;
mod crl;
mod enrolment;
mod nodes;
mod not_yet_valid;
mod operators;
mod puppet;
mod renewal;
mod requests;
mod revocations;
mod rotation;
mod status;
mod tokens;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
pub use authorities::Authorities;
pub use authority::Authority;
use cm_api::{Issued, Labels, Role};
use cm_diagnostic::Diagnostic;
pub use credentials::tls_config;
pub use crl::Crl;
pub use enrolment::{enrol, requested_key};
pub use nodes::{enrolment_of, is_name_in_use, retire_node, revoke_node};
pub use operators::{create_operator, replace_admin, revoke_operator};
pub use renewal::renew;
pub use requests::{clean, sign};
pub use revocations::Revocations;
pub use rotation::{finish_rotation, note_use, start_rotation};
pub use status::{expiring, status, warn_of_expiry};
pub use tokens::create_token;

use crate::context::Context;
use crate::error::ApiError;
use crate::settings::Settings;
use crate::store::{Store, Topic, Transaction};

const DAY: Duration = Duration::from_secs(86_400);
/// The lifetime of servers' and operators' certificates.
const OWN_LIFETIME: Duration = DAY.saturating_mul(365);

/// The CA of nodes, operators and servers, as this server has it in memory.
pub struct AgentCa {
    settings: Arc<Settings>,
    store: Arc<Store>,
    /// Where a client on this host reaches the server.
    local_address: SocketAddr,
    pub authorities: ArcSwap<Authorities>,
    /// The settings of TLS for new connections.
    pub tls: ArcSwap<rustls::ServerConfig>,
    pub crl: Crl,
    pub revocations: Revocations,
}

impl AgentCa {
    pub async fn open(
        settings: Arc<Settings>,
        store: Arc<Store>,
        local_address: SocketAddr,
    ) -> Result<Self, Diagnostic> {
        let opening = format!("cannot open the database {}", settings.storage.database);
        let authorities = Authorities::open(&settings, &store).await?;
        Ok(Self {
            tls: tls_config(&settings, local_address, &authorities)?.into(),
            authorities: Arc::new(authorities).into(),
            crl: Crl::default(),
            revocations: Revocations::load(&store).await.context(opening)?,
            local_address,
            settings,
            store,
        })
    }
}

/// Catches up with the store, and renews this server's own files if they need it.
pub async fn refresh(agent_ca: &AgentCa) -> Result<(), Diagnostic> {
    const READING: &str = "cannot read the CA and its revocations";
    static REFRESHING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _turn = REFRESHING.lock().await;
    agent_ca.revocations.reload(&agent_ca.store).await.context(READING)?;
    let stored = agent_ca.store.authorities().await.context(READING)?;
    let authorities = agent_ca.authorities.load_full().updated(&agent_ca.store, &stored)?;
    agent_ca.authorities.store(authorities.clone());
    agent_ca.tls.store(tls_config(&agent_ca.settings, agent_ca.local_address, &authorities)?);

    let dir = agent_ca.settings.state_dir.join("ca");
    if read(&dir.join("cert.pem"))?.as_ref() != Some(&authorities.pem) {
        cm_system::fs::private_dir(&dir).context("cannot keep a copy of the CA's certificate")?;
        write(&dir.join("cert.pem"), &authorities.pem, 0o644)?;
    }
    admin::renew_config(agent_ca).await
}

/// Follows what other servers revoke, and their steps of a rotation. Never returns.
pub async fn follow(agent_ca: Arc<AgentCa>) {
    let agent_ca = &*agent_ca;
    let catch_up =
        move || async move { refresh(agent_ca).await.map_err(|error| error.message.clone()) };
    agent_ca.store.follow(Topic::Ca, catch_up).await;
}

/// The CAs as the transaction sees them, since another server may just have changed them.
async fn authorities(
    agent_ca: &AgentCa,
    transaction: &mut Transaction,
) -> Result<Arc<Authorities>, ApiError> {
    let stored = transaction.authorities().await?;
    let authorities = agent_ca.authorities.load_full().updated(&agent_ca.store, &stored);
    authorities.map_err(|error| ApiError::internal(&error.message))
}

/// Signs a client's certificate, and records it.
async fn issue(
    agent_ca: &AgentCa,
    transaction: &mut Transaction,
    role: Role,
    name: &str,
    key: &(impl rcgen::PublicKeyData + Sync),
) -> Result<Issued, ApiError> {
    let authorities = authorities(agent_ca, transaction).await?;
    let lifetime =
        if role == Role::Node { agent_ca.settings.certificate_lifetime } else { OWN_LIFETIME };
    let certificate = authorities.current.issue_client(role, name, key, lifetime)?;
    transaction.record_certificate(role, &certificate).await?;
    Ok(Issued { certificate, ca: authorities.pem.clone() })
}

/// The labels as an audit entry shows them.
fn describe(labels: &Labels) -> String {
    labels.iter().map(|(key, value)| format!(" label:{key}={value}")).collect()
}

/// Only a missing file is `None`: no key is ever made anew because a read failed.
fn read(path: &Path) -> Result<Option<String>, Diagnostic> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).context(format_args!("cannot read {}", path.display())),
    }
}

fn write(path: &Path, text: &str, mode: u32) -> Result<(), Diagnostic> {
    cm_system::fs::write(path, text.as_bytes(), mode)
        .context(format_args!("cannot write {}", path.display()))
}

fn new_key() -> Result<rcgen::KeyPair, Diagnostic> {
    rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).context("cannot make a key")
}

fn random<const N: usize>() -> Result<[u8; N], rcgen::Error> {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| rcgen::Error::RingUnspecified)?;
    Ok(bytes)
}
