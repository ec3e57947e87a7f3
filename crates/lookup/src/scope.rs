//! The variables that a node's hierarchy and data can name.
//!
//! Invariant: a fact never answers for a name that says who the node is, or that the site sets for
//! any node.

use std::rc::Rc;

use cm_value::{Map, Value};
use foldhash::HashSet;

/// One node's variables. Cheap to clone.
#[derive(Clone)]
pub struct Scope {
    certname: Value,
    environment: Value,
    trusted: Value,
    facts: Value,
    server_facts: Value,
    site: Rc<SiteVariables>,
}

/// The variables that a manifest has set so far, which may differ from one lookup to the next. The
/// session is busy when it asks, so an answer must not need a lookup.
pub trait CodeVariables {
    /// `name` is as it was written, with any `::` before it.
    fn get(&self, name: &str) -> Option<Value>;
}

#[derive(Default)]
struct SiteVariables {
    values: Map,
    /// The names that the site sets for any node, for which no fact may stand in.
    reserved: HashSet<Box<str>>,
}

/// Who has a say in a variable's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    /// The certificate or the server.
    Identity,
    Site,
    /// The node, whether or not it sent this fact.
    Fact,
    /// A manifest, which may have made the value of facts.
    Code,
}

impl Origin {
    pub fn may_be_claim(self) -> bool {
        matches!(self, Self::Fact | Self::Code)
    }
}

impl Scope {
    pub fn new(certname: &str, environment: &str, facts: Map) -> Self {
        let scope = Self {
            certname: certname.into(),
            environment: environment.into(),
            trusted: Value::NULL,
            facts: facts.into(),
            server_facts: Value::NULL,
            site: Rc::default(),
        };
        scope.labels(Map::new()).server_facts(Map::new())
    }

    /// The certificate's labels, which are `trusted.extensions`.
    pub fn labels(self, labels: Map) -> Self {
        let name = self.certname.as_str().unwrap_or_default();
        let (hostname, domain) = match name.split_once('.') {
            Some((hostname, domain)) => (hostname, domain.into()),
            None => (name, Value::NULL),
        };
        let trusted = Map::from_iter([
            ("authenticated", "remote".into()),
            ("certname", self.certname.clone()),
            ("extensions", labels.into()),
            ("hostname", hostname.into()),
            ("domain", domain),
            ("external", Map::new().into()),
        ]);
        Self { trusted: trusted.into(), ..self }
    }

    pub fn server_facts(self, mut facts: Map) -> Self {
        facts.insert("environment", self.environment.clone());
        Self { server_facts: facts.into(), ..self }
    }

    /// This node's variables from site.yaml, and the names of those that it sets for any node.
    pub fn site(self, variables: Map, reserved: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let reserved = reserved.into_iter().map(|name| name.as_ref().into()).collect();
        Self { site: Rc::new(SiteVariables { values: variables, reserved }), ..self }
    }

    pub fn trusted(&self) -> &Value {
        &self.trusted
    }

    pub fn facts(&self) -> &Value {
        &self.facts
    }

    /// The value of a variable that site.yaml sets for any node, which is null if not for this one.
    pub fn site_variable(&self, name: &str) -> Option<Value> {
        let unset = || if self.site.reserved.contains(name) { Some(Value::NULL) } else { None };
        self.site.values.get(name).cloned().or_else(unset)
    }

    /// The variables that site.yaml sets for this node.
    pub fn site_variables(&self) -> &Map {
        &self.site.values
    }

    pub(crate) fn get(&self, name: &str) -> (Option<Value>, Origin) {
        let name = name.strip_prefix("::").unwrap_or(name);
        let identity = match name {
            "trusted" => Some(&self.trusted),
            "environment" => Some(&self.environment),
            "clientcert" => Some(&self.certname),
            "server_facts" => Some(&self.server_facts),
            "servername" | "serverip" | "serverversion" => self.server_facts.get(name),
            "facts" => return (Some(self.facts.clone()), Origin::Fact),
            _ => {
                return match self.site_variable(name) {
                    Some(value) => (Some(value), Origin::Site),
                    // In Puppet a name with `::` is a class's variable, which no fact can set.
                    None if name.contains("::") => (None, Origin::Site),
                    None => (self.facts.get(name).cloned(), Origin::Fact),
                };
            }
        };
        (identity.cloned(), Origin::Identity)
    }
}
