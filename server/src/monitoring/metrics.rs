//! Metrics, in the OpenMetrics text that Prometheus reads.
//!
//! Invariant: no label comes from a node or a request, so the number of series does not grow with
//! the fleet. Counters are of this server, and what is read from the store is of the whole site.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use axum::http::header;
use axum::response::{IntoResponse, Response};
use cm_api::Condition::{Healthy, Stopped, Unhealthy, Unknown};
use cm_api::RolloutState::{Halted, Idle, Paused, Rolling};
use cm_catalog::Report;
use jiff::Timestamp;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::Monitor;
use crate::error::ApiError;

pub const MEDIA_TYPE: &str = "application/openmetrics-text";
const SECONDS: [f64; 12] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 15.0, 60.0];
/// This is less than Prometheus waits, so that it still hears that the store is down.
const STORE_TIMEOUT: Duration = Duration::from_secs(5);

type By<const N: usize, Metric> = Family<[(&'static str, String); N], Metric>;

pub struct Metrics {
    started: Timestamp,
    requests: By<2, Counter>,
    durations: By<1, Histogram>,
    catalogs: By<1, Counter>,
    reports: By<3, Counter>,
    deliveries: By<1, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            started: Timestamp::now(),
            requests: By::default(),
            durations: Family::new_with_constructor(|| Histogram::new(SECONDS)),
            catalogs: By::default(),
            reports: By::default(),
            deliveries: By::default(),
        }
    }
}

impl Metrics {
    pub fn request(&self, route: String, code: u16, seconds: f64) {
        self.durations.get_or_create(&[("route", route.clone())]).observe(seconds);
        self.requests.get_or_create(&[("route", route), ("code", code.to_string())]).inc();
    }

    pub fn catalog(&self, result: &'static str) {
        self.catalogs.get_or_create(&[("result", result.into())]).inc();
    }

    pub fn report(&self, report: &Report) {
        let trigger = report.trigger.map_or("none".into(), |trigger| trigger.to_string());
        let (status, noop) = (report.status.to_string(), report.noop.to_string());
        self.reports
            .get_or_create(&[("status", status), ("noop", noop), ("trigger", trigger)])
            .inc();
    }

    pub fn delivery(&self, result: &'static str) {
        self.deliveries.get_or_create(&[("result", result.into())]).inc();
    }
}

pub async fn scrape(monitor: &Monitor) -> Result<Response, ApiError> {
    let mut all = Registry::with_prefix("cm");
    of_this_server(monitor, &mut all);
    let stored = tokio::time::timeout(STORE_TIMEOUT, of_the_site(monitor, &mut all)).await;
    gauge(
        &mut all,
        "store_up",
        "Whether the database answers, and takes writes",
        (matches!(stored, Ok(Ok(()))) && monitor.store.takes_writes().await).into(),
    );
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &all).map_err(ApiError::internal)?;
    let media_type = format!("{MEDIA_TYPE}; version=1.0.0; charset=utf-8");
    Ok(([(header::CONTENT_TYPE, media_type)], text).into_response())
}

fn gauge(all: &mut Registry, name: &str, help: &str, value: i64) {
    all.register(name, help, ConstGauge::new(value));
}

fn gauges<V: ToString>(
    all: &mut Registry,
    (name, label): (&str, &'static str),
    help: &str,
    values: impl IntoIterator<Item = (V, u64)>,
) {
    let family = By::<1, Gauge<u64, AtomicU64>>::default();
    for (key, value) in values {
        family.get_or_create(&[(label, key.to_string())]).inc_by(value);
    }
    all.register(name, help, family);
}

fn of_this_server(monitor: &Monitor, all: &mut Registry) {
    let Metrics { started, requests, durations, catalogs, reports, deliveries } = &*monitor.metrics;
    // This is a gauge, as readers of the classic text format refuse a page that has the type
    // `info`.
    gauges(all, ("build_info", "version"), "The version", [(env!("CARGO_PKG_VERSION"), 1)]);
    gauge(all, "start_time_seconds", "When this server started", started.as_second());
    all.register("http_requests", "Requests answered", requests.clone());
    all.register("http_request_duration_seconds", "Time until the answer began", durations.clone());
    all.register("catalogs", "Catalog requests, by how they ended", catalogs.clone());
    all.register("reports", "Reports received", reports.clone());
    all.register("alert_deliveries", "Attempts to call the alert webhook", deliveries.clone());
    let connected = monitor.pushes.daemons.connected() as i64;
    gauge(all, "connected_daemons", "Daemons that wait here for an order", connected);
    let environments = monitor.environments.summaries();
    let states = environments.iter().map(|it| match (&it.revision, &it.refused) {
        (None, _) => ("unserved", 1),
        (Some(_), Some(_)) => ("refused", 1),
        (Some(_), None) => ("deployed", 1),
    });
    let none = ["deployed", "refused", "unserved"].map(|state| (state, 0));
    let help = "Environments, by how their last deploy went";
    gauges(all, ("environments", "state"), help, states.chain(none));
}

async fn of_the_site(monitor: &Monitor, all: &mut Registry) -> Result<(), ApiError> {
    let nodes = monitor.store.count_nodes(monitor.settings.stale_before()).await?;
    let none = cm_api::NodeStatus::ALL.map(|it| (it.to_string(), 0));
    gauges(all, ("nodes", "status"), "Nodes that are not revoked", nodes.into_iter().chain(none));
    let silent = monitor.store.silent_nodes(monitor.settings.stale_before(), 1).await?;
    gauge(all, "silent_nodes", "Nodes that should have reported, and have not", silent.total);
    let rollouts = crate::rollout::statuses(&monitor.rollouts).await?;
    let members = rollouts.iter().flat_map(|group| {
        let unheard = (Unknown, group.total.saturating_sub(group.members.len()) as u64);
        group.members.iter().map(|it| (it.health, 1)).chain([unheard])
    });
    let none = [Healthy, Unhealthy, Stopped, Unknown].map(|health| (health, 0));
    gauges(all, ("rollout_members", "health"), "Members of rollout groups", members.chain(none));
    let rollouts = rollouts.iter().map(|it| (it.state, 1));
    let none = [Idle, Rolling, Paused, Halted].map(|state| (state, 0));
    gauges(all, ("rollouts", "state"), "Rollout groups", rollouts.chain(none));
    let expiring = crate::ca::expiring(&monitor.agent_ca).await?.into_iter().map(|it| (it.kind, 1));
    let none = ["ca", "node"].map(|kind| (kind.into(), 0));
    let help = "Certificates whose renewal is overdue";
    gauges(all, ("expiring_certificates", "kind"), help, expiring.chain(none));
    let (alerts, _) = monitor.store.waiting_alerts().await?;
    gauge(all, "alerts_waiting", "Alerts that the webhook has not taken", alerts);
    Ok(())
}
