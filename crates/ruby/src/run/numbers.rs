//! Makes and reads numbers. An integer has 64 bits where that is enough.

use std::cmp::Ordering;

use cm_value::float_text;
use num_bigint::BigInt;
use num_traits::{FromPrimitive, ToPrimitive};

use super::Ruby;
use crate::class::Class;
use crate::heap::{Content, Object};
use crate::stop::{Result, Stop};

/// The size of the largest integer. One operation on two of them takes under a millisecond.
pub const MOST_BITS: u64 = 1 << 15;

#[derive(Clone)]
pub enum Number {
    Int(i64),
    Big(BigInt),
    Float(f64),
}

impl Number {
    pub fn to_float(&self) -> f64 {
        match self {
            Self::Int(number) => *number as f64,
            Self::Big(number) => number.to_f64().unwrap_or(f64::NAN),
            Self::Float(number) => *number,
        }
    }

    /// Drops the fraction of a float.
    pub fn to_big(&self) -> Result<BigInt> {
        match self {
            Self::Int(number) => Ok((*number).into()),
            Self::Big(number) => Ok(number.clone()),
            Self::Float(number) => BigInt::from_f64(number.trunc())
                .ok_or_else(|| Stop::error(Class::FloatDomainError, float_text(*number))),
        }
    }

    /// Compares exactly, even an integer that no float equals.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(b)),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(b),
            (Self::Float(_), _) => other.compare(self).map(Ordering::reverse),
            (_, Self::Float(b)) if !b.is_finite() => 0.0.partial_cmp(b),
            (_, Self::Float(b)) => {
                let whole = self.to_big().ok()?.cmp(&other.to_big().ok()?);
                Some(whole.then(0.0.partial_cmp(&b.fract())?))
            }
            _ => Some(self.to_big().ok()?.cmp(&other.to_big().ok()?)),
        }
    }
}

impl Ruby<'_> {
    /// A number that is only compared.
    #[inline]
    pub(super) fn peek_number(&self, object: Object) -> Option<Number> {
        match object.unmarked() {
            Object::Int(number) => Some(Number::Int(number)),
            Object::Float(number) => Some(Number::Float(number)),
            _ => match self.heap.content(object) {
                Content::Big(number) => Some(Number::Big((**number).clone())),
                _ => None,
            },
        }
    }

    /// The receiver or the operand of arithmetic.
    #[inline]
    pub(super) fn number(&self, object: Object) -> Result<Number> {
        self.read(object);
        self.peek_number(object).ok_or_else(|| match object {
            Object::Instance(_) | Object::Rich(_) => self.type_error(object, "Numeric"),
            _ => {
                let message =
                    format!("{} can't be coerced into Integer", self.literal_or_class(object));
                Stop::error(Class::TypeError, message)
            }
        })
    }

    pub(super) fn float(&self, object: Object) -> Result<f64> {
        Ok(self.number(object)?.to_float())
    }

    /// An index, a count or the like. Ruby drops the fraction of a float.
    #[inline]
    pub(super) fn integer(&self, object: Object) -> Result<i64> {
        if let Object::Int(number) = object {
            return Ok(number);
        }
        self.read(object);
        let number = self.peek_number(object).ok_or_else(|| self.type_error(object, "Integer"))?;
        let too_big = || Stop::error(Class::RangeError, "bignum too big to convert into `long'");
        number.to_big()?.to_i64().ok_or_else(too_big)
    }

    pub(super) fn integer_or(&self, object: Option<Object>, default: i64) -> Result<i64> {
        object.map_or(Ok(default), |object| self.integer(object))
    }

    /// A size, which must not be negative.
    pub(super) fn size(&self, object: Object) -> Result<usize> {
        usize::try_from(self.integer(object)?)
            .map_err(|_| Stop::argument_error("negative argument"))
    }

    /// An integer of any size.
    pub(super) fn big(&self, object: Object) -> Result<BigInt> {
        match self.number(object)? {
            Number::Float(_) => Err(Stop::refusal("a float")),
            number => number.to_big(),
        }
    }

    pub(super) fn is_integer(&self, object: Object) -> bool {
        matches!(self.peek_number(object), Some(Number::Int(_) | Number::Big(_)))
    }

    pub(super) fn make_integer(&mut self, number: BigInt) -> Result {
        if let Some(number) = number.to_i64() {
            return Ok(self.marked(Object::Int(number)));
        }
        check_bits(number.bits())?;
        Ok(self.make_other(Content::Big(Box::new(number))))
    }

    /// The integer that a float is without its fraction.
    pub(super) fn whole_number(&mut self, number: f64) -> Result {
        match number.to_i64() {
            Some(number) => Ok(Object::Int(number)),
            None => self.make_integer(Number::Float(number).to_big()?),
        }
    }
}

/// Fails unless an integer may have this many bits.
pub fn check_bits(bits: u64) -> Result<()> {
    if bits > MOST_BITS {
        return Err(Stop::unsupported(format_args!("an integer of more than {MOST_BITS} bits")));
    }
    Ok(())
}
