//! The CA's own key and certificate, and signing with them.

use std::path::Path;
use std::time::{Duration, SystemTime};

use aws_lc_rs::hmac;
use cm_catalog::api::{Certificate, Role};
use cm_diagnostic::Diagnostic;
use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, PublicKeyData,
};

use super::{new_key, random, read, write};
use crate::Context;
use crate::settings::Settings;
use crate::store::Store;

const DAY: Duration = Duration::from_secs(86_400);
/// Enough for a clock that was set to the wrong time zone.
const BACKDATING: Duration = DAY;
const CA_LIFETIME_DAYS: u32 = 20 * 365;
/// Of the server's certificate and that of admin.yaml.
const OWN_LIFETIME_DAYS: u32 = 365;
const CA_WARNING_DAYS: u32 = 365;

pub struct Authority {
    pub pem: String,
    pub certificate: Certificate,
    issuer: Issuer<'static, KeyPair>,
    revision_key: hmac::Key,
    node_lifetime: Duration,
}

impl Authority {
    /// Makes a CA only if neither the state directory nor the database knows of one.
    pub async fn open(settings: &Settings, store: &Store) -> Result<Self, Diagnostic> {
        let dir = settings.state_dir.join("ca");
        let recorded = store.authority().await.context("cannot read the database")?;
        let restore = format!("restore {} from a backup", dir.display());
        let (pem, key) = match (read(&dir.join("cert.pem"))?, read(&dir.join("key.pem"))?) {
            (Some(pem), Some(key)) => (pem, key),
            // A key alone is a first start that was cut short.
            (None, key) if recorded.is_none() => create(&dir, key)?,
            _ => {
                let message =
                    format!("the CA's key or certificate is missing from {}", dir.display());
                return Err(Diagnostic::error(message)
                    .note("a new CA would lock out every enrolled node, so none was made")
                    .hint(restore));
            }
        };
        let reading = format!("cannot use the CA in {}", dir.display());
        let certificate = Certificate::from_pem(&pem).context(&reading)?;
        let key = KeyPair::from_pem(&key).context(&reading)?;
        if key.subject_public_key_info() != certificate.public_key {
            let message = format!("{reading}: key.pem is not the key of cert.pem");
            return Err(Diagnostic::error(message).hint(restore));
        }
        match recorded {
            None => store.record_authority(certificate.fingerprint()).await.context(&reading)?,
            Some(fingerprint) if fingerprint == certificate.fingerprint() => {}
            Some(fingerprint) => {
                let message = format!("{reading}: the database belongs to the CA {fingerprint}");
                return Err(Diagnostic::error(message).hint(restore));
            }
        }
        let revision_key = hmac::Key::new(hmac::HMAC_SHA256, key.serialized_der());
        let issuer = Issuer::from_ca_cert_pem(&pem, key).context(&reading)?;
        Ok(Self {
            pem,
            certificate,
            issuer,
            revision_key,
            node_lifetime: settings.certificate_lifetime,
        })
    }

    /// A node's or an operator's certificate, in PEM.
    pub(super) fn issue_client(
        &self,
        role: Role,
        name: &str,
        key: &impl PublicKeyData,
    ) -> Result<String, rcgen::Error> {
        let params = CertificateParams::default();
        self.issue(params, role, name, ExtendedKeyUsagePurpose::ClientAuth, key)
    }

    pub(super) fn issue_server(
        &self,
        names: Vec<String>,
        key: &KeyPair,
    ) -> Result<String, rcgen::Error> {
        let params = CertificateParams::new(names)?;
        self.issue(params, Role::Server, "cm server", ExtendedKeyUsagePurpose::ServerAuth, key)
    }

    fn issue(
        &self,
        params: CertificateParams,
        role: Role,
        name: &str,
        usage: ExtendedKeyUsagePurpose,
        key: &impl PublicKeyData,
    ) -> Result<String, rcgen::Error> {
        let lifetime =
            if role == Role::Node { self.node_lifetime } else { DAY * OWN_LIFETIME_DAYS };
        let mut params = named(params, name, lifetime)?;
        params.distinguished_name.push(DnType::OrganizationalUnitName, role.as_str());
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![usage];
        params.use_authority_key_identifier_extension = true;
        Ok(params.signed_by(key, &self.issuer)?.pem())
    }

    /// The name under which a revision is shown and stored. The repo's plain digest covers its
    /// secrets, and so would confirm a guess at one.
    pub fn name_revision(&self, digest: &str) -> String {
        let tag = hmac::sign(&self.revision_key, format!("revision {digest}").as_bytes());
        tag.as_ref().iter().take(6).map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn warn_of_expiry(&self) {
        if self.certificate.is_expired(Timestamp::now() + DAY * CA_WARNING_DAYS) {
            tracing::warn!("the CA's certificate expires at {}", self.certificate.not_after);
        }
    }
}

fn named(
    mut params: CertificateParams,
    name: &str,
    lifetime: Duration,
) -> Result<CertificateParams, rcgen::Error> {
    let now = SystemTime::now();
    params.not_before = (now - BACKDATING).into();
    params.not_after = (now + lifetime).into();
    params.serial_number = Some(random::<16>()?.to_vec().into());
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    Ok(params)
}

fn create(dir: &Path, key: Option<String>) -> Result<(String, String), Diagnostic> {
    const MAKING: &str = "cannot make the CA";
    cm_system::fs::private_dir(dir).context(MAKING)?;
    let key = match key {
        Some(pem) => KeyPair::from_pem(&pem).context(MAKING)?,
        None => new_key()?,
    };
    // Two sites' CAs get different names, so that a mix-up reads as an unknown issuer.
    let name = format!("cm CA {:08x}", u32::from_be_bytes(random().context(MAKING)?));
    let mut params =
        named(CertificateParams::default(), &name, DAY * CA_LIFETIME_DAYS).context(MAKING)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    let pem = params.self_signed(&key).context(MAKING)?.pem();
    write(&dir.join("key.pem"), &key.serialize_pem(), 0o600)?;
    write(&dir.join("cert.pem"), &pem, 0o644)?;
    tracing::info!("made a new CA in {}", dir.display());
    Ok((pem, key.serialize_pem()))
}
