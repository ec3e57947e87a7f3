//! The named CAs, and what they have signed.

use cm_api::{CaImport, CaRotation, HeldCertificate, NamedCa, ServiceCertificate};
use cm_catalog::types::CaName;

use super::{Admin, failure};
use crate::failure::Outcome;

impl Admin {
    pub fn service_certificates(&self) -> Outcome<Vec<ServiceCertificate>> {
        self.0.get("/v1/certificates").map_err(failure)
    }

    pub fn forget_certificate(&self, which: &HeldCertificate) -> Outcome<()> {
        let body = serde_json::to_vec(which)?;
        self.0.post_bytes("/v1/certificates/forget", body).map(drop).map_err(failure)
    }

    pub fn named_cas(&self) -> Outcome<Vec<NamedCa>> {
        self.0.get("/v1/certificate-authorities").map_err(failure)
    }

    pub fn import_named_ca(&self, ca: &CaName, given: &CaImport) -> Outcome<NamedCa> {
        self.0.post(&format!("/v1/certificate-authorities/{ca}/import"), given).map_err(failure)
    }

    pub fn rotate_named_ca(&self, ca: &CaName, rotation: &CaRotation) -> Outcome<NamedCa> {
        self.0.post(&format!("/v1/certificate-authorities/{ca}/rotate"), rotation).map_err(failure)
    }
}
