//! The node's key, its certificate and the CA that it trusts: `STATE/ssl/{key,cert,ca}.pem`.
//!
//! Invariants: the key is on disk before it is used and the certificate is written last, so a crash
//! never leaves a certificate without its key. A key is replaced only after the server has called
//! it revoked, and the CAs only at the request of a server that one of them vouches for.

use std::path::{Path, PathBuf};

use cm_api::{Bundle, Certificate, Code, Issued};
use cm_catalog::{Digest, NodeName};
use cm_client::{Client, Credentials, Trust};
use cm_diagnostic::Diagnostic;
use jiff::Timestamp;
use rcgen::{CertificateParams, KeyPair, PublicKeyData};

use super::{EnrolMethod, Failure, Result};

pub struct NodeIdentity {
    /// The name in the certificate, which does not follow the host's name.
    pub name: NodeName,
    pub certificate: Certificate,
    certificate_pem: String,
    key_pem: String,
    ca_pem: String,
    cas: Bundle,
    files: IdentityFiles,
}

#[derive(Clone)]
struct IdentityFiles {
    dir: PathBuf,
}

impl NodeIdentity {
    /// Gives `None` if the node is not enrolled.
    pub fn load(state_dir: &Path) -> Result<Option<Self>> {
        let files = IdentityFiles::of(state_dir);
        let Some(certificate_pem) = files.read("cert.pem")? else { return Ok(None) };
        let needed = |name| files.read(name)?.ok_or_else(|| files.damaged(name, "is missing"));
        let (key_pem, ca_pem) = (needed("key.pem")?, needed("ca.pem")?);
        let not_a_certificate = |name| files.damaged(name, "is not a certificate");
        let cas = Bundle::from_pem(&ca_pem).map_err(|_| not_a_certificate("ca.pem"))?;
        let certificate =
            Certificate::from_pem(&certificate_pem).map_err(|_| not_a_certificate("cert.pem"))?;
        if files.parse_key(&key_pem)?.subject_public_key_info() != certificate.public_key {
            return Err(files.damaged("key.pem", "is not the key of cert.pem"));
        }
        let name =
            certificate.name.parse().map_err(|_| files.damaged("cert.pem", "names no node"))?;
        Ok(Some(Self { name, certificate, certificate_pem, key_pem, ca_pem, cas, files }))
    }

    /// Enrols the node. `client` trusts only the CA that `admission` names.
    pub fn enrol(
        state_dir: &Path,
        client: &Client,
        admission: EnrolMethod,
        name: &NodeName,
    ) -> Result<Self> {
        let files = IdentityFiles::of(state_dir);
        cm_system::fs::private_dir(&files.dir)?;
        let pinned = files.read("ca.pem")?.and_then(|pem| Bundle::from_pem(&pem).ok());
        if pinned.is_some_and(|cas| !cas.has(admission.ca())) {
            let dir = files.dir.display();
            let message =
                format!("the token or fingerprint names another CA than the one in {dir}/ca.pem");
            return Err(Diagnostic::error(message)
                .hint(format!("if the site has a new CA, remove ca.pem and cert.pem from {dir}; to move this host to another site, remove all of it"))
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
            client.post::<Issued>("/v1/enrol", &admission.request(name, csr)?).map_err(|error| {
                let (failure, key) =
                    (Failure::from(error), Digest::of(key.subject_public_key_info()));
                if failure.code() != Some(Code::AwaitingSignature) {
                    return failure;
                }
                let hint = format!("run `cm ca sign {name} --fingerprint {key}` as an operator");
                failure.amend(|error| error.hint(hint))
            })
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
        if !Bundle::from_pem(&issued.ca).is_ok_and(|cas| cas.has(admission.ca())) {
            return Err(client.invalid("its CA is not the one that was asked for").into());
        }
        Self::keep(files, client, issued, name, &key)
    }

    /// Whether the certificate or the CAs need renewing. `servers_cas` is the digest of the CAs
    /// that the server says to trust.
    pub fn is_outdated(&self, servers_cas: Option<Digest>) -> bool {
        self.cas.would_renew(&self.certificate, Timestamp::now())
            || servers_cas.is_some_and(|theirs| theirs != self.cas.digest())
    }

    /// The server gives the present certificate again if it needs no renewal. The key stays, so
    /// the pair always matches.
    pub fn renew(&self, client: &Client) -> Result<Self> {
        let issued = client.post("/v1/renew", &())?;
        let key = self.files.parse_key(&self.key_pem)?;
        Self::keep(self.files.clone(), client, issued, &self.name, &key)
    }

    /// The CAs are written first, so a node that shows a certificate also trusts its CA.
    fn keep(
        files: IdentityFiles,
        client: &Client,
        issued: Issued,
        name: &NodeName,
        key: &KeyPair,
    ) -> Result<Self> {
        let Issued { certificate: certificate_pem, ca: ca_pem } = issued;
        let certificate = Certificate::from_pem(&certificate_pem)
            .ok()
            .filter(|it| it.name == name.as_str() && it.public_key == key.subject_public_key_info())
            .ok_or_else(|| client.invalid("the certificate is not for this node and its key"))?;
        let cas = Bundle::from_pem(&ca_pem)
            .ok()
            .filter(|cas| cas.certificates().iter().any(|ca| ca.name == certificate.issuer))
            .ok_or_else(|| client.invalid("the certificate comes without its CA"))?;
        files.write("ca.pem", &ca_pem, 0o644)?;
        files.write("cert.pem", &certificate_pem, 0o644)?;
        let key_pem = key.serialize_pem();
        Ok(Self { name: name.clone(), certificate, certificate_pem, key_pem, ca_pem, cas, files })
    }

    /// How the CAs differ from those of `earlier`, if they do.
    pub fn news_since(&self, earlier: &Self) -> Option<String> {
        let is_same = self.cas.digest() == earlier.cas.digest()
            && self.certificate.issuer == earlier.certificate.issuer;
        let names: Vec<_> = self.cas.certificates().iter().map(|ca| ca.name.as_str()).collect();
        if is_same {
            None
        } else {
            Some(format!("the CA is being replaced: this node now trusts {}", names.join(" and ")))
        }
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
        if now < *not_before || now > *not_after {
            Some(format!(
                "the certificate of {} is valid from {not_before} to {not_after}, and this host's \
                 clock says {now:.0}",
                self.name
            ))
        } else {
            None
        }
    }
}

impl IdentityFiles {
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
