//! A blocking client of cm-server's API, for the agent and for `cm`.
//!
//! Invariants: it trusts cm's own CA and no other, follows no redirect and uses no proxy. Every
//! request has a deadline, and an answer counts only if it arrived whole.

mod admin;
mod error;
mod servers;
mod tls;
mod url;

use std::io::{Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

pub use admin::{Admin, Paging};
use cm_api::{CA_HEADER, Code, Problem, REQUEST_KEY_HEADER};
use cm_catalog::Digest;
pub use error::Error;
use reqwest::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Method, Response, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use servers::Servers;
pub use tls::{Credentials, Trust};
use tokio::time::{Instant, sleep, timeout};
pub use url::{ServerUrl, percent_encoded, without_secrets};

/// This limit includes the TLS handshake.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// The limit for connecting when there is another server to try.
const SHORT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The longest pause in an answer that has begun to arrive.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// The client drops an idle connection before the server would.
const KEEP_CONNECTION: Duration = Duration::from_secs(20);
/// After this long without an answer, a person wonders whether the program hangs.
const SLOW: Duration = Duration::from_secs(8);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(30);
/// The time that a request still gets once the program is told to stop. It is enough to deliver a
/// report.
const STOP_GRACE: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 256 << 20;
const MAX_PROBLEM_BYTES: u64 = 16 << 20;
/// A download may take as long as it would at this speed.
const SLOWEST_BYTES_PER_SECOND: u64 = 32 << 10;

pub type Result<T> = std::result::Result<T, Error>;

/// Returns the builder that each of the agent's HTTP clients starts from, whatever it talks to.
pub fn web_client() -> reqwest::ClientBuilder {
    // Installing fails only if a provider has been installed already.
    rustls::crypto::aws_lc_rs::default_provider().install_default().ok();
    reqwest::Client::builder().user_agent(cm_api::USER_AGENT)
}

pub struct Client {
    // The connections live in the runtime, so this field comes first and is dropped first.
    http: reqwest::Client,
    runtime: Runtime,
    servers: Servers,
    /// The index of the server to ask. It starts at random, to spread the load, and moves on when a
    /// server fails.
    server_index: AtomicUsize,
    timeout: Duration,
    should_stop: Box<dyn Fn() -> bool + Send + Sync>,
    /// The callback for messages to the user, such as why a request is not answered yet.
    on_notice: Box<dyn Fn(&str) + Send + Sync>,
    server_ca_digest: Mutex<Option<Digest>>,
}

struct Request<'a> {
    method: Method,
    path: &'a str,
    body: Option<Vec<u8>>,
    timeout: Duration,
    max_bytes: u64,
}

