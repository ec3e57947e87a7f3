//! `tree_each`, which visits all that is nested in a value, each with its path.

use std::collections::VecDeque;

use cm_diagnostic::Diagnostic;
use cm_puppet_value::{Object, Sequence, Type, make_room_for_items, member};
use cm_ruby_library::limits;
use cm_value::{Kind, Value};

use super::loops::until_break;
use crate::framework::{Call, Function, Interrupt, Outcome, error};

const OPTIONS: &str = "Struct[{container_type => Optional[Type[Variant[Array, Hash, Object]]], \
    include_root => Optional[Boolean], include_containers => Optional[Boolean], \
    include_values => Optional[Boolean], include_refs => Optional[Boolean], \
    order => Optional[Enum[depth_first, breadth_first]]}]?";

pub(super) fn functions() -> Vec<Function> {
    let function = Function::new("tree_each").moves_values();
    vec![
        function
            .form(&["Variant[Array, Hash, Object]", OPTIONS], tree_each)
            .with_optional_block(1..=2),
    ]
}

fn tree_each(call: Call) -> Outcome {
    let Some(block) = call.block else {
        let mut items = Vec::new();
        walk(call, |path, value| {
            items.push(Value::from_iter([path, value]));
            Ok(make_room_for_items(items.len() as u128)?)
        })?;
        return Ok(Object::Iterator(Sequence { items, item_type: Type::Any }).into());
    };
    let takes_path = block.arity().contains(&2);
    until_break(walk(call, |path, value| {
        if takes_path { block.call(&[path, value]) } else { block.call(&[value]) }.map(drop)
    }))?;
    Ok(call.value(0).clone())
}

fn walk(
    call: Call,
    mut visit: impl FnMut(Value, Value) -> Result<(), Interrupt>,
) -> Result<(), Interrupt> {
    let options = call.value(1);
    let wants = |name| options.get(name).and_then(Value::as_bool).unwrap_or(true);
    let is_breadth_first = options.get("order").and_then(Value::as_str) == Some("breadth_first");
    let container_type = options.get("container_type").and_then(Type::of).unwrap_or(&Type::Any);
    let (wants_containers, wants_root) = (wants("include_containers"), wants("include_root"));
    if !wants_containers && !wants("include_values") {
        return Err(error("`tree_each` needs `include_containers` or `include_values`"));
    }
    if !container_type.matches(call.value(0))? {
        return Err(error("the value of `tree_each` does not have its `container_type`"));
    }
    // Puppet's breadth-first walk never leaves the values out.
    let wants_values = wants("include_values") || is_breadth_first;

    let mut waiting = VecDeque::from([(Vec::new(), call.value(0).clone())]);
    while let Some((path, value)) = waiting.pop_front() {
        limits::check()?;
        let is_container = container_type.matches(&value)?;
        if is_container && Type::of(&value).is_some() {
            let unsupported =
                Diagnostic::error("cm's `tree_each` cannot look inside a type or a reference");
            return Err(unsupported.hint("set `container_type` to `Variant[Array, Hash]`").into());
        }
        let members = if is_container { members(&value) } else { None };
        let is_wanted = match members {
            Some(_) => wants_containers && (wants_root || !path.is_empty()),
            None => wants_values,
        };
        let members = members.unwrap_or_default();
        limits::make_room(members.len() * (path.len() + 1) * size_of::<Value>())?;
        let members =
            members.into_iter().map(|(key, member)| ([&path[..], &[key]].concat(), member));
        if is_breadth_first {
            waiting.extend(members);
        } else {
            members.rev().for_each(|member| waiting.push_front(member));
        }
        if is_wanted {
            visit(path.into(), value)?;
        }
    }
    Ok(())
}

/// The members of a container, each with its key.
fn members(value: &Value) -> Option<Vec<(Value, Value)>> {
    Some(match value.kind() {
        Kind::Array(items) => (0_i64..).map(Value::from).zip(items.iter().cloned()).collect(),
        Kind::Hash(map) => map.iter().map(|(key, item)| (key.clone(), item.clone())).collect(),
        _ => {
            let (_, names) = Object::of(value)?.member_names()?;
            names.iter().filter_map(|name| Some(((*name).into(), member(value, name)?))).collect()
        }
    })
}
