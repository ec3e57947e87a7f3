//! What keeps a server running for years: renewals, warnings, and forgetting what is old.

use std::sync::Arc;
use std::time::Duration;

use cm_diagnostic::Diagnostic;
use jiff::Timestamp;

use crate::ca::AgentCa;
use crate::context::Context;
use crate::environment::Environments;
use crate::settings::Settings;
use crate::store::Store;
use crate::{ca, environment, registry};

const PERIOD: Duration = Duration::from_secs(3600);
/// For this long a refusal can still say that a token expired, and not that it is unknown.
const KEEP_EXPIRED_TOKENS: Duration = Duration::from_secs(30 * 86_400);
const KEEP_PUSHES: Duration = Duration::from_secs(86_400);
/// A host that still wants to be signed asks again.
const KEEP_REQUESTS: Duration = Duration::from_secs(7 * 86_400);

/// How long an answer is kept for a repeat of its request: far longer than any client tries again.
const KEEP_ANSWERS: Duration = Duration::from_secs(86_400);

pub struct Housekeeping {
    pub settings: Arc<Settings>,
    pub store: Arc<Store>,
    pub agent_ca: Arc<AgentCa>,
    pub environments: Arc<Environments>,
}

/// Never returns.
pub async fn run(housekeeping: Arc<Housekeeping>) {
    let Housekeeping { settings, store, agent_ca, environments } = &*housekeeping;
    let mut last = std::time::Instant::now();
    loop {
        let elapsed = std::mem::replace(&mut last, std::time::Instant::now()).elapsed();
        if let Err(error) = ca::warn_of_expiry(agent_ca).await {
            tracing::error!("{}", error.message);
        }
        let results = [
            ca::refresh(agent_ca).await,
            forget_old_rows(settings, store, elapsed).await,
            environment::remove_unused_content(environments).await,
            registry::prune_cache(settings).await,
        ];
        for error in results.into_iter().filter_map(Result::err) {
            tracing::error!("{}; it will be tried again", error.message);
        }
        tokio::time::sleep(PERIOD).await;
    }
}

async fn forget_old_rows(
    settings: &Settings,
    store: &Store,
    elapsed: Duration,
) -> Result<(), Diagnostic> {
    let clock = Timestamp::now();
    let now = store.believable_time(clock, elapsed).await.context("cannot note the time")?;
    if now < clock {
        tracing::warn!(
            "the clock says {clock:.0}, which is more than a day after any server last ran: in case \
             it is wrong, old rows are deleted as if it were {now:.0}"
        );
    }
    store.forget_future_contacts(clock).await.context("cannot correct times in the future")?;
    let answers = store.forget_requests_acted_before(now - KEEP_ANSWERS);
    answers.await.context("cannot delete old answers")?;
    let reports = store.forget_reports_before(now - settings.keep_reports);
    reports.await.context("cannot delete old reports")?;
    let lists = store.forget_unused_resource_lists();
    lists.await.context("cannot delete unused lists of resources")?;
    let pushes = store.forget_pushes_ended_before(now - KEEP_PUSHES);
    pushes.await.context("cannot delete old pushes")?;
    let requests = store.forget_requests_before(now - KEEP_REQUESTS);
    requests.await.context("cannot delete old signing requests")?;
    let tokens = store.forget_tokens_expired_before(now - KEEP_EXPIRED_TOKENS);
    tokens.await.context("cannot delete expired tokens")
}
