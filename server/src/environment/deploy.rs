//! Moves environments to new revisions, and back.
//!
//! Invariant: a revision is in the store before it is served, so a restart goes on with it. The
//! store takes it only in place of the one that this server saw, so no server undoes another's
//! deploy unawares.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use cm_api::{
    AuditEntry, Code, DeployOutcome, DeployRequest, DeployResult, PRODUCTION, RefusedDeploy,
};
use cm_diagnostic::Diagnostic;
use cm_git::{Commit, Mirror, Refs};
use jiff::Timestamp;

use super::branches::Branches;
use super::deployment::{Deployment, LoadError};
use super::trial_compiles::compile_samples;
use super::{ChangeTurn, Environment, Environments, Origin, blocking, images, peers};
use crate::context::Context;
use crate::error::ApiError;
use crate::store::EnvironmentRecord;

const EARLIER_REVISIONS: usize = 20;
const FETCH_ATTEMPTS: usize = 10;

/// An error means that nothing was changed.
type Outcomes = Result<Vec<DeployOutcome>, Diagnostic>;

const ACTION: &str = "environment.deploy";

/// Carries out an operator's deploy.
pub async fn deploy(
    environments: &Arc<Environments>,
    request: DeployRequest,
    operator: &str,
) -> Result<Vec<DeployOutcome>, ApiError> {
    carry_out(environments, request, operator).await.map_err(|error| {
        ApiError::new(Code::DeployRefused, "nothing was deployed").because(vec![error])
    })
}

async fn carry_out(
    environments: &Arc<Environments>,
    request: DeployRequest,
    operator: &str,
) -> Outcomes {
    let (DeployRequest { environment, revision, rollback }, by) = (request, By::Operator(operator));
    let goes_back = rollback || revision.is_some();
    let mut outcomes = match (&environments.origin, environment.as_deref(), goes_back) {
        (Origin::Directory(_), _, true) => {
            Err(Diagnostic::error("the server keeps no earlier revision of a directory")
                .hint("put the files back and run `cm deploy`, or serve the repo from git"))
        }
        (Origin::Directory(dir), None | Some(PRODUCTION), _) => {
            Ok(vec![from_directory(environments, dir, by).await?])
        }
        (Origin::Directory(_), Some(name), _) => Err(environments.unknown(name)),
        (Origin::Git(_), None, true) => Err(Diagnostic::error("name the environment to put back")),
        (Origin::Git(mirror), Some(name), true) => {
            hold(environments, mirror, name, revision, by).await
        }
        (Origin::Git(mirror), only, false) => follow(environments, mirror, only, by).await,
    }?;
    for outcome in &mut outcomes {
        match outcome.result {
            DeployResult::Deployed => {
                compile_samples(environments, &outcome.name, &mut outcome.diagnostics).await
            }
            DeployResult::Removed => {}
            DeployResult::Refused | DeployResult::Skipped => {
                let detail = outcome.to_string();
                if let Err(error) =
                    environments.store.audit(operator, ACTION, &outcome.name, &detail).await
                {
                    tracing::error!(
                        "a deploy that changed nothing is not in the audit log: {error}"
                    );
                }
            }
        }
    }
    Ok(outcomes)
}

/// Who deploys.
#[derive(Clone, Copy)]
pub(super) enum By<'a> {
    /// An operator's deploy lifts a hold, and reads even an unchanged commit again.
    Operator(&'a str),
    /// The server deploys after a poll, an edit or a start. Only a change is audited.
    Server,
    /// The server loads what the store says is served, which is no deploy.
    Nobody,
}

pub(super) async fn from_directory(
    environments: &Arc<Environments>,
    dir: &Path,
    by: By<'_>,
) -> Result<DeployOutcome, Diagnostic> {
    let turn = peers::turn(environments).await?;
    let loaded = Deployment::load(&turn, PRODUCTION, dir.to_owned(), None).await;
    let environment = environments.get(PRODUCTION).unwrap_or_default();
    let (deployment, stored) = (environment.deployment.clone(), environment.stored.clone());
    let moved = Environment { deployment, stored, deployed: Some(now()), ..Environment::default() };
    Ok(conclude(&turn, PRODUCTION, (environment, moved), None, loaded, by).await)
}

