//! Serves what other servers of the same database have deployed.
//!
//! Invariant: no catalog is compiled from a revision that the store had replaced when the request
//! came. A node that is sent from one server to another therefore never goes back.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use cm_api::{Code, PRODUCTION, RefusedDeploy};
use cm_diagnostic::Diagnostic;
use cm_git::Commit;

use super::deployment::LoadError;
use super::{ChangeTurn, Deployment, Environment, Environments, Origin};
use crate::context::Context;
use crate::error::ApiError;
use crate::store::{EnvironmentRecord, Topic};

/// How long a request waits for this server to load a revision, before it is sent to another.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// What to compile a node's catalog from.
pub async fn current(environments: &Environments, name: &str) -> Result<Arc<Deployment>, ApiError> {
    let caught_up = async {
        let mut changes = environments.changes.subscribe();
        while environments.store.environment(name).await?
            != environments.get(name).and_then(|it| it.stored)
        {
            // The sender lives as long as the server.
            let _ = changes.changed().await;
        }
        Ok::<_, ApiError>(())
    };
    if environments.store.is_shared() {
        tokio::time::timeout(LONGEST_WAIT, caught_up).await.map_err(|_| {
            ApiError::new(Code::Unavailable, format!("the server is still loading {name}"))
        })??;
    }
    environments.serving(name)
}

pub(super) async fn follow(environments: Arc<Environments>) {
    let environments = &environments;
    let reload = || async move {
        let _turn = turn(environments).await.map_err(|error| error.message.clone())?;
        let all = environments.all.load();
        match all.iter().find(|(_, environment)| environment.is_behind()) {
            Some((name, _)) => Err(format!("{name} does not load")),
            None => Ok(()),
        }
    };
    environments.store.follow(Topic::Environments, reload).await;
}

/// Takes the lock on changes, and brings the environments up to date with the store.
pub(super) async fn turn(environments: &Arc<Environments>) -> Result<ChangeTurn<'_>, Diagnostic> {
    let turn = environments.turn().await;
    catch_up(&turn).await?;
    Ok(turn)
}

/// Loads what other servers have deployed.
pub(super) async fn catch_up(turn: &ChangeTurn<'_>) -> Result<(), Diagnostic> {
    let environments = turn.environments;
    if !environments.store.is_shared() {
        return Ok(());
    }
    let mut records =
        environments.store.environments().await.context("cannot read the environments")?;
    for (name, environment) in environments.all.load_full().iter() {
        if environment.stored.is_some() && !records.contains_key(name) {
            environments.adopted.fetch_add(1, Ordering::Relaxed);
            let left = if name == PRODUCTION { Some(Environment::default()) } else { None };
            turn.put(name, left);
            tracing::info!("{name} is removed, by another server");
        }
    }
    for (name, record) in records.remove_entry(PRODUCTION).into_iter().chain(records) {
        let old = environments.get(&name).unwrap_or_default();
        let is_new = old.stored.as_ref() != Some(&record);
        if is_new {
            environments.adopted.fetch_add(1, Ordering::Relaxed);
        }
        if is_new || old.is_behind() {
            turn.put(&name, Some(adopt(turn, &name, old, record).await));
        }
    }
    Ok(())
}

async fn adopt(
    turn: &ChangeTurn<'_>,
    name: &str,
    old: Environment,
    record: EnvironmentRecord,
) -> Environment {
    let environments = turn.environments;
    let mut environment = Environment::recorded(record.clone());
    let Some(image) = record.image else { return environment };
    let is_same = old.commit == record.commit
        && old.stored.is_some_and(|stored| stored.image.as_ref() == Some(&image));
    if is_same && let Some(deployment) = old.deployment {
        environment.deployment = Some(deployment);
        return environment;
    }
    let root = match &environments.origin {
        Origin::Directory(dir) => dir.clone(),
        Origin::Git(_) => environments.settings.state_dir.join("git"),
    };
    match Deployment::load_shared(turn, name, image, root, record.commit.as_ref()).await {
        Ok(deployment) => {
            tracing::info!("{name} is now at {}", deployment.revision());
            environment.deployment = Some(deployment.into());
        }
        Err(LoadError::Invalid(diagnostics) | LoadError::Unavailable(diagnostics)) => {
            let revision = record.commit.as_ref().map(Commit::to_string);
            let refused = RefusedDeploy::new(revision, &diagnostics);
            if old.refused.is_none_or(|last| last != refused) {
                let errors: String = diagnostics.iter().map(|error| format!("\n{error}")).collect();
                tracing::error!("{name}: the deployed revision does not load here:{errors}");
            }
            environment.refused = Some(refused);
        }
    }
    environment
}
