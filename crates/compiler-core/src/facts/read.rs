//! The facts that a compile depended on.

use std::collections::BTreeSet;

use cm_catalog::Facts;
use serde_json::Value as Json;

/// Paths into the facts, where an empty one is all of them.
///
/// Invariant: with the same snapshot, name, labels and environment, facts that have the same
/// [`FactsRead::view`] give the same catalog.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct FactsRead {
    pub(super) whole: BTreeSet<Vec<String>>,
    /// The facts of which the compile saw only that they are hashes, as in `facts.os is defined`.
    pub(super) hashes: BTreeSet<Vec<String>>,
}

impl FactsRead {
    /// All that a compile with these paths could have seen of `facts`.
    pub fn view(&self, facts: &Facts) -> serde_json::Result<Vec<u8>> {
        let mut view = Vec::new();
        // ERB may have sought a fact by such a name, and found none.
        let odd: Vec<_> = facts.keys().filter(|name| name.contains(is_odd_in_a_name)).collect();
        serde_json::to_writer(&mut view, &odd)?;
        for path in &self.hashes {
            let hash = path.iter().try_fold(facts, |hash, key| hash.get(key)?.as_object());
            view.push(hash.is_some().into());
        }
        for path in &self.whole {
            let (mut hash, mut depth) = (facts, 0);
            let seen = loop {
                match path.get(depth).map(|key| hash.get(key)) {
                    None => break serde_json::to_writer(&mut view, &(depth, hash)),
                    Some(Some(Json::Object(inner))) => (hash, depth) = (inner, depth + 1),
                    // A fact that is no hash counts whole, whatever the rest of the path would do with it.
                    Some(other) => {
                        break serde_json::to_writer(&mut view, &(depth, other.is_some(), other));
                    }
                }
            };
            seen?;
        }
        Ok(view)
    }
}

/// Whether ERB has `_` for this letter of a fact's name.
pub fn is_odd_in_a_name(letter: char) -> bool {
    !letter.is_ascii_alphanumeric() && letter != '_'
}
