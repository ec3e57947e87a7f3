//! `metrics_listen`: the metrics alone, over plain HTTP and to anyone.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::Monitor;

/// The most connections at once, so that whoever reaches this port cannot take the descriptors and
/// the database from agents.
const AT_ONCE: usize = 8;
const TIMEOUT: Duration = Duration::from_secs(10);

pub async fn serve(listener: TcpListener, monitor: Arc<Monitor>) {
    let scrape = async |State(monitor): State<Arc<Monitor>>| super::metrics::scrape(&monitor).await;
    let router = Router::new().route("/metrics", get(scrape)).with_state(monitor);
    let places = Arc::new(Semaphore::new(AT_ONCE));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(200)).await;
            continue;
        };
        let service = TowerToHyperService::new(router.clone());
        let serving = hyper::server::conn::http1::Builder::new()
            .keep_alive(false)
            .serve_connection(TokioIo::new(stream), service);
        tokio::spawn(async move {
            let _ = tokio::time::timeout(TIMEOUT, serving).await;
            drop(place);
        });
    }
}
