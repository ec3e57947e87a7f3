//! Moves environments to new revisions, and back.
//!
//! Invariant: a revision is in the store before it is served, so a restart goes on with it.

use std::path::Path;
use std::sync::Arc;

use cm_catalog::api::{DeployOutcome, DeployRequest, DeployResult, RefusedDeploy};
use cm_diagnostic::Diagnostic;
use cm_git::{Commit, Mirror, RefName};
use jiff::Timestamp;

use super::branches::Branches;
use super::deployment::{Deployment, Unfit};
use super::{Environment, Origin, PRODUCTION, blocking};
use crate::store::EnvironmentRecord;
use crate::{Context, Server};

const EARLIER_REVISIONS: usize = 20;

/// An error means that nothing was changed.
type Outcomes = Result<Vec<DeployOutcome>, Diagnostic>;

/// What an operator asks for. It goes on to its end if the operator hangs up.
pub async fn deploy(server: &Arc<Server>, request: DeployRequest) -> Outcomes {
    let server = server.clone();
    let deploy = async move {
        let DeployRequest { environment, revision, rollback } = &request;
        match (&server.environments.origin, environment.as_deref(), *rollback || revision.is_some())
        {
            (Origin::Directory(_), _, true) => {
                Err(Diagnostic::error("the server keeps no earlier revision of a directory")
                    .hint("put the files back and run `cm deploy`, or serve the repo from git"))
            }
            (Origin::Directory(dir), None | Some(PRODUCTION), _) => {
                Ok(vec![from_directory(&server, dir).await])
            }
            (Origin::Directory(_), Some(name), _) => Err(server.environments.unknown(name)),
            (Origin::Git(_), None, true) => {
                Err(Diagnostic::error("name the environment to put back"))
            }
            (Origin::Git(mirror), Some(name), true) => {
                hold(&server, mirror, name, revision.clone()).await
            }
            (Origin::Git(mirror), only, false) => {
                follow(&server, mirror, Trigger::Operator(only)).await
            }
        }
    };
    tokio::spawn(deploy).await.context("the deploy failed")?
}

#[derive(Clone, Copy)]
pub(super) enum Trigger<'a> {
    /// Of one environment or all. It lifts holds, and reads even an unchanged commit again.
    Operator(Option<&'a str>),
    Poll,
}

pub(super) async fn from_directory(server: &Arc<Server>, dir: &Path) -> DeployOutcome {
    let _turn = server.environments.turn().await;
    let loaded = Deployment::load(server, PRODUCTION, dir.to_owned(), None).await;
    let mut environment = server.environments.get(PRODUCTION).unwrap_or_default();
    if loaded.is_ok() {
        environment.deployed = Some(Timestamp::now());
    }
    settle(server, PRODUCTION, environment, None, loaded)
}

/// Fetches, and brings the environments to the heads of their branches.
pub(super) async fn follow(
    server: &Arc<Server>,
    mirror: &Mirror,
    trigger: Trigger<'_>,
) -> Outcomes {
    // Outside the turn, so that a remote that hangs holds up no rollback.
    let fetching = mirror.clone();
    let fetched = blocking(move || fetching.fetch()).await?;
    let _turn = server.environments.turn().await;
    // Another fetch may have ended since, and the last deploy must serve the newest commit.
    let Branches { heads, skipped } = Branches::of(mirror.refs().unwrap_or(fetched))?;
    let only = if let Trigger::Operator(only) = trigger { only } else { None };
    let is_meant = |name: &str| only.is_none_or(|only| only == name);

    let mut outcomes = Vec::new();
    let production_first = heads
        .get_key_value(PRODUCTION)
        .into_iter()
        .chain(heads.iter().filter(|it| it.0 != PRODUCTION));
    let meant: Vec<_> = production_first.filter(|it| is_meant(it.0)).collect();
    for (name, (branch, head)) in meant {
        let mut environment = server.environments.get(name).unwrap_or_default();
        if matches!(trigger, Trigger::Operator(_)) || environment.awaits(head) {
            environment.branch = Some(branch.clone());
            outcomes.push(switch(server, mirror, name, environment, head, Move::Follow).await);
        } else if environment.is_at(head) && environment.refused.take().is_some() {
            // The refused commit has been taken off the branch.
            server.environments.put(name, Some(environment));
        }
    }
    for (name, environment) in server.environments.all.load_full().iter() {
        if is_meant(name) && !heads.contains_key(name) {
            server.store.forget_environment(name).await.context("cannot remove an environment")?;
            server.environments.put(name, None);
            tracing::info!("{name} is removed, as its branch is gone");
            let previous = environment.revision().map(str::to_owned);
            outcomes.push(DeployOutcome {
                previous,
                ..outcome(name, DeployResult::Removed, Vec::new())
            });
        }
    }
    let skipped = skipped.into_iter().filter(|(branch, _)| is_meant(branch.as_str()));
    match (only, outcomes.is_empty()) {
        (Some(name), true) => Err(skipped
            .fold(server.environments.unknown(name), |error, (_, why)| error.note(&why.message))),
        _ => {
            outcomes.extend(
                skipped.map(|(branch, why)| {
                    outcome(branch.as_str(), DeployResult::Skipped, vec![why])
                }),
            );
            Ok(outcomes)
        }
    }
}

/// Loads what the store says is served, and is not. It needs no remote.
pub(super) async fn restore(server: &Arc<Server>, mirror: &Mirror) {
    let _turn = server.environments.turn().await;
    for (name, environment) in server.environments.all.load_full().iter() {
        if let (None, Some(commit)) = (&environment.deployment, &environment.commit) {
            switch(server, mirror, name, environment.clone(), commit, Move::Restore).await;
        }
    }
}

