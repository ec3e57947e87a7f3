//! One CA: its key and certificate, and signing with them.

use std::time::{Duration, SystemTime};

use cm_api::{Certificate, Role};
use cm_diagnostic::Diagnostic;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, PublicKeyData, SubjectPublicKeyInfo,
};

use super::{DAY, new_key, random};
use crate::context::Context;
use crate::store::{Store, StoredAuthority};

/// How long before its issue a certificate is valid: enough for a clock in the wrong time zone.
const BACKDATING: Duration = DAY;
const SEALED_AS: &str = "ca key";

pub struct Authority {
    pub pem: String,
    pub certificate: Certificate,
    pub(super) issuer: Issuer<'static, KeyPair>,
}

impl Authority {
    pub(super) fn create(store: &Store, lifetime: Duration) -> Result<StoredAuthority, Diagnostic> {
        const MAKING: &str = "cannot make a CA";
        let key = new_key()?;
        // No two CAs have one name, so that a mix-up reads as an unknown issuer.
        let name = format!("cm CA {:08x}", u32::from_be_bytes(random().context(MAKING)?));
        let pem = ca_params(&name, lifetime).and_then(|it| it.self_signed(&key));
        let sealed_key = store.seal(SEALED_AS, key.serialized_der()).context(MAKING)?;
        Ok(StoredAuthority { pem: pem.context(MAKING)?.pem(), sealed_key })
    }

    pub(super) fn open(store: &Store, stored: &StoredAuthority) -> Result<Self, Diagnostic> {
        const READING: &str = "cannot use the database's CA";
        let certificate = Certificate::from_pem(&stored.pem).context(READING)?;
        let key = store.unseal(SEALED_AS, &stored.sealed_key).context(READING)?;
        let key = KeyPair::try_from(key.as_slice()).context(READING)?;
        // Without this check, whoever can write to the database could have a CA of theirs trusted.
        if key.subject_public_key_info() != certificate.public_key {
            return Err(Diagnostic::error(format!("{READING}: it is not that of its sealed key")));
        }
        let issuer = Issuer::from_ca_cert_pem(&stored.pem, key).context(READING)?;
        Ok(Self { pem: stored.pem.clone(), certificate, issuer })
    }

    /// A node's or an operator's certificate, in PEM.
    pub(super) fn issue_client(
        &self,
        role: Role,
        name: &str,
        key: &impl PublicKeyData,
        lifetime: Duration,
    ) -> Result<String, rcgen::Error> {
        let params = base_params(CertificateParams::default(), name, lifetime)?;
        self.issue(params, role, ExtendedKeyUsagePurpose::ClientAuth, key)
    }

    pub(super) fn issue_server(
        &self,
        names: Vec<String>,
        key: &KeyPair,
        lifetime: Duration,
    ) -> Result<String, rcgen::Error> {
        let params = base_params(CertificateParams::new(names)?, "cm server", lifetime)?;
        self.issue(params, Role::Server, ExtendedKeyUsagePurpose::ServerAuth, key)
    }

    /// Cross-signs the `older` CA, so that a client that knows only this one trusts the servers.
    pub(super) fn cross_sign(
        &self,
        older: &Self,
        lifetime: Duration,
    ) -> Result<Vec<u8>, rcgen::Error> {
        let key = SubjectPublicKeyInfo::from_der(&older.certificate.public_key)?;
        let mut params = ca_params(&older.certificate.name, lifetime)?;
        params.use_authority_key_identifier_extension = true;
        Ok(params.signed_by(&key, &self.issuer)?.der().to_vec())
    }

    fn issue(
        &self,
        mut params: CertificateParams,
        role: Role,
        usage: ExtendedKeyUsagePurpose,
        key: &impl PublicKeyData,
    ) -> Result<String, rcgen::Error> {
        params.distinguished_name.push(DnType::OrganizationalUnitName, role.as_str());
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![usage];
        params.use_authority_key_identifier_extension = true;
        Ok(params.signed_by(key, &self.issuer)?.pem())
    }
}

fn ca_params(name: &str, lifetime: Duration) -> Result<CertificateParams, rcgen::Error> {
    let mut params = base_params(CertificateParams::default(), name, lifetime)?;
    // The only CA that it ever signs is its predecessor.
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(1));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    Ok(params)
}

fn base_params(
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
