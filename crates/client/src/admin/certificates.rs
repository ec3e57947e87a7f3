//! The routes of the named CAs, and of the certificates that they have signed.

use cm_api::{CaImport, CaRotation, HeldCertificate, NamedCa, ServiceCertificate};
use cm_catalog::types::CaName;

use super::Admin;
use crate::{Error, Result};

impl Admin {
    pub fn service_certificates(&self) -> Result<Vec<ServiceCertificate>> {
        self.client.get("/v1/certificates")
    }

    pub fn forget_certificate(&self, which: &HeldCertificate) -> Result<()> {
        let body = serde_json::to_vec(which).map_err(Error::local)?;
        self.client.post_bytes("/v1/certificates/forget", body).map(drop)
    }

    pub fn named_cas(&self) -> Result<Vec<NamedCa>> {
        self.client.get("/v1/certificate-authorities")
    }

    pub fn import_named_ca(&self, ca: &CaName, given: &CaImport) -> Result<NamedCa> {
        self.client.post(&format!("/v1/certificate-authorities/{ca}/import"), given)
    }

    pub fn rotate_named_ca(&self, ca: &CaName, rotation: &CaRotation) -> Result<NamedCa> {
        self.client.post(&format!("/v1/certificate-authorities/{ca}/rotate"), rotation)
    }
}
