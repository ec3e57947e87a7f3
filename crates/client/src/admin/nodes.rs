//! The routes of single nodes, and of what nodes publish for each other.

use cm_api::{
    Export, MAX_REPORTS_PER_PAGE, Neighbour, NodeClass, NodeDetail, NodeSummary, Pin, Retired,
    Revoked, StoredReport,
};
use cm_catalog::NodeName;

use super::Admin;
use crate::{Result, percent_encoded};

impl Admin {
    /// Returns the node with its labels and its latest facts.
    pub fn node(&self, name: &NodeName) -> Result<NodeDetail> {
        self.client.get(&format!("/v1/nodes/{name}"))
    }

    pub fn pin(&self, name: &NodeName, pin: &Pin) -> Result<NodeSummary> {
        self.client.post(&format!("/v1/nodes/{name}/environment"), pin)
    }

    pub fn revoke(&self, name: &NodeName) -> Result<Revoked> {
        self.client.post(&format!("/v1/nodes/{name}/revoke"), &())
    }

    pub fn retire(&self, name: &NodeName) -> Result<Retired> {
        self.client.post(&format!("/v1/nodes/{name}/retire"), &())
    }

    /// Returns the node's newest `count` reports, newest first.
    pub fn reports(&self, name: &NodeName, count: usize) -> Result<Vec<StoredReport>> {
        self.get_pages(count, MAX_REPORTS_PER_PAGE, |limit, last: Option<&StoredReport>| {
            let after = last.map(|last| format!("&after={}", last.number)).unwrap_or_default();
            format!("/v1/nodes/{name}/reports?limit={limit}{after}")
        })
    }

    /// Returns what `nodes()` finds in a compile on the server.
    pub fn published_nodes(
        &self,
        environment: &str,
        class: Option<&str>,
    ) -> Result<Vec<Neighbour>> {
        let [environment, class] = [environment, class.unwrap_or_default()].map(percent_encoded);
        self.client.get(&format!("/v1/published/nodes?environment={environment}&class={class}"))
    }

    /// Returns the classes that the environment's nodes have published, or only `class`.
    pub fn published_classes(
        &self,
        environment: &str,
        class: Option<&str>,
    ) -> Result<Vec<NodeClass>> {
        let (environment, class) = (percent_encoded(environment), class_parameter(class));
        self.client.get(&format!("/v1/published/classes?environment={environment}{class}"))
    }

    /// Returns what `collect()` finds in a compile on the server.
    pub fn published_exports(
        &self,
        environment: &str,
        define: &str,
        class: Option<&str>,
    ) -> Result<Vec<Export>> {
        let [environment, define] = [environment, define].map(percent_encoded);
        let query = format!("environment={environment}&define={define}{}", class_parameter(class));
        self.client.get(&format!("/v1/published/exports?{query}"))
    }
}

/// The parameter is left out rather than empty, as an older server refuses that and does not answer
/// with nothing.
fn class_parameter(class: Option<&str>) -> String {
    class.map(|class| format!("&class={}", percent_encoded(class))).unwrap_or_default()
}
