//! The fleet at a glance.

use cm_api::{EnvironmentSummary, NodeStatus, StoredReport};
use cm_catalog::report::Outcome;
use serde_json::{Value, json};

use super::State;
use super::chart::Chart;
use super::page::Shown;
use crate::http::viewer::Viewer;
use crate::store::Cohort;

/// How many lines a panel has.
const FEW: u32 = 6;
const CAUSES: u32 = 10;

pub async fn show(viewer: Viewer, server: State) -> Shown {
    let (store, stale_before) = (&server.store, server.settings.stale_before());
    let (chart, cohorts, failures, silent, changes) = tokio::try_join!(
        Chart::of_last_day(store),
        store.cohorts(stale_before),
        store.failures(stale_before, CAUSES),
        store.silent_nodes(stale_before, FEW),
        store.latest_changed_runs(FEW),
    )?;
    let mut expiring = crate::ca::expiring(&server.agent_ca).await?;
    // However many nodes are overdue, they must not push a CA off the list.
    expiring.sort_by_key(|it| (!it.kind.ends_with("ca"), it.expires));
    let environments = server.environments.summaries();
    let data = json!({
        "statuses": statuses(&cohorts),
        "now": jiff::Timestamp::now(),
        "chart": chart,
        "environments": environments.iter().map(|it| served(it, &cohorts)).collect::<Vec<_>>(),
        "failures": failures,
        "silent": silent,
        "changes": changes.iter().map(|(node, run)| change(node, run)).collect::<Vec<_>>(),
        "expiring": {"total": expiring.len(), "first": &expiring[..expiring.len().min(FEW as usize)]},
        "rollouts": super::rollouts::under_way(&server).await?,
    });
    Ok(viewer.sees("overview", data))
}

/// Each status with its number of nodes.
pub fn statuses(cohorts: &[Cohort]) -> [(String, i64); 7] {
    NodeStatus::ALL.map(|status| status.to_string()).map(|status| {
        let nodes = cohorts.iter().filter(|it| it.status == status).map(|it| it.nodes).sum();
        (status, nodes)
    })
}

/// The environment, with how many nodes it has and how many of them have its revision.
fn served(environment: &EnvironmentSummary, cohorts: &[Cohort]) -> Value {
    let own = || cohorts.iter().filter(|it| it.environment == environment.name);
    let current = own().filter(|it| it.revision.is_some() && it.revision == environment.revision);
    let mut served = json!(environment);
    served["nodes"] = own().map(|it| it.nodes).sum::<i64>().into();
    served["current"] = current.map(|it| it.nodes).sum::<i64>().into();
    served
}

fn change(node: &str, run: &StoredReport) -> Value {
    let first = run.report.events.iter().find(|it| it.outcome == Outcome::Changed);
    json!({"node": node, "number": run.number, "ended": run.ended,
        "first": first.map(|it| &it.resource), "changed": run.report.counts.changed})
}
