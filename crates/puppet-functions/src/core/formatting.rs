//! The functions that format text: `sprintf`, `strftime` and `shellquote`.

use cm_puppet_value::text::with_inspected_objects;
use cm_puppet_value::time::Timestamp;
use cm_puppet_value::{Object, describe, flatten};
use cm_ruby_library::{Symbol, format};
use cm_value::{Kind, Map, Value};

use crate::framework::{Call, Function, Outcome, error, legacy_text};

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::legacy("sprintf").form(&["String", "Any*"], sprintf),
        Function::legacy("shellquote").form(&["Any*"], shellquote),
        Function::new("strftime")
            .form(&["Timespan", "String"], strftime)
            .form(&["Timestamp", "String", "String?"], strftime)
            .form(&["String", "String?"], strftime),
    ]
}

fn sprintf(call: Call) -> Outcome {
    let printable = |argument: &Value| match argument.kind() {
        Kind::Rich(_) => legacy_text(argument).into(),
        _ => with_inspected_objects(argument),
    };
    let arguments: Vec<Value> = call.rest(1).iter().map(printable).collect();
    let printed = match (format::sprintf(call.text(0)?, &arguments), call.value(1).as_hash()) {
        // A format with names reads a hash whose keys are symbols.
        (Err(failure), Some(map)) if failure.class == "KeyError" => {
            let entry =
                |(key, item): (&Value, _)| Some((Symbol::new(key.as_str()?), printable(item)));
            format::sprintf(call.text(0)?, &[map.iter().filter_map(entry).collect::<Map>().into()])
        }
        (outcome, _) => outcome,
    };
    Ok(printed?.into())
}

fn strftime(call: Call) -> Outcome {
    let formatted = match Object::of(call.value(0)) {
        Some(Object::Timespan(span)) => span.format(call.text(1)?),
        Some(Object::Timestamp(time)) => time.format(call.text(1)?, call.value(2).as_str()),
        _ => Timestamp::from(call.context.now()).format(call.text(0)?, call.value(1).as_str()),
    };
    Ok(formatted?.into())
}

fn shellquote(call: Call) -> Outcome {
    let quoted = |word: &Value| {
        word.as_str()
            .map(quote_word)
            .ok_or_else(|| error(format!("`shellquote` takes strings, but got {}", describe(word))))
    };
    Ok(flatten(call.arguments).iter().map(quoted).collect::<Result<Vec<_>, _>>()?.join(" ").into())
}

fn quote_word(word: &str) -> String {
    let is_safe = |own: char| own.is_ascii_alphanumeric() || "@%_+=:,./-".contains(own);
    let is_special = |own: char| "!\"`$\\".contains(own);
    if !word.is_empty() && word.chars().all(is_safe) {
        return word.to_owned();
    }
    if word.contains(is_special) && !word.contains('\'') {
        return format!("'{word}'");
    }
    let escaped =
        word.chars().flat_map(|own| is_special(own).then_some('\\').into_iter().chain([own]));
    format!("\"{}\"", escaped.collect::<String>())
}
