use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{Implied, Kind, Presence, ResourceType};
use crate::attribute::{AbsolutePath, Attribute, Input, Line, Rejected, Seconds, attributes};

const DEFAULT_WAIT: Seconds = Seconds(300);

attributes! {
    /// An object of any kind in a Kubernetes cluster, kept by server-side apply. The title is only
    /// a name. Fields that `object` leaves out are not managed.
    pub struct KubernetesObject {
        /// `absent` deletes it, and waits until it is gone.
        ensure: Presence,
        /// The object, as in a manifest for `kubectl`. A Secret's manifest is always treated as
        /// secret.
        object: Manifest,
        /// The kubeconfig file on the node, with a client certificate, a token or an `exec` program.
        kubeconfig: AbsolutePath,
        /// The kubeconfig's context to use. Defaults to its current one.
        context: Line,
        /// Wait until the object is ready, and fail if it is not by then. `true` is 5 minutes.
        /// A time also bounds the wait for a deletion, which is otherwise 1 minute.
        wait: Wait,
        /// The name under which cm owns the fields. Defaults to `cm`.
        field_manager: Line,
        /// Take over fields that another manager has set to other values, in place of failing.
        force: bool,
    }
}

/// An object with the `apiVersion`, `kind` and name that identify it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Manifest(Value);

impl Manifest {
    pub fn json(&self) -> &Value {
        &self.0
    }

    pub fn api_version(&self) -> &str {
        self.0["apiVersion"].as_str().unwrap_or_default()
    }

    /// The API group, which is empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }

    pub fn kind(&self) -> &str {
        self.0["kind"].as_str().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.0["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.0["metadata"]["namespace"].as_str()
    }

    /// Whether the object is of this kind of the core group.
    pub fn is_core(&self, kind: &str) -> bool {
        self.group().is_empty() && self.kind() == kind
    }
}

/// Whether `text` stays one part of a URL's path. Names of roles may hold `:` and more.
fn is_path_part(text: &str) -> bool {
    !["", ".", ".."].contains(&text) && !text.contains(|c: char| c.is_control() || "/%".contains(c))
}

fn to_json(input: &Input) -> Value {
    match input {
        Input::Null => Value::Null,
        Input::Bool(flag) => (*flag).into(),
        Input::Int(number) => (*number).into(),
        Input::Float(number) => (*number).into(),
        Input::Text(text) => (**text).into(),
        Input::List(items) => items.iter().map(to_json).collect(),
        Input::Map(entries) => entries.iter().map(|(key, it)| (&**key, to_json(it))).collect(),
    }
}

impl Attribute for Manifest {
    fn expected() -> String {
        "a hash with `apiVersion`, `kind` and `metadata.name`".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let Input::Map(_) = input else { return Err(Rejected::default()) };
        let it = Self(to_json(input));
        let has_namespace = !it.0["metadata"]["namespace"].is_null();
        let wrong = match () {
            () if !it.api_version().splitn(2, '/').all(is_path_part) => "apiVersion",
            () if !is_path_part(it.kind()) => "kind",
            () if !is_path_part(it.name()) => "metadata.name",
            () if has_namespace && !it.namespace().is_some_and(is_path_part) => {
                "metadata.namespace"
            }
            () => return Ok(it),
        };
        Err(Rejected::hint(format!("`{wrong}` is missing, is not text, or is not valid")))
    }
}

/// How long to wait, if at all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Wait(pub Option<Seconds>);

impl Serialize for Wait {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Some(seconds) => seconds.serialize(serializer),
            None => serializer.serialize_bool(false),
        }
    }
}

impl Attribute for Wait {
    fn expected() -> String {
        "`true`, `false`, or a time such as `90s` or `10m`".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        match bool::parse(input) {
            Ok(waits) => Ok(Self(waits.then_some(DEFAULT_WAIT))),
            Err(_) => Seconds::parse(input).map(|seconds| Self(Some(seconds))),
        }
    }
}

impl KubernetesObject {
    pub fn is_secret(&self) -> bool {
        self.object.as_ref().is_some_and(|object| object.is_core("Secret"))
    }
}

impl ResourceType for KubernetesObject {
    fn check(&self, _title: &str) -> Result<(), String> {
        match (&self.object, &self.kubeconfig) {
            (None, _) => Err("it needs an `object`".into()),
            (_, None) => Err("it needs `kubeconfig`, the path of one on the node".into()),
            _ => Ok(()),
        }
    }

    fn implied(&self, _title: &Arc<str>, edges: &mut Vec<Implied>) {
        let kubeconfig = self.kubeconfig.clone();
        edges.extend(kubeconfig.map(|path| Implied::Resource(Kind::File, path.into())));
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(Presence::Absent)
    }
}
