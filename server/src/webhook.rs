//! Webhooks in both directions: alerts to the site's own, and calls from a git host.
//!
//! Invariant: the URL is never logged, as that of a chat service is its secret.

use std::path::{Path, PathBuf};
use std::time::Duration;

use aws_lc_rs::{constant_time, hmac};
use cm_api::Alert;
use cm_catalog::Digest;
use cm_diagnostic::Diagnostic;
use cm_tls::{Check, Trust};
use jiff::Timestamp;
use reqwest::Url;
use reqwest::header::CONTENT_TYPE;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::store::QueuedAlert;

const TIMEOUT: Duration = Duration::from_secs(10);

/// The setting `alert_webhook`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookSettings {
    url: String,
    secret_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
    proxy: Option<String>,
}

pub struct Webhook {
    url: Url,
    key: Option<hmac::Key>,
    client: reqwest::Client,
}

#[derive(Serialize)]
struct Message<'a> {
    /// The alert's id, which is the same in every attempt.
    id: String,
    time: Timestamp,
    text: String,
    #[serde(flatten)]
    alert: &'a Alert,
}

impl Webhook {
    pub fn new(settings: WebhookSettings) -> Result<Self, Diagnostic> {
        const DOING: &str = "cannot use `alert_webhook`";
        let web = |text: &str, name: &str| {
            let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            url.ok_or(format!("its `{name}` is not an http or https URL")).context(DOING)
        };
        let url = web(&settings.url, "url")?;
        let trust = match &settings.ca_file {
            Some(file) => {
                let reading = format!("cannot read {}", file.display());
                Trust::from_pem(&std::fs::read(file).context(&reading)?).context(reading)?
            }
            None => Trust::system(),
        };
        let tls = cm_tls::client_config(Check::like_curl(trust), None).context(DOING)?;
        let mut client = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(TIMEOUT)
            .user_agent(concat!("cm-server/", env!("CARGO_PKG_VERSION")));
        if let Some(proxy) = &settings.proxy {
            client = client.proxy(reqwest::Proxy::all(web(proxy, "proxy")?).context(DOING)?);
        }
        let secret = settings.secret_file.as_deref().map(read_secret).transpose()?;
        let key = secret.map(|secret| hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()));
        Ok(Self { url, key, client: client.build().map_err(cause).context(DOING)? })
    }

    pub async fn send(&self, queued: &QueuedAlert) -> Result<(), String> {
        let QueuedAlert { number, raised, alert, .. } = queued;
        // A node wrote the reason, and chat services read `<!channel>` and `<URL|words>`.
        let text = alert.to_string().replace('<', "‹").replace('>', "›");
        let id = format!("{}-{number}", raised.as_millisecond());
        let body = serde_json::to_vec(&Message { id, time: *raised, text, alert });
        let body = body.map_err(|error| error.to_string())?;
        let mut request =
            self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        if let Some(key) = &self.key {
            let signature = hex::encode(hmac::sign(key, &body));
            request = request.header("x-cm-signature-256", format!("sha256={signature}"));
        }
        match request.body(body).send().await.map_err(cause)?.status() {
            status if status.is_success() => Ok(()),
            status => Err(format!("it answered {status}")),
        }
    }
}

/// A call from a git host, whose body is signed as it arrives.
pub struct IncomingCall<'a> {
    secret: &'a str,
    signing: hmac::Context,
}

impl<'a> IncomingCall<'a> {
    pub fn new(secret: &'a str) -> Self {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        Self { secret, signing: hmac::Context::with_key(&key) }
    }

    pub fn add_to_body(&mut self, bytes: &[u8]) {
        self.signing.update(bytes);
    }

    /// A host sends either the body's `signature` in hexadecimal, or the secret itself as a `token`.
    pub fn verify(self, signature: Option<&str>, token: Option<&str>) -> bool {
        let same = |ours: &[u8], theirs: Digest| {
            constant_time::verify_slices_are_equal(ours, &theirs.0).is_ok()
        };
        let (expected, secret) = (self.signing.sign(), Digest::of(self.secret));
        let signature = signature.and_then(|hex| hex.parse().ok());
        signature.is_some_and(|theirs| same(expected.as_ref(), theirs))
            || token.is_some_and(|theirs| same(&secret.0, Digest::of(theirs)))
    }
}

/// The innermost cause of an error.
fn cause(error: reqwest::Error) -> String {
    let error: &dyn std::error::Error = &error.without_url();
    std::iter::successors(Some(error), |it| it.source()).last().unwrap_or(error).to_string()
}

pub fn read_secret(file: &Path) -> Result<String, Diagnostic> {
    const SHORTEST: usize = 16;
    let text =
        std::fs::read_to_string(file).context(format_args!("cannot read {}", file.display()))?;
    if text.trim().len() < SHORTEST {
        let message = format!(
            "the webhook's secret in {} has fewer than {SHORTEST} characters",
            file.display()
        );
        return Err(Diagnostic::error(message).hint("`openssl rand -hex 32` makes one"));
    }
    Ok(text.trim().to_owned())
}
