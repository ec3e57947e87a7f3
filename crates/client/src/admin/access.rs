//! The routes of the CA, operators and the audit log.

use cm_api::{
    AdminConfig, Approval, AuditEntry, AuditQuery, Bundle, CaStatus, Certificate, CleanRequest,
    Cleaned, FinishRotation, Issued, MAX_NODES_PER_PAGE, NodeKey, Role,
};
use cm_catalog::{Digest, NodeName};
use jiff::Timestamp;

use super::{Admin, failure, percent_encoded};
use crate::failure::Outcome;

impl Admin {
    pub fn is_provisioner(&self) -> bool {
        Certificate::from_pem(&self.1.certificate)
            .is_ok_and(|it| it.role == Some(Role::Provisioner))
    }

    pub fn ca_status(&self) -> Outcome<CaStatus> {
        self.0.get("/v1/ca").map_err(failure)
    }

    pub fn crl(&self) -> Outcome<String> {
        let pem = self.0.get_bytes("/v1/ca/crl.pem").map_err(failure)?;
        Ok(String::from_utf8_lossy(&pem).into_owned())
    }

    pub fn signing_requests(&self) -> Outcome<Vec<NodeKey>> {
        self.0.get("/v1/ca/requests").map_err(failure)
    }

    pub fn node_keys(&self) -> Outcome<Vec<NodeKey>> {
        let mut keys: Vec<NodeKey> = Vec::new();
        loop {
            let after = keys.last().map(|last| format!("?after={}", last.name)).unwrap_or_default();
            let page: Vec<NodeKey> =
                self.0.get(&format!("/v1/ca/certificates{after}")).map_err(failure)?;
            let is_last = page.len() < MAX_NODES_PER_PAGE as usize;
            keys.extend(page);
            if is_last {
                return Ok(keys);
            }
        }
    }

    pub fn sign(&self, name: &NodeName, approval: &Approval) -> Outcome<NodeKey> {
        self.0.post(&format!("/v1/ca/requests/{name}/sign"), approval).map_err(failure)
    }

    pub fn clean(&self, name: &NodeName, fingerprint: Option<Digest>) -> Outcome<Cleaned> {
        let request = CleanRequest { fingerprint };
        self.0.post(&format!("/v1/ca/requests/{name}/clean"), &request).map_err(failure)
    }

    pub fn start_rotation(&self) -> Outcome<CaStatus> {
        self.0.post("/v1/ca/rotation/start", &()).map_err(failure)
    }

    pub fn finish_rotation(&self, force: bool) -> Outcome<CaStatus> {
        self.0.post("/v1/ca/rotation/finish", &FinishRotation { force }).map_err(failure)
    }

    /// From now on it counts as renewed, and is warned of no more.
    pub fn renew(&mut self) -> Outcome<&AdminConfig> {
        let Issued { certificate, ca } = self.0.post("/v1/renew", &()).map_err(failure)?;
        (self.1.certificate, self.1.ca) = (certificate, ca);
        Ok(&self.1)
    }

    /// The newest `count` that match, newest first.
    pub fn audit(&self, query: &AuditQuery, count: usize) -> Outcome<Vec<AuditEntry>> {
        let AuditQuery { actor, action, subject, since, .. } = query;
        let since = &since.map(|time| time.to_string());
        let filters =
            [("actor", actor), ("action", action), ("subject", subject), ("since", since)];
        let filters: String = filters
            .iter()
            .filter_map(|(key, value)| Some(format!("&{key}={}", percent_encoded(value.as_ref()?))))
            .collect();
        let mut entries: Vec<AuditEntry> = Vec::new();
        while entries.len() < count {
            let limit = (count - entries.len()).min(AuditEntry::MAX_PER_PAGE as usize);
            let after = entries.last().map_or(i64::MAX, |last| last.number);
            let path = format!("/v1/audit?limit={limit}&after={after}{filters}");
            let page: Vec<AuditEntry> = self.0.get(&path).map_err(failure)?;
            let is_last = page.len() < limit;
            entries.extend(page);
            if is_last {
                break;
            }
        }
        Ok(entries)
    }
}

/// Every command that the server has answered ends with what its credential needs.
impl Drop for Admin {
    fn drop(&mut self) {
        let own = (Bundle::from_pem(&self.1.ca), Certificate::from_pem(&self.1.certificate));
        let (Some(theirs), (Ok(cas), Ok(certificate))) = (self.0.servers_cas(), own) else {
            return;
        };
        let now = Timestamp::now();
        if theirs != cas.digest() {
            say!("warning: the server's CA has changed: run `cm operator renew`");
        } else if cas.would_renew(&certificate, now) {
            let day = certificate.not_after.strftime("%F");
            say!("warning: this credential expires on {day}: run `cm operator renew`");
        }
        for ca in cas.expiring(now) {
            let day = ca.not_after.strftime("%F");
            say!("warning: {} expires on {day}: replace it with `cm ca rotate`", ca.name);
        }
    }
}
