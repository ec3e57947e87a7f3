//! The routes of the CA, tokens, operators and the audit log.

use cm_api::{
    AdminConfig, Approval, AuditEntry, AuditQuery, CaStatus, Certificate, CleanRequest, Cleaned,
    FinishRotation, Issued, MAX_NODES_PER_PAGE, NodeKey, Operator, OperatorCreated,
    OperatorRequest, Revoked, Role, TokenCreated, TokenRequest,
};
use cm_catalog::{Digest, NodeName};

use super::Admin;
use crate::{Result, percent_encoded};

impl Admin {
    pub fn is_provisioner(&self) -> bool {
        Certificate::from_pem(&self.config.certificate)
            .is_ok_and(|it| it.role == Some(Role::Provisioner))
    }

    pub fn ca_status(&self) -> Result<CaStatus> {
        self.client.get("/v1/ca")
    }

    pub fn crl(&self) -> Result<String> {
        let pem = self.client.get_bytes("/v1/ca/crl.pem")?;
        Ok(String::from_utf8_lossy(&pem).into_owned())
    }

    pub fn signing_requests(&self) -> Result<Vec<NodeKey>> {
        self.client.get("/v1/ca/requests")
    }

    pub fn node_keys(&self) -> Result<Vec<NodeKey>> {
        self.get_pages(usize::MAX, MAX_NODES_PER_PAGE, |_, last: Option<&NodeKey>| {
            let after = last.map(|last| format!("?after={}", last.name)).unwrap_or_default();
            format!("/v1/ca/certificates{after}")
        })
    }

    pub fn sign(&self, name: &NodeName, approval: &Approval) -> Result<NodeKey> {
        self.client.post(&format!("/v1/ca/requests/{name}/sign"), approval)
    }

    pub fn clean(&self, name: &NodeName, fingerprint: Option<Digest>) -> Result<Cleaned> {
        let request = CleanRequest { fingerprint };
        self.client.post(&format!("/v1/ca/requests/{name}/clean"), &request)
    }

    pub fn start_rotation(&self) -> Result<CaStatus> {
        self.client.post("/v1/ca/rotation/start", &())
    }

    pub fn finish_rotation(&self, force: bool) -> Result<CaStatus> {
        self.client.post("/v1/ca/rotation/finish", &FinishRotation { force })
    }

    pub fn create_token(&self, request: &TokenRequest) -> Result<TokenCreated> {
        self.client.post("/v1/tokens", request)
    }

    pub fn replace_admin(&self) -> Result<Revoked> {
        self.client.post("/v1/admin/replace", &())
    }

    pub fn operators(&self) -> Result<Vec<Operator>> {
        self.client.get("/v1/operators")
    }

    pub fn create_operator(&self, request: &OperatorRequest) -> Result<OperatorCreated> {
        self.client.post("/v1/operators", request)
    }

    pub fn revoke_operator(&self, name: &str) -> Result<Revoked> {
        self.client.post(&format!("/v1/operators/{}/revoke", percent_encoded(name)), &())
    }

    /// Renews the credential, and returns it for saving. This client then no longer warns of the
    /// old one.
    pub fn renew(&mut self) -> Result<&AdminConfig> {
        let Issued { certificate, ca } = self.client.post("/v1/renew", &())?;
        (self.config.certificate, self.config.ca) = (certificate, ca);
        Ok(&self.config)
    }

    /// Returns the newest `count` entries that match, newest first.
    pub fn audit(&self, query: &AuditQuery, count: usize) -> Result<Vec<AuditEntry>> {
        let AuditQuery { actor, action, subject, since, .. } = query;
        let since = &since.map(|time| time.to_string());
        let filters =
            [("actor", actor), ("action", action), ("subject", subject), ("since", since)];
        let filters: String = filters
            .iter()
            .filter_map(|(key, value)| Some(format!("&{key}={}", percent_encoded(value.as_ref()?))))
            .collect();
        self.get_pages(count, AuditEntry::MAX_PER_PAGE, |limit, last: Option<&AuditEntry>| {
            let after = last.map_or(i64::MAX, |last| last.number);
            format!("/v1/audit?limit={limit}&after={after}{filters}")
        })
    }
}
