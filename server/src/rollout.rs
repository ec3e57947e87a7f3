//! Lets the members of a group take turns to restart. The rule is in [`crate::slots`].
//!
//! Invariants: a group changes only in a transaction that excludes all other writers. Only a node
//! whose catalog names a group can affect it. Renewing a slot or giving one back needs no compile,
//! so neither waits for a busy server.

use std::sync::Arc;
use std::time::Duration;

use cm_api::{
    Alert, Code, PRODUCTION, Relapse, RolloutFailure, RolloutHalt, RolloutPause, RolloutStatus,
    SlotAction, SlotAnswer, SlotRequest,
};
use cm_catalog::types::{Members, is_group_name};
use cm_catalog::{Catalog, Digest, NodeName};
use jiff::Timestamp;

use crate::environment::{Deployment, Environments, assign, compile_stored, current};
use crate::error::ApiError;
use crate::operator::CallingOperator;
use crate::settings::Settings;
use crate::shutdown::Shutdown;
use crate::slots::{Group, GroupId, Halt};
use crate::store::{Store, Topic};

const LONGEST_LISTEN: Duration = Duration::from_secs(20);
const MAX_REASON_CHARS: usize = 1000;

pub struct Rollouts {
    pub settings: Arc<Settings>,
    pub store: Arc<Store>,
    pub environments: Arc<Environments>,
    pub shutdown: Arc<Shutdown>,
}

/// What an operator does to a rollout.
#[derive(Clone, Copy)]
pub enum Control {
    Pause,
    Resume,
}

pub fn group_id(name: String, environment: Option<String>) -> Result<GroupId, ApiError> {
    if !is_group_name(&name) {
        return Err(ApiError::bad_request(format!("{name:?} cannot be a rollout group's name")));
    }
    Ok(GroupId { name, environment: environment.unwrap_or_else(|| PRODUCTION.into()) })
}

pub async fn answer(
    rollouts: &Rollouts,
    group: String,
    node: &NodeName,
    request: &SlotRequest,
) -> Result<SlotAnswer, ApiError> {
    if request.max_unavailable == 0
        || request.members.count().max(request.seen.len()) > Members::MOST
    {
        let most = Members::MOST;
        return Err(ApiError::bad_request(format!(
            "`max_unavailable` must be at least 1, and a group has at most {most} members"
        )));
    }
    let id = &group_id(group, Some(request.environment.clone()))?;
    let is_holder = matches!(request.wish, SlotAction::Renew { .. } | SlotAction::Release { .. });
    let deployment = if is_holder {
        rollouts.environments.serving(&id.environment)?
    } else {
        current(&rollouts.environments, &id.environment).await?
    };
    let deployed = deployment.revision();
    let known = rollouts.store.rollout_group(id).await?.unwrap_or_default();
    let verified = known.nodes.get(node).map(|member| member.verified.as_str());
    let is_current = request.revision == deployed && !is_holder;
    // A former member is still known, and must not halt the group over a slot that it does not
    // hold.
    let slot = known.nodes.get(node).and_then(|it| it.slot.as_ref()).map(|it| it.number);
    let fails_without_slot = matches!(request.wish, SlotAction::Release { slot: named, failure: Some(_) } if slot != Some(named));
    if verified.is_none() || fails_without_slot || is_current && verified != Some(deployed) {
        verify(rollouts, &deployment, id, node).await?;
    }
    if is_current {
        review_halt(rollouts, id, &known).await?;
    }
    if request.wish == SlotAction::Listen {
        rollouts.shutdown.hold(LONGEST_LISTEN, listen(rollouts, id, node)).await.transpose()?;
    }

    let mut transaction = rollouts.store.begin().await?;
    let mut group = transaction.rollout_group(id).await?.unwrap_or_default();
    let (now, before) = (Timestamp::now(), group.clone());
    if is_current {
        group.member(node).verified = deployed.to_owned();
        group.note_content(keyed(rollouts, Digest::of(deployment.snapshot.revision())));
        (group.members, group.max_unavailable) = (request.members.clone(), request.max_unavailable);
    }
    if let SlotAction::Release { failure: Some(failure), .. } = &request.wish
        && group.halt.is_none()
    {
        let halt = group.halt.insert(halt(rollouts, node, failure, now));
        let reason = halt.shown.reason.clone();
        tracing::warn!("the rollout of {id} is halted, as {node} failed: {reason}");
        let GroupId { environment, name } = id.clone();
        let alert = Alert::RolloutHalted { environment, group: name, node: node.clone(), reason };
        if rollouts.settings.alert_webhook.is_some() {
            transaction.notify(&alert).await?;
        }
    }
    if let Some(Relapse { slot, reason }) = &request.relapse
        && group.member(node).relapsed.replace(*slot) != Some(*slot)
    {
        let (GroupId { environment, name }, reason) = (id.clone(), shortened(reason));
        tracing::warn!("{node} has failed after the rollout of {id} ended: {reason}");
        let alert =
            Alert::RolloutMemberFailed { environment, group: name, node: node.clone(), reason };
        if rollouts.settings.alert_webhook.is_some() {
            transaction.notify(&alert).await?;
        }
    }
    let answer = group.answer(node, request, deployed, now);
    if group != before {
        transaction.save_rollout_group(id, &group).await?;
    }
    if group.nodes.keys().any(|it| group.wants_proof_of(it, now) && !before.wants_proof_of(it, now))
    {
        transaction.announce(Topic::Slots).await?;
    }
    transaction.commit().await?;
    Ok(answer)
}

