//! `fail`, and the functions that write to Puppet's log.

use cm_puppet_value::text::interpolate;
use cm_value::{Secrets, Value};

use crate::framework::{Call, Function, Outcome, error, legacy_text};

pub(super) fn functions() -> Vec<Function> {
    let shown = ["emerg", "alert", "crit", "err", "warning"]
        .map(|name| Function::new(name).form(&["Any*"], warn));
    let silent = ["notice", "info", "debug"]
        .map(|name| Function::new(name).form(&["Any*"], |_| Ok(Value::NULL)));
    shown
        .into_iter()
        .chain(silent)
        .chain([Function::legacy("fail").form(&["Any*"], fail)])
        .collect()
}

fn warn(call: Call) -> Outcome {
    let (mut message, mut is_secret) = (String::new(), false);
    for (index, argument) in call.arguments.iter().enumerate() {
        message.push_str(if index == 0 { "" } else { " " });
        is_secret |= interpolate(argument, &mut message)?;
    }
    call.context.warn(&Value::from(message).secret_if(is_secret));
    Ok(Value::NULL)
}

fn fail(call: Call) -> Outcome {
    let shown = |argument: &Value| {
        if argument.has_secret() {
            argument.to_text(Secrets::Redact).into_owned()
        } else {
            legacy_text(argument)
        }
    };
    let message = call.arguments.iter().map(shown).collect::<Vec<_>>().join(" ");
    Err(error(if message.is_empty() { "`fail` was called".to_owned() } else { message }))
}
