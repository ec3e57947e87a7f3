//! Accepts connections, with a deadline on each stage and a limit on their number.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::response::IntoResponse;
use cm_api::Certificate;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::caller::Verified;
use super::rate::Peer;
use crate::error::ApiError;

const MOST_CONNECTIONS: u64 = 1 << 16;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The limit for a request's headers, and so also for an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// This ends a connection whose peer stopped reading. It is long enough for any download.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(3600);

/// Further connections wait in the kernel's backlog. Each takes a descriptor, so this first claims
/// all that the process may have, and leaves some for files and the database.
pub fn most_connections() -> usize {
    use rustix::process::{Resource, getrlimit, setrlimit};
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.current.max(limit.maximum.map(|hard| hard.min(2 * MOST_CONNECTIONS)));
    // If that is not allowed, the limit at hand will do.
    let _ = setrlimit(Resource::Nofile, limit);
    let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    (descriptors - descriptors / 8).min(MOST_CONNECTIONS) as usize
}

/// The backlog holds a fleet that arrives in the same second.
pub fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

/// Serves until `stop`, then lets the requests in flight finish.
pub async fn serve(
    listener: TcpListener,
    tls: impl Fn() -> TlsAcceptor,
    router: Router,
    stop: impl Future<Output = ()>,
) {
    let places = Arc::new(Semaphore::new(most_connections()));
    let stopping = watch::Sender::new(());
    let accept_forever = async {
        while let Ok(place) = places.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let serving = connection(stream, tls(), router.clone(), stopping.subscribe());
                    tokio::spawn(async move {
                        let _ = timeout(CONNECTION_TIMEOUT, serving).await;
                        drop(place);
                    });
                }
                Err(error) => {
                    // Usually there are no descriptors left, until some connection ends.
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
            }
        }
    };
    tokio::select! {
        () = accept_forever => {}
        () = stop => {}
    }
    drop(listener);
    stopping.send_replace(());
    stopping.closed().await;
}

async fn connection(
    stream: TcpStream,
    tls: TlsAcceptor,
    router: Router,
    mut stopping: watch::Receiver<()>,
) {
    let _ = stream.set_nodelay(true);
    let peer = stream.peer_addr();
    let stream = match timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await {
        Ok(Ok(stream)) => stream,
        // Other errors are a peer that left, as a load balancer's check does.
        Ok(Err(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
            if let Ok(peer) = peer {
                tracing::warn!("the TLS handshake with {peer} failed: {error}");
            }
            return;
        }
        Ok(Err(_)) | Err(_) => return,
    };
    let leaf = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
    let verified = leaf.and_then(|der| Certificate::from_der(der).ok()).map(|c| Verified(c.into()));

    let address = peer.ok().map(|peer| Peer(peer.ip()));
    let (routes, at_work) = (TowerToHyperService::new(router), stopping.clone());
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        if let Some(verified) = &verified {
            request.extensions_mut().insert(verified.clone());
        }
        if let Some(address) = address {
            request.extensions_mut().insert(address);
        }
        // In a task of its own, a revocation or a deploy is finished even if its caller hangs up.
        let (call, at_work) = (routes.call(request), at_work.clone());
        let handling = tokio::spawn(async move { (call.await, at_work).0 });
        async {
            Ok::<_, Infallible>(match handling.await {
                Ok(Ok(response)) => response,
                Err(panic) => ApiError::internal(panic).into_response(),
            })
        }
    });
    let mut serving = std::pin::pin!(
        hyper::server::conn::http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .serve_connection(TokioIo::new(stream), service)
    );
    tokio::select! {
        _ = &mut serving => {}
        _ = stopping.changed() => {
            serving.as_mut().graceful_shutdown();
            let _ = serving.await;
        }
    }
}
