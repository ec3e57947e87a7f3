//! Which other nodes a resource was made from, for its report.

use std::collections::BTreeSet;

use cm_catalog::NodeName;
use cm_value::Value;

use super::Evaluator;

pub type Origins = BTreeSet<NodeName>;

impl Evaluator {
    pub(in crate::evaluate) fn origins(&self) -> Vec<NodeName> {
        let origins = self.others.origins.borrow();
        if origins.is_empty() { Vec::new() } else { origins.iter().cloned().collect() }
    }

    pub(in crate::evaluate) fn read_from(&self, origins: impl IntoIterator<Item = NodeName>) {
        let others = origins.into_iter().filter(|name| *name != self.node);
        self.others.origins.borrow_mut().extend(others);
    }

    /// Gives the origins of what `work` read, and does not count them for the entry under way.
    pub(in crate::evaluate) fn apart<T>(&self, work: impl FnOnce() -> T) -> (T, Origins) {
        let outer = self.others.origins.take();
        let result = work();
        (result, self.others.origins.replace(outer))
    }

    /// What `work` declares has the origins so far, and what comes after it has none of its own.
    pub(in crate::evaluate) fn nested<T>(&self, work: impl FnOnce() -> T) -> T {
        // Until other nodes are asked for there are none, and there seldom will be.
        let outer = self.others.was_asked().then(|| self.others.origins.borrow().clone());
        let result = work();
        if self.others.was_asked() {
            self.others.origins.replace(outer.unwrap_or_default());
        }
        result
    }

    /// One item of a list that was made from `origins` has only its own node's, if it names one.
    pub(in crate::evaluate) fn read_item(&self, item: Option<&Value>, origins: &Origins) {
        if origins.is_empty() {
            return;
        }
        let named = |key| item?.get(key)?.as_str()?.parse::<NodeName>().ok();
        let own = ["node", "name"].into_iter().filter_map(named);
        match own.into_iter().find(|name| origins.contains(name) || *name == self.node) {
            Some(name) => self.read_from([name]),
            None => self.read_from(origins.iter().cloned()),
        }
    }
}
