//! The functions that check, tell and convert the type of a value.

use cm_puppet_value::{Type, new};
use cm_value::Value;

use crate::framework::{Call, Function, Outcome, error};

pub(super) fn functions() -> Vec<Function> {
    let moving = |name| Function::new(name).moves_values();
    vec![
        moving("assert_type")
            .form(&["Variant[Type, String]", "Any"], assert_type)
            .with_optional_block(2..=2),
        moving("new").form(&["Type", "Any*"], make).with_optional_block(0..=usize::MAX),
        moving("convert_to").form(&["Any", "Type", "Any*"], convert_to).with_optional_block(1..=1),
        Function::new("type").form(&["Any", "Enum[detailed, reduced, generalized]?"], type_of),
        moving("annotate")
            .form(&["Any*"], |_| {
                Err(error("cm does not support `annotate`, which needs `Object` types"))
            })
            .with_optional_block(0..=usize::MAX),
    ]
}

fn assert_type(call: Call) -> Outcome {
    let (expected, value, is_type_secret) =
        (call.a_type(0)?, call.value(1), call.value(0).has_secret());
    if expected.matches(value)? {
        return Ok(value.clone());
    }
    match call.block {
        Some(block) => {
            let found = Value::from(Type::infer(value)).secret_if(value.has_secret());
            block.call(&[Value::from(expected).secret_if(is_type_secret), found])
        }
        None if is_type_secret => {
            Err(error("the value of `assert_type` does not have the secret type"))
        }
        None => Err(error(format!("the value of `assert_type` {}", expected.mismatch(value)))),
    }
}

fn make(call: Call) -> Outcome {
    let made = construct(call, 0, call.rest(1))?;
    // Puppet skips the block where there was nothing to convert.
    let is_unchanged = matches!(call.rest(1), [only] if call.block.is_some() && *only == made);
    if is_unchanged { Ok(made) } else { call.through_block(made) }
}

fn convert_to(call: Call) -> Outcome {
    let arguments: Vec<Value> = [call.value(0)].into_iter().chain(call.rest(2)).cloned().collect();
    call.through_block(construct(call, 1, &arguments)?)
}

fn construct(call: Call, type_index: usize, arguments: &[Value]) -> Outcome {
    let made = new(&call.a_type(type_index)?, arguments, &call);
    if !call.value(type_index).has_secret() {
        return Ok(made?);
    }
    made.map(Value::into_secret)
        .map_err(|_| error("the arguments do not make a value of the secret type"))
}

fn type_of(call: Call) -> Outcome {
    let infer = match call.value(1).as_str() {
        Some("reduced") => Type::infer_reduced,
        Some("generalized") => Type::infer_generalized,
        _ => Type::infer,
    };
    Ok(infer(call.value(0)).into())
}
