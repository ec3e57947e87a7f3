//! The node's key, its certificate and the CA that it trusts: `STATE/ssl/{key,cert,ca}.pem`.
//!
//! Invariants: the key is on disk before it is used and the certificate is written last, so a crash
//! never leaves a certificate without its key. A key is replaced only after the server has called
//! it revoked, and a CA never is.

use std::path::{Path, PathBuf};

use cm_catalog::NodeName;
use cm_catalog::api::{Certificate, Code, EnrolRequest, Issued, Token};
use cm_diagnostic::Diagnostic;
use jiff::Timestamp;
use rcgen::{CertificateParams, KeyPair, PublicKeyData};

use super::{Failure, Result};
use crate::client::{Client, Credentials, Trust};

pub struct Identity {
    /// From the certificate, so it does not follow the host's name.
    pub name: NodeName,
    pub certificate: Certificate,
    certificate_pem: String,
    key_pem: String,
    ca_pem: String,
    files: Files,
}

#[derive(Clone)]
struct Files {
    dir: PathBuf,
}

impl Identity {
    /// `None` if the node is not enrolled.
    pub fn load(state_dir: &Path) -> Result<Option<Self>> {
        let files = Files::of(state_dir);
        let Some(certificate_pem) = files.read("cert.pem")? else { return Ok(None) };
        let needed = |name| files.read(name)?.ok_or_else(|| files.damaged(name, "is missing"));
        let (key_pem, ca_pem) = (needed("key.pem")?, needed("ca.pem")?);
        let not_a_certificate = |name| files.damaged(name, "is not a certificate");
        Certificate::from_pem(&ca_pem).map_err(|_| not_a_certificate("ca.pem"))?;
        let certificate =
            Certificate::from_pem(&certificate_pem).map_err(|_| not_a_certificate("cert.pem"))?;
        if files.parse_key(&key_pem)?.subject_public_key_info() != certificate.public_key {
            return Err(files.damaged("key.pem", "is not the key of cert.pem"));
        }
        let name =
            certificate.name.parse().map_err(|_| files.damaged("cert.pem", "names no node"))?;
        Ok(Some(Self { name, certificate, certificate_pem, key_pem, ca_pem, files }))
    }

    /// `client` trusts only the CA that the token names.
    pub fn enrol(
        state_dir: &Path,
        client: &Client,
        token: &Token,
        name: &NodeName,
    ) -> Result<Self> {
        let files = Files::of(state_dir);
        cm_system::fs::private_dir(&files.dir)?;
        let pinned = files.read("ca.pem")?.and_then(|pem| Certificate::from_pem(&pem).ok());
        if pinned.is_some_and(|ca| ca.fingerprint() != token.ca) {
            let dir = files.dir.display();
            return Err(Diagnostic::error(format!("the token is not from the CA in {dir}/ca.pem"))
                .hint(format!("to move this host to another site, remove {dir} first"))
                .into());
        }
        let mut key = match files.read("key.pem")? {
            Some(pem) => files.parse_key(&pem)?,
            None => files.new_key()?,
        };
        let ask = |key: &KeyPair| {
            let csr = CertificateParams::default().serialize_request(key).and_then(|csr| csr.pem());
            let csr =
                csr.map_err(|error| Failure::new(format!("cannot sign a request: {error}")))?;
            let request = EnrolRequest { token: token.expose(), name: name.to_string(), csr };
            Ok::<Issued, Failure>(client.post("/v1/enrol", &request)?)
        };
        let issued = match ask(&key) {
            // The server says this only once it has found the token good.
            Err(failure) if failure.code() == Some(Code::CertificateRevoked) => {
                cm_system::fs::remove(files.dir.join("cert.pem"))?;
                key = files.new_key()?;
                ask(&key)?
            }
            other => other?,
        };
        if !Certificate::from_pem(&issued.ca).is_ok_and(|ca| ca.fingerprint() == token.ca) {
            return Err(client.invalid("its CA is not the token's").into());
        }
        let certificate = checked(client, &issued, name, &key.subject_public_key_info())?;
        files.write("ca.pem", &issued.ca, 0o644)?;
        files.write("cert.pem", &issued.certificate, 0o644)?;
        Ok(Self {
            name: name.clone(),
            certificate,
            certificate_pem: issued.certificate,
            key_pem: key.serialize_pem(),
            ca_pem: issued.ca,
            files,
        })
    }

    pub fn renew_if_due(&self, client: &Client) -> Result<()> {
        if self.certificate.is_due_for_renewal(Timestamp::now()) {
            self.renew(client)
        } else {
            Ok(())
        }
    }

    /// The server gives the present certificate again if it is not due. The key stays, so one file
    /// changes and the pair always matches.
    pub fn renew(&self, client: &Client) -> Result<()> {
        let issued: Issued = client.post("/v1/renew", &())?;
        checked(client, &issued, &self.name, &self.certificate.public_key)?;
        self.files.write("cert.pem", &issued.certificate, 0o644)
    }

    pub fn trust(&self) -> Trust<'_> {
        Trust::Pinned(&self.ca_pem)
    }

    pub fn credentials(&self) -> Credentials<'_> {
        Credentials { certificate: &self.certificate_pem, key: &self.key_pem }
    }

    /// What is wrong, if this host's clock is outside the certificate's validity.
    pub fn out_of_time(&self) -> Option<String> {
        let (now, Certificate { not_before, not_after, .. }) =
            (Timestamp::now(), &self.certificate);
        (now < *not_before || now > *not_after).then(|| {
            format!(
                "the certificate of {} is valid from {not_before} to {not_after}, and this host's \
                 clock says {now:.0}",
                self.name
            )
        })
    }
}

fn checked(client: &Client, issued: &Issued, name: &NodeName, key: &[u8]) -> Result<Certificate> {
    Certificate::from_pem(&issued.certificate)
        .ok()
        .filter(|certificate| certificate.name == name.as_str() && certificate.public_key == key)
        .ok_or_else(|| client.invalid("the certificate is not for this node and its key").into())
}

impl Files {
    fn of(state_dir: &Path) -> Self {
        Self { dir: state_dir.join("ssl") }
    }

    fn read(&self, name: &str) -> Result<Option<String>> {
        let bytes = cm_system::fs::read(self.dir.join(name))?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    fn write(&self, name: &str, pem: &str, mode: u32) -> Result<()> {
        Ok(cm_system::fs::write(self.dir.join(name), pem, mode)?)
    }

    fn parse_key(&self, pem: &str) -> Result<KeyPair> {
        KeyPair::from_pem(pem).map_err(|_| self.damaged("key.pem", "is not a private key"))
    }

    fn new_key(&self) -> Result<KeyPair> {
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
            .map_err(|error| Failure::new(format!("cannot make a key: {error}")))?;
        self.write("key.pem", &key.serialize_pem(), 0o600)?;
        Ok(key)
    }

    fn damaged(&self, name: &str, problem: &str) -> Failure {
        let dir = self.dir.display();
        Diagnostic::error(format!("{dir}/{name} {problem}"))
            .hint(format!(
                "restore it; or run `cm ca revoke` for this node, remove {dir}, and enrol again"
            ))
            .into()
    }
}
