//! Lengths of time and points in time, to the nanosecond.

mod span_format;
mod strptime;
mod timespan;
mod timestamp;
mod zone;

pub use timespan::Timespan;
pub use timestamp::Timestamp;

use cm_value::Value;

/// The formats in a string or a list of strings. Anything else asks for `defaults`.
fn formats_in<'a>(value: Option<&'a Value>, defaults: &[&'a str]) -> Vec<&'a str> {
    match value {
        Some(list) if list.as_array().is_some() => list.parts().filter_map(Value::as_str).collect(),
        _ => value.and_then(Value::as_str).map_or_else(|| defaults.to_vec(), |only| vec![only]),
    }
}
