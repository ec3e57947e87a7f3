//! What an apply would change: the object as it is, against the API server's dry run.
//!
//! Both have the server's defaults and other managers' fields, so neither of those is drift.

use cm_catalog::report::Step;
use cm_diagnostic::private_key::holds_key_marker;
use serde_json::Value;

const NAMED_FIELDS: usize = 20;
const LONGEST_VALUE: usize = 80;
const CONTEXT_LINES: usize = 3;
const MAX_DIFF_LINES: usize = 400;

/// The object without what the API server keeps about it.
pub fn content(object: &Value) -> Value {
    let mut object = object.clone();
    if let Some(fields) = object.as_object_mut() {
        fields.shift_remove("status");
    }
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        for key in ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"] {
            metadata.shift_remove(key);
        }
    }
    object
}

/// A step for each field that differs. For a secret, a step has only the field's name.
pub fn steps(old: &Value, new: &Value, is_secret: bool) -> Vec<Step> {
    let mut steps = Vec::new();
    compare(String::new(), old, new, is_secret, &mut steps);
    if let more @ 1.. = steps.len().saturating_sub(NAMED_FIELDS) {
        steps.truncate(NAMED_FIELDS);
        steps.push(Step::action(format!("and {more} more fields")));
    }
    steps
}

fn compare(path: String, old: &Value, new: &Value, is_secret: bool, steps: &mut Vec<Step>) {
    let mut descend = |path, old, new| compare(path, old, new, is_secret, steps);
    match (old, new) {
        _ if old == new => {}
        (Value::Object(before), Value::Object(after)) => {
            for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
                let dot = if path.is_empty() { "" } else { "." };
                descend(format!("{path}{dot}{key}"), &old[key], &new[key]);
            }
        }
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            for (index, (old, new)) in before.iter().zip(after).enumerate() {
                descend(format!("{path}[{index}]"), old, new);
            }
        }
        (_, Value::Null) => steps.push(Step::action(format!("remove {path}"))),
        _ if is_secret => steps.push(Step::action(path).note("secret, so no diff")),
        (Value::Array(before), Value::Array(after)) => {
            steps.push(Step::update(format!("items of {path}"), before.len(), after.len()));
        }
        _ => steps.push(match (brief(old), brief(new)) {
            (Some(old), Some(new)) => Step::update(path, old, new),
            (_, Some(new)) if old.is_null() => Step::set(path, new),
            _ if old.is_null() => Step::action(format!("add {path}")),
            _ => Step::action(path),
        }),
    }
}

fn brief(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        _ => return None,
    };
    if text.len() <= LONGEST_VALUE && !text.contains(char::is_control) { Some(text) } else { None }
}

/// A unified diff of the two as YAML. `old` is null for a new object.
pub fn text(old: &Value, new: &Value) -> Option<String> {
    let yaml = |value: &Value| match value {
        Value::Null => Some(String::new()),
        value => serde_yaml::to_string(value).ok(),
    };
    let (old, new) = (yaml(old)?, yaml(new)?);
    if [&old, &new].iter().any(|text| holds_key_marker(text.as_bytes())) {
        return None;
    }
    let diff = similar::TextDiff::from_lines(&old, &new);
    let diff = diff.unified_diff().context_radius(CONTEXT_LINES).to_string();
    let mut shown: String = diff.split_inclusive('\n').take(MAX_DIFF_LINES).collect();
    if let more @ 1.. = diff.lines().count().saturating_sub(MAX_DIFF_LINES) {
        shown.push_str(&format!("({more} more lines)\n"));
    }
    Some(shown)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_changed_field_is_named_and_a_secret_has_no_values() {
        let old = json!({"a": {"n": 1, "gone": "x"}, "l": [{"image": "one"}], "p": [1], "s": 0});
        let new = json!({"a": {"n": 2, "new": "y"}, "l": [{"image": "two"}], "p": [1, 2], "s": 0});
        let shown = |is_secret| -> Vec<String> {
            steps(&old, &new, is_secret).iter().map(Step::to_string).collect()
        };
        assert_eq!(
            shown(false),
            [
                "a.n 1 -> 2",
                "remove a.gone",
                "a.new y",
                "l[0].image one -> two",
                "items of p 1 -> 2"
            ]
        );
        let secret = steps(&old, &new, true);
        assert_eq!(secret.len(), 5);
        assert!(secret.iter().all(|step| step.from.is_none() && step.to.is_none()));
    }
}
