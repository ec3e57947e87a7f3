//! The routes of the CA, operators and the audit log.

use cm_catalog::api::{AuditEntry, AuditQuery};

use super::{Admin, failure, percent_encoded};
use crate::failure::Outcome;

impl Admin {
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
