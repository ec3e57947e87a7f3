//! Asking about the fleet. Listings come in pages, which are joined here.

use std::num::NonZeroUsize;

use cm_api::{MAX_NODES_PER_PAGE, NodeFilter, NodeResource, NodeSummary, Reference, SignInLink};
use cm_catalog::NodeName;
use serde::de::DeserializeOwned;

use super::{Admin, failure, percent_encoded};
use crate::failure::Outcome;

/// Which part of a listing is wanted.
#[derive(Debug, Default, clap::Args)]
pub struct Paging {
    /// Print at most this many [default: all]
    #[arg(long, value_name = "N")]
    pub limit: Option<NonZeroUsize>,
    /// Start behind this one, the last of the page before
    #[arg(long, value_name = "NAME")]
    pub after: Option<String>,
}

impl Admin {
    pub fn nodes(&self) -> Outcome<Vec<NodeSummary>> {
        self.nodes_matching(&NodeFilter::default())
    }

    pub fn nodes_matching(&self, filter: &NodeFilter) -> Outcome<Vec<NodeSummary>> {
        self.page_of_nodes(filter, &Paging::default())
    }

    pub fn page_of_nodes(&self, filter: &NodeFilter, paging: &Paging) -> Outcome<Vec<NodeSummary>> {
        self.listing("/v1/nodes", &filter.query(), paging, |it: &NodeSummary| it.name.as_str())
    }

    pub fn nodes_with(&self, resource: &Reference, paging: &Paging) -> Outcome<Vec<NodeResource>> {
        let query = format!("resource={}", percent_encoded(resource.as_str()));
        self.listing("/v1/resources", &query, paging, |it: &NodeResource| it.node.as_str())
    }

    pub fn resources_of(&self, node: &NodeName, paging: &Paging) -> Outcome<Vec<NodeResource>> {
        let route = format!("/v1/nodes/{node}/resources");
        self.listing(&route, "", paging, |it: &NodeResource| &it.resource)
    }

    pub fn sign_in_link(&self) -> Outcome<SignInLink> {
        self.0.post("/v1/dashboard/links", &()).map_err(failure)
    }

    fn listing<T: DeserializeOwned>(
        &self,
        route: &str,
        query: &str,
        paging: &Paging,
        cursor: impl Fn(&T) -> &str,
    ) -> Outcome<Vec<T>> {
        let mut items: Vec<T> = Vec::new();
        loop {
            let wanted = paging.limit.map_or(usize::MAX, NonZeroUsize::get) - items.len();
            let limit = wanted.min(MAX_NODES_PER_PAGE as usize);
            let after = items.last().map(&cursor).or(paging.after.as_deref()).unwrap_or_default();
            let path = format!("{route}?limit={limit}&after={}&{query}", percent_encoded(after));
            let page: Vec<T> = self.0.get(&path).map_err(failure)?;
            let is_last = page.len() < limit || page.len() >= wanted;
            items.extend(page);
            if is_last {
                return Ok(items);
            }
        }
    }
}
