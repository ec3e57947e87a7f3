//! PuppetDB's queries for nodes, facts and resources, answered from what cm's nodes have published.
//!
//! `text` turns PQL and the language of the module puppetdbquery into PuppetDB's nested lists, which
//! `read` checks and makes a `query` of. `run` picks the `row`s that pass its `filter`.
//!
//! Invariant: an answer is exact. Whatever cm's store does not keep is an error that names the field.

mod compare;
mod entity;
mod filter;
mod puppetdbquery;
mod query;
mod read;
mod row;
mod run;
mod text;
mod unknown;

use cm_catalog::Facts;
use cm_compiler_core::Compilation;
use cm_diagnostic::Diagnostic;
use cm_value::Value;
use serde_json::Value as Json;
pub use unknown::{UnknownFields, refuse_unknown_field};

type Result<T> = std::result::Result<T, Diagnostic>;

/// The other nodes, as one compile sees them.
#[derive(Clone, Copy)]
pub struct Database<'a> {
    pub compilation: &'a Compilation,
    pub unknown_fields: &'a UnknownFields,
    /// Gives the facts that Puppet code sees besides those that a node has reported, and null for
    /// one that it does not see.
    pub added_facts: fn(&Facts) -> Facts,
}

impl Database<'_> {
    /// `query` is text in PQL, or a list that starts with `from`. Gives a list of hashes.
    pub fn query(self, query: &Json) -> Result<Value> {
        let rows = match query {
            Json::String(pql) => self.rows(&text::pql(pql)?),
            list => self.rows(list),
        };
        rows.map(Value::from)
    }

    fn rows(self, query: &Json) -> Result<Vec<Value>> {
        self.answer(&read::query(query, self.compilation.environment())?)
    }
}
