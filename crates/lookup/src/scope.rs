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
    code: Rc<dyn CodeVariables>,
}

/// The variables that the repo's code sets, such as those of site.yaml. A scope asks for each one
/// when a lookup first needs it. The session is busy then, so an answer must not need a lookup.
pub trait CodeVariables {
    fn get(&self, name: &str) -> Variable;
}

pub enum Variable {
    Set(Value),
    /// The code sets it for other nodes, so no fact may stand in for it.
    Reserved,
    /// The code never sets it, so a fact of that name answers.
    Unknown,
}

#[derive(Default)]
struct SiteVariables {
    values: Map,
    reserved: HashSet<Box<str>>,
}

impl CodeVariables for SiteVariables {
    fn get(&self, name: &str) -> Variable {
        match self.values.get(name) {
            Some(value) => Variable::Set(value.clone()),
            None if self.reserved.contains(name) => Variable::Reserved,
            None => Variable::Unknown,
        }
    }
}

/// Who has a say in a variable's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The certificate or the server.
    Identity,
    Site,
    /// The node, whether or not it sent this fact.
    Fact,
}

impl Scope {
    pub fn new(certname: &str, environment: &str, facts: Map) -> Self {
        let scope = Self {
            certname: certname.into(),
            environment: environment.into(),
            trusted: Value::NULL,
            facts: facts.into(),
            server_facts: Value::NULL,
            code: Rc::new(SiteVariables::default()),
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
        self.asking(Rc::new(SiteVariables { values: variables, reserved }))
    }

    pub fn asking(self, code: Rc<dyn CodeVariables>) -> Self {
        Self { code, ..self }
    }

    pub fn trusted(&self) -> &Value {
        &self.trusted
    }

    pub fn facts(&self) -> &Value {
        &self.facts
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
                return match self.code.get(name) {
                    Variable::Set(value) => (Some(value), Origin::Site),
                    Variable::Reserved => (None, Origin::Site),
                    // In Puppet a name with `::` is a class's variable, which no fact can set.
                    Variable::Unknown if name.contains("::") => (None, Origin::Site),
                    Variable::Unknown => (self.facts.get(name).cloned(), Origin::Fact),
                };
            }
        };
        (identity.cloned(), Origin::Identity)
    }
}
