//! HTTP as a client of other people's servers: for downloads, health probes, Kubernetes and facts.

use cm_client::web_client;
use cm_tls::{Check, ClientCertificate};
use reqwest::{ClientBuilder, NoProxy, Proxy, Url};

use crate::error::{Error, Result};

/// The default of 100 is less than some servers send.
const MAX_HEADERS: usize = 1000;
const PROXY_SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];

/// The settings that all of these clients share: they follow no redirect and use no proxy.
fn builder() -> ClientBuilder {
    web_client().no_proxy().redirect(reqwest::redirect::Policy::none())
}

/// A client for `http://` only. It loads no certificate authorities, which a minimal system lacks.
pub fn plain_client() -> reqwest::Result<reqwest::Client> {
    builder().tls_certs_only([]).build()
}

/// Starts a client for `http://` and `https://`, to which the caller adds timeouts and proxies.
pub fn client(check: Check, identity: Option<ClientCertificate>) -> Result<ClientBuilder> {
    Ok(builder()
        .tls_backend_preconfigured(cm_tls::client_config(check, identity)?)
        // Appliances and old servers are tested with curl, which writes and reads headers like this.
        .http1_title_case_headers()
        .http1_max_headers(MAX_HEADERS)
        .http1_allow_obsolete_multiline_headers_in_responses(true)
        .http1_allow_spaces_after_header_name_in_responses(true))
}

/// Converts an error, and leaves out its URL, which may hold a secret.
pub fn failure(error: reqwest::Error) -> Error {
    let advice = cm_tls::advice(&error);
    let error = Error::from(error.without_url());
    match advice {
        Some(advice) => Error::new(format!("{error}; {advice}")),
        None => error,
    }
}

/// The proxies that the environment asks for. reqwest's own reading differs from that of curl, apt
/// and git: it prefers upper case, ignores `no_proxy=*` for an address, and skips a mistyped proxy.
pub fn proxies() -> Result<Vec<Proxy>> {
    let exceptions = variable("no_proxy").map(|(_, list)| list).unwrap_or_default();
    let exceptions = exceptions.split([',', ' ']).map(|it| it.trim_end_matches('.'));
    let exceptions: Vec<&str> = exceptions.filter(|it| !it.is_empty()).collect();
    if exceptions.contains(&"*") {
        return Ok(Vec::new());
    }
    let exceptions = exceptions.join(",");
    let http = proxy_url("http_proxy")?.map(Proxy::http);
    let https = proxy_url("https_proxy")?.map(Proxy::https);
    let with_exceptions = |proxy: reqwest::Result<Proxy>| {
        Ok(proxy.map_err(failure)?.no_proxy(NoProxy::from_string(&exceptions)))
    };
    http.into_iter().chain(https).map(with_exceptions).collect()
}

fn proxy_url(name: &str) -> Result<Option<Url>> {
    let Some((name, text)) = variable(name).or_else(|| variable("all_proxy")) else {
        return Ok(None);
    };
    let url = Url::parse(&if text.contains("://") { text } else { format!("http://{text}") });
    match url.ok().filter(|url| PROXY_SCHEMES.contains(&url.scheme())) {
        Some(url) => Ok(Some(url)),
        None => Err(Error::new(format!(
            "the variable `{name}` is not the URL of an http, https, socks4 or socks5 proxy"
        ))),
    }
}

/// The spelling of `name` that is set and not empty, with its value.
fn variable(name: &str) -> Option<(String, String)> {
    [name.to_owned(), name.to_uppercase()].into_iter().find_map(|name| {
        let value = std::env::var(&name).ok().filter(|it| !it.is_empty())?;
        Some((name, value))
    })
}
