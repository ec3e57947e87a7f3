//! Keeps a fact source that failed from silently giving a node the data of a lower level.

use cm_catalog::Facts;
use cm_diagnostic::Diagnostic;
use cm_lookup::Reads;
use serde_json::Value;

/// Hiera takes a missing fact as empty. That is right if the node has no such fact, and wrong if
/// the source of the fact failed. A compile calls this only after such a failure.
pub fn check(reads: &Reads, facts: &Facts) -> Result<(), Diagnostic> {
    let missing = reads.facts.iter().filter(|path| !has(facts, path));
    let missing: Vec<_> = missing.map(|path| format!("`{}`", path.join("."))).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let message = format!(
        "a source of facts failed, and the data depends on facts that are missing: {}",
        missing.join(", ")
    );
    Err(Diagnostic::error(message).hint("mend or remove the source that the run's warning names"))
}

fn has(facts: &Facts, path: &[String]) -> bool {
    let Some((first, rest)) = path.split_first() else { return true };
    let found = rest.iter().fold(facts.get(first), |value, step| match value? {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        other => other.get(step),
    });
    found.is_some()
}
