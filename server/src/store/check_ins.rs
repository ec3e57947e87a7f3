//! The two writes of every run: its facts and its report. A pushed run also answers its order.
//!
//! Writes that arrive while a commit is under way share the next one, so a busy server waits for
//! the disk once per batch, and an idle one adds no delay.

use std::collections::BTreeMap;
use std::sync::Arc;

use cm_catalog::{Facts, NodeName, Report};
use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot};

use super::nodes::FactsRow;
use super::pushes::OrderUpdate;
use super::reports::ReportRow;
use super::transaction::Transactions;
use super::write_health::WriteHealth;
use super::{CompileRecord, Error, Result, Store};

const MAX_BATCH: usize = 128;
/// The limit for one batch, so that a connection to a database that has vanished does not hold up
/// all later batches.
const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);

enum CheckIn {
    Facts(FactsRow, CompileRecord),
    Report(ReportRow),
    Order(Box<dyn OrderUpdate>),
}

struct Queued {
    node: NodeName,
    check_in: CheckIn,
    committed: oneshot::Sender<std::result::Result<(), Arc<Error>>>,
}

impl Store {
    pub async fn record_compile(
        &self,
        node: &NodeName,
        facts: &Facts,
        record: CompileRecord,
    ) -> Result<()> {
        let row = FactsRow::new(facts)?;
        self.check_ins.record(node, CheckIn::Facts(row, record)).await
    }

    /// Storing the same run again changes nothing, and neither a noop run nor one that ended
    /// before the node's latest changes its status.
    pub async fn record_report(
        &self,
        node: &NodeName,
        report: &Report,
        ended: Timestamp,
    ) -> Result<()> {
        let row = ReportRow::new(self, node, report, ended)?;
        self.check_ins.record(node, CheckIn::Report(row)).await
    }

    pub async fn update_orders(&self, node: &NodeName, update: Box<dyn OrderUpdate>) -> Result<()> {
        self.check_ins.record(node, CheckIn::Order(update)).await
    }
}

pub(super) struct CheckInQueue(mpsc::Sender<Queued>);

impl CheckInQueue {
    pub fn start(writer: Transactions, health: Arc<WriteHealth>) -> Self {
        let (sender, mut queue) = mpsc::channel::<Queued>(MAX_BATCH);
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while queue.recv_many(&mut batch, MAX_BATCH).await > 0 {
                let shared = write(&writer, &batch).await;
                let must_retry_singly =
                    batch.len() > 1 && shared.as_ref().is_err_and(|it| is_about_a_value(it));
                health.note(shared.as_ref().err().is_none_or(|it| is_about_a_value(it)));
                for queued in batch.drain(..) {
                    let result = if must_retry_singly {
                        write(&writer, std::slice::from_ref(&queued)).await
                    } else {
                        shared.clone()
                    };
                    let _ = queued.committed.send(result);
                }
            }
        });
        Self(sender)
    }

    async fn record(&self, node: &NodeName, check_in: CheckIn) -> Result<()> {
        let (committed, result) = oneshot::channel();
        let closed = || Error::Database(sqlx::Error::PoolClosed);
        let queued = Queued { node: node.clone(), check_in, committed };
        self.0.send(queued).await.map_err(|_| closed())?;
        result.await.map_err(|_| closed())?.map_err(Error::Batch)
    }
}

/// Whether the database refused what one node sent, which must not fail the others of its batch.
fn is_about_a_value(error: &Error) -> bool {
    let Error::Database(sqlx::Error::Database(error)) = error else { return false };
    // 22 and 54 are PostgreSQL's classes for bad data, and for what exceeds a limit such as an
    // index entry's.
    error.kind() != sqlx::error::ErrorKind::Other
        || error.code().is_some_and(|code| code.starts_with("22") || code.starts_with("54"))
}

async fn write(writer: &Transactions, batch: &[Queued]) -> std::result::Result<(), Arc<Error>> {
    let written = tokio::time::timeout(TIMEOUT, commit(writer, batch)).await;
    written.unwrap_or(Err(Error::NoAnswer)).map_err(Arc::new)
}

async fn commit(writer: &Transactions, batch: &[Queued]) -> Result<()> {
    let mut transaction = writer.begin().await?;
    let mut changed_pushes = BTreeMap::new();
    for Queued { node, check_in, .. } in batch {
        match check_in {
            CheckIn::Order(update) => {
                for push in update.write(&mut transaction, node).await? {
                    changed_pushes.insert(push, update);
                }
            }
            CheckIn::Report(report) => transaction.write_report(node, report).await?,
            CheckIn::Facts(facts, record) => {
                transaction.write_facts(node, facts, record).await?;
                if let Some(content) = &record.content {
                    transaction.grant(node, content, record.noop, record.catalog_hash).await?;
                }
                if let Some(resources) = &record.resources {
                    transaction.write_resources(node, resources).await?;
                }
                if let Some(published) = &record.published {
                    transaction.publish(node, published).await?;
                }
            }
        }
    }
    for (push, update) in changed_pushes {
        update.finish(&mut transaction, push).await?;
    }
    transaction.commit().await
}
