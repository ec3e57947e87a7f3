//! The functions that convert: `Array()`, `Integer()` and their kin.

use cm_ruby_library::text;
use num_bigint::BigInt;

use crate::class::Class;
use crate::heap::{Object, Table};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{Builtin, method};
use crate::run::numbers::{Number, check_bits};
use crate::stop::{Result, Signal, Stop};

pub const KERNEL: &[Builtin] = &[
    method("Array", 1, 1, |ruby, call| ruby.as_array(call.first())),
    method("String", 1, 1, |ruby, call| ruby.string_for(call.first())),
    method("Hash", 1, 1, |ruby, call| match call.first() {
        hash @ Object::Hash(_) => Ok(hash),
        Object::Nil => Ok(ruby.hash(Table::default())),
        array @ Object::Array(_) if ruby.items(array)?.is_empty() => {
            Ok(ruby.hash(Table::default()))
        }
        other => Err(cannot_convert(ruby, other, "Hash")),
    }),
    method("Integer", 1, 3, |ruby, call| strictly(ruby, call, to_integer)),
    method("Float", 1, 2, |ruby, call| strictly(ruby, call, to_float)),
];

/// With `exception: false`, a conversion that fails gives nil.
fn strictly(
    ruby: &mut Ruby,
    call: &Invocation,
    convert: fn(&mut Ruby, &Invocation) -> Result,
) -> Result {
    let (call, keywords) = call.split_keywords();
    let [raises] = ruby.options(keywords, ["exception"])?;
    match convert(ruby, &call) {
        Err(stop) if raises == Some(Object::Bool(false)) && matches!(*stop.0, Signal::Raise(_)) => {
            Ok(Object::Nil)
        }
        result => result,
    }
}

fn to_integer(ruby: &mut Ruby, call: &Invocation) -> Result {
    let (object, base) = (call.first(), call.given(1));
    if let Object::String(_) = object {
        let base = base.map_or(Ok(0), |base| ruby.base(base))?;
        return match text::parse_integer_in(ruby.text(object)?, base) {
            Ok(number) => Ok(Object::Int(number)),
            Err(error) if error.is_unsupported() => ruby.large_integer(object, base),
            Err(error) if error.is_limit() => Err(error.into()),
            Err(_) => Err(Stop::argument_error(format!(
                "invalid value for Integer(): {}",
                ruby.inspect(object)?
            ))),
        };
    }
    match ruby.peek_number(object) {
        _ if base.is_some() => Err(Stop::argument_error("base specified for non string value")),
        Some(Number::Float(_)) => ruby.whole_number(ruby.float(object)?),
        Some(_) => Ok(object),
        None => Err(cannot_convert(ruby, object, "Integer")),
    }
}

fn to_float(ruby: &mut Ruby, call: &Invocation) -> Result {
    match call.first() {
        string @ Object::String(_) => match text::parse_float(ruby.text(string)?) {
            Ok(number) => Ok(Object::Float(number)),
            Err(error) if error.is_unsupported() || error.is_limit() => Err(error.into()),
            Err(_) => Err(Stop::argument_error(format!(
                "invalid value for Float(): {}",
                ruby.inspect(string)?
            ))),
        },
        number if ruby.peek_number(number).is_some() => ruby.float(number).map(Object::Float),
        other => Err(cannot_convert(ruby, other, "Float")),
    }
}

fn cannot_convert(ruby: &Ruby, object: Object, class: &str) -> Stop {
    let error = ruby.type_error(object, class);
    if error.is_fatal() {
        return error;
    }
    Stop::error(
        Class::TypeError,
        format!("can't convert {} into {class}", ruby.literal_or_class(object)),
    )
}

impl Ruby<'_> {
    pub(in crate::run) fn base(&self, object: Object) -> Result<u32> {
        match self.integer(object)? {
            base @ (0 | 2..=36) => Ok(base as u32),
            ..0 => Err(Stop::refusal("a negative base")),
            base => Err(Stop::argument_error(format!("invalid radix {base}"))),
        }
    }

    /// Reads a string of plain digits that is too large for the library.
    pub(in crate::run) fn large_integer(&mut self, string: Object, base: u32) -> Result {
        let text = self.text(string)?.trim_ascii();
        let (is_negative, digits) =
            text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
        let (base, digits) = match (base, digits.strip_prefix("0x")) {
            (0 | 16, Some(digits)) => (16, digits),
            (0, _) if !digits.starts_with('0') => (10, digits),
            _ => (base, digits),
        };
        check_bits(digits.len() as u64)?;
        let is_plain = base > 0 && digits.chars().all(|digit| digit.is_digit(base));
        let number = if is_plain { BigInt::parse_bytes(digits.as_bytes(), base) } else { None };
        let number =
            number.ok_or_else(|| Stop::refusal("a large number that has more than digits"))?;
        self.make_integer(if is_negative { -number } else { number })
    }
}
