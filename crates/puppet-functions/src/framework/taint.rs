//! The one rule by which a function's result is secret.

use std::collections::HashSet;

use cm_puppet_value::Object;
use cm_value::{Kind, Map, Value};
use foldhash::fast::RandomState;

/// If an argument has a secret, each text, binary value or object in the result becomes secret,
/// unless it equals a plain leaf or key of the arguments. So does a number, if an argument is
/// itself a secret scalar. The length of a list of secrets is thus plain, and that of a secret
/// string is not.
#[inline]
pub(super) fn taint(result: Value, arguments: &[Value]) -> Value {
    if !arguments.iter().any(Value::has_secret) {
        return result;
    }
    let mut rule =
        Rule { plain: HashSet::default(), taints_numbers: arguments.iter().any(is_secret_scalar) };
    arguments.iter().for_each(|argument| rule.note_plain(argument));
    rule.apply(&result)
}

fn is_secret_scalar(value: &Value) -> bool {
    match Object::of(value) {
        Some(Object::Sensitive(member)) => is_secret_scalar(member),
        _ => value.is_secret() && !matches!(value.kind(), Kind::Array(_) | Kind::Hash(_)),
    }
}

struct Rule<'a> {
    plain: HashSet<&'a Value, RandomState>,
    taints_numbers: bool,
}

impl<'a> Rule<'a> {
    fn note_plain(&mut self, value: &'a Value) {
        if !value.has_secret() && !matches!(value.kind(), Kind::Array(_) | Kind::Hash(_)) {
            self.plain.insert(value);
        }
        value.parts().for_each(|part| self.note_plain(part));
    }

    fn apply(&self, value: &Value) -> Value {
        let rebuilt = |new: Value| new.at(value.position()).secret_if(value.is_secret());
        match value.kind() {
            Kind::Array(items) => rebuilt(items.iter().map(|item| self.apply(item)).collect()),
            Kind::Hash(map) => {
                let entries = map.iter().map(|(key, item)| (self.apply(key), self.apply(item)));
                rebuilt(entries.collect::<Map>().into())
            }
            Kind::Null | Kind::Bool(_) => value.clone(),
            Kind::Int(_) | Kind::Float(_) if !self.taints_numbers => value.clone(),
            _ if matches!(Object::of(value), Some(Object::Sensitive(_))) => value.clone(),
            _ => value.clone().secret_if(!self.plain.contains(value)),
        }
    }
}
