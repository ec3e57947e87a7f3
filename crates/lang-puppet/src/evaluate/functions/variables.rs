//! `getvar` and `cm::reveal`.

use cm_puppet_functions::{Context, Outcome};
use cm_puppet_value::Object;
use cm_value::Value;

use super::{Arguments, Caller};
use crate::evaluate::facts::plain_steps;
use crate::program::Variable;

pub fn getvar(caller: &Caller, arguments: Arguments) -> Outcome {
    let text = arguments.text(0)?;
    let (name, path) = text.split_once('.').unwrap_or((text, ""));
    let is_word = |word: &str| {
        word.starts_with(|it: char| it.is_ascii_lowercase() || it == '_')
            && word.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    if !name.strip_prefix("::").unwrap_or(name).split("::").all(is_word) {
        return Err(arguments.wrong(0, "the name of a variable, and perhaps a dotted path").into());
    }
    let default = arguments.get(1).cloned().unwrap_or(Value::NULL);
    let Some(found) = caller.evaluator.find_variable(&Variable::parse(name), caller.scope)? else {
        return Ok(default);
    };
    caller.evaluator.read_path(found.fact, plain_steps(path));
    caller.evaluator.compilation.recorder.value(&found.value);
    caller.call("get", &[found.value, path.into(), default], arguments.block)
}

/// Gives a secret as an ordinary value, which may then be a title and show in reports.
pub fn reveal(_: &Caller, arguments: Arguments) -> Outcome {
    let value = arguments.get(0).unwrap_or(&Value::NULL);
    let inner = if let Some(Object::Sensitive(inner)) = Object::of(value) { inner } else { value };
    Ok(inner.clone().into_unwrapped())
}
