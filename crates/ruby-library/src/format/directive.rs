//! Reads what follows a `%`, and finds the arguments that it names.

use cm_value::{Kind, Value};

use crate::error::{Error, Result};
use crate::limits;
use crate::symbol::Symbol;

pub(super) enum Directive<'a> {
    Percent,
    /// The letter of the conversion, such as `d`.
    Convert(char, Layout, &'a Value),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Layout {
    /// `-`
    pub is_left: bool,
    /// `0`
    pub has_zeros: bool,
    /// `+`
    pub has_plus: bool,
    /// A space
    pub has_space: bool,
    /// `#`
    pub is_alternative: bool,
    pub width: usize,
    pub precision: Option<usize>,
}

impl Layout {
    pub fn sign(&self, is_negative: bool) -> &'static str {
        match self {
            _ if is_negative => "-",
            Self { has_plus: true, .. } => "+",
            Self { has_space: true, .. } => " ",
            _ => "",
        }
    }

    /// Fills the width with spaces around the `length` characters that `write` writes.
    pub fn justify(
        &self,
        length: usize,
        output: &mut String,
        write: impl FnOnce(&mut String) -> Result<()>,
    ) -> Result<()> {
        let missing = self.width.saturating_sub(length);
        limits::pad(output, ' ', if self.is_left { 0 } else { missing })?;
        write(output)?;
        limits::pad(output, ' ', if self.is_left { missing } else { 0 })
    }
}

/// One format takes its arguments in only one of these ways.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    InTurn,
    ByNumber,
    ByName,
}

pub(super) struct Arguments<'a> {
    values: &'a [Value],
    next: usize,
    access: Option<Access>,
}

impl<'a> Arguments<'a> {
    pub fn new(values: &'a [Value]) -> Self {
        Self { values, next: 0, access: None }
    }

    fn take_by(&mut self, access: Access) -> Result<()> {
        if *self.access.get_or_insert(access) == access {
            return Ok(());
        }
        Err(Error::argument("the format mixes plain, numbered and named arguments"))
    }

    fn at(&self, index: usize) -> Result<&'a Value> {
        self.values.get(index).ok_or_else(|| Error::argument("too few arguments for the format"))
    }

    fn in_turn(&mut self) -> Result<&'a Value> {
        self.take_by(Access::InTurn)?;
        self.next += 1;
        self.at(self.next - 1)
    }

    fn numbered(&mut self, number: usize) -> Result<&'a Value> {
        self.take_by(Access::ByNumber)?;
        self.at(number.wrapping_sub(1))
    }

    fn named(&mut self, name: &str) -> Result<&'a Value> {
        self.take_by(Access::ByName)?;
        let hash = if let [only] = self.values { only.as_hash() } else { None };
        let hash = hash.ok_or_else(|| Error::argument("a format with names needs one hash"))?;
        let found = hash.find(&Symbol::new(name).into()).map(|(_, value)| value);
        found.ok_or_else(|| Error::new("KeyError", "the hash lacks a key that the format names"))
    }

    /// The width or precision that `*` or `*1$` stands for. `rest` starts after the star.
    fn starred(&mut self, rest: &mut &str) -> Result<i32> {
        let mut ahead = *rest;
        let number = read_number(&mut ahead)?;
        let value = match ahead.strip_prefix('$') {
            Some(after) => {
                *rest = after;
                self.numbered(number)?
            }
            None => self.in_turn()?,
        };
        let number = match value.kind() {
            Kind::Int(number) => i32::try_from(*number).ok(),
            Kind::Float(number) if number.is_finite() => i32::try_from(*number as i64).ok(),
            Kind::Float(_) => None,
            _ => return Err(Error::new("TypeError", "`*` in a format needs a number")),
        };
        number.ok_or_else(|| Error::new("RangeError", "the number for `*` is too large"))
    }
}

/// No digits count as 0. A format cannot end with a number.
fn read_number(rest: &mut &str) -> Result<usize> {
    let end = rest.find(|found: char| !found.is_ascii_digit()).ok_or_else(malformed)?;
    let (digits, after) = rest.split_at(end);
    *rest = after;
    match digits.parse::<i32>() {
        Ok(number) => Ok(number.unsigned_abs() as usize),
        Err(_) if digits.is_empty() => Ok(0),
        Err(_) => Err(Error::argument("a width or precision of the format is too large")),
    }
}

fn malformed() -> Error {
    Error::argument("the format has a `%` that is not valid; write `%%` for a percent sign")
}

/// Reads the directive that `rest` starts with, after its `%`.
pub(super) fn read<'a>(rest: &mut &str, arguments: &mut Arguments<'a>) -> Result<Directive<'a>> {
    let mut layout = Layout::default();
    let (mut has_width, mut has_precision) = (false, false);
    let mut chosen = None;
    loop {
        let before = *rest;
        let mut characters = before.chars();
        // Ruby prints a percent sign for a `%1$` or a `%<name>` at the very end.
        let character = characters.next().or(chosen.map(|_| '%')).ok_or_else(malformed)?;
        *rest = characters.as_str();
        let is_early = !has_width && !has_precision;
        match character {
            '-' if is_early => layout.is_left = true,
            '0' if is_early => layout.has_zeros = true,
            '+' if is_early => layout.has_plus = true,
            ' ' if is_early => layout.has_space = true,
            '#' if is_early => layout.is_alternative = true,
            '1'..='9' => {
                *rest = before;
                let number = read_number(rest)?;
                match rest.strip_prefix('$') {
                    Some(after) if chosen.is_none() => {
                        (chosen, *rest) = (Some(arguments.numbered(number)?), after);
                    }
                    None if is_early => (layout.width, has_width) = (number, true),
                    _ => return Err(malformed()),
                }
            }
            '*' if is_early => {
                let width = arguments.starred(rest)?;
                layout.is_left |= width < 0;
                (layout.width, has_width) = (width.unsigned_abs() as usize, true);
            }
            '.' if !has_precision => {
                has_precision = true;
                layout.precision = match rest.strip_prefix('*') {
                    Some(after) => {
                        *rest = after;
                        usize::try_from(arguments.starred(rest)?).ok()
                    }
                    None => Some(read_number(rest)?),
                };
            }
            '<' | '{' if chosen.is_none() => {
                let closer = if character == '<' { '>' } else { '}' };
                let (name, after) = rest.split_once(closer).ok_or_else(malformed)?;
                let value = arguments.named(name)?;
                (chosen, *rest) = (Some(value), after);
                if character == '{' {
                    return Ok(Directive::Convert('s', layout, value));
                }
            }
            '%' | '\n' | '\0' if is_early && layout == Layout::default() => {
                if character != '%' {
                    *rest = before;
                }
                return Ok(Directive::Percent);
            }
            _ if "diuoxXbBfeEgGaAcsp".contains(character) => {
                let value = chosen.map_or_else(|| arguments.in_turn(), Ok)?;
                return Ok(Directive::Convert(character, layout, value));
            }
            _ => return Err(malformed()),
        }
    }
}