impl Client {
    /// The client connects only when it is first used. `timeout` bounds each request with all its
    /// retries.
    pub fn new(
        servers: &Servers,
        trust: Trust,
        credentials: Option<Credentials>,
        timeout: Duration,
    ) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let http = web_client()
            .tls_backend_preconfigured(tls::config(trust, credentials)?)
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(if servers.count() > 1 {
                SHORT_CONNECT_TIMEOUT
            } else {
                CONNECT_TIMEOUT
            })
            .pool_idle_timeout(KEEP_CONNECTION)
            .build();
        Ok(Self {
            http: http.map_err(Error::local)?,
            runtime: Runtime(Some(runtime.map_err(Error::local)?)),
            servers: servers.clone(),
            server_index: AtomicUsize::new(random() as usize % servers.count()),
            timeout,
            should_stop: Box::new(|| false),
            on_notice: Box::new(|_| ()),
            server_ca_digest: Mutex::default(),
        })
    }

    /// Cuts requests short soon after `should_stop` turns true.
    pub fn stopping_when(self, should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { should_stop: Box::new(should_stop), ..self }
    }

    /// The digest of the CAs that the server last said a client should trust.
    pub fn server_ca_digest(&self) -> Option<Digest> {
        *self.server_ca_digest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note_cas(&self, response: &Response) {
        let said = response.headers().get(CA_HEADER).and_then(|it| it.to_str().ok()?.parse().ok());
        let mut known = self.server_ca_digest.lock().unwrap_or_else(PoisonError::into_inner);
        *known = said.or(*known);
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.parse(&self.get_bytes(path)?)
    }

    pub fn get_bytes(&self, path: &str) -> Result<Vec<u8>> {
        self.bytes(Method::GET, path, None)
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.parse(&self.post_bytes(path, serde_json::to_vec(body).map_err(Error::local)?)?)
    }

    /// Posts with its own timeout, for a request whose answer is of no use later or is meant to be
    /// slow.
    pub fn post_within<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
        timeout: Duration,
    ) -> Result<T> {
        let (body, mut answer) =
            (Some(serde_json::to_vec(body).map_err(Error::local)?), Vec::new());
        let request =
            Request { method: Method::POST, path, body, timeout, max_bytes: MAX_ANSWER_BYTES };
        self.send(&request, &mut answer)?;
        self.parse(&answer)
    }

    pub fn post_bytes(&self, path: &str, json: Vec<u8>) -> Result<Vec<u8>> {
        self.bytes(Method::POST, path, Some(json))
    }

    /// Streams at most `size` bytes. After an error, `into` may hold a part of them.
    pub fn download(&self, path: &str, size: u64, into: &mut dyn Write) -> Result<()> {
        let timeout = self.timeout + Duration::from_secs(size / SLOWEST_BYTES_PER_SECOND);
        self.send(
            &Request { method: Method::GET, path, body: None, timeout, max_bytes: size },
            into,
        )
    }

    pub fn parse<T: DeserializeOwned>(&self, answer: &[u8]) -> Result<T> {
        serde_json::from_slice(answer).map_err(|error| self.invalid(error))
    }

    fn bytes(&self, method: Method, path: &str, body: Option<Vec<u8>>) -> Result<Vec<u8>> {
        let mut answer = Vec::new();
        let request =
            Request { method, path, body, timeout: self.timeout, max_bytes: MAX_ANSWER_BYTES };
        self.send(&request, &mut answer).map(|()| answer)
    }

    fn send(&self, request: &Request, into: &mut dyn Write) -> Result<()> {
        let stopped = async {
            while !(self.should_stop)() {
                sleep(Duration::from_millis(200)).await;
            }
            sleep(STOP_GRACE).await;
        };
        let exchange = async {
            let deadline = Instant::now() + request.timeout;
            let whole = async {
                let response = self.send_with_retries(request, deadline).await?;
                self.receive(response, request.max_bytes, into).await
            };
            tokio::select! {
                result = tokio::time::timeout_at(deadline, whole) => result.unwrap_or_else(|_| {
                    Err(self.unreachable(format!("no whole answer in {}s", request.timeout.as_secs())))
                }),
                () = stopped => Err(self.unreachable("the run was stopped before an answer came")),
            }
        };
        let runtime =
            self.runtime.0.as_ref().ok_or_else(|| Error::local("the client is closed"))?;
        let result = runtime.block_on(exchange);
        if let Err(Error::Unreachable { .. }) = result {
            self.next_server();
        }
        result
    }

    /// Returns a successful response, whose body is not read yet. Each server is asked in turn
    /// until one answers. If one is only busy, all are asked again for as long as time allows.
    async fn send_with_retries(
        &self,
        request: &Request<'_>,
        deadline: Instant,
    ) -> Result<Response> {
        // All tries of one request carry the same key, so that the servers act on it only once.
        let key = [(); 4].map(|()| format!("{:08x}", random())).concat();
        let (mut round, mut told) = (0, String::new());
        loop {
            round += 1;
            let (mut asked_to_wait, mut others) = (None, Vec::new());
            let error = loop {
                let error = match self.attempt(request, &key).await {
                    Ok(response) if response.status().is_success() => return Ok(response),
                    Ok(response) => {
                        asked_to_wait = asked_to_wait.or(retry_after(&response));
                        self.read_error(response).await
                    }
                    Err(error) => self.unreachable(error::describe(&error)),
                };
                let Error::Unreachable { server, why } = error else { return Err(error) };
                if others.len() + 1 == self.servers.count() {
                    break Error::Unreachable { server, why: format!("{why}{}", others.concat()) };
                }
                others.push(format!("; nor {server}: {why}"));
                self.next_server();
            };
            match asked_to_wait.map(|asked| retry_delay(asked, round)) {
                Some(wait) if Instant::now() + wait < deadline => {
                    if told != error.to_string() {
                        told = error.to_string();
                        let left = (deadline - Instant::now()).as_secs();
                        (self.on_notice)(&format!("{told}; trying again for up to {left} s"));
                    }
                    sleep(wait).await;
                }
                _ => return Err(error),
            }
        }
    }

    async fn attempt(&self, request: &Request<'_>, key: &str) -> reqwest::Result<Response> {
        let send = || {
            let url = format!("{}{}", self.server(), request.path);
            let mut builder = self.http.request(request.method.clone(), url);
            if let Some(body) = &request.body {
                builder = builder
                    .header(CONTENT_TYPE, "application/json")
                    .header(ACCEPT_ENCODING, "gzip")
                    .header(REQUEST_KEY_HEADER, key);
                builder = builder.body(body.clone());
            }
            builder.send()
        };
        let mut exchange = std::pin::pin!(async {
            match send().await {
                // A kept connection may have been closed while nothing here was reading it.
                Err(error) if error::is_lost_connection(&error) => send().await,
                other => other,
            }
        });
        let answer = match timeout(SLOW, &mut exchange).await {
            Ok(answer) => answer,
            Err(_) => {
                // A request for a push's progress waits on purpose, until there is some.
                if !request.path.starts_with("/v1/pushes/") {
                    (self.on_notice)(&format!("waiting for {} to answer", self.server()));
                }
                exchange.await
            }
        };
        answer.inspect(|response| self.note_cas(response))
    }

    async fn read_error(&self, response: Response) -> Error {
        let status = response.status();
        let mut body = Vec::new();
        if let Err(error) = self.receive(response, MAX_PROBLEM_BYTES, &mut body).await {
            return error;
        }
        match serde_json::from_slice::<Problem>(&body) {
            Ok(problem) if problem.code == Code::Unavailable => self.unreachable(problem.message),
            Ok(problem) => Error::Refused(Box::new(problem)),
            Err(_) => self.unreachable(format!("it answered {status}")),
        }
    }

    async fn receive(&self, response: Response, max: u64, into: &mut dyn Write) -> Result<()> {
        if response.headers().get(CONTENT_ENCODING).is_none_or(|coding| coding != "gzip") {
            return self.receive_as_sent(response, max, into).await;
        }
        let (mut packed, mut plain) = (Vec::new(), Vec::new());
        self.receive_as_sent(response, max, &mut packed).await?;
        let unpacked =
            flate2::read::GzDecoder::new(&packed[..]).take(max + 1).read_to_end(&mut plain);
        if unpacked.map_err(|error| self.invalid(error))? as u64 > max {
            return Err(self.invalid(format!("it is over {max} bytes")));
        }
        into.write_all(&plain).map_err(Error::local)
    }

    async fn receive_as_sent(
        &self,
        mut response: Response,
        max: u64,
        into: &mut dyn Write,
    ) -> Result<()> {
        let mut received = 0;
        loop {
            let chunk = match timeout(IDLE_TIMEOUT, response.chunk()).await {
                Ok(Ok(Some(chunk))) => chunk,
                Ok(Ok(None)) => return Ok(()),
                Ok(Err(_)) => return Err(self.unreachable("its answer was cut off")),
                Err(_) => return Err(self.unreachable("its answer stalled")),
            };
            received += chunk.len() as u64;
            if received > max {
                return Err(self.invalid(format!("it is over {max} bytes")));
            }
            into.write_all(&chunk).map_err(Error::local)?;
        }
    }

    fn server(&self) -> &ServerUrl {
        self.servers.nth(self.server_index.load(Ordering::Relaxed))
    }

    fn next_server(&self) {
        self.server_index.fetch_add(1, Ordering::Relaxed);
    }

    fn unreachable(&self, why: impl ToString) -> Error {
        Error::Unreachable { server: self.server().clone(), why: why.to_string() }
    }

    pub fn invalid(&self, why: impl ToString) -> Error {
        Error::Invalid { server: self.server().clone(), why: why.to_string() }
    }
}

