//! Which other nodes a resource was made from, for its report.

use std::collections::BTreeSet;

use cm_catalog::NodeName;
use cm_value::Value;

use super::Compilation;

pub type Origins = BTreeSet<NodeName>;

impl Compilation {
    /// The other nodes that the current declaration has read of.
    pub fn origins(&self) -> Vec<NodeName> {
        let origins = self.others.origins.borrow();
        if origins.is_empty() { Vec::new() } else { origins.iter().cloned().collect() }
    }

    pub fn read_from(&self, origins: impl IntoIterator<Item = NodeName>) {
        let others = origins.into_iter().filter(|name| *name != self.node);
        self.others.origins.borrow_mut().extend(others);
    }

    /// Gives the origins of what `work` read, and does not count them for the current declaration.
    pub fn with_own_origins<T>(&self, work: impl FnOnce() -> T) -> (T, Origins) {
        let outer = self.others.origins.take();
        let result = work();
        (result, self.others.origins.replace(outer))
    }

    /// What `work` declares has the origins so far. What it adds to them ends with it.
    pub fn with_inherited_origins<T>(&self, work: impl FnOnce() -> T) -> T {
        // Most compiles never ask about other nodes, and so have no origins to copy.
        let outer = if self.others.was_asked() {
            self.others.origins.borrow().clone()
        } else {
            Origins::new()
        };
        let result = work();
        if self.others.was_asked() {
            self.others.origins.replace(outer);
        }
        result
    }

    /// Counts the origins of one item of a list that was made from `origins`. An item that names a
    /// node has only that node as its origin.
    pub fn read_item(&self, item: Option<&Value>, origins: &Origins) {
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
