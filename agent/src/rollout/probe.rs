//! Checks once whether a service does its job.

use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use cm_api::Condition;
use cm_catalog::attribute::AbsolutePath;
use cm_catalog::types::Health;
use cm_client::without_secrets;
use cm_system::command::Command;
use cm_tls::{Check, ClientCertificate, Trust};

use crate::error::{Error, Result};
use crate::runtime::Runtime;
use crate::web;

const KEPT_OUTPUT_BYTES: usize = 16 * 1024;

pub fn condition(health: &Health, is_running: bool) -> Condition {
    if !is_running {
        Condition::Stopped
    } else if probe(health).is_ok() {
        Condition::Healthy
    } else {
        Condition::Unhealthy
    }
}

/// A probe that cannot be made has failed.
pub fn probe(health: &Health) -> Result<()> {
    let limit = health.probe_timeout();
    match (&health.command, &health.tcp, &health.http) {
        (Some(line), ..) => {
            let mut words = line.argv().into_iter();
            let command = Command::new(words.next().unwrap_or_default()).args(words);
            #[expect(clippy::disallowed_methods, reason = "a probe is the user's own query")]
            let output = command.timeout(limit).output_limit(KEPT_OUTPUT_BYTES).run()?;
            if output.success() { Ok(()) } else { Err(Error::command("its probe", &output)) }
        }
        (_, Some(address), _) => connect(address, limit),
        (.., Some(url)) => get(url, health),
        (None, None, None) => Err(Error::new("it has no probe")),
    }
}

fn connect(written: &str, limit: Duration) -> Result<()> {
    let address =
        if written.contains(':') { written.into() } else { format!("localhost:{written}") };
    let mut outcome = Err(std::io::Error::other("the name has no address"));
    let context = |error| Error::from(error).context(format_args!("cannot connect to {address}"));
    for candidate in address.to_socket_addrs().map_err(context)? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&candidate, limit));
    }
    outcome.map(drop).map_err(context)
}

fn get(url: &str, health: &Health) -> Result<()> {
    let shown = without_secrets(url);
    let failed = |error| web::failure(error).context(&shown);
    let read = |path: &AbsolutePath| {
        std::fs::read(path).map_err(|error| cm_system::Error::new("read", path, error))
    };
    let trust = match &health.ca_file {
        Some(path) => Trust::from_pem(&read(path)?).map_err(|e| Error::from(e).context(path))?,
        None => Trust::system(),
    };
    let identity = match (&health.cert_file, &health.key_file) {
        (Some(certificate), Some(key)) => {
            let unusable = |error| Error::from(error).context(format!("{certificate} and {key}"));
            Some(ClientCertificate::from_pem(&read(certificate)?, &read(key)?).map_err(unusable)?)
        }
        _ => None,
    };
    let client = web::client(Check::like_curl(trust), identity)?.timeout(health.probe_timeout());
    let response = Runtime::new()?.block_on(async { client.build()?.get(url).send().await });
    match response.map_err(failed)?.status() {
        status if status.is_success() => Ok(()),
        status => Err(Error::new(format!("{shown} answered {status}"))),
    }
}
