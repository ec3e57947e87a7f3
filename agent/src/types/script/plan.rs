//! Compares what a program observed with what is declared.

use cm_catalog::report::Step;
use cm_catalog::types::Script;
use cm_diagnostic::did_you_mean;
use serde_json::Value;

use super::protocol::{Action, Instructions, Observed};
use crate::change::{Description, Sign};
use crate::converge::Change;
use crate::error::{Error, Result};
use crate::state::{Refresh, RefreshKind};

pub struct Plan {
    pub(super) order: Instructions,
    pub(super) steps: Vec<Step>,
    diff: Option<String>,
}

impl Change for Plan {
    fn describe(&self) -> Description {
        let sign = match self.order.action {
            Action::Create => Sign::Create,
            Action::Remove => Sign::Remove,
            Action::Update | Action::Refresh => Sign::Update,
        };
        Description::new(sign, self.steps.clone()).with_diff(self.diff.clone())
    }
}

pub fn plan(script: &Script, found: Observed, refresh: Option<&Refresh>) -> Result<Option<Plan>> {
    let Observed { exists, current, changes, diff, memo } = found;
    if let Some(unknown) = current.keys().find(|name| !script.values.contains_key(*name)) {
        let hint = did_you_mean(unknown, script.values.keys()).map(|hint| format!("; {hint}"));
        return Err(Error::new(format!(
            "its `observe` gave `{unknown}`, which is no attribute of the type{}",
            hint.unwrap_or_default()
        )));
    }
    let given = || script.values.iter().filter(|(_, wanted)| !wanted.is_null());
    let (mut changed, mut steps) = (Vec::new(), Vec::new());
    let action = match (exists, script.is_absent()) {
        (false, true) => return Ok(None),
        (true, true) => {
            steps.push(Step::action("remove"));
            Action::Remove
        }
        (false, false) => {
            steps.push(Step::action("create"));
            changed.extend(given().map(|(name, _)| name.clone()));
            Action::Create
        }
        (true, false) => {
            for (name, wanted) in given() {
                match current.get(name) {
                    Some(Value::Null) => steps.push(Step::set(name, shown(wanted))),
                    Some(found) if !is_same(found, wanted) => {
                        steps.push(Step::update(name, shown(found), shown(wanted)));
                    }
                    _ => continue,
                }
                changed.push(name.clone());
            }
            if steps.is_empty() && changes.is_empty() { Action::Refresh } else { Action::Update }
        }
    };
    steps.extend(changes.into_iter().map(Step::action));
    let refresh =
        if script.program.refresh && exists && !script.is_absent() { refresh } else { None };
    steps.extend(refresh.map(|refresh| {
        let verb = if refresh.kind == RefreshKind::Reload { "reload" } else { "refresh" };
        Step::action(verb).note(refresh.reason())
    }));
    let order = Instructions { action, changed, refresh: refresh.map(|it| it.kind), current, memo };
    Ok(if steps.is_empty() { None } else { Some(Plan { order, steps, diff }) })
}

/// The order of a hash's keys does not count, and `1` is `1.0`.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() != b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => one == other,
    }
}

/// Text goes without quotes, unless it could then be taken for something else.
fn shown(value: &Value) -> String {
    let is_plain = |text: &str| {
        !text.is_empty()
            && !text.contains(char::is_whitespace)
            && serde_json::from_str::<Value>(text).is_err()
    };
    value.as_str().filter(|text| is_plain(text)).map_or_else(|| value.to_string(), String::from)
}

#[cfg(test)]
mod tests {
    use cm_catalog::Digest;
    use cm_catalog::attribute::Blob;
    use cm_catalog::types::{Program, ScriptName};
    use serde_json::json;

    use super::*;

    fn outcome(values: &Value, observed: &Value, refresh: Option<RefreshKind>) -> String {
        let content = Blob { sha256: Digest::of(""), size: 0 };
        let script = Script {
            name: ScriptName::new("a::b"),
            program: Program { protocol: 1, content, timeout: 1, refresh: true },
            values: values.as_object().unwrap().clone(),
        };
        let refresh = refresh.map(|kind| Refresh { kind, causes: vec!["File[/x]".into()] });
        match plan(&script, serde_json::from_value(observed.clone()).unwrap(), refresh.as_ref()) {
            Ok(None) => "in sync".into(),
            Ok(Some(Plan { order, steps, .. })) => {
                let steps: Vec<_> = steps.iter().map(Step::to_string).collect();
                format!("{:?} {:?}: {}", order.action, order.changed, steps.join(", "))
            }
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn only_what_is_both_given_and_observed_is_compared() {
        let values = json!({"size": 1, "tags": {"a": "1", "b": "2"}, "url": "u", "owner": null});
        let has = |current| json!({"exists": true, "current": current});
        for (observed, expected) in [
            (json!({"exists": false}), r#"Create ["size", "tags", "url"]: create"#),
            (json!({"exists": true}), "in sync"),
            (has(json!({"size": 1.0, "tags": {"b": "2", "a": "1"}, "owner": "x"})), "in sync"),
            (has(json!({"size": "1"})), r#"Update ["size"]: size "1" -> 1"#),
            (has(json!({"url": null})), r#"Update ["url"]: url u"#),
            (json!({"exists": true, "changes": ["add a rule"]}), "Update []: add a rule"),
            (
                has(json!({"sise": 1})),
                "its `observe` gave `sise`, which is no attribute of the type; did you mean `size`?",
            ),
        ] {
            assert_eq!(outcome(&values, &observed, None), expected, "{observed}");
        }
    }

    #[test]
    fn only_what_is_there_and_stays_is_refreshed() {
        let reload = Some(RefreshKind::Reload);
        for (ensure, exists, expected) in [
            ("present", true, "Refresh []: reload (for File[/x])"),
            ("present", false, r#"Create ["ensure"]: create"#),
            ("absent", true, "Remove []: remove"),
            ("absent", false, "in sync"),
        ] {
            let observed = json!({ "exists": exists });
            assert_eq!(outcome(&json!({ "ensure": ensure }), &observed, reload), expected);
        }
    }
}
