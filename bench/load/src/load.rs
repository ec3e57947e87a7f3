//! Keeps a number of visits under way, and times them.

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use crate::Result;
use crate::fleet::Fleet;
use crate::visit::{Visit, Visitor};

pub async fn run(fleet: &Fleet, visit: Visit, visits: usize, at_once: usize) -> Result<Value> {
    let run = jiff::Timestamp::now().as_microsecond() as u32;
    let visitor = Visitor { fleet, run, turned_away: Cell::new(0) };
    let slowest_health = Cell::new(Duration::ZERO);
    let started = Instant::now();
    let all = stream::iter(0..visits).map(|number| visitor.visit(visit, number));
    tokio::select! {
        done = all.buffer_unordered(at_once).try_collect::<()>() => done?,
        failed = watch_health(fleet, &slowest_health), if visit != Visit::Puppet => failed?,
    }
    let seconds = started.elapsed().as_secs_f64();
    if visit == Visit::FirstCheckIn {
        fleet.save_digests()?;
    }
    Ok(json!({
        "seconds": seconds,
        "turned_away": visitor.turned_away.get(),
        "slowest_health_seconds": slowest_health.get().as_secs_f64(),
    }))
}

/// Records the slowest health check, and returns only on an error.
async fn watch_health(fleet: &Fleet, slowest: &Cell<Duration>) -> Result<()> {
    loop {
        tokio::time::sleep(Duration::from_millis(250)).await;
        let asked = Instant::now();
        fleet.args.anonymous()?.get(fleet.args.url("/healthz")).send().await?.error_for_status()?;
        slowest.update(|slowest| slowest.max(asked.elapsed()));
    }
}
