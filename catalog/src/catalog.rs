//! All that one node should be: typed resources in apply order, and the edges between them.

use std::collections::BTreeMap;
use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::attribute::Blob;
use crate::resource::is_within;
use crate::{NodeName, Resource};

/// What stands in place of a secret.
pub const REDACTED: &str = "[redacted]";

/// One node's catalog. It serializes with its secrets, for that node. Anyone else gets
/// [`Catalog::redacted`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(rename = "Catalog", description = ""))]
pub struct Catalog {
    pub format: CatalogFormat,
    pub node: NodeName,
    pub environment: String,
    pub classes: Vec<Arc<str>>,
    /// The tags that a class has from the classes that brought it in.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub class_tags: BTreeMap<Arc<str>, Vec<Arc<str>>>,
    pub resources: Vec<Resource>,
    pub edges: Vec<Edge>,
    #[serde(default, skip_serializing_if = "SecretTexts::is_empty")]
    pub secrets: SecretTexts,
    // The warnings and the revision stay the last two fields, so that `cm_api::CatalogText` can
    // leave both out when it compares what two catalogs do.
    /// The compile's warnings, for the report.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
    /// The name of the repo content that the catalog was compiled from.
    pub revision: String,
}

/// The secrets that stand inside the text of secret attributes, such as the password in a file of
/// settings. An agent hides them wherever a command prints them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(inline))]
pub struct SecretTexts(pub Vec<String>);

impl SecretTexts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl std::fmt::Debug for SecretTexts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(REDACTED)
    }
}

/// Every resource of `to` depends on every resource of `from`. Both are ascending indexes into
/// the catalog's `resources`, and all of `from` come before all of `to`.
// With sets, an edge between two classes costs the sum of their sizes and not the product.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Edge {
    pub kind: EdgeKind,
    pub from: Vec<usize>,
    pub to: Vec<usize>,
}

/// What a change in `from` asks of `to`. A later kind supersedes an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum EdgeKind {
    /// The edge only orders: `require` and `before`.
    Order,
    /// A change asks for a reload: `reload`.
    Reload,
    /// A change asks for a restart: `notify` and `subscribe`.
    Restart,
}

/// The version of the catalog's JSON form.
// A value of this type is the version that this build knows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(inline))]
pub struct CatalogFormat;

impl From<CatalogFormat> for u32 {
    fn from(_: CatalogFormat) -> Self {
        1
    }
}

impl TryFrom<u32> for CatalogFormat {
    type Error = String;

    fn try_from(found: u32) -> Result<Self, String> {
        match u32::from(Self) {
            known if known == found => Ok(Self),
            known => Err(format!(
                "the catalog has format {found}, and this version of cm knows format {known}: \
                 upgrade the agent"
            )),
        }
    }
}

impl Catalog {
    /// The content that this catalog names by hash, which is all that its node may fetch.
    pub fn blobs(&self) -> Vec<Blob> {
        let sources = self.resources.iter().filter_map(|resource| resource.attributes.source());
        let programs = self.resources.iter().filter_map(|resource| resource.attributes.program());
        sources.flat_map(|source| source.blobs()).chain(programs.map(|it| it.content)).collect()
    }

    /// Whether `--tags` matches the resource: by [`Resource::has_tag`], or by a tag that its class
    /// has inherited.
    pub fn has_tag(&self, resource: &Resource, tag: &str) -> bool {
        let inherited = resource.class.as_ref().and_then(|class| self.class_tags.get(class));
        resource.has_tag(tag) || inherited.into_iter().flatten().any(|it| is_within(it, tag))
    }

    /// The JSON form, with [`REDACTED`] for each secret attribute.
    pub fn redacted(&self) -> serde_json::Result<serde_json::Value> {
        let mut json = serde_json::to_value(self)?;
        json.as_object_mut().map(|fields| fields.shift_remove("secrets"));
        let listed = json["resources"].as_array_mut().into_iter().flatten();
        for (resource, json) in self.resources.iter().zip(listed) {
            for name in &resource.sensitive {
                if let Some(value) = json["attributes"].get_mut(name) {
                    *value = REDACTED.into();
                }
            }
        }
        Ok(json)
    }

    fn edges_run_forward(&self) -> bool {
        self.edges.iter().all(|Edge { from, to, .. }| {
            let indexes = || from.iter().chain(to);
            indexes().is_sorted_by(|a, b| a < b) && indexes().all(|i| *i < self.resources.len())
        })
    }
}

impl Serialize for Catalog {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Catalog {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let catalog = Self::deserialize(deserializer)?;
        if !catalog.edges_run_forward() {
            return Err(serde::de::Error::custom("an edge does not fit the order of resources"));
        }
        Ok(catalog)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn sample() -> Value {
        let blob = json!({"sha256": crate::Digest::of("x"), "size": 1});
        json!({
            "format": 1, "node": "web1", "environment": "production", "revision": "r1",
            "classes": ["app"],
            "resources": [
                {"type": "file", "title": "/etc/key", "attributes": {"content": "hunter2", "mode": "0600"},
                 "sensitive": ["content"], "class": "app", "position": "init.yaml:2"},
                {"type": "file", "title": "/opt/app", "attributes": {"source": blob}, "position": "init.yaml:5"},
                {"type": "service", "title": "app", "attributes": {"ensure": "running"}, "position": "init.yaml:7"},
                {"type": "s3::bucket", "title": "b", "attributes": {"key": "hunter2", "tags": {"a": [1]}, "acl": null},
                 "script": {"protocol": 1, "sha256": crate::Digest::of("y"), "size": 1, "timeout": 60, "refresh": false},
                 "sensitive": ["key"], "position": "init.yaml:9"},
            ],
            "edges": [{"kind": "restart", "from": [0, 1], "to": [2]}],
        })
    }

    fn refusal(pointer: &str, value: Value) -> String {
        let mut json = sample();
        *json.pointer_mut(pointer).unwrap() = value;
        serde_json::from_value::<Catalog>(json).unwrap_err().to_string()
    }

    #[test]
    fn reads_back_what_it_writes_and_redacts_on_request() {
        let catalog: Catalog = serde_json::from_value(sample()).unwrap();
        assert_eq!(serde_json::to_value(&catalog).unwrap(), sample());
        assert_eq!(catalog.blobs().len(), 2);
        assert_eq!(catalog.resources[3].to_string(), "S3::Bucket[b]");
        assert!(!format!("{catalog:?} {}", catalog.redacted().unwrap()).contains("hunter2"));
    }

    #[test]
    fn what_a_newer_server_sends_is_an_error_not_a_gap() {
        assert!(refusal("/format", json!(2)).contains("format 2"));
        assert!(refusal("/resources/3/script/protocol", json!(2)).contains("protocol 2"));
        assert!(refusal("/resources/2/type", json!("warp")).contains("type `warp`"));
        assert!(
            refusal("/resources/2/attributes", json!({"warp": 9})).contains("attribute `warp`")
        );
    }

    #[test]
    fn edges_must_run_forward_inside_the_catalog() {
        assert!(refusal("/edges/0/to", json!([1])).contains("edge"));
        assert!(refusal("/edges/0/to", json!([4])).contains("edge"));
    }
}
