//! The two writes of every run: its facts and its report.
//!
//! Those that arrive while a commit is under way share the next one, so a busy server waits for
//! the disk once per batch, and an idle one adds no delay.

use std::sync::Arc;

use cm_catalog::NodeName;
use tokio::sync::{mpsc, oneshot};

use super::nodes::FactsRow;
use super::reports::ReportRow;
use super::transaction::Transactions;
use super::{ContentSet, Error, ResourceList, Result};

const MAX_BATCH: usize = 128;

pub(super) enum CheckIn {
    /// `content` is that of the catalog, if the facts gave one.
    Facts {
        facts: FactsRow,
        content: Option<Arc<ContentSet>>,
        noop: bool,
    },
    /// Only when they have changed.
    Resources(ResourceList),
    Report(ReportRow),
}

struct Queued {
    node: NodeName,
    check_in: CheckIn,
    committed: oneshot::Sender<std::result::Result<(), Arc<Error>>>,
}

pub(super) struct CheckIns(mpsc::Sender<Queued>);

impl CheckIns {
    pub fn start(writer: Transactions) -> Self {
        let (sender, mut queue) = mpsc::channel::<Queued>(MAX_BATCH);
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while queue.recv_many(&mut batch, MAX_BATCH).await > 0 {
                let result = write(&writer, &batch).await.map_err(Arc::new);
                for queued in batch.drain(..) {
                    let _ = queued.committed.send(result.clone());
                }
            }
        });
        Self(sender)
    }

    pub async fn record(&self, node: &NodeName, check_in: CheckIn) -> Result<()> {
        let (committed, result) = oneshot::channel();
        let closed = || Error::Database(sqlx::Error::PoolClosed);
        let queued = Queued { node: node.clone(), check_in, committed };
        self.0.send(queued).await.map_err(|_| closed())?;
        result.await.map_err(|_| closed())?.map_err(Error::Batch)
    }
}

async fn write(writer: &Transactions, batch: &[Queued]) -> Result<()> {
    let mut transaction = writer.begin().await?;
    for Queued { node, check_in, .. } in batch {
        match check_in {
            CheckIn::Resources(list) => transaction.write_resources(node, list).await?,
            CheckIn::Report(report) => transaction.write_report(node, report).await?,
            CheckIn::Facts { facts, content, noop } => {
                transaction.write_facts(node, facts).await?;
                if let Some(content) = content {
                    transaction.grant(node, content, *noop).await?;
                }
            }
        }
    }
    transaction.commit().await
}
