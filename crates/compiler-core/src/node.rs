//! Who a catalog is compiled for.

use std::sync::Arc;

use cm_api::Labels;
use cm_catalog::{Facts, NodeName};
use cm_value::Map;

use crate::OtherNodes;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub name: &'a NodeName,
    /// The facts are the node's own claims, unlike all the other fields.
    pub facts: &'a Facts,
    /// A source of facts failed, so a fact that is missing may not be absent.
    pub facts_incomplete: bool,
    /// The labels of the node's token, which code sees as `trusted.extensions`.
    pub labels: &'a Labels,
    pub environment: &'a str,
    /// The source of answers about other nodes. There is none without a server.
    pub others: Option<&'a Arc<dyn OtherNodes>>,
}

impl Node<'_> {
    pub fn server_facts(&self) -> Map {
        let facts =
            [("serverversion", env!("CARGO_PKG_VERSION")), ("environment", self.environment)];
        facts.into_iter().map(|(name, value)| (name, value.into())).collect()
    }
}