pub async fn statuses(rollouts: &Rollouts) -> Result<Vec<RolloutStatus>, ApiError> {
    let mut statuses = Vec::new();
    for (id, mut group) in rollouts.store.rollout_groups().await? {
        if rollouts.environments.must_exist(&id.environment).is_err() {
            continue;
        }
        // A server too busy to compile still shows what it knows.
        if review_halt(rollouts, &id, &group).await.unwrap_or(false) {
            group.halt = None;
        }
        if !group.nodes.is_empty() {
            statuses.push(group.status(id, Timestamp::now()));
        }
    }
    Ok(statuses)
}

pub async fn control(
    rollouts: &Rollouts,
    id: GroupId,
    control: Control,
    operator: &CallingOperator,
) -> Result<RolloutStatus, ApiError> {
    rollouts.environments.must_exist(&id.environment)?;
    let mut transaction = rollouts.store.begin().await?;
    let mut group = transaction.rollout_group(&id).await?.ok_or_else(|| {
        ApiError::new(
            Code::NotFound,
            format!("{} has no rollout group {}", id.environment, id.name),
        )
        .hint("`cm rollout status` lists the groups whose members have run")
    })?;
    let now = Timestamp::now();
    let (action, detail) = match control {
        Control::Pause => {
            group.paused.get_or_insert(RolloutPause { by: operator.name.to_string(), since: now });
            ("rollout.pause", None)
        }
        Control::Resume => {
            group.paused = None;
            group.forget_lapsed_slots(now);
            ("rollout.resume", group.halt.take().map(|it| format!("halted by {}", it.shown.node)))
        }
    };
    transaction.save_rollout_group(&id, &group).await?;
    transaction.audit(&operator.name, action, &id.to_string(), &detail.unwrap_or_default()).await?;
    transaction.commit().await?;
    Ok(group.status(id, now))
}

fn halt(rollouts: &Rollouts, node: &NodeName, failure: &RolloutFailure, now: Timestamp) -> Halt {
    let (revision, reason) = (shortened(&failure.revision), shortened(&failure.reason));
    Halt {
        digest: keyed(rollouts, failure.digest),
        upstream: failure.upstream.clone(),
        reviewed: revision.clone(),
        shown: RolloutHalt { node: node.clone(), since: now, revision, reason },
    }
}

/// A member's words go into the log, and to operators' terminals.
fn shortened(text: &str) -> String {
    cm_catalog::printable(&text.chars().take(MAX_REASON_CHARS).collect::<String>())
}

fn keyed(rollouts: &Rollouts, digest: Digest) -> String {
    Digest(rollouts.store.keyed_digest("rollout", &digest.0)).to_string()
}

/// Lifts the halt if a deploy has changed the resources that failed, and gives whether it did.
async fn review_halt(rollouts: &Rollouts, id: &GroupId, group: &Group) -> Result<bool, ApiError> {
    let Some(halt) = &group.halt else { return Ok(false) };
    let deployment = current(&rollouts.environments, &id.environment).await?;
    if halt.reviewed == deployment.revision() {
        return Ok(false);
    }
    let catalog = compile(rollouts, &deployment, &halt.shown.node).await?;
    let is_lifted = catalog.is_some_and(|it| {
        keyed(rollouts, it.rollout_digest(&id.name, &halt.upstream)) != halt.digest
    });
    let mut transaction = rollouts.store.begin().await?;
    let group = transaction.rollout_group(id).await?;
    let Some(mut group) = group.filter(|it| it.halt.as_ref() == Some(halt)) else {
        return Ok(false);
    };
    let reviewed = deployment.revision().to_owned();
    group.halt = if is_lifted { None } else { Some(Halt { reviewed, ..halt.clone() }) };
    transaction.save_rollout_group(id, &group).await?;
    transaction.commit().await?;
    Ok(is_lifted)
}

async fn verify(
    rollouts: &Rollouts,
    deployment: &Arc<Deployment>,
    id: &GroupId,
    node: &NodeName,
) -> Result<(), ApiError> {
    let pinned = rollouts.store.enrolment(node).await?.and_then(|it| it.pinned);
    if assign(&rollouts.settings, node, pinned.as_deref(), Some(&id.environment)) == id.environment
        && let Some(catalog) = compile(rollouts, deployment, node).await?
        && catalog.memberships().any(|it| it.rollout.group_name() == id.name)
    {
        return Ok(());
    }
    let message = format!("the catalog of {node} has no service in the rollout group {id}");
    Err(ApiError::new(Code::Forbidden, message))
}

/// The node's catalog by its stored facts, unless it has none or they do not compile.
async fn compile(
    rollouts: &Rollouts,
    deployment: &Arc<Deployment>,
    node: &NodeName,
) -> Result<Option<Catalog>, ApiError> {
    Ok(compile_stored(&rollouts.environments, deployment.clone(), node.clone())
        .await?
        .and_then(Result::ok))
}

async fn listen(rollouts: &Rollouts, id: &GroupId, node: &NodeName) -> Result<(), ApiError> {
    let mut news = rollouts.store.watch(Topic::Slots);
    loop {
        let group = rollouts.store.rollout_group(id).await?.unwrap_or_default();
        if group.wants_proof_of(node, Timestamp::now()) || news.changed().await.is_err() {
            return Ok(());
        }
    }
}
