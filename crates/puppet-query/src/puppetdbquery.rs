//! The functions of the module puppetdbquery. Each takes a condition in that module's language, or
//! as PuppetDB's nested lists.

use cm_value::{Map, Value};
use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use crate::text::{self, Subject};
use crate::{Database, Result};

impl Database<'_> {
    /// Gives the names of the nodes, or else the `fact` of each that has it. That may be dotted.
    pub fn query_nodes(self, nodes: &Json, fact: Option<&str>) -> Result<Value> {
        let nodes = condition(nodes, Subject::Nodes)?;
        let Some(fact) = fact else {
            let rows = self.rows(&json!(["from", "nodes", ["extract", "certname", nodes]]))?;
            return Ok(rows.iter().map(|row| dig(row, ["certname"])).collect());
        };
        let mut steps = fact.split('.');
        let rows = self.facts(nodes, json!(["=", "name", steps.next()]))?;
        Ok(rows.iter().map(|row| dig(row, ["value"].into_iter().chain(steps.clone()))).collect())
    }

    /// Gives a hash of facts for each node. A name may be dotted, or a regular expression in slashes.
    pub fn query_facts(self, nodes: &Json, names: &[&str]) -> Result<Value> {
        let nodes = condition(nodes, Subject::Nodes)?;
        let mut by_node = IndexMap::<String, Map>::new();
        for name in names {
            let pattern = name.strip_prefix('/').and_then(|it| it.strip_suffix('/'));
            let mut steps = pattern.map_or(*name, |_| "").split('.');
            let top = steps.next();
            let of_name = pattern.map_or(json!(["=", "name", top]), |it| json!(["~", "name", it]));
            for row in self.facts(nodes.clone(), of_name)? {
                let key = if pattern.is_some() {
                    dig(&row, ["name"])
                } else {
                    name.replace('.', "_").into()
                };
                let value = dig(&row, ["value"].into_iter().chain(steps.clone()));
                by_node.entry(certname(&row)).or_default().insert(key, value);
            }
        }
        by_node.sort_keys();
        Ok(by_node.into_iter().map(|(node, facts)| (node, facts.into())).collect::<Map>().into())
    }

    /// Gives a list of resources, or a hash with such a list for each node.
    pub fn query_resources(
        self,
        nodes: &Json,
        resources: &Json,
        is_by_node: bool,
    ) -> Result<Value> {
        let filter =
            both(condition(nodes, Subject::Nodes)?, condition(resources, Subject::Resources)?);
        let rows = self.rows(&json!(["from", "resources", filter]))?;
        if !is_by_node {
            return Ok(rows.into());
        }
        let mut by_node = IndexMap::<String, Vec<Value>>::new();
        rows.into_iter().for_each(|row| by_node.entry(certname(&row)).or_default().push(row));
        Ok(by_node.into_iter().map(|(node, rows)| (node, rows.into())).collect::<Map>().into())
    }

    fn facts(self, nodes: Json, of_name: Json) -> Result<Vec<Value>> {
        self.rows(&json!(["from", "facts", both(nodes, of_name)]))
    }
}

fn condition(given: &Json, subject: Subject) -> Result<Json> {
    match given {
        Json::String(text) => text::condition(text, subject),
        Json::Array(list) if list.is_empty() => Ok(Json::Null),
        list => Ok(list.clone()),
    }
}

fn both(nodes: Json, other: Json) -> Json {
    if nodes.is_null() { other } else { json!(["and", other, nodes]) }
}

fn dig<'a>(row: &Value, steps: impl IntoIterator<Item = &'a str>) -> Value {
    steps.into_iter().try_fold(row, |value, step| value.get(step)).cloned().unwrap_or(Value::NULL)
}

fn certname(row: &Value) -> String {
    row.get("certname").and_then(Value::as_str).unwrap_or_default().to_owned()
}
