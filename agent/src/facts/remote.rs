//! The facts that need a network. Each is off until the host's settings ask for it.

use std::sync::mpsc;
use std::time::Duration;

use cm_system::command::Command;
use serde_json::{Map, Value};

use super::{Gathered, Settings, network};
use crate::runtime::Runtime;
use crate::web;

/// Credentials are no facts: the server stores those, and shows them to operators and other nodes.
const WITHHELD: [&str; 2] = ["security-credentials", "identity-credentials"];
const MAX_DEPTH: usize = 8;
const MAX_BYTES: usize = 64 * 1024;

pub fn add(settings: &Settings, gathered: &mut Gathered) {
    let timeout = settings.timeout();
    let networking = gathered.facts.get_mut("networking");
    if let Some(networking) = networking
        && settings.dns
    {
        match resolved_name(timeout) {
            Ok(fqdn) if fqdn.contains('.') => network::set_names(networking, &fqdn),
            Ok(_) => {}
            Err(error) => gathered.warnings.push(format!("no full name from DNS: {error}")),
        }
    }
    if let Some(url) = &settings.ec2_metadata {
        match ec2_metadata(url, timeout) {
            Ok(metadata) => drop(gathered.facts.insert("ec2_metadata".into(), metadata)),
            Err(problem) => gathered.warnings.push(format!("no facts from {url}: {problem}")),
        }
    }
}

/// A child process, unlike a call to the resolver, can be given a deadline.
fn resolved_name(timeout: Duration) -> cm_system::Result<String> {
    let output = Command::new("hostname").arg("--fqdn").timeout(timeout).run_checked()?;
    Ok(output.stdout_text().trim().to_owned())
}

/// Fetches the metadata on a thread of its own, as the caller may or may not be in a runtime.
fn ec2_metadata(url: &str, timeout: Duration) -> Result<Value, String> {
    let base = url.trim_end_matches('/').to_owned();
    let (sender, receiver) = mpsc::channel();
    let fetch = move || {
        Runtime::new().map_err(|error| error.to_string())?.block_on(async {
            let walk = async { Service::connect(base).await?.walk("", 0).await };
            let late = |_| format!("it took more than {} s", timeout.as_secs());
            tokio::time::timeout(timeout, walk).await.map_err(late)?
        })
    };
    std::thread::Builder::new().spawn(move || sender.send(fetch())).map_err(|e| e.to_string())?;
    receiver.recv().map_err(|error| error.to_string())?
}

struct Service {
    client: reqwest::Client,
    base: String,
    token: Option<String>,
}

impl Service {
    async fn connect(base: String) -> Result<Self, String> {
        if !base.starts_with("http://") {
            return Err("`ec2_metadata` must be an http:// URL".into());
        }
        let client = web::plain_client().map_err(|error| cause(&error))?;
        let request = client.put(format!("{base}/latest/api/token"));
        // A service of the first version has no tokens.
        let token = body(request.header("X-aws-ec2-metadata-token-ttl-seconds", "300")).await?.ok();
        Ok(Self { client, base, token })
    }

    async fn get(&self, path: &str) -> Result<Option<String>, String> {
        let mut request = self.client.get(format!("{}/latest/meta-data/{path}", self.base));
        if let Some(token) = &self.token {
            request = request.header("X-aws-ec2-metadata-token", token);
        }
        match body(request).await? {
            Ok(text) => Ok(Some(text)),
            Err(reqwest::StatusCode::NOT_FOUND) if !path.is_empty() => Ok(None),
            Err(status) => Err(format!("it answered {status} for /latest/meta-data/{path}")),
        }
    }

    async fn walk(&self, dir: &str, depth: usize) -> Result<Value, String> {
        let mut found = Map::new();
        for entry in self.get(dir).await?.unwrap_or_default().lines() {
            // `public-keys/` lists `0=name`, for the directory `0/`.
            let name = entry.split('=').next().unwrap_or(entry).trim_end_matches('/');
            if name.is_empty() || WITHHELD.contains(&name) {
                continue;
            }
            let value = match name == entry {
                true => self.get(&format!("{dir}{name}")).await?.map(Value::from),
                false if depth == MAX_DEPTH => None,
                false => Some(Box::pin(self.walk(&format!("{dir}{name}/"), depth + 1)).await?),
            };
            found.extend(value.map(|value| (name.to_owned(), value)));
        }
        Ok(found.into())
    }
}

/// The text of a successful answer, or the status of another.
async fn body(
    request: reqwest::RequestBuilder,
) -> Result<Result<String, reqwest::StatusCode>, String> {
    let mut response = request.send().await.map_err(|error| cause(&error))?;
    if !response.status().is_success() {
        return Ok(Err(response.status()));
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| cause(&error))? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_BYTES {
            return Err("an answer is larger than 64 KiB".into());
        }
    }
    Ok(Ok(String::from_utf8_lossy(&bytes).trim().to_owned()))
}

fn cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}
