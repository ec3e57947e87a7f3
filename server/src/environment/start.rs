//! The deploy at a server's start, and those that follow a poll.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use cm_api::{DeployResult, PRODUCTION, RefusedDeploy};
use cm_diagnostic::Diagnostic;
use cm_git::Mirror;
use tokio::sync::oneshot;

use super::deploy::{self, By};
use super::{Environments, Origin, peers, watch};

/// How long a server that has something to serve waits for its remote before it does.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// If the repo is refused or out of reach, the server still enrols nodes, takes reports, and says
/// what is wrong.
pub async fn start(environments: &Arc<Environments>) -> Result<(), Diagnostic> {
    if environments.store.is_shared() {
        drop(peers::turn(environments).await?);
        tokio::spawn(peers::follow(environments.clone()));
    }
    match &environments.origin {
        Origin::Directory(dir) => {
            // This server's copy of the directory may be older than what the others serve.
            if !environments.is_deployed() && !environments.is_behind() {
                deploy::from_directory(environments, dir, By::Server).await?;
            }
            if environments.settings.watch {
                tokio::spawn(watch::watch(environments.clone(), dir.clone()));
            }
        }
        Origin::Git(mirror) => {
            deploy::restore(environments, mirror).await;
            let (done, first_poll) = oneshot::channel();
            tokio::spawn(poll(environments.clone(), mirror.clone(), done));
            let wait = if environments.is_deployed() { LONGEST_WAIT } else { Duration::MAX };
            tokio::time::timeout(wait, first_poll).await.ok();
        }
    }
    Ok(())
}

async fn poll(environments: Arc<Environments>, mirror: Mirror, first_done: oneshot::Sender<()>) {
    let (mut first_done, mut logged) = (Some(first_done), HashSet::new());
    loop {
        let problems: HashSet<Diagnostic> =
            match deploy::follow(&environments, &mirror, None, By::Server).await {
                Ok(outcomes) => {
                    let skipped =
                        outcomes.into_iter().filter(|it| it.result == DeployResult::Skipped);
                    note_fetch(&environments, None).await;
                    skipped.flat_map(|outcome| outcome.diagnostics).collect()
                }
                Err(error) => {
                    note_fetch(&environments, Some(&error)).await;
                    [error.note("every environment stays as it is")].into()
                }
            };
        problems.difference(&logged).for_each(|problem| tracing::warn!("{problem}"));
        logged = problems;
        drop(first_done.take());
        let period = Some(environments.settings.poll).filter(|period| !period.is_zero());
        tokio::time::timeout(period.unwrap_or(Duration::MAX), environments.pushed.notified())
            .await
            .ok();
        deploy::restore(&environments, &mirror).await;
    }
}

/// Shows a failed fetch as the refusal of no revision, where operators and nodes see it.
async fn note_fetch(environments: &Arc<Environments>, error: Option<&Diagnostic>) {
    let turn = environments.turn().await;
    let mut production = environments.get(PRODUCTION).unwrap_or_default();
    if production.refused.as_ref().is_none_or(|refused| refused.revision.is_none()) {
        production.refused =
            error.map(|error| RefusedDeploy::new(None, std::slice::from_ref(error)));
        turn.put(PRODUCTION, Some(production));
    }
}