/// Gives the remote's refs, which are no older than any that an environment was moved to, and the
/// lock on changes.
async fn fetch<'a>(
    environments: &'a Arc<Environments>,
    mirror: &Mirror,
) -> Result<(Refs, ChangeTurn<'a>), Diagnostic> {
    let adopted = || environments.adopted.load(Ordering::Relaxed);
    for _ in 0..FETCH_ATTEMPTS {
        let before = adopted();
        // The fetch runs without the lock, so that a remote that hangs holds up no rollback.
        let fetching = mirror.clone();
        let fetched = blocking(move || fetching.fetch()).await?;
        let turn = peers::turn(environments).await?;
        // A server that deployed meanwhile may have fetched later than this one.
        if adopted() == before {
            // Another fetch may have ended since, and the last deploy must serve the newest commit.
            return Ok((mirror.refs().unwrap_or(fetched), turn));
        }
    }
    Err(overtaken())
}

/// Fetches, and brings the environments to the heads of their branches.
pub(super) async fn follow(
    environments: &Arc<Environments>,
    mirror: &Mirror,
    only: Option<&str>,
    by: By<'_>,
) -> Outcomes {
    let (refs, turn) = fetch(environments, mirror).await?;
    let Branches { heads, skipped } = Branches::of(refs)?;

    let is_meant = |name: &str| only.is_none_or(|only| only == name);

    let mut outcomes = Vec::new();
    let production_first = heads
        .get_key_value(PRODUCTION)
        .into_iter()
        .chain(heads.iter().filter(|it| it.0 != PRODUCTION));
    let meant: Vec<_> = production_first.filter(|it| is_meant(it.0)).collect();
    for (name, (branch, head)) in meant {
        let mut environment = environments.get(name).unwrap_or_default();
        if matches!(by, By::Operator(_)) || environment.awaits(head) {
            environment.branch = Some(branch.clone());
            outcomes.push(switch(&turn, mirror, name, environment, head, Move::Follow, by).await);
        } else if environment.is_at(head) && environment.refused.take().is_some() {
            // The refused commit has been taken off the branch.
            turn.put(name, Some(environment));
        }
    }
    for (name, environment) in environments.all.load_full().iter() {
        if is_meant(name) && !heads.contains_key(name) {
            let previous = environment.revision().map(str::to_owned);
            let deploy_outcome =
                DeployOutcome { previous, ..outcome(name, DeployResult::Removed, Vec::new()) };
            if commit_move(
                environments,
                Some([environment.stored.as_ref(), None]),
                &deploy_outcome,
                by,
            )
            .await?
            {
                turn.put(name, None);
                tracing::info!("{name} is removed, as its branch is gone");
                outcomes.push(deploy_outcome);
            }
        }
    }
    let skipped = skipped.into_iter().filter(|(branch, _)| is_meant(branch.as_str()));
    match (only, outcomes.is_empty()) {
        (Some(name), true) => {
            Err(skipped
                .fold(environments.unknown(name), |error, (_, why)| error.note(&why.message)))
        }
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

/// Loads each revision that the store has as served, and that this server has not loaded. It needs
/// no remote.
pub(super) async fn restore(environments: &Arc<Environments>, mirror: &Mirror) {
    let turn = environments.turn().await;
    for (name, environment) in environments.all.load_full().iter() {
        if environment.deployment.is_none()
            && !environment.is_behind()
            && let Some(commit) = &environment.commit
        {
            switch(&turn, mirror, name, environment.clone(), commit, Move::Restore, By::Nobody)
                .await;
        }
    }
}

/// Holds the environment at `revision`, or else at the revision before the present one.
async fn hold(
    environments: &Arc<Environments>,
    mirror: &Mirror,
    name: &str,
    revision: Option<String>,
    by: By<'_>,
) -> Outcomes {
    let finding = mirror.clone();
    let find = move || {
        let Some(revision) = revision else { return Ok(None) };
        let is_hash = revision.len() >= 4 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        if let Some(commit) = finding.find(&revision)?
            && is_hash
        {
            return Ok(Some(commit));
        }
        // A branch or a tag may have moved.
        finding.fetch()?;
        let missing = || Diagnostic::error(format!("the repo has no commit {revision:?}"));
        finding.find(&revision)?.ok_or_else(missing).map(Some)
    };
    let named = blocking(find).await?;
    let turn = peers::turn(environments).await?;
    let environment = environments.get(name).ok_or_else(|| environments.unknown(name))?;
    let (commit, how) = match (named, environment.earlier.first()) {
        (Some(commit), _) => (commit, Move::Hold),
        (None, Some(commit)) => (commit.clone(), Move::Rollback),
        (None, None) => {
            return Err(Diagnostic::error(format!("{name} has served no earlier revision"))
                .hint("name a commit with `--revision`"));
        }
    };
    Ok(vec![switch(&turn, mirror, name, environment, &commit, how, by).await])
}

#[derive(Clone, Copy, PartialEq)]
enum Move {
    Follow,
    Hold,
    /// A rollback takes the commit off the earlier ones, so that the next rollback goes further
    /// back.
    Rollback,
    Restore,
}

async fn switch(
    turn: &ChangeTurn<'_>,
    mirror: &Mirror,
    name: &str,
    environment: Environment,
    commit: &Commit,
    how: Move,
    by: By<'_>,
) -> DeployOutcome {
    let mut moved = environment.clone();
    if how != Move::Restore {
        moved.advance(commit, how);
    }
    let load = async {
        let (exporting, wanted) = (mirror.clone(), commit.clone());
        let dir = blocking(move || exporting.export(&wanted)).await?;
        Deployment::load(turn, name, dir, Some(commit)).await
    };
    conclude(turn, name, (environment, moved), Some(commit), load.await, by).await
}

type Loaded = Result<(Deployment, Vec<Diagnostic>), LoadError>;

/// The environment becomes `moved` if its revision has loaded and the store takes it.
async fn conclude(
    turn: &ChangeTurn<'_>,
    name: &str,
    (environment, mut moved): (Environment, Environment),
    commit: Option<&Commit>,
    loaded: Loaded,
    by: By<'_>,
) -> DeployOutcome {
    let environments = turn.environments;
    let Ok((deployment, warnings)) = &loaded else {
        return settle(turn, name, environment, commit, loaded);
    };
    let deploy_outcome = environment.outcome_of(name, deployment);
    match record(environments, &mut moved, deployment, &deploy_outcome, by).await {
        Ok(true) => DeployOutcome {
            data_changed: deploy_outcome.data_changed,
            ..settle(turn, name, moved, commit, loaded)
        },
        Err(error) => settle(turn, name, environment, commit, Err(error.into())),
        Ok(false) => {
            // Servers that poll one remote often deploy the same commit at once.
            let _ = peers::catch_up(turn).await;
            let theirs = environments.get(name).unwrap_or_default();
            let is_same =
                theirs.revision() == Some(deployment.revision()) && theirs.held == moved.held;
            environments.pushed.notify_one();
            let result = if is_same {
                outcome(name, DeployResult::Deployed, warnings.clone())
            } else {
                outcome(name, DeployResult::Refused, vec![overtaken()])
            };
            DeployOutcome {
                revision: theirs.revision().map(str::to_owned),
                previous: environment.revision().map(str::to_owned),
                ..result
            }
        }
    }
}

/// Gives false if another server has changed the environment meanwhile, or carried this request
/// out.
async fn record(
    environments: &Arc<Environments>,
    moved: &mut Environment,
    deployment: &Deployment,
    deploy_outcome: &DeployOutcome,
    by: By<'_>,
) -> Result<bool, Diagnostic> {
    let (shared, snapshot) = (environments.clone(), deployment.snapshot.clone());
    let image = match (environments.store.is_shared(), &moved.commit) {
        (true, _) => Some(blocking(move || images::put(&shared.store, snapshot.tree())).await?),
        (false, Some(_)) => None,
        // A lone server reads its directory again at each start.
        (false, None) => return commit_move(environments, None, deploy_outcome, by).await,
    };
    let Environment { branch, commit, deployed, held, earlier, stored, .. } = moved.clone();
    let deployed = deployed.unwrap_or_else(now);
    moved.stored = Some(EnvironmentRecord { branch, commit, deployed, held, earlier, image });
    commit_move(environments, Some([stored.as_ref(), moved.stored.as_ref()]), deploy_outcome, by)
        .await
}

/// Replaces the environment's old record with the new one, if it has records, and audits that.
async fn commit_move(
    environments: &Environments,
    records: Option<[Option<&EnvironmentRecord>; 2]>,
    deploy_outcome: &DeployOutcome,
    by: By<'_>,
) -> Result<bool, Diagnostic> {
    let actor = match by {
        By::Operator(name) => Some(name),
        By::Server
            if deploy_outcome.data_changed
                || deploy_outcome.revision != deploy_outcome.previous =>
        {
            Some(AuditEntry::SERVER)
        }
        By::Server | By::Nobody => None,
    };
    let committing = async {
        let mut transaction = environments.store.begin().await?;
        if let Some([old, new]) = records
            && !transaction.replace_environment(&deploy_outcome.name, old, new).await?
        {
            return Ok(false);
        }
        if let Some(actor) = actor {
            transaction
                .audit(actor, ACTION, &deploy_outcome.name, &deploy_outcome.to_string())
                .await?;
        }
        transaction.commit().await.map(|()| true)
    };
    match committing.await {
        Err(crate::store::Error::Repeated) => Ok(false),
        other => other.context("cannot record the deploy"),
    }
}

fn overtaken() -> Diagnostic {
    Diagnostic::error("another server deployed at the same time")
        .hint("`cm environments` shows what is served; deploy again if that is not what you want")
}

/// The time, rounded down to the milliseconds that the store keeps.
fn now() -> Timestamp {
    Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default()
}

/// Serves what was loaded, or notes why not.
fn settle(
    turn: &ChangeTurn<'_>,
    name: &str,
    mut environment: Environment,
    commit: Option<&Commit>,
    loaded: Loaded,
) -> DeployOutcome {
    let previous = environment.revision().map(str::to_owned);
    let last_refusal = environment.refused.take();
    environment.invalid =
        if matches!(loaded, Err(LoadError::Invalid(_))) { commit.cloned() } else { None };
    let (result, diagnostics) = match loaded {
        Ok((deployment, warnings)) => {
            if previous.as_deref() != Some(deployment.revision()) {
                tracing::info!("{name} is now at {}", deployment.revision());
            }
            environment.deployment = Some(deployment.into());
            (DeployResult::Deployed, warnings)
        }
        Err(LoadError::Invalid(diagnostics) | LoadError::Unavailable(diagnostics)) => {
            let refused = RefusedDeploy::new(commit.map(Commit::to_string), &diagnostics);
            if last_refusal.is_none_or(|last| last != refused) {
                let errors: String = diagnostics.iter().map(|error| format!("\n{error}")).collect();
                let at = commit.map(|commit| format!(" at {commit}")).unwrap_or_default();
                tracing::error!("{name}{at}: the deploy is refused:{errors}");
            }
            environment.refused = Some(refused);
            (DeployResult::Refused, diagnostics)
        }
    };
    let revision = environment.revision().map(str::to_owned);
    turn.put(name, Some(environment));
    DeployOutcome { revision, previous, ..outcome(name, result, diagnostics) }
}

fn outcome(name: &str, result: DeployResult, diagnostics: Vec<Diagnostic>) -> DeployOutcome {
    DeployOutcome {
        name: name.to_owned(),
        result,
        revision: None,
        previous: None,
        data_changed: false,
        diagnostics,
    }
}

impl Environment {
    /// The outcome of serving `next` in place of the present deployment.
    fn outcome_of(&self, name: &str, next: &Deployment) -> DeployOutcome {
        let same_commit = self.deployment.as_ref().filter(|it| it.revision() == next.revision());
        DeployOutcome {
            revision: Some(next.revision().to_owned()),
            previous: self.revision().map(str::to_owned),
            data_changed: same_commit
                .is_some_and(|it| it.snapshot.revision() != next.snapshot.revision()),
            ..outcome(name, DeployResult::Deployed, Vec::new())
        }
    }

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
        self.deployed = Some(now());
    }
}
