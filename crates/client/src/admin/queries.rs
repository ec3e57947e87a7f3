//! Asking about the fleet. Listings come in pages, which are joined here.

use std::num::NonZeroUsize;

use cm_api::{MAX_NODES_PER_PAGE, NodeFilter, NodeResource, NodeSummary, ResourceName, SignInLink};
use cm_catalog::NodeName;
use serde::de::DeserializeOwned;

use super::Admin;
use crate::{Result, percent_encoded};

/// The part of a listing that is wanted. The default is all of it.
#[derive(Debug, Default)]
pub struct Paging {
    pub limit: Option<NonZeroUsize>,
    /// The name of the last item of the page before.
    pub after: Option<String>,
}

impl Admin {
    pub fn nodes(&self) -> Result<Vec<NodeSummary>> {
        self.nodes_matching(&NodeFilter::default())
    }

    pub fn nodes_matching(&self, filter: &NodeFilter) -> Result<Vec<NodeSummary>> {
        self.page_of_nodes(filter, &Paging::default())
    }

    pub fn page_of_nodes(&self, filter: &NodeFilter, paging: &Paging) -> Result<Vec<NodeSummary>> {
        self.listing("/v1/nodes", &filter.query(), paging, |it: &NodeSummary| it.name.as_str())
    }

    pub fn nodes_with(
        &self,
        resource: &ResourceName,
        paging: &Paging,
    ) -> Result<Vec<NodeResource>> {
        let query = format!("resource={}", percent_encoded(resource.as_str()));
        self.listing("/v1/resources", &query, paging, |it: &NodeResource| it.node.as_str())
    }

    pub fn resources_of(&self, node: &NodeName, paging: &Paging) -> Result<Vec<NodeResource>> {
        let route = format!("/v1/nodes/{node}/resources");
        self.listing(&route, "", paging, |it: &NodeResource| &it.resource)
    }

    pub fn sign_in_link(&self) -> Result<SignInLink> {
        self.client.post("/v1/dashboard/links", &())
    }

    fn listing<T: DeserializeOwned>(
        &self,
        route: &str,
        query: &str,
        paging: &Paging,
        cursor: impl Fn(&T) -> &str,
    ) -> Result<Vec<T>> {
        let most = paging.limit.map_or(usize::MAX, NonZeroUsize::get);
        self.get_pages(most, MAX_NODES_PER_PAGE, |limit, last: Option<&T>| {
            let after = last.map(&cursor).or(paging.after.as_deref()).unwrap_or_default();
            format!("{route}?limit={limit}&after={}&{query}", percent_encoded(after))
        })
    }
}
