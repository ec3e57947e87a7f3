//! One resource of a catalog.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::attribute::{Input, SetError, parse_field};
use crate::types::{Attributes, Kind, Program, SCRIPT_PROTOCOL, Script};
use crate::{NodeName, ResourceRef, Schedule};

#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "Received")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(with = "Sent<'static>"))]
pub struct Resource {
    /// The name of what is managed, in its one spelling. It is never a secret.
    pub title: Arc<str>,
    pub attributes: Attributes,
    /// The attributes whose values are secret.
    pub sensitive: Vec<&'static str>,
    /// The class that the resource belongs to. One from Hiera's `resources` has none.
    pub class: Option<Arc<str>>,
    /// The instance of a define that declared the resource, such as `Lb::Pool[web]`.
    pub instance: Option<Arc<str>>,
    pub tags: Vec<Arc<str>>,
    /// The other nodes whose exports or facts the resource was made from, sorted.
    pub origins: Vec<NodeName>,
    /// True if the resource is only observed, also in a real run.
    pub noop: bool,
    pub schedule: Option<Arc<Schedule>>,
    /// The `file:line` of the resource's declaration.
    pub position: Arc<str>,
}

impl Resource {
    pub fn new(title: impl Into<Arc<str>>, attributes: impl Into<Attributes>) -> Self {
        Self {
            title: title.into(),
            attributes: attributes.into(),
            sensitive: Vec::new(),
            class: None,
            instance: None,
            tags: Vec::new(),
            origins: Vec::new(),
            noop: false,
            schedule: None,
            position: Arc::default(),
        }
    }

    pub fn kind(&self) -> Kind {
        self.attributes.kind()
    }

    pub fn reference(&self) -> ResourceRef<'_> {
        ResourceRef::new(self.kind(), &self.title)
    }

    pub fn add_origins(&mut self, origins: impl IntoIterator<Item = NodeName>) {
        self.origins.extend(origins);
        self.origins.sort_unstable();
        self.origins.dedup();
    }

    pub fn is_sensitive(&self, attribute: &str) -> bool {
        self.sensitive.contains(&attribute)
    }

    /// Whether what the resource writes into a file may hold a secret.
    pub fn has_secret_content(&self) -> bool {
        self.sensitive.iter().any(|name| self.writes_into_files(name))
    }

    pub fn writes_into_files(&self, attribute: &str) -> bool {
        self.attributes.program().is_some()
            || !["owner", "group", "mode", "validate_cmd"].contains(&attribute)
    }

    /// Besides its written tags, a resource has its type, its class and that class's namespaces.
    pub fn has_tag(&self, tag: &str) -> bool {
        self.kind().name() == tag
            || self.tags.iter().any(|own| &**own == tag)
            || self.class.as_deref().is_some_and(|class| is_within(class, tag))
    }

    /// Each text and number in its secret attributes.
    pub fn secret_values(&self) -> Vec<String> {
        fn collect(value: Json, into: &mut Vec<String>) {
            match value {
                Json::String(text) => into.push(text),
                Json::Number(number) => into.push(number.to_string()),
                Json::Array(items) => items.into_iter().for_each(|item| collect(item, into)),
                Json::Object(entries) => entries.into_values().for_each(|it| collect(it, into)),
                Json::Null | Json::Bool(_) => {}
            }
        }
        let mut values = Vec::new();
        if !self.sensitive.is_empty() {
            let mut attributes = serde_json::to_value(&self.attributes).unwrap_or_default();
            self.sensitive.iter().for_each(|name| collect(attributes[name].take(), &mut values));
        }
        values
    }

    /// The keys in its secret attributes. Most are plain, and some may be secret.
    pub fn keys_of_secret_values(&self) -> Vec<String> {
        fn collect(value: &Json, into: &mut Vec<String>) {
            let members = value.as_object().into_iter().flatten();
            into.extend(members.clone().map(|(key, _)| key.clone()));
            let items = value.as_array().into_iter().flatten();
            members.map(|(_, item)| item).chain(items).for_each(|item| collect(item, into));
        }
        let mut keys = Vec::new();
        if !self.sensitive.is_empty() {
            let attributes = serde_json::to_value(&self.attributes).unwrap_or_default();
            self.sensitive.iter().for_each(|name| collect(&attributes[name], &mut keys));
        }
        keys
    }
}

/// Whether `namespace` is the class itself, or the start of its name up to a `::`.
pub(crate) fn is_within(class: &str, namespace: &str) -> bool {
    class.strip_prefix(namespace).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

/// The reference, such as `File[/etc/motd]`.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.reference(), f)
    }
}

