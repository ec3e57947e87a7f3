//! Questions about the fleet, and their answers.

use std::str::FromStr;

use cm_catalog::types::Kind;
use cm_catalog::{NodeName, ResourceRef};
use cm_diagnostic::did_you_mean;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{FactTest, NameGlob, NodeStatus};

/// Which nodes are meant. One of `names` and one of `statuses` must fit, and all of the rest.
#[derive(Debug, Clone, Default)]
pub struct NodeFilter {
    pub names: Vec<NameGlob>,
    pub statuses: Vec<NodeStatus>,
    pub environment: Option<String>,
    pub classes: Vec<String>,
    pub facts: Vec<FactTest>,
    pub labels: Vec<(String, String)>,
    pub resources: Vec<ResourceName>,
    /// A part of the reason why the node's last real run failed.
    pub failure: Option<String>,
    /// Whether to list only the nodes that should report, and have not for `stale_after`. A node
    /// that has never reported counts from its enrolment.
    pub silent: bool,
}

impl NodeFilter {
    pub const KEYS: [&str; 9] = [
        "name",
        "status",
        "environment",
        "class",
        "fact",
        "label",
        "resource",
        "failure",
        "silent",
    ];
    /// Keeps a query within what the databases take.
    const MAX_CONDITIONS: usize = 200;

    /// Adds one parameter of a query. An unknown one is refused, as it was meant to narrow it.
    pub fn add(&mut self, key: &str, value: &str) -> Result<(), String> {
        if value.is_empty() {
            return Err(format!("`{key}` needs a value"));
        }
        if self.pairs().len() >= Self::MAX_CONDITIONS {
            return Err(format!("a query takes at most {} conditions", Self::MAX_CONDITIONS));
        }
        let once = |slot: &mut Option<String>| match slot.replace(value.to_owned()) {
            Some(_) => Err(format!("`{key}` may be given only once")),
            None => Ok(()),
        };
        match key {
            "name" => self.names.push(value.parse()?),
            "status" => {
                for word in value.split(',') {
                    self.statuses.push(word.parse()?);
                }
            }
            "environment" => once(&mut self.environment)?,
            "class" => self.classes.push(value.to_owned()),
            "fact" => self.facts.push(value.parse()?),
            "label" => self.labels.push(Self::label(value)?),
            "resource" => self.resources.push(value.parse()?),
            "failure" => once(&mut self.failure)?,
            "silent" if value == "true" => self.silent = true,
            "silent" => return Err("`silent` takes only `true`".into()),
            _ => {
                let hint = did_you_mean(key, Self::KEYS)
                    .unwrap_or_else(|| format!("use {}", Self::KEYS.join(", ")));
                return Err(format!("nodes cannot be selected by {key:?}: {hint}"));
            }
        }
        Ok(())
    }

    pub fn label(text: &str) -> Result<(String, String), String> {
        let (key, value) = text
            .split_once('=')
            .ok_or_else(|| format!("{text:?} is not a label: write KEY=VALUE"))?;
        Ok((key.to_owned(), value.to_owned()))
    }

    /// What [`add`](Self::add) would need to make this filter.
    pub fn pairs(&self) -> Vec<(&'static str, String)> {
        let Self {
            names,
            statuses,
            environment,
            classes,
            facts,
            labels,
            resources,
            failure,
            silent,
        } = self;
        (names.iter().map(|it| ("name", it.as_str().to_owned())))
            .chain(statuses.iter().map(|it| ("status", it.to_string())))
            .chain(environment.iter().map(|it| ("environment", it.clone())))
            .chain(classes.iter().map(|it| ("class", it.clone())))
            .chain(facts.iter().map(|it| ("fact", it.to_string())))
            .chain(labels.iter().map(|(key, value)| ("label", format!("{key}={value}"))))
            .chain(resources.iter().map(|it| ("resource", it.to_string())))
            .chain(failure.iter().map(|it| ("failure", it.clone())))
            .chain(silent.then(|| ("silent", "true".into())))
            .collect()
    }

    /// The query string, without its `?`.
    pub fn query(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(self.pairs()).finish()
    }

    pub fn is_empty(&self) -> bool {
        self.pairs().is_empty()
    }
}

