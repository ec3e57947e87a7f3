//! Fetches a `source` that is a URL, trusting the system's certificate authorities.

use std::io::Write;
use std::time::Duration;

use super::{Error, Result};
use crate::client::web_client;

const CONNECT: Duration = Duration::from_secs(30);
const IDLE: Duration = Duration::from_secs(60);
const TOTAL: Duration = Duration::from_secs(3600);

fn builder(url: &str) -> reqwest::ClientBuilder {
    web_client()
        .https_only(url.starts_with("https://"))
        .connect_timeout(CONNECT)
        .read_timeout(IDLE)
        .timeout(TOTAL)
}

pub(super) fn download(url: &str, into: &mut dyn Write) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let failed = |error: reqwest::Error| {
        // A query often holds a token.
        let shown = url.split('?').next().unwrap_or_default();
        Error::from(error.without_url()).context(format_args!("cannot download {shown}"))
    };
    runtime.block_on(async {
        let client = match builder(url).build() {
            // A minimal system has no certificate authorities, and plain HTTP needs none.
            Err(_) if url.starts_with("http://") => builder(url).tls_certs_only([]).build(),
            built => built,
        };
        let client = client.map_err(|error| {
            Error::new(format!("{}: install the package `ca-certificates` first", failed(error)))
        })?;
        let response = client.get(url).send().await.map_err(failed)?;
        let mut response = response.error_for_status().map_err(failed)?;
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            into.write_all(&chunk)?;
        }
        Ok(())
    })
}
