//! The facts that Puppet's agent and stdlib would have added to those of a cm agent. Only Puppet code
//! sees them. Facts from elsewhere, such as a file that Facter wrote, stay exactly as they are.

use cm_catalog::Facts;
use cm_compiler_core::facts::FactId;
use cm_value::{Secrets, Value};

use super::Evaluator;

/// The version of Puppet whose language this is. Modules compare it to choose what they can use.
pub const PUPPET_VERSION: &str = "7.23.0";

/// Where an agent puts the facts that only Puppet code is to find at the top.
const FOR_PUPPET: &str = "cm_puppet";

/// What holds for every agent, and what is assumed of one that is too old to say.
const DEFAULTS: [(&str, &str); 9] = [
    ("clientversion", PUPPET_VERSION),
    ("facterversion", "4.3.0"),
    ("path", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"),
    ("puppet_environmentpath", "/etc/puppet/code/environments"),
    ("puppet_server", "puppet"),
    ("puppet_vardir", "/var/cache/puppet"),
    ("puppetversion", PUPPET_VERSION),
    ("root_home", "/root"),
    ("service_provider", "systemd"),
];

impl Evaluator {
    /// `$facts`. An external fact wins over one that is added here, but for `clientcert`.
    pub(super) fn all_facts(&self) -> &Value {
        self.facts.get_or_init(|| {
            let reported = &self.compilation.facts;
            let Some(mut facts) =
                reported.as_hash().filter(|it| it.get("cm_version").is_some()).cloned()
            else {
                return reported.clone();
            };
            let sources: [&[&str]; 3] = [&["cm_version"], &[FOR_PUPPET], &["os", "family"]];
            for path in sources {
                self.read_path(Some(FactId::ALL_FACTS), path.iter().copied());
            }
            let from_agent = facts.remove(FOR_PUPPET);
            let family = reported.get("os").and_then(|os| os.get("family")?.as_str());
            for (name, value) in added(from_agent.as_ref(), family) {
                if facts.get(name).is_none() {
                    facts.insert(name, value);
                }
            }
            facts.insert("clientcert", self.compilation.node.as_str().into());
            facts.into()
        })
    }
}

/// Whether a fact of this name is among those that every cm agent gets.
pub(super) fn is_added(name: &str) -> bool {
    DEFAULTS.iter().any(|it| it.0 == name)
        || ["clientnoop", "is_pe", "package_provider"].contains(&name)
}

/// The same facts for another node, as a query sees them. `cm_puppet` is null, which hides it.
pub fn added_for_queries(reported: &Facts) -> Facts {
    let mut facts = Facts::new();
    if reported.contains_key("cm_version") {
        let from_agent = reported.get(FOR_PUPPET).map(Value::from);
        let family = reported.get("os").and_then(|os| os.get("family")?.as_str());
        for (name, value) in
            added(from_agent.as_ref(), family).filter(|it| !reported.contains_key(it.0))
        {
            facts.entry(name).or_insert_with(|| value.to_json(Secrets::Redact));
        }
        facts.insert(FOR_PUPPET.into(), serde_json::Value::Null);
    }
    facts
}

/// Of two facts with one name, the first counts.
fn added<'a>(
    from_agent: Option<&'a Value>,
    family: Option<&str>,
) -> impl Iterator<Item = (&'a str, Value)> + use<'a> {
    let from_agent = from_agent.and_then(Value::as_hash).into_iter().flat_map(|it| it.iter());
    let from_agent = from_agent.filter_map(|(name, value)| Some((name.as_str()?, value.clone())));
    let derived = [
        ("clientnoop", false.into()),
        ("is_pe", false.into()),
        ("package_provider", if family == Some("RedHat") { "dnf" } else { "apt" }.into()),
    ];
    from_agent.chain(DEFAULTS.map(|(name, value)| (name, value.into()))).chain(derived)
}
