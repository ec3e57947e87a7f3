//! Where a database is, and how connections to each kind are set up.

use std::fmt;
use std::net::IpAddr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cm_diagnostic::Diagnostic;
use reqwest::Url;
use sqlx::any::AnyPoolOptions;
use sqlx::{AnyConnection, AnyPool, Connection, Executor, Row};

use super::postgres::Relay;
use super::{Error, Result};

const SQLITE_SETUP: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";
/// A server that freezes or is cut off in a transaction loses the write lock, so the others go on.
/// Commits wait for the disk even where the database's default is not to.
const POSTGRES_SETUP: &str = "SET idle_in_transaction_session_timeout = '15s';
    SET lock_timeout = '20s'; SET client_min_messages = warning; SET jit = off;
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";
const PING_TIMEOUT: Duration = Duration::from_secs(2);
const POSTGRES_PARAMETERS: [&str; 11] = [
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "host",
    "port",
    "dbname",
    "user",
    "password",
    "application_name",
    "options",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Sqlite,
    Postgres,
}

/// A database's place. It displays without its password.
#[derive(Clone, PartialEq)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(Url),
}

impl Location {
    /// No error repeats the text, as it may hold a password.
    pub fn parse(text: &str) -> std::result::Result<Self, Diagnostic> {
        match text.split_once(':') {
            Some(("sqlite", path)) => {
                Ok(Self::Sqlite(path.strip_prefix("//").unwrap_or(path).into()))
            }
            Some(("postgres" | "postgresql", _)) => postgres(text).map(Self::Postgres),
            _ => Err(Diagnostic::error("this kind of database is not supported")
                .hint("write postgres://USER@HOST/NAME or sqlite:PATH, or leave `database` out")),
        }
    }

    pub(super) fn dialect(&self) -> Dialect {
        match self {
            Self::Sqlite(_) => Dialect::Sqlite,
            Self::Postgres(_) => Dialect::Postgres,
        }
    }

    /// Gives the pools for reading and for writing. A missing SQLite file is made.
    pub(super) async fn connect(&self) -> Result<(AnyPool, AnyPool)> {
        sqlx::any::install_default_drivers();
        match self {
            Self::Sqlite(file) => {
                // SQLite gives its side files the mode of this one. One that exists is not opened
                // here, as closing it would drop this process's locks on it.
                if !file.exists() {
                    let mut options = std::fs::File::options();
                    options.create(true).append(true).mode(0o600);
                    options.open(file).map_err(sqlx::Error::Io)?;
                }
                let escaped: String =
                    file.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
                let url = format!("sqlite:{escaped}");
                in_time(async { Ok(open(&url, SQLITE_SETUP).await?.close().await?) }).await?;
                let pool = |size| pool(size, SQLITE_SETUP, 20, None).test_before_acquire(false);
                // With one connection, writers queue in order instead of polling for the lock.
                let writer = pool(1).connect(&url).await?;
                Ok((pool(4).connect_lazy(&url)?, writer))
            }
            Self::Postgres(url) => {
                let relay = Arc::new(Relay::start(url)?);
                let url = relay.url().to_string();
                in_time(try_postgres(&url)).await?;
                let pool = |size| {
                    let pool = pool(size, POSTGRES_SETUP, 8, Some(relay.clone()));
                    pinging(pool).connect_lazy(&url)
                };
                Ok((pool(8)?, pool(4)?))
            }
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(file) => file.display().fmt(f),
            Self::Postgres(url) => {
                let mut shown = url.clone();
                shown.set_query(None);
                let _ = shown.set_password(None);
                shown.fmt(f)
            }
        }
    }
}

/// Bounds a first connection. It is made outside the pools, since a pool retries until its time is
/// up, and then does not say what was wrong.
async fn in_time(attempt: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::time::timeout(Duration::from_secs(20), attempt).await.map_err(|_| Error::NoAnswer)?
}

async fn open(url: &str, setup: &'static str) -> sqlx::Result<AnyConnection> {
    let mut connection = AnyConnection::connect(url).await?;
    connection.execute(setup).await?;
    Ok(connection)
}

/// Tries to connect, and refuses a pooler that lends out a session for one transaction at a time.
/// Behind that, [`POSTGRES_SETUP`] and prepared statements would hold for some queries and not for
/// others.
async fn try_postgres(url: &str) -> Result<()> {
    let mut connections = Vec::new();
    for _ in 0..2 {
        connections.push(open(url, POSTGRES_SETUP).await.map_err(|error| match error {
            // The relay reports its own failures in this way too.
            sqlx::Error::Database(error) => Error::NotConnected(error.message().to_owned()),
            other => other.into(),
        })?);
    }
    // Such a pooler gives both connections the same process, or moves them between processes.
    let mut processes: Vec<i32> = Vec::new();
    for _ in 0..3 {
        for connection in &mut connections {
            processes.push(connection.fetch_one("SELECT pg_backend_pid()").await?.try_get(0)?);
        }
    }
    for connection in connections {
        connection.close().await?;
    }
    if processes[0] == processes[1] || processes.chunks(2).any(|pair| pair != &processes[..2]) {
        return Err(Error::SharedSessions);
    }
    Ok(())
}

