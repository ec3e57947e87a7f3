//! What one node asks of the server on one connection.

use std::cell::Cell;
use std::io::Read;
use std::time::Duration;

use cm_api::{CatalogText, Unchanged};
use cm_catalog::Report;
use reqwest::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, Response, StatusCode};

use crate::Result;
use crate::fleet::{Fleet, Node};

/// Unpacking every catalog would take from the server the cores that it is measured on.
const UNPACK_ONE_IN: usize = 20;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Visit {
    /// Fetch a catalog from cm-server, with a new IP address among the facts
    Compile,
    /// Fetch such a catalog from Puppet Server
    Puppet,
    /// A node's first run: a catalog, whose digest it keeps, and a report
    FirstCheckIn,
    /// A later run: the answer that its catalog is unchanged, and a report
    CheckIn,
}

pub struct Visitor<'a> {
    pub fleet: &'a Fleet,
    /// A number that differs between runs of this program.
    pub run: u32,
    /// How often the server answered 503 and said when to come back.
    pub turned_away: Cell<usize>,
}

impl Visitor<'_> {
    pub async fn visit(&self, visit: Visit, number: usize) -> Result<()> {
        let node = &self.fleet.nodes[number % self.fleet.nodes.len()];
        let client = node.client()?;
        if matches!(visit, Visit::FirstCheckIn | Visit::CheckIn) {
            return self.check_in(&client, node, number, visit == Visit::FirstCheckIn).await;
        }
        let ip = format!("fd00::{:x}:{number:x}", self.run as u16);
        let facts = self.fleet.facts(node, number, Some(&ip))?;
        let request = match visit {
            Visit::Puppet => self.puppet_request(&client, node, &facts),
            _ => client
                .post(self.fleet.args.url("/v1/catalog"))
                .body(format!(r#"{{"facts":{facts}}}"#)),
        };
        let response = self.send(request).await?;
        if !number.is_multiple_of(UNPACK_ONE_IN) {
            return Ok(response.bytes().await.map(drop)?);
        }
        let has_address =
            String::from_utf8(unpacked(response).await?)?.contains(&format!("listen {ip}:"));
        if has_address {
            Ok(())
        } else {
            Err(format!("the catalog of {} is stale", node.name).into())
        }
    }

    fn puppet_request(&self, client: &Client, node: &Node, facts: &str) -> RequestBuilder {
        let facts = format!(r#"{{"name":"{}","values":{facts}}}"#, node.name);
        // Puppet expects the facts to be escaped twice.
        let escaped: String = facts
            .bytes()
            .map(|byte| match byte.is_ascii_alphanumeric() {
                true => char::from(byte).to_string(),
                false => format!("%25{byte:02X}"),
            })
            .collect();
        client
            .post(
                self.fleet
                    .args
                    .url(&format!("/puppet/v3/catalog/{}?environment=production", node.name)),
            )
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(format!("environment=production&facts_format=application%2Fjson&facts={escaped}"))
    }

    async fn check_in(
        &self,
        client: &Client,
        node: &Node,
        number: usize,
        is_first: bool,
    ) -> Result<()> {
        let (facts, cached) =
            (self.fleet.facts(node, number, None)?, node.catalog.get().filter(|_| !is_first));
        let body =
            format!(r#"{{"facts":{facts},"cached_catalog":{}}}"#, serde_json::to_string(&cached)?);
        let answer = self.send(client.post(self.fleet.args.url("/v1/catalog")).body(body)).await?;
        let answer = unpacked(answer).await?;
        if is_first {
            node.catalog.set(Some(CatalogText::from_bytes(answer).digest()));
        } else if !serde_json::from_slice(&answer).is_ok_and(|it: Unchanged| it.unchanged) {
            return Err(format!("the catalog of {} was sent again", node.name).into());
        }
        // The id is as random as a real run's, which matters to the database's index.
        let id = cm_catalog::Digest::of(format!("{} {number}", self.run)).to_string();
        let report = Report::new(id[..32].to_owned(), jiff::Timestamp::now(), false);
        let request =
            client.post(self.fleet.args.url("/v1/reports")).body(serde_json::to_vec(&report)?);
        self.send(request).await.map(drop)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let request = request.header(ACCEPT_ENCODING, "gzip");
        loop {
            let response =
                request.try_clone().ok_or("the request cannot be repeated")?.send().await?;
            let wait =
                response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
            match (response.status(), wait) {
                (StatusCode::SERVICE_UNAVAILABLE, Some(seconds)) => {
                    response.bytes().await?;
                    self.turned_away.update(|count| count + 1);
                    tokio::time::sleep(Duration::from_secs(seconds)).await;
                }
                (status, _) if status.is_success() => return Ok(response),
                (status, _) => return Err(format!("{status}: {}", response.text().await?).into()),
            }
        }
    }
}

async fn unpacked(response: Response) -> Result<Vec<u8>> {
    let is_packed = response.headers().contains_key(CONTENT_ENCODING);
    let bytes = response.bytes().await?;
    if !is_packed {
        return Ok(bytes.into());
    }
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(&*bytes).read_to_end(&mut plain)?;
    Ok(plain)
}
