//! Who a catalog is compiled for.

use cm_catalog::api::Labels;
use cm_catalog::{Facts, NodeName};

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub name: &'a NodeName,
    /// Its own claims, unlike all the rest.
    pub facts: &'a Facts,
    /// From its token: `trusted.extensions`.
    pub labels: &'a Labels,
    pub environment: &'a str,
    pub server_facts: &'a Facts,
}