fn pool(
    connections: u32,
    setup: &'static str,
    wait_seconds: u64,
    relay: Option<Arc<Relay>>,
) -> AnyPoolOptions {
    AnyPoolOptions::new()
        .max_connections(connections)
        .acquire_timeout(Duration::from_secs(wait_seconds))
        .after_connect(move |connection, _| {
            // The pool owns this closure, so the relay lasts for as long as the pool does.
            let _relay = &relay;
            Box::pin(async move { connection.execute(setup).await.map(drop) })
        })
}

/// A host that vanishes closes nothing, and sqlx's own ping would use up a request's whole wait.
fn pinging(pool: AnyPoolOptions) -> AnyPoolOptions {
    pool.test_before_acquire(false).before_acquire(|connection, _| {
        Box::pin(async {
            let answer = tokio::time::timeout(PING_TIMEOUT, connection.ping()).await;
            answer.map_err(std::io::Error::from)?.map(|()| true)
        })
    })
}

/// Unless the URL says otherwise, a database on another machine must prove its name over TLS.
fn postgres(text: &str) -> std::result::Result<Url, Diagnostic> {
    let invalid = |why: &dyn fmt::Display| {
        Diagnostic::error(format!("the database's URL is not valid: {why}"))
            .hint("write postgres://USER:PASSWORD@HOST:PORT/NAME, with %XX for / ? # in a password")
    };
    let mut url = Url::parse(text).map_err(|error| invalid(&error))?;
    if url.fragment().is_some() || url.path().contains('@') {
        return Err(invalid(&"it has a stray `#` or `@`"));
    }
    if url.query_pairs().any(|(name, _)| !POSTGRES_PARAMETERS.contains(&&*name)) {
        return Err(Diagnostic::error("the database's URL has an unknown parameter")
            .hint(format!("these are known: {}", POSTGRES_PARAMETERS.join(", "))));
    }
    let parameter =
        |name| url.query_pairs().find(|it| it.0 == name).map(|(_, value)| value.into_owned());
    let host = parameter("host").or(url.host_str().map(str::to_owned));
    let host = host.ok_or_else(|| invalid(&"it names no host"))?.to_lowercase();
    let is_local = host == "localhost"
        || host.starts_with('/')
        || host.starts_with("%2f")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|it| it.is_loopback());
    if parameter("sslmode").is_none() && (!is_local || parameter("sslrootcert").is_some()) {
        url.query_pairs_mut().append_pair("sslmode", "verify-full");
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_connection_to_a_vanished_host_fails_no_query() {
        let mut location = crate::store::testing::Database::postgres().location;
        let Location::Postgres(url) = &mut location else { unreachable!() };
        let database = url.socket_addrs(|| None).unwrap()[0];
        let relay = tokio::net::TcpListener::bind((database.ip(), 0)).await.unwrap();
        url.set_port(Some(relay.local_addr().unwrap().port())).unwrap();
        let vanish = std::sync::Arc::new(tokio::sync::Notify::new());
        let vanished = vanish.clone();
        tokio::spawn(async move {
            while let Ok((mut near, _)) = relay.accept().await {
                let mut far = tokio::net::TcpStream::connect(database).await.unwrap();
                let vanished = vanished.clone();
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        () = vanished.notified() => std::future::pending().await,
                        _ = tokio::io::copy_bidirectional(&mut near, &mut far) => {}
                    }
                });
            }
        });
        let (readers, _) = location.connect().await.unwrap();
        readers.acquire().await.unwrap().return_to_pool().await;
        assert_eq!(readers.num_idle(), 1);
        vanish.notify_waiters();
        readers.execute("SELECT 1").await.unwrap();
    }

    #[test]
    fn a_remote_database_is_verified_unless_the_url_says_otherwise() {
        for (url, query) in [
            ("postgres://db.example.com/cm", Some("sslmode=verify-full")),
            ("postgres://localhost/cm?host=db", Some("host=db&sslmode=verify-full")),
            ("postgres://localhost/cm?sslrootcert=a", Some("sslrootcert=a&sslmode=verify-full")),
            ("postgres://db.example.com/cm?sslmode=disable", Some("sslmode=disable")),
            ("postgresql://127.0.0.1/cm", None),
            ("postgres://[::1]/cm", None),
            ("postgres:///cm?host=/run/postgresql", Some("host=/run/postgresql")),
        ] {
            assert_eq!(postgres(url).unwrap().query(), query, "{url}");
        }
    }

    #[test]
    fn no_password_is_shown_however_the_url_is_mistyped() {
        for url in [
            "postgres://cm:hunter2@db/cm",
            "postgres://db/cm?password=hunter2",
            "postgres://db/cm?pasword=hunter2",
            "postgres://cm:1/hunter2@db/cm",
            "postgres://cm:1#hunter2@db/cm",
            "postgres://cm:1?hunter2@db/cm",
            "mysql://cm:hunter2@db/cm",
        ] {
            let shown = Location::parse(url).map_or_else(|e| e.to_string(), |it| it.to_string());
            assert!(!shown.contains("hunter2"), "{shown}");
        }
    }
}
