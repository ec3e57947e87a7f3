//! The way from sqlx to PostgreSQL.
//!
//! sqlx takes no certificate verifier, and refuses certificates that psql accepts. Its `Any` driver
//! also always sends a startup parameter that PgBouncer refuses. So sqlx talks in plain to a socket
//! of this process, and the relay behind that socket makes the real connection.
//!
//! Invariant: only this process's user can reach the socket, since a connection through it shows
//! the server's client certificate.

mod protocol;
#[cfg(test)]
mod tests;
mod upstream;

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinHandle;

use super::{Error, Result};
use upstream::{Stream, Upstream};

/// This is longer than any caller waits, so it only ends attempts that have been given up.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// The pause after a failure to accept, such as for lack of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// A relay takes new connections until it is dropped.
pub struct Relay {
    url: Url,
    accepting: JoinHandle<()>,
    _directory: TempDir,
    /// systemd-tmpfiles clears old files out of `/tmp`, but not out of a locked directory.
    _lock: File,
}

impl Relay {
    pub fn start(database: &Url) -> Result<Self> {
        let upstream = Upstream::new(database)?;
        let failed = |error: io::Error| {
            let place = std::env::temp_dir();
            Error::NotConnected(format!(
                "cannot make a socket in {}: {error}; set TMPDIR to a directory that can have one",
                place.display()
            ))
        };
        let directory = tempfile::Builder::new()
            .prefix("cm-server-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .map_err(failed)?;
        let lock = File::open(&directory).map_err(failed)?;
        lock.lock_shared().map_err(failed)?;
        let socket = directory.path().join(upstream.socket_name());
        let listener = UnixListener::bind(socket).map_err(failed)?;
        // The last value of a parameter counts. sqlx still looks the password up by the real host.
        let mut url = database.clone();
        url.query_pairs_mut()
            .append_pair("host", &directory.path().to_string_lossy())
            .append_pair("sslmode", "disable");
        let accepting = tokio::spawn(accept(listener, Arc::new(upstream)));
        Ok(Self { url, accepting, _directory: directory, _lock: lock })
    }

    /// What sqlx is to connect to.
    pub fn url(&self) -> &Url {
        &self.url
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

async fn accept(listener: UnixListener, upstream: Arc<Upstream>) {
    loop {
        match listener.accept().await {
            // If the task fails, sqlx finds its connection closed, and says so.
            Ok((client, _)) => drop(tokio::spawn(relay(client, upstream.clone()))),
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
    }
}

async fn relay(mut client: UnixStream, upstream: Arc<Upstream>) -> io::Result<()> {
    let startup = protocol::read_startup(&mut client).await?;
    let server = match tokio::time::timeout(CONNECT_TIMEOUT, begin(&upstream, &startup)).await? {
        Ok((server, first_byte)) => {
            client.write_u8(first_byte).await?;
            server
        }
        Err(error) => return client.write_all(&protocol::error_response(&error)).await,
    };
    let (mut from_client, mut to_client) = client.split();
    let (mut from_server, mut to_server) = tokio::io::split(server);
    // Either side's end is the end of both, since a host that has vanished closes nothing.
    tokio::select! {
        sent = tokio::io::copy(&mut from_client, &mut to_server) => sent.map(drop),
        received = tokio::io::copy(&mut from_server, &mut to_client) => received.map(drop),
    }
}

/// Waits for the answer to begin, since TLS 1.3 refuses a client certificate only then.
async fn begin(upstream: &Upstream, startup: &[u8]) -> io::Result<(Box<dyn Stream>, u8)> {
    let mut server = upstream.connect().await?;
    server.write_all(startup).await?;
    server.flush().await?;
    let first_byte = server.read_u8().await?;
    Ok((server, first_byte))
}
