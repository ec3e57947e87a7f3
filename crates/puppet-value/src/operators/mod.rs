//! Puppet's arithmetic operators and `[]`.
//!
//! With `strict`, a string is not read as a number, as in Puppet 8.

mod access;
mod arithmetic;
mod collections;
mod references;

use cm_diagnostic::Diagnostic;
use cm_value::{Kind, Value};

pub use access::access;
pub use arithmetic::negate;
use arithmetic::{Operator, calculate};
pub(crate) use collections::hash_of_items;

use crate::limits::bounded;
use crate::object::Object;

pub fn add(left: &Value, right: &Value, strict: bool) -> Result<Value, Diagnostic> {
    let sum = match (left.kind(), Object::of(left)) {
        (Kind::Array(items), _) => collections::concatenate(items, right),
        (Kind::Hash(map), _) => collections::merge(map, right)?,
        (Kind::Binary(bytes), _) => {
            collections::append_bytes(bytes, right)?.secret_if(left.is_secret())
        }
        (_, Some(Object::Uri(base))) => {
            collections::follow_uri(base, right)?.secret_if(left.is_secret())
        }
        _ => return calculate(Operator::Add, left, right, strict),
    };
    bounded(sum)
}

pub fn subtract(left: &Value, right: &Value, strict: bool) -> Result<Value, Diagnostic> {
    match left.kind() {
        Kind::Array(items) => collections::without_items(items, right),
        Kind::Hash(map) => Ok(collections::without_keys(map, right)),
        _ => calculate(Operator::Subtract, left, right, strict),
    }
}

pub fn multiply(left: &Value, right: &Value, strict: bool) -> Result<Value, Diagnostic> {
    calculate(Operator::Multiply, left, right, strict)
}

pub fn divide(left: &Value, right: &Value, strict: bool) -> Result<Value, Diagnostic> {
    calculate(Operator::Divide, left, right, strict)
}

pub fn modulo(left: &Value, right: &Value, strict: bool) -> Result<Value, Diagnostic> {
    calculate(Operator::Modulo, left, right, strict)
}

pub fn shift_left(left: &Value, right: &Value, strict: bool) -> Result<Value, Diagnostic> {
    match left.as_array() {
        Some(items) => bounded(items.iter().chain([right]).cloned().collect()),
        None => calculate(Operator::ShiftLeft, left, right, strict),
    }
}

pub fn shift_right(left: &Value, right: &Value, strict: bool) -> Result<Value, Diagnostic> {
    calculate(Operator::ShiftRight, left, right, strict)
}
