//! The functions that steer the evaluation: `with`, `then`, `lest`, `call`, and the three jumps.

use cm_puppet_value::{Object, member};
use cm_value::{Kind, Map, Value};

use crate::framework::{Call, Context, Function, Interrupt, Outcome, error};

pub(super) fn functions() -> Vec<Function> {
    let moving = |name| Function::new(name).moves_values();
    vec![
        moving("with")
            .form(&["Any*"], |call| call.required_block()?.call(call.arguments))
            .with_block(0..=usize::MAX),
        moving("then").form(&["Any"], then).with_block(1..=1),
        moving("lest").form(&["Any"], lest).with_block(0..=0),
        moving("unwrap").form(&["Any"], unwrap).with_optional_block(0..=usize::MAX),
        moving("call")
            .form(&["String", "Any*"], call_by_name)
            .with_optional_block(0..=usize::MAX)
            .form(&["Deferred"], |call| resolve(call.value(0), call.context)),
        moving("break").form(&[], |_| Err(Interrupt::Break)),
        moving("next").form(&["Any?"], |call| Err(Interrupt::Next(call.value(0).clone()))),
        moving("return").form(&["Any?"], |call| Err(Interrupt::Return(call.value(0).clone()))),
    ]
}

fn then(call: Call) -> Outcome {
    if call.value(0).is_null() {
        Ok(Value::NULL)
    } else {
        call.required_block()?.call(call.arguments)
    }
}

fn lest(call: Call) -> Outcome {
    if call.value(0).is_null() {
        call.required_block()?.call(&[])
    } else {
        Ok(call.value(0).clone())
    }
}

/// The result is no longer `Sensitive` to Puppet's code, but it is still secret to cm.
fn unwrap(call: Call) -> Outcome {
    call.through_block(match Object::of(call.value(0)) {
        Some(Object::Sensitive(secret)) => secret.clone(),
        _ => call.value(0).clone(),
    })
}

fn call_by_name(call: Call) -> Outcome {
    call.context.call(function_name(call.value(0))?, call.rest(1), call.block)
}

/// An error about an unknown function would show its name.
fn function_name(name: &Value) -> Result<&str, Interrupt> {
    name.as_str()
        .filter(|_| !name.is_secret())
        .ok_or_else(|| error("the name of a function may not be secret"))
}

/// Makes every deferred call in the value now.
fn resolve(value: &Value, context: &dyn Context) -> Outcome {
    let inner = |part| resolve(part, context);
    Ok(match (value.kind(), Object::of(value)) {
        _ if !value.has_rich() => value.clone(),
        (Kind::Array(items), _) => items.iter().map(inner).collect::<Outcome>()?,
        (Kind::Hash(map), _) => {
            let entries = map.iter().map(|(key, item)| Ok((key.clone(), inner(item)?)));
            entries.collect::<Result<Map, Interrupt>>()?.into()
        }
        (_, Some(Object::Sensitive(secret))) => Object::Sensitive(inner(secret)?).into(),
        (_, Some(Object::Deferred(_))) => {
            let name = member(value, "name").unwrap_or(Value::NULL);
            let name = function_name(&name)?;
            let given = member(value, "arguments").unwrap_or(Value::NULL);
            let mut arguments =
                given.parts().map(|part| resolve(part, context)).collect::<Result<Vec<_>, _>>()?;
            let Some(variable) = name.strip_prefix('$') else {
                return context.call(name, &arguments, None);
            };
            arguments.insert(0, context.variable(&format!("::{variable}"))?.unwrap_or(Value::NULL));
            context.call("dig", &arguments, None)?
        }
        _ => value.clone(),
    })
}
