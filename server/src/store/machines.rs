//! Noticing that several machines use one certificate, as clones of a VM do.
//!
//! A certificate that moves to another machine once is a migration. It counts as shared when it
//! moves back, or moves twice within a day, and stays so for a day after the last such move.

use std::time::Duration;

use cm_catalog::{Digest, Facts, NodeName};
use jiff::Timestamp;

use super::{Result, Store, Transaction, damaged};

const MEMORY: Duration = Duration::from_secs(86_400);

/// A clone often keeps the machine id, but its hypervisor gives it another UUID.
pub(super) fn identity(facts: &Facts) -> String {
    let uuid = facts.get("dmi").and_then(|dmi| dmi.pointer("/product/uuid"));
    let [id, uuid] = [facts.get("machine_id"), uuid].map(|it| it?.as_str());
    Digest::of([id.unwrap_or_default(), uuid.unwrap_or_default()].join("\n")).to_string()
}

/// The time from which a move still counts.
pub(super) fn recently() -> i64 {
    (Timestamp::now() - MEMORY).as_millisecond()
}

impl Store {
    pub async fn shared_certificates(&self) -> Result<Vec<NodeName>> {
        let query = sqlx::query_scalar("SELECT node FROM facts WHERE shared_at > $1 ORDER BY node");
        let names: Vec<String> = query.bind(recently()).fetch_all(&self.readers).await?;
        names.iter().map(|name| name.parse().map_err(damaged)).collect()
    }
}

impl Transaction {
    pub(super) async fn forget_machines(&mut self, name: &NodeName) -> Result<()> {
        let query = sqlx::query(
            "UPDATE facts SET machine = NULL, last_machine = NULL, moved_at = NULL, shared_at = NULL
             WHERE node = $1",
        );
        query.bind(name.as_str()).execute(&mut *self.0).await?;
        Ok(())
    }
}
