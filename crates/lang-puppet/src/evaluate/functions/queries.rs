//! `puppetdb_query`, and the functions of the module puppetdbquery.

use cm_diagnostic::Diagnostic;
use cm_puppet_functions::Outcome;
use cm_puppet_query::Database;
use cm_puppet_value::catalog_json;
use cm_puppet_value::compare::is_true;
use cm_value::{Secrets, Value};
use serde_json::Value as Json;

use super::{Arguments, Caller};
use crate::evaluate::agent_facts::added_for_queries;

pub fn puppetdb_query(caller: &Caller, arguments: Arguments) -> Outcome {
    Ok(database(caller).query(&query(arguments, 0)?)?)
}

pub fn query_nodes(caller: &Caller, arguments: Arguments) -> Outcome {
    let fact = arguments.get(1).map(|_| arguments.text(1)).transpose()?;
    Ok(database(caller).query_nodes(&query(arguments, 0)?, fact)?)
}

pub fn query_facts(caller: &Caller, arguments: Arguments) -> Outcome {
    let names = arguments.get(1).and_then(Value::as_array).filter(|names| !names.is_empty());
    let names = names.and_then(|names| names.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
    let names = names.ok_or_else(|| arguments.wrong(1, "a list of the names of facts"))?;
    Ok(database(caller).query_facts(&query(arguments, 0)?, &names)?)
}

pub fn query_resources(caller: &Caller, arguments: Arguments) -> Outcome {
    let nodes =
        if arguments.get(0).is_some_and(is_true) { query(arguments, 0)? } else { "".into() };
    let by_node = arguments.get(2).is_some_and(is_true);
    Ok(database(caller).query_resources(&nodes, &query(arguments, 1)?, by_node)?)
}

fn database<'a>(caller: &Caller<'a>) -> Database<'a> {
    let evaluator = caller.evaluator;
    Database {
        compilation: &evaluator.compilation,
        unknown_fields: &evaluator.unknown_fields,
        added_facts: added_for_queries,
    }
}

/// A query shows in errors, and parts of it in its answer, so no argument may be secret.
fn query(arguments: Arguments, index: usize) -> Result<Json, Diagnostic> {
    if arguments.values.iter().any(Value::has_secret) {
        return Err(Diagnostic::error("a query cannot hold a secret").masked());
    }
    match arguments.get(index) {
        Some(value) if value.as_str().is_some() || value.as_array().is_some() => {
            cm_compiler_core::meter::make_room((value.weight() as usize).saturating_mul(2))?;
            Ok(catalog_json(value, Secrets::Redact))
        }
        _ => Err(arguments.wrong(index, "a query, as a string or a list")),
    }
}
