//! The routes that operators call, with a method for each.
//!
//! The module registry's calls are in `cm-registry`, beside their messages. That crate needs the
//! compiler, which must stay out of the agent.

mod access;
mod certificates;
mod environments;
mod nodes;
mod pushes;
mod queries;
mod rollouts;

use std::time::Duration;

use cm_api::{AdminConfig, Bundle, Certificate};
use jiff::Timestamp;
pub use queries::Paging;
use serde::de::DeserializeOwned;

use crate::{Client, Credentials, Result, Servers, Trust};

/// The timeout is long because a deploy copies new content before it answers.
const TIMEOUT: Duration = Duration::from_secs(600);

/// A client that has an operator's credential.
pub struct Admin {
    client: Client,
    config: AdminConfig,
}

impl Admin {
    /// `on_notice` gets lines for the operator: why a request is slow and, when the client is
    /// dropped, warnings about the credential.
    pub fn new(
        servers: &Servers,
        config: AdminConfig,
        on_notice: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Self> {
        let credentials = Credentials { certificate: &config.certificate, key: &config.key };
        let client = Client::new(servers, Trust::Pinned(&config.ca), Some(credentials), TIMEOUT)?;
        Ok(Self { client: Client { on_notice: Box::new(on_notice), ..client }, config })
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Joins the pages of a listing, up to `most` items. `path` makes the path of each page from
    /// that page's limit and the last item so far.
    fn get_pages<T: DeserializeOwned>(
        &self,
        most: usize,
        page_size: u32,
        path: impl Fn(usize, Option<&T>) -> String,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while items.len() < most {
            let limit = (most - items.len()).min(page_size as usize);
            let page: Vec<T> = self.client.get(&path(limit, items.last()))?;
            let is_last = page.len() < limit;
            items.extend(page);
            if is_last {
                break;
            }
        }
        Ok(items)
    }
}

/// Warns if the credential or a CA needs renewal. The server's answers say which CAs it has, so a
/// client that got no answer stays silent.
impl Drop for Admin {
    fn drop(&mut self) {
        let Some(server_cas) = self.client.server_ca_digest() else { return };
        let Ok(cas) = Bundle::from_pem(&self.config.ca) else { return };
        let Ok(certificate) = Certificate::from_pem(&self.config.certificate) else { return };
        let warn = |text: &str| (self.client.on_notice)(&format!("warning: {text}"));
        let now = Timestamp::now();
        if server_cas != cas.digest() {
            warn("the server's CA has changed: run `cm operator renew`");
        } else if cas.would_renew(&certificate, now) {
            let day = certificate.not_after.strftime("%F");
            warn(&format!("this credential expires on {day}: run `cm operator renew`"));
        }
        for ca in cas.expiring(now) {
            let day = ca.not_after.strftime("%F");
            warn(&format!("{} expires on {day}: replace it with `cm ca rotate`", ca.name));
        }
    }
}
