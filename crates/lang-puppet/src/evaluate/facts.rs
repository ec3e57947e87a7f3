//! The facts and the other variables that no code has set, and the log of which facts were read.

use cm_compiler_core::facts::{FactId, is_odd_in_a_name};
use cm_diagnostic::{Diagnostic, FileName};
use cm_value::{Map, Value};

use super::Evaluator;
use super::agent_facts::{PUPPET_VERSION, is_added};

/// A value that may be a fact of which nothing has been noted as read yet.
pub struct Watched {
    pub value: Value,
    pub fact: Option<FactId>,
}

impl From<Value> for Watched {
    fn from(value: Value) -> Self {
        Self { value, fact: None }
    }
}

impl Evaluator {
    /// A variable of the top scope that no code has set. A fact never stands in for one that says
    /// who the node is, or that site.yaml sets for any node.
    pub(super) fn predefined(&self, name: &str) -> Option<Watched> {
        let compilation = &self.compilation;
        let global = |name: &str| {
            compilation.globals.iter().find(|it| &*it.0 == name).map(|it| it.1.clone())
        };
        let value = match name {
            "facts" => {
                return Some(Watched {
                    value: self.all_facts().clone(),
                    fact: Some(FactId::ALL_FACTS),
                });
            }
            "caller_module_name" | "module_name" => Value::NULL,
            "clientcert" => compilation.node.as_str().into(),
            "environment" | "trusted" => global(name)?,
            "server_facts" => Map::from_iter([
                ("serverversion", PUPPET_VERSION.into()),
                ("environment", global("environment")?),
            ])
            .into(),
            "serverversion" => PUPPET_VERSION.into(),
            _ => match compilation.scope.site_variable(name) {
                Some(value) => value,
                None => {
                    let fact = self.step_into(Some(FactId::ALL_FACTS), name);
                    let Some(value) = self.all_facts().get(name).cloned() else {
                        self.read_whole(fact);
                        // concat needs this one, which facts that are written by hand lack.
                        return (name == "clientversion")
                            .then(|| Value::from(PUPPET_VERSION).into());
                    };
                    return Some(Watched { value, fact });
                }
            },
        };
        Some(value.into())
    }

    /// The fact that ERB knows as `@name`, if it is one such as `ipaddress_br-ex`.
    pub(super) fn fact_with_odd_name(&self, name: &str) -> Option<Watched> {
        let facts = self.all_facts().as_hash().filter(|_| name.contains('_'))?;
        let names = facts.keys().filter_map(Value::as_str).filter(|it| it.len() == name.len());
        let odd = names.filter(|it| it.contains(is_odd_in_a_name));
        self.predefined(odd.filter(|it| it.replace(is_odd_in_a_name, "_") == name).min()?)
    }

    /// The fact at `path`. Only that much is noted as read.
    pub(super) fn fact(&self, path: &[&str]) -> Option<Value> {
        self.read_path(Some(FactId::ALL_FACTS), path.iter().copied());
        path.iter().try_fold(self.all_facts(), |hash, key| hash.get(key)).cloned()
    }

    /// Notes that code has asked the hash `fact` for `key`, and gives what to watch of the member.
    pub(super) fn step_into(&self, fact: Option<FactId>, key: &str) -> Option<FactId> {
        if fact == Some(FactId::ALL_FACTS)
            && let Some(file) = self.code.ruby.file_of_fact(key)
        {
            self.warn_if_missing(key, file);
        }
        let member = self.compilation.fact_log.member(fact?, key);
        if member.is_none() {
            self.read_whole(fact);
        }
        member
    }

    /// Facts from Facter, unlike those of a cm agent, lack a Ruby fact only if it had no value.
    #[cold]
    fn warn_if_missing(&self, name: &str, file: FileName) {
        let facts = &self.compilation.facts;
        if facts.get("cm_version").is_some() && facts.get(name).is_none() && !is_added(name) {
            let message =
                format!("code reads the Ruby fact `{name}`, which cm does not run, so it is undef");
            let warning = Diagnostic::warning(message).at(file.at(0, 0));
            self.compilation.report(warning.hint("give it as an external fact"));
        }
    }

    /// Notes that code has read all that is at `path` below `fact`.
    pub(super) fn read_path<'a>(&self, fact: Option<FactId>, path: impl Iterator<Item = &'a str>) {
        self.read_whole(path.fold(fact, |fact, key| self.step_into(fact, key)));
    }

    pub(super) fn read_whole(&self, fact: Option<FactId>) {
        fact.into_iter().for_each(|fact| self.compilation.fact_log.read_whole(fact));
    }

    /// Gives the value for any use at all.
    #[inline]
    pub(super) fn whole(&self, Watched { value, fact }: Watched) -> Value {
        self.read_whole(fact);
        value
    }

    /// Notes what a function will read of the fact that is its first argument.
    pub(super) fn read_for_call(&self, fact: Option<FactId>, function: &str, others: &[Value]) {
        let keys = others.iter().map_while(Value::as_str);
        match function {
            "dig" => self.read_path(fact, keys),
            "has_key" => self.read_path(fact, keys.take(1)),
            "get" => self.read_path(fact, keys.take(1).flat_map(plain_steps)),
            _ => self.read_whole(fact),
        }
    }
}

/// The first steps of a dotted path, as far as they are plainly keys.
pub fn plain_steps(path: &str) -> impl Iterator<Item = &str> {
    let is_plain = |step: &&str| {
        step.starts_with(|it: char| it.is_ascii_alphabetic())
            && !step.contains(|it: char| it.is_whitespace() || "'\"".contains(it))
    };
    path.split('.').take_while(is_plain)
}
