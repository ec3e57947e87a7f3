//! The real connection to PostgreSQL, with TLS as libpq would set it up.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cm_tls::{Check, ClientCertificate, Names, Trust};
use reqwest::Url;
use rustls::pki_types::ServerName;
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};
use tokio_rustls::TlsConnector;

use super::protocol::TLS_REQUEST;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub struct Upstream {
    options: PgConnectOptions,
    // These files are read for each connection, so a renewed certificate needs no restart.
    root_certificates: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

impl Upstream {
    pub fn new(url: &Url) -> sqlx::Result<Self> {
        let file = |parameter: &str, variable: &str| {
            let given = url.query_pairs().filter(|(name, _)| name == parameter).last();
            let given = given.map(|(_, value)| value.into_owned().into());
            given.or_else(|| std::env::var_os(variable)).map(PathBuf::from)
        };
        Ok(Self {
            options: PgConnectOptions::from_url(url)?,
            root_certificates: file("sslrootcert", "PGSSLROOTCERT"),
            certificate: file("sslcert", "PGSSLCERT"),
            key: file("sslkey", "PGSSLKEY"),
        })
    }

    /// What a socket for this port is called, in whichever directory.
    pub fn socket_name(&self) -> String {
        format!(".s.PGSQL.{}", self.options.get_port())
    }

    pub async fn connect(&self) -> io::Result<Box<dyn Stream>> {
        let host = self.options.get_host().trim_matches(['[', ']']);
        let directory = self.options.get_socket().map(PathBuf::as_path);
        let host_as_directory = if host.starts_with('/') { Some(Path::new(host)) } else { None };
        if let Some(directory) = directory.or(host_as_directory) {
            // PostgreSQL has no TLS on a socket, and libpq ignores `sslmode` there.
            return Ok(Box::new(UnixStream::connect(directory.join(self.socket_name())).await?));
        }
        let address = std::env::var("PGHOSTADDR").ok().filter(|it| !it.is_empty());
        let address = (address.as_deref().unwrap_or(host), self.options.get_port());
        let mut stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let mode = self.options.get_ssl_mode();
        if matches!(mode, PgSslMode::Disable | PgSslMode::Allow) {
            return Ok(Box::new(stream));
        }
        stream.write_all(&TLS_REQUEST).await?;
        // Exactly one byte is read, so nothing that came in plain can pass for a protected answer.
        match (stream.read_u8().await?, mode) {
            (b'S', _) => {}
            (b'N', PgSslMode::Prefer) => return Ok(Box::new(stream)),
            (b'N', _) => {
                return Err(io::Error::other(
                    "it does not offer TLS: turn that on there, or give `sslmode=disable`",
                ));
            }
            _ => return Err(io::Error::other("it does not answer as PostgreSQL does")),
        }
        let config = cm_tls::client_config(self.check()?, self.identity()?);
        let connector = TlsConnector::from(Arc::new(config.map_err(io::Error::other)?));
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        Ok(Box::new(connector.connect(name, stream).await?))
    }

    fn check(&self) -> io::Result<Check> {
        let file = self.root_certificates.as_deref().filter(|it| *it != Path::new("system"));
        let trust = || match file {
            Some(file) => Trust::from_pem(&read(file)?).map_err(|error| about(file, error)),
            None => Ok(Trust::system()),
        };
        Ok(match self.options.get_ssl_mode() {
            PgSslMode::VerifyCa if file.is_some() => Check::Issuer(trust()?),
            // Where the name is not checked, the system's CAs would let any web site pass.
            PgSslMode::VerifyFull | PgSslMode::VerifyCa => {
                Check::Full { trust: trust()?.and_system(), names: Names::LikePsql, alias: None }
            }
            PgSslMode::Require if file.is_some_and(Path::exists) => Check::Issuer(trust()?),
            _ => Check::Nothing,
        })
    }

    fn identity(&self) -> io::Result<Option<ClientCertificate>> {
        match (&self.certificate, &self.key) {
            (Some(certificate), Some(key)) => {
                let identity = ClientCertificate::from_pem(&read(certificate)?, &read(key)?);
                identity.map(Some).map_err(io::Error::other)
            }
            (None, None) => Ok(None),
            _ => Err(io::Error::other("give both `sslcert` and `sslkey`, or neither")),
        }
    }
}

fn read(file: &Path) -> io::Result<Vec<u8>> {
    std::fs::read(file).map_err(|error| about(file, error))
}

fn about(file: &Path, error: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("cannot read {}: {error}", file.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_certificate_from_the_systems_cas_must_have_the_hosts_name() {
        let url = Url::parse("postgres://db.example.com/cm?sslmode=verify-ca&sslrootcert=system");
        let check = Upstream::new(&url.unwrap()).unwrap().check().unwrap();
        assert!(matches!(check, Check::Full { .. }), "{check:?}");
    }
}