impl NodeStatus {
    pub const ALL: [Self; 7] = [
        Self::Unchanged,
        Self::Changed,
        Self::Pending,
        Self::Failed,
        Self::Stale,
        Self::New,
        Self::Disabled,
    ];
}

impl FromStr for NodeStatus {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|status| status.to_string() == word).ok_or_else(|| {
            let all = Self::ALL.map(|status| status.to_string()).join(", ");
            format!("{word:?} is not a status: use one of {all}")
        })
    }
}

/// A resource's name, such as `File[/etc/motd]`, spelled as catalogs and reports spell it.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display, Deserialize)]
#[serde(try_from = "String")]
pub struct ResourceName(String);

impl ResourceName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for ResourceName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let written = ResourceRef::parse(text.trim()).filter(|it| !it.title.is_empty());
        let ResourceRef { type_name, title } = written.ok_or_else(|| {
            format!("{text:?} is not a resource: write Type[title], as in 'File[/etc/motd]'")
        })?;
        let unquoted = |quote| {
            title.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote))
        };
        let title = unquoted('\'').or_else(|| unquoted('"')).unwrap_or(title).into();
        let kind = type_name.to_ascii_lowercase();
        match Kind::named(&kind) {
            Some(known) if known.is_expanded() => Err(format!(
                "a `{kind}` becomes files, units or services in a catalog: ask for one of those"
            )),
            Some(known) => {
                let title = known.title(&title).unwrap_or(title);
                Ok(Self(ResourceRef::new(known, &title).to_string()))
            }
            None if kind.contains("::") => {
                Ok(Self(ResourceRef { type_name: &kind, title: &title }.to_string()))
            }
            None => {
                let hint = did_you_mean(&kind, Kind::ALL.iter().map(|known| known.name()));
                let hint = hint.unwrap_or_else(|| "`cm types` lists them".into());
                Err(format!("there is no resource type {kind:?}: {hint}"))
            }
        }
    }
}

impl TryFrom<String> for ResourceName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// An item of `GET /v1/resources` and of `GET /v1/nodes/NAME/resources`.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct NodeResource {
    pub node: NodeName,
    pub resource: String,
    pub class: Option<String>,
    /// The `file:line` of the resource's declaration.
    pub position: String,
    /// The resource's latest change. It is null if no run on this node has had to change it.
    pub last_change: Option<LastChange>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct LastChange {
    /// When the run ended.
    pub time: Timestamp,
    /// The `number` of the run's report, which may have been deleted since.
    pub report: i64,
    pub revision: Option<String>,
    /// What was done, in short.
    pub summary: String,
}

/// `POST /v1/dashboard/links`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SignInLink {
    /// The link's path and query. The link holds a secret, and works once on any of the servers.
    pub path: String,
    pub expires: Timestamp,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_gets_the_catalogs_spelling() {
        for (written, spelled) in [
            ("file[/etc//motd]", "File[/etc/motd]"),
            ("Package['vim']", "Package[vim]"),
            ("exec['a' 'b']", "Exec['a' 'b']"),
            ("S3::bucket[a[0]]", "S3::Bucket[a[0]]"),
        ] {
            assert_eq!(written.parse::<ResourceName>().unwrap().as_str(), spelled);
        }
        for (bad, says) in
            [("/etc/motd", "Type[title]"), ("File[]", "Type[title]"), ("Flie[/a]", "`file`")]
        {
            assert!(bad.parse::<ResourceName>().unwrap_err().contains(says), "{bad}");
        }
    }

    #[test]
    fn a_filter_survives_its_query_string() {
        let values =
            ["web*", "failed", "a b", "a::b", "x>=1&2", "k=v=w", "Exec[a + b]", "100% full"];
        let pairs: Vec<_> = NodeFilter::KEYS.into_iter().zip(values.map(String::from)).collect();
        let (mut sent, mut received) = (NodeFilter::default(), NodeFilter::default());
        pairs.iter().for_each(|(key, value)| sent.add(key, value).unwrap());
        for (key, value) in form_urlencoded::parse(sent.query().as_bytes()) {
            received.add(&key, &value).unwrap();
        }
        assert_eq!(received.pairs(), pairs);
        assert!(received.add("clas", "a").unwrap_err().contains("`class`"));
    }
}
