//! Enrolled nodes and their facts.

use std::sync::Arc;

use cm_api::Labels;
use cm_catalog::{Digest, Facts, NodeName};
use jiff::Timestamp;

use super::queries::{ResourceList, ResourceListId, signature_of};
use super::{
    ContentSet, Result, Store, StoredPublication, Transaction, from_json, machines, scrub,
    shortened, to_json,
};

/// What the store knows of an enrolled node before it answers it.
pub struct Enrolment {
    pub labels: Labels,
    /// The environment that the node is pinned to, if any.
    pub pinned: Option<String>,
    /// The list of resources of the node's latest catalog that was not a noop.
    pub resource_list: Option<ResourceListId>,
    /// The id of the node's [`StoredPublication`].
    pub publication: Option<String>,
    /// The keyed hash of the node's latest catalog, unless that was a noop.
    pub served: Option<Digest>,
    /// Whether the node's agent last said that it is disabled.
    pub is_disabled: bool,
}

/// What is kept of a catalog request besides its facts. The default is that of a failed compile.
#[derive(Default)]
pub struct CompileRecord {
    /// What the node may now fetch, unless that stays as it is.
    pub content: Option<Arc<ContentSet>>,
    /// The catalog's [keyed hash](Store::keyed_hash). None if the compile failed.
    pub catalog_hash: Option<Digest>,
    pub noop: bool,
    pub facts_incomplete: bool,
    /// The resources of a catalog that is not a noop, if they have changed.
    pub resources: Option<ResourceList>,
    /// Whether other nodes are to see these facts.
    pub publishes_facts: bool,
    /// The classes and exports that other nodes are to see, if those have changed.
    pub published: Option<Arc<StoredPublication>>,
}

pub(super) struct FactsRow {
    body: String,
    machine: String,
    signature: Vec<u8>,
}

impl FactsRow {
    pub fn new(facts: &Facts) -> Result<Self> {
        let body = scrub::to_json(facts)?;
        // Facts that were scrubbed get no signature, as it would not be that of the stored ones.
        let signature = if scrub::may_have_changed(&body) { vec![] } else { signature_of(facts) };
        Ok(Self { body, machine: machines::identity(facts), signature })
    }
}

impl Store {
    /// Gives `None` if the node is not enrolled.
    pub async fn enrolment(&self, name: &NodeName) -> Result<Option<Enrolment>> {
        type Row = (
            String,
            Option<String>,
            Option<String>,
            Option<String>,
            Option<String>,
            Option<String>,
        );
        let query = sqlx::query_as(
            "SELECT labels, environment, resource_list, publication,
               CASE WHEN content_set IS NOT NULL AND noop_content_set IS NULL THEN substance END,
               disabled
             FROM nodes WHERE name = $1",
        )
        .bind(name.as_str());
        let row: Option<Row> = query.fetch_optional(&self.readers).await?;
        row.map(|(labels, pinned, list, publication, served, disabled)| {
            Ok(Enrolment {
                labels: from_json(&labels)?,
                pinned,
                publication,
                served: served.and_then(|text| text.parse().ok()),
                resource_list: list.map(ResourceListId),
                is_disabled: disabled.is_some(),
            })
        })
        .transpose()
    }

    pub async fn facts(&self, name: &NodeName) -> Result<Option<Facts>> {
        Ok(self.latest_facts(name).await?.map(|(facts, _)| facts))
    }

    /// Gives the facts, and whether a source of them failed.
    pub async fn latest_facts(&self, name: &NodeName) -> Result<Option<(Facts, bool)>> {
        let query = sqlx::query_as("SELECT body, incomplete FROM facts WHERE node = $1");
        let row: Option<(String, i64)> =
            query.bind(name.as_str()).fetch_optional(&self.readers).await?;
        row.map(|(body, incomplete)| Ok((from_json(&body)?, incomplete != 0))).transpose()
    }

    pub async fn has_failed_to_compile(&self, name: &NodeName) -> Result<bool> {
        let query = sqlx::query("SELECT 1 FROM facts WHERE node = $1 AND failed <> 0");
        Ok(query.bind(name.as_str()).fetch_optional(&self.readers).await?.is_some())
    }

    /// A time that a clock wrote while it was ahead would keep a silent node from ever looking so.
    pub async fn forget_future_contacts(&self, now: Timestamp) -> Result<()> {
        const SKEW_MS: i64 = 3_600_000;
        for update in [
            "UPDATE nodes SET reported_at = $1 WHERE reported_at > $2",
            "UPDATE nodes SET enrolled_at = $1 WHERE enrolled_at > $2",
        ] {
            let update = sqlx::query(update).bind(now.as_millisecond());
            update.bind(now.as_millisecond() + SKEW_MS).execute(&self.writer).await?;
        }
        Ok(())
    }

    pub async fn set_disabled(&self, name: &NodeName, reason: Option<&str>) -> Result<()> {
        const LONGEST: usize = 500;
        let reason = reason.map(|text| scrub::text(shortened(text, LONGEST)));
        let update = sqlx::query("UPDATE nodes SET disabled = $1 WHERE name = $2").bind(reason);
        Ok(update.bind(name.as_str()).execute(&self.writer).await.map(drop)?)
    }
}

impl Transaction {
    /// A name that is enrolled again keeps its reports and its pin, and starts afresh in all else.
    pub async fn record_node(&mut self, name: &NodeName, labels: &Labels) -> Result<()> {
        sqlx::query(
            "INSERT INTO nodes (name, labels, enrolled_at) VALUES ($1, $2, $3)
             ON CONFLICT (name) DO UPDATE SET labels = $2, enrolled_at = $3, content_set = NULL,
               noop_content_set = NULL, status = NULL, revision = NULL, ran_at = NULL, ran_in = NULL,
               failure = NULL, noop_status = NULL, noop_at = NULL, resource_list = NULL,
               substance = NULL, retired_at = NULL, disabled = NULL, usually_in = NULL, selection = NULL",
        )
        .bind(name.as_str())
        .bind(to_json(labels)?)
        .bind(Timestamp::now().as_millisecond())
        .execute(&mut *self.0)
        .await?;
        self.forget_machines(name).await
    }

    pub(super) async fn write_facts(
        &mut self,
        name: &NodeName,
        facts: &FactsRow,
        record: &CompileRecord,
    ) -> Result<()> {
        sqlx::query(
            "INSERT INTO facts (node, received_at, body, signature, machine, incomplete, failed)
             VALUES ($1, $2, $3, $4, $6, $8, $9)
             ON CONFLICT (node) DO UPDATE SET received_at = $2, body = $3, signature = $4,
               published = CASE WHEN $5 = 0 THEN COALESCE(facts.published, facts.body) END,
               machine = $6, incomplete = $8, failed = $9,
               last_machine = CASE WHEN facts.machine <> $6 THEN facts.machine ELSE facts.last_machine END,
               moved_at = CASE WHEN facts.machine <> $6 THEN $2 ELSE facts.moved_at END,
               shared_at = CASE WHEN facts.machine <> $6 AND (facts.last_machine = $6 OR facts.moved_at > $7)
                 THEN $2 ELSE facts.shared_at END",
        )
        .bind(name.as_str())
        .bind(Timestamp::now().as_millisecond())
        .bind(&facts.body)
        .bind(facts.signature.as_slice())
        .bind(i64::from(record.publishes_facts))
        .bind(&facts.machine)
        .bind(machines::recently())
        .bind(i64::from(record.facts_incomplete))
        .bind(i64::from(record.catalog_hash.is_none()))
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}