/// Leaves out the attributes, which may be secret.
impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(rename = "Resource"))]
struct Sent<'a> {
    r#type: &'static str,
    title: &'a str,
    #[cfg_attr(feature = "schema", schemars(with = "serde_json::Map<String, Json>"))]
    attributes: SentAttributes<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<serde_json::Map<String, Json>>"))]
    script: Option<&'a Program>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    sensitive: &'a [&'static str],
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instance: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tags: &'a [Arc<str>],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    origins: &'a [NodeName],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    noop: bool,
    position: &'a str,
}

/// A schedule travels as an attribute. An agent refuses an attribute that it does not know, but it
/// would pass over a field, and so apply the resource at any time.
#[derive(Serialize)]
#[serde(untagged)]
enum SentAttributes<'a> {
    Alone(&'a Attributes),
    Scheduled {
        #[serde(flatten)]
        attributes: &'a Attributes,
        schedule: &'a Schedule,
    },
}

impl Serialize for Resource {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let attributes = &self.attributes;
        Sent {
            r#type: self.kind().name(),
            title: &self.title,
            attributes: match &self.schedule {
                Some(schedule) => SentAttributes::Scheduled { attributes, schedule },
                None => SentAttributes::Alone(attributes),
            },
            script: self.attributes.program(),
            sensitive: &self.sensitive,
            class: self.class.as_deref(),
            instance: self.instance.as_deref(),
            tags: &self.tags,
            origins: &self.origins,
            noop: self.noop,
            position: &self.position,
        }
        .serialize(serializer)
    }
}

#[derive(Deserialize)]
struct Received {
    r#type: String,
    title: Arc<str>,
    attributes: Input,
    script: Option<Program>,
    #[serde(default)]
    sensitive: Vec<String>,
    class: Option<Arc<str>>,
    instance: Option<Arc<str>>,
    #[serde(default)]
    tags: Vec<Arc<str>>,
    #[serde(default)]
    origins: Vec<NodeName>,
    #[serde(default)]
    noop: bool,
    #[serde(default)]
    position: Arc<str>,
}

impl TryFrom<Received> for Resource {
    type Error = String;

    fn try_from(received: Received) -> Result<Self, String> {
        const UPGRADE: &str = "which this version of cm does not know: upgrade the agent";
        let Received { r#type, title, class, instance, tags, origins, noop, position, .. } =
            received;
        let Input::Map(given) = received.attributes else {
            return Err(format!("the attributes of {title:?} are not a hash"));
        };
        let complete = |title, attributes, sensitive, schedule| Self {
            title,
            attributes,
            sensitive,
            class,
            instance,
            tags,
            origins,
            noop,
            schedule,
            position,
        };
        if let Some(program) = received.script {
            if program.protocol != SCRIPT_PROTOCOL {
                let protocol = program.protocol;
                return Err(format!("the type `{type}` speaks protocol {protocol}, {UPGRADE}"));
            }
            let script = Script::received(&r#type, program, &given);
            let attributes = Attributes::Script(Box::new(script));
            let sensitive =
                received.sensitive.iter().map(|it| Script::attribute_name(it)).collect();
            return Ok(complete(title, attributes, sensitive, None));
        }
        let kind = Kind::named(&r#type)
            .filter(|kind| !kind.is_expanded())
            .ok_or_else(|| format!("the resource {title:?} has the type `{type}`, {UPGRADE}"))?;
        let (mut attributes, mut schedule) = (kind.no_attributes(), None);
        for (name, value) in &given {
            let set = match &**name {
                "schedule" => parse_field(value).map(|it| schedule = Some(Arc::new(it))),
                _ => attributes.set(name, value),
            };
            set.map_err(|error| match error {
                SetError::Unknown => {
                    format!("{kind}[{title}] has the attribute `{name}`, {UPGRADE}")
                }
                SetError::Invalid { expected, .. } => {
                    format!("`{name}` of {kind}[{title}] must be {expected}")
                }
            })?;
        }
        let invalid = |problem| format!("{kind}[{title}] is not valid: {problem}");
        let title = kind.title(&title).map_err(invalid)?;
        attributes.check(&title).map_err(invalid)?;
        let names = kind.specs().iter().map(|spec| spec.name);
        let sensitive = names.filter(|name| received.sensitive.iter().any(|s| s == name)).collect();
        Ok(complete(title, attributes, sensitive, schedule))
    }
}
