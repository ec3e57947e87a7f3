//! Fetches a `source` that is a URL, trusting the system's certificate authorities.
//!
//! Invariants: only the whole body of a 200 is a download. A password goes to no server but the one
//! whose URL has it, and neither it nor a query is shown.

use std::io::Write;
use std::time::Duration;

use cm_client::without_secrets;
use cm_tls::{Check, Trust};
use reqwest::header::{ACCEPT_ENCODING, LOCATION};
use reqwest::{Client, ClientBuilder, Response, StatusCode, Url};

use crate::error::{Error, Result};
use crate::runtime::Runtime;
use crate::web;

const CONNECT: Duration = Duration::from_secs(30);
const IDLE: Duration = Duration::from_secs(60);
const TOTAL: Duration = Duration::from_secs(3600);
const MAX_REDIRECTS: usize = 20;

pub(super) fn download(url: &str, into: &mut dyn Write) -> Result<()> {
    let failed = |error: Error| error.context(format!("cannot download {}", without_secrets(url)));
    let runtime = Runtime::new()?;
    runtime.block_on(async {
        let mut response = get(url).await.map_err(failed)?;
        while let Some(chunk) = response.chunk().await.map_err(|e| failed(web::failure(e)))? {
            into.write_all(&chunk)?;
        }
        Ok(())
    })
}

/// The answer with the status 200 that `url` leads to. It follows redirects itself, since
/// reqwest would tell the next server the query, in `Referer`.
async fn get(url: &str) -> Result<Response> {
    let (client, first) = (client()?, Url::parse(url)?);
    let mut url = first.clone();
    for _ in 0..=MAX_REDIRECTS {
        // Without this header, a server is free to compress what it sends.
        let request = client.get(url.clone()).header(ACCEPT_ENCODING, "identity");
        let response = request.send().await.map_err(web::failure)?;
        let status = response.status();
        match (status.as_u16(), response.headers().get(LOCATION)) {
            (200, _) => return Ok(response),
            (301..=303 | 307 | 308, Some(location)) => {
                url = redirected(&first, &url, location.as_bytes())?;
            }
            _ => {
                let who = if url == first { "it".into() } else { without_secrets(url.as_str()) };
                return Err(Error::new(format!("{who} answered {status}, not {}", StatusCode::OK)));
            }
        }
    }
    Err(Error::new(format!("it redirects more than {MAX_REDIRECTS} times")))
}

fn client() -> Result<Client> {
    let client = web::client(Check::like_curl(Trust::system()), None)?;
    Ok(web::proxies()?
        .into_iter()
        .fold(client, ClientBuilder::proxy)
        .connect_timeout(CONNECT)
        .read_timeout(IDLE)
        .timeout(TOTAL)
        .build()?)
}

/// Where a redirect from `current` leads, in a download that began at `first`.
fn redirected(first: &Url, current: &Url, location: &[u8]) -> Result<Url> {
    // A server may name a file by its bytes, in whatever encoding it has there.
    let spelled = |&byte: &u8| match byte.is_ascii() {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let location: String = location.iter().map(spelled).collect();
    let mut next =
        current.join(&location).map_err(|_| Error::new("it redirects to no valid URL"))?;
    if next.scheme() != "https" && (current.scheme(), next.scheme()) != ("http", "http") {
        let shown = without_secrets(next.as_str());
        return Err(Error::new(format!("it redirects to {shown}, which is not https")));
    }
    let has_own_credentials = !next.username().is_empty() || next.password().is_some();
    if next.origin() == first.origin() && !has_own_credentials {
        // These calls fail only for a URL that has no host.
        next.set_username(first.username()).ok();
        next.set_password(first.password()).ok();
    }
    Ok(next)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_keeps_the_password_for_its_own_server_and_never_leaves_https() {
        let first = Url::parse("https://app:a%40b@one.test/dir/file?token=t").unwrap();
        for (location, expected) in [
            ("new file", Some("https://app:a%40b@one.test/dir/new%20file")),
            ("https://one.test/x", Some("https://app:a%40b@one.test/x")),
            ("https://one.test:8443/x", Some("https://one.test:8443/x")),
            ("//two.test/x", Some("https://two.test/x")),
            ("http://one.test/x", None),
            ("file:///etc/shadow", None),
        ] {
            let next = redirected(&first, &first, location.as_bytes()).ok();
            assert_eq!(next.as_ref().map(Url::as_str), expected);
        }
        let plain = Url::parse("http://one.test/").unwrap();
        assert!(redirected(&plain, &first, b"http://two.test/").is_err());
        assert_eq!(redirected(&first, &first, b"/caf\xe9").unwrap().path(), "/caf%E9");
    }
}
