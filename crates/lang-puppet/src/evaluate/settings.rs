//! `$settings::NAME`: the settings of Puppet's server that modules read.

use cm_value::Value;

use super::Evaluator;
use crate::code::ENVIRONMENTS_DIR;

/// The values are the defaults of Puppet Server's packages.
const PATHS: [(&str, &str); 7] = [
    ("codedir", "/etc/puppetlabs/code"),
    ("confdir", "/etc/puppetlabs/puppet"),
    ("config", "/etc/puppetlabs/puppet/puppet.conf"),
    ("environmentpath", ENVIRONMENTS_DIR),
    ("logdir", "/var/log/puppetlabs/puppetserver"),
    ("ssldir", "/etc/puppetlabs/puppet/ssl"),
    ("vardir", "/opt/puppetlabs/server/data/puppetserver"),
];

impl Evaluator {
    pub(super) fn setting(&self, name: &str) -> Option<Value> {
        let is_strict = self.code.settings.strict;
        Some(match name {
            "environment" => self.predefined(name)?.value,
            "storeconfigs" => self.compilation.can_ask_about_others().into(),
            "strict" => if is_strict { "error" } else { "warning" }.into(),
            "strict_variables" => is_strict.into(),
            "user" | "group" => "puppet".into(),
            _ => PATHS.iter().find(|(known, _)| *known == name)?.1.into(),
        })
    }
}