/// Without a `revision`, at the one before the present one.
async fn hold(
    server: &Arc<Server>,
    mirror: &Mirror,
    name: &str,
    revision: Option<String>,
) -> Outcomes {
    let finding = mirror.clone();
    let find = move || {
        let Some(revision) = revision else { return Ok(None) };
        let is_hash = revision.len() >= 4 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        if let Some(commit) = finding.find(&revision)?.filter(|_| is_hash) {
            return Ok(Some(commit));
        }
        // A branch or a tag may have moved.
        finding.fetch()?;
        let missing = || Diagnostic::error(format!("the repo has no commit {revision:?}"));
        finding.find(&revision)?.ok_or_else(missing).map(Some)
    };
    let named = blocking(find).await?;
    let _turn = server.environments.turn().await;
    let environment =
        server.environments.get(name).ok_or_else(|| server.environments.unknown(name))?;
    let (commit, how) = match (named, environment.earlier.first()) {
        (Some(commit), _) => (commit, Move::Hold),
        (None, Some(commit)) => (commit.clone(), Move::Rollback),
        (None, None) => {
            return Err(Diagnostic::error(format!("{name} has served no earlier revision"))
                .hint("name a commit with `--revision`"));
        }
    };
    Ok(vec![switch(server, mirror, name, environment, &commit, how).await])
}

#[derive(Clone, Copy, PartialEq)]
enum Move {
    Follow,
    Hold,
    /// Takes the commit off the earlier ones, so that the next rollback goes further back.
    Rollback,
    Restore,
}

async fn switch(
    server: &Arc<Server>,
    mirror: &Mirror,
    name: &str,
    environment: Environment,
    commit: &Commit,
    how: Move,
) -> DeployOutcome {
    let mut moved = environment.clone();
    if how != Move::Restore {
        moved.advance(commit, how);
    }
    let load = async {
        let (exporting, wanted) = (mirror.clone(), commit.clone());
        let dir = blocking(move || exporting.export(&wanted)).await?;
        let loaded = Deployment::load(server, name, dir, Some(commit)).await?;
        if let Some(record) = moved.record(name) {
            server.store.save_environment(&record).await.context("cannot record the deploy")?;
        }
        Ok(loaded)
    };
    let loaded = load.await;
    settle(server, name, if loaded.is_ok() { moved } else { environment }, Some(commit), loaded)
}

/// Serves what was loaded, or notes why not.
fn settle(
    server: &Server,
    name: &str,
    mut environment: Environment,
    commit: Option<&Commit>,
    loaded: Result<(Deployment, Vec<Diagnostic>), Unfit>,
) -> DeployOutcome {
    let previous = environment.revision().map(str::to_owned);
    let last_refusal = environment.refused.take();
    environment.invalid = commit.filter(|_| matches!(loaded, Err(Unfit::Invalid(_)))).cloned();
    let (result, diagnostics) = match loaded {
        Ok((deployment, warnings)) => {
            if previous.as_deref() != Some(deployment.revision()) {
                tracing::info!("{name} is now at {}", deployment.revision());
            }
            environment.deployment = Some(deployment.into());
            (DeployResult::Deployed, warnings)
        }
        Err(Unfit::Invalid(diagnostics) | Unfit::Unavailable(diagnostics)) => {
            let revision = commit.map(Commit::to_string);
            if last_refusal
                .is_none_or(|last| (&last.revision, &last.diagnostics) != (&revision, &diagnostics))
            {
                let errors: String = diagnostics.iter().map(|error| format!("\n{error}")).collect();
                let at = commit.map(|commit| format!(" at {commit}")).unwrap_or_default();
                tracing::error!("{name}{at}: the deploy is refused:{errors}");
            }
            environment.refused =
                Some(RefusedDeploy { revision, diagnostics: diagnostics.clone() });
            (DeployResult::Refused, diagnostics)
        }
    };
    let revision = environment.revision().map(str::to_owned);
    server.environments.put(name, Some(environment));
    DeployOutcome { revision, previous, ..outcome(name, result, diagnostics) }
}

fn outcome(name: &str, result: DeployResult, diagnostics: Vec<Diagnostic>) -> DeployOutcome {
    DeployOutcome { name: name.to_owned(), result, revision: None, previous: None, diagnostics }
}

impl Environment {
    fn is_at(&self, commit: &Commit) -> bool {
        self.commit.as_ref() == Some(commit)
    }

    /// Whether a poll should try this head of its branch.
    fn awaits(&self, head: &Commit) -> bool {
        !self.held && !self.is_at(head) && self.invalid.as_ref() != Some(head)
    }

    fn advance(&mut self, commit: &Commit, how: Move) {
        self.held = how != Move::Follow;
        if self.is_at(commit) {
            return;
        }
        match (how, self.commit.replace(commit.clone())) {
            (Move::Rollback, _) => drop(self.earlier.remove(0)),
            (_, left) => {
                self.earlier =
                    left.into_iter().chain(self.earlier.drain(..)).take(EARLIER_REVISIONS).collect()
            }
        }
        self.deployed = Some(Timestamp::now());
    }

    fn record(&self, name: &str) -> Option<EnvironmentRecord> {
        let branch: RefName = self.branch.clone()?;
        let (commit, deployed) = (self.commit.clone()?, self.deployed?);
        Some(EnvironmentRecord {
            name: name.to_owned(),
            branch,
            commit,
            deployed,
            held: self.held,
            earlier: self.earlier.clone(),
        })
    }
}
