//! `abs`, and the functions that round.

use cm_puppet_value::describe;
use cm_ruby_library::text::parse_float;
use cm_value::{Kind, Value};

use crate::framework::{Call, Function, Interrupt, Outcome, error};

/// The floats from minus this up to below it are in the range of an integer.
const INTEGER_RANGE: f64 = -(i64::MIN as f64);

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("abs").form(&[r"Variant[Numeric, Pattern[/\A-?\d+(\.\d+)?\Z/]]"], abs),
        Function::new("ceiling")
            .form(&["Variant[Numeric, String]"], |call| rounded(call, f64::ceil)),
        Function::new("floor")
            .form(&["Variant[Numeric, String]"], |call| rounded(call, f64::floor)),
        Function::new("round").form(&["Numeric"], |call| {
            rounded(call, |number| (number + 0.5_f64.copysign(number)).trunc())
        }),
    ]
}

fn abs(call: Call) -> Outcome {
    let value = call.value(0);
    let absolute = match value.kind() {
        Kind::Int(number) => number.checked_abs().map(Value::from),
        Kind::Float(number) => Some(number.abs().into()),
        _ => {
            let digits = call.text(0)?.trim_start_matches('-').trim_end();
            if digits.contains('.') {
                digits.parse::<f64>().ok().map(Value::from)
            } else {
                digits.parse::<i64>().ok().map(Value::from)
            }
        }
    };
    absolute.ok_or_else(|| too_large(value))
}

fn rounded(call: Call, round: fn(f64) -> f64) -> Outcome {
    let value = call.value(0);
    let whole = round(match value.kind() {
        Kind::Int(_) => return Ok(value.clone()),
        Kind::Float(number) => *number,
        _ => parse_float(call.text(0)?)
            .map_err(|_| error(format!("{} is not a number", describe(value))))?,
    });
    if (-INTEGER_RANGE..INTEGER_RANGE).contains(&whole) {
        Ok((whole as i64).into())
    } else {
        Err(too_large(value))
    }
}

fn too_large(value: &Value) -> Interrupt {
    error(format!("the result for {} does not fit an integer", describe(value)))
}
