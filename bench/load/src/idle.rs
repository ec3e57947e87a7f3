//! Simulates daemons that wait for orders.

use std::cell::Cell;

use cm_api::Order;
use futures_util::future::try_join_all;
use serde_json::json;
use tokio::sync::Semaphore;

use crate::Result;
use crate::fleet::{Fleet, Node};

const HANDSHAKES_AT_ONCE: usize = 32;

/// Each daemon answers one order as a run without changes would, and then ends. Returns the number
/// of daemons.
pub async fn run(fleet: &Fleet) -> Result<usize> {
    let (handshakes, connected) = (Semaphore::new(HANDSHAKES_AT_ONCE), Cell::new(0));
    let daemon = async |node: &Node| -> Result<()> {
        let url = |path: &str| fleet.args.url(path);
        let turn = handshakes.acquire().await?;
        let client = node.client()?;
        client.get(url("/healthz")).send().await?.error_for_status()?.bytes().await?;
        drop(turn);
        connected.update(|count| count + 1);
        if connected.get() == fleet.nodes.len() {
            eprintln!("all are connected");
        }
        let Order { push, .. } = loop {
            let answer = client.get(url("/v1/orders")).send().await?.error_for_status()?;
            if let Some(order) = serde_json::from_slice(&answer.bytes().await?)? {
                break order;
            }
        };
        let ended = json!({"result": {"status": "unchanged", "noop": false, "summary": "idle"}});
        for progress in [json!({}), ended] {
            let request = client.post(url(&format!("/v1/orders/{push}")));
            request.body(progress.to_string()).send().await?.error_for_status()?;
        }
        Ok(())
    };
    Ok(try_join_all(fleet.nodes.iter().map(daemon)).await?.len())
}