/// A runtime that can be dropped without waiting for a name lookup that hangs.
struct Runtime(Option<tokio::runtime::Runtime>);

impl Drop for Runtime {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let busy = [StatusCode::SERVICE_UNAVAILABLE, StatusCode::TOO_MANY_REQUESTS];
    if !busy.contains(&response.status()) {
        return None;
    }
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds))
}

/// The delay is what the server asked for, up to a limit, plus a random part. That part grows with
/// each attempt, so that agents which were turned away together do not come back together.
fn retry_delay(asked: Duration, attempts: u32) -> Duration {
    let spread = Duration::from_millis(500) * 2u32.pow(attempts.min(5));
    asked.min(MAX_RETRY_AFTER) + jitter(spread)
}

/// A random time from zero to `limit`.
pub fn jitter(limit: Duration) -> Duration {
    limit.mul_f64(f64::from(random()) / f64::from(u32::MAX))
}

fn random() -> u32 {
    use std::hash::BuildHasher;
    std::hash::RandomState::new().hash_one(()) as u32
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn retry_after_is_obeyed_with_jitter_and_capped() {
        let two = Duration::from_secs(2);
        let delays: BTreeSet<_> = (0..100).map(|_| retry_delay(two, 1)).collect();
        assert!(delays.len() > 90);
        assert!(delays.iter().all(|delay| (two..=two * 3 / 2).contains(delay)));
        let longest = retry_delay(Duration::MAX, u32::MAX);
        assert!((MAX_RETRY_AFTER..Duration::from_secs(47)).contains(&longest));
    }
}
