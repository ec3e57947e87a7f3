//! `nodes(class=, facts=, labels=)`.

use std::rc::Rc;
use std::sync::Arc;

use cm_catalog::NodeName;
use cm_diagnostic::Diagnostic;
use cm_value::{Map, Value};

use super::{Compilation, NODES_AND_COLLECT};
use crate::facts::FactId;
use crate::meter;

/// The other nodes of one class, each as `nodes()` gives it.
pub type Listed = Rc<[(NodeName, Value)]>;

pub struct Selection {
    pub class: Option<Arc<str>>,
    pub facts: Option<Value>,
    pub labels: Option<Value>,
}

impl Compilation {
    pub fn nodes(&self, selection: &Selection) -> Result<Value, Diagnostic> {
        let class = selection.class.as_deref().map(|name| self.class_named(name)).transpose()?;
        let filters = [("facts", &selection.facts), ("labels", &selection.labels)];
        for (name, wanted) in filters {
            if let Some(wanted) = wanted.as_ref().filter(|it| it.as_hash().is_none()) {
                let message =
                    format!("`{name}` of `nodes` must be a hash, not {}", wanted.describe());
                return Err(Diagnostic::error(message).hint("write `{'os.family': 'Debian'}`"));
            }
        }
        let itself = if self.has_class(class.as_ref()) { Some(self.itself()) } else { None };
        let listed = meter::for_free(|| self.listed(class))?;
        self.budget.burn(listed.len() as u64)?;
        let fits = |(_, node): &&(NodeName, Value)| {
            filters.iter().all(|(name, wanted)| wanted.iter().all(|it| has(node.get(name), it)))
        };
        let mut found: Vec<_> = listed.iter().chain(&itself).filter(fits).collect();
        found.sort_by(|a, b| a.0.cmp(&b.0));
        self.read_from(found.iter().map(|(name, _)| name.clone()));
        Ok(found.into_iter().map(|(_, node)| node.clone()).collect())
    }

    /// The classes that `nodes()` took this node not to have, and that it was given after all.
    pub(in crate::compilation) fn wrongly_denied_classes(&self) -> Vec<Arc<str>> {
        let denied = self.others.denied.take().into_iter();
        denied.filter(|class| self.classes.borrow().contains_key(class)).collect()
    }

    /// Reports each class that `nodes()` took this node to have, and that it then was not given.
    pub(in crate::compilation) fn refuse_wrongly_granted_classes(&self) {
        let (late_findings, classes) = (self.late_findings.borrow(), self.classes.borrow());
        let lacking = late_findings.classes.iter().filter(|class| !classes.contains_key(*class));
        for class in lacking.take_while(|_| !self.budget.is_halted()) {
            let message = format!("this node gets `{class}` only if `nodes()` finds it without it");
            self.report(Diagnostic::error(message).hint(
                "leave this node out of the test: `| rejectattr('name', 'eq', trusted.certname)`",
            ));
        }
    }

    fn has_class(&self, class: Option<&Arc<str>>) -> bool {
        let Some(class) = class else { return true };
        let has = self.classes.borrow().contains_key(class)
            || self.late_findings.borrow().classes.contains(class);
        if !has {
            self.others.denied.borrow_mut().insert(class.clone());
        }
        has
    }

    fn itself(&self) -> (NodeName, Value) {
        let trusted = self.globals.iter().find(|(name, _)| &**name == "trusted");
        let labels = trusted.and_then(|(_, trusted)| trusted.get("extensions").cloned());
        self.fact_log.read_whole(FactId::ALL_FACTS);
        described(&self.node, labels.unwrap_or(Value::NULL), self.facts.clone())
    }

    fn listed(&self, class: Option<Arc<str>>) -> Result<Listed, Diagnostic> {
        if let Some(known) = self.others.listed.borrow().get(&class) {
            return Ok(known.clone());
        }
        let nodes = self.ask(NODES_AND_COLLECT, |source, environment| {
            source.nodes(environment, class.as_deref())
        })?;
        let others = nodes.iter().filter(|node| node.name != self.node).map(|node| {
            let labels = node.labels.iter().map(|(key, text)| (key.as_str(), text.as_str().into()));
            described(&node.name, labels.collect::<Map>().into(), Map::from(&node.facts).into())
        });
        let listed: Listed = others.collect();
        self.others.listed.borrow_mut().insert(class, listed.clone());
        Ok(listed)
    }
}

fn described(name: &NodeName, labels: Value, facts: Value) -> (NodeName, Value) {
    let fields = [("name", name.as_str().into()), ("labels", labels), ("facts", facts)];
    (name.clone(), fields.into_iter().collect::<Map>().into())
}

/// A key may be dotted, a list means any of its items, and scalars are compared as text.
fn has(found: Option<&Value>, wanted: &Value) -> bool {
    let (Some(found), false) = (found, meter::has_run_out()) else { return wanted.is_null() };
    if let Some(members) = wanted.as_hash() {
        return members.iter().all(|(key, wanted)| {
            let key = key.scalar_text().unwrap_or_default();
            let dotted = || key.split('.').try_fold(found, |hash, part| hash.get(part));
            has(found.get(&key).or_else(dotted), wanted)
        });
    }
    let any_of = |items: &[Value]| items.iter().any(|item| has(Some(found), item));
    found == wanted
        || wanted.as_array().is_some_and(any_of)
        || found.scalar_text().is_some_and(|text| Some(text) == wanted.scalar_text())
}
