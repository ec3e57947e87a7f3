//! A real PgBouncer in front of a [`Postgres`].

use std::io::{BufReader, Error, Result};
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use crate::{PASSWORD, Postgres, answer, unprivileged_shell};

pub struct PgBouncer {
    script: Child,
    address: SocketAddr,
    dir: PathBuf,
}

impl PgBouncer {
    /// `settings` are lines for the section `[pgbouncer]`.
    pub fn start(postgres: &Postgres, settings: &str) -> Result<Self> {
        let (host, port) = (postgres.address.ip(), postgres.address.port());
        let address = TcpListener::bind((host, 0))?.local_addr()?;
        let mut command = unprivileged_shell(include_str!("pgbouncer.sh"))?;
        command.args([host.to_string(), port.to_string(), address.port().to_string()]);
        command.args([PASSWORD, settings]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut script = command.spawn()?;
        let mut answers = BufReader::new(script.stdout.take().ok_or(Error::other("no pipe"))?);
        Ok(Self { dir: answer(&mut answers)?.into(), script, address })
    }

    /// The URL, by way of the pooler, of a database from [`Postgres::create_database`].
    pub fn url(&self, direct: &str) -> String {
        let name = direct.split(['/', '?']).nth(3).unwrap_or_default();
        format!("postgres://cm:{PASSWORD}@{}/{name}", self.address)
    }

    /// The directory of PgBouncer's socket.
    pub fn dir(&self) -> &Path {
        &self.dir
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        // `wait` first closes the script's stdin, which makes it stop.
        let _ = self.script.wait();
    }
}
