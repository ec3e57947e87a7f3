//! `Array#pack` and `String#unpack`, for integers, strings, hexadecimal, bits and Base64.

use cm_ruby_library::{base64, digest};
use num_bigint::{BigInt, Sign};

use crate::heap::{Object, Text};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{Builtin, method, or_nil};
use crate::stop::{Result, Stop};

pub const ARRAY: &[Builtin] = &[method("pack", 1, 1, pack)];

pub const STRING: &[Builtin] = &[
    method("unpack", 1, 1, |ruby, call| unpack(ruby, call).map(|items| ruby.array(items))),
    method("unpack1", 1, 1, |ruby, call| or_nil(unpack(ruby, call)?.first().copied())),
];

struct Directive {
    format: Format,
    /// The number after the letter.
    count: Option<usize>,
    has_star: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Integer {
        width: usize,
        is_signed: bool,
        is_big_endian: bool,
    },
    /// `a` and `A`, with the byte that fills the field.
    Bytes(u8),
    /// `H` and `B`, with the bits of one digit.
    Digits(usize),
    Character,
    Base64,
}

impl Directive {
    /// How many there are, if `all` are left.
    fn count_of(&self, all: usize) -> usize {
        if self.has_star { all } else { self.count.unwrap_or(1) }
    }
}

fn directives(ruby: &Ruby, template: Object) -> Result<Vec<Directive>> {
    let (mut rest, mut directives) = (ruby.text(template)?.trim_ascii_start(), Vec::new());
    ruby.weigh(rest.len() * size_of::<Directive>())?;
    while let Some((letter, after)) = rest.split_at_checked(1) {
        let order = after.strip_prefix(['<', '>']).filter(|_| "sSlLqQ".contains(letter));
        let is_big_endian = order.is_some() && after.starts_with('>') || "nN".contains(letter);
        let integer =
            |width| Format::Integer { width, is_signed: "cslq".contains(letter), is_big_endian };
        let format = match letter {
            "C" | "c" => integer(1),
            "S" | "s" | "n" | "v" => integer(2),
            "L" | "l" | "N" | "V" => integer(4),
            "Q" | "q" => integer(8),
            "a" => Format::Bytes(0),
            "A" => Format::Bytes(b' '),
            "H" => Format::Digits(4),
            "B" => Format::Digits(1),
            "U" => Format::Character,
            "m" => Format::Base64,
            _ => break,
        };
        let after = order.unwrap_or(after);
        let (digits, after) = after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
        let count =
            if digits.is_empty() { None } else { Some(digits.parse().unwrap_or(usize::MAX)) };
        let starred = after.strip_prefix('*').filter(|_| count.is_none());
        directives.push(Directive { format, count, has_star: starred.is_some() });
        rest = starred.unwrap_or(after).trim_ascii_start();
    }
    if rest.is_empty() { Ok(directives) } else { Err(Stop::refusal("this directive")) }
}

fn pack(ruby: &mut Ruby, call: &Invocation) -> Result {
    let (directives, mut items) =
        (directives(ruby, call.first())?, ruby.list(call.this)?.into_iter());
    let mut output = Vec::new();
    for directive in &directives {
        let repeats = matches!(directive.format, Format::Integer { .. } | Format::Character);
        for _ in 0..if repeats { directive.count_of(items.len()) } else { 1 } {
            ruby.step()?;
            let item = items.next().ok_or_else(|| Stop::argument_error("too few arguments"))?;
            output.extend(pack_one(ruby, directive, item)?);
            ruby.weigh(output.len())?;
        }
    }
    let is_text = directives.first().is_some_and(|first| first.format == Format::Character);
    Ok(ruby.string(if is_text { Text::from_utf8(output) } else { Text::Binary(output) }))
}

fn pack_one(ruby: &Ruby, directive: &Directive, item: Object) -> Result<Vec<u8>> {
    Ok(match directive.format {
        Format::Integer { width, is_big_endian, .. } => {
            let number = ruby.number(item)?.to_big()?;
            let mut bytes = number.to_signed_bytes_le();
            bytes.resize(width, if number.sign() == Sign::Minus { 0xff } else { 0 });
            if is_big_endian {
                bytes.reverse();
            }
            bytes
        }
        Format::Character => {
            let character = u32::try_from(ruby.integer(item)?).ok().and_then(char::from_u32);
            character
                .ok_or_else(|| Stop::refusal("a number that is not a character"))?
                .to_string()
                .into_bytes()
        }
        Format::Bytes(fill) => {
            let mut bytes = if item.is_nil() { Vec::new() } else { ruby.bytes(item)?.to_vec() };
            ruby.weigh(directive.count_of(0))?;
            bytes.resize(directive.count_of(bytes.len()), fill);
            bytes
        }
        Format::Digits(bits) => {
            let digits = ruby.bytes(item)?;
            let digits = digits
                .get(..directive.count_of(digits.len()))
                .ok_or_else(|| Stop::refusal("too few digits"))?;
            let value = |digit: &u8| {
                (digit & 15) + if bits == 4 && digit.is_ascii_alphabetic() { 9 } else { 0 }
            };
            let byte = |digits: &[u8]| {
                let places = (0..8 / bits).rev().zip(digits);
                places.fold(0, |byte, (place, digit)| {
                    byte | (value(digit) & ((1 << bits) - 1)) << (place * bits)
                })
            };
            digits.chunks(8 / bits).map(byte).collect()
        }
        Format::Base64 => match directive.count {
            None => base64::encode64(ruby.bytes(item)?).into_bytes(),
            Some(0) => base64::strict_encode64(ruby.bytes(item)?).into_bytes(),
            Some(_) => return Err(Stop::refusal("a length of lines")),
        },
    })
}

fn unpack(ruby: &mut Ruby, call: &Invocation) -> Result<Vec<Object>> {
    if call.block.is_some() {
        return Err(Stop::refusal("a block"));
    }
    let (bytes, mut items) = (ruby.bytes(call.this)?.to_vec(), Vec::new());
    let mut rest = bytes.as_slice();
    for directive in directives(ruby, call.first())? {
        let left = rest.len();
        let wanted = match directive.format {
            Format::Integer { width, .. } => {
                directive.count_of(left / width).min(left / width) * width
            }
            Format::Bytes(_) => directive.count_of(left),
            Format::Digits(bits) => directive.count_of(left * 8 / bits).div_ceil(8 / bits),
            Format::Character if !directive.has_star => {
                return Err(Stop::refusal("`U` without `*`"));
            }
            Format::Character | Format::Base64 => left,
        };
        let field = rest.split_off(..wanted.min(left)).unwrap_or_default();
        ruby.step()?;
        ruby.weigh_items(
            items.len().saturating_add(field.len()).saturating_add(directive.count_of(0)),
        )?;
        unpack_one(ruby, &directive, field, &mut items)?;
    }
    Ok(items)
}

fn unpack_one(
    ruby: &mut Ruby,
    directive: &Directive,
    field: &[u8],
    items: &mut Vec<Object>,
) -> Result<()> {
    let as_text =
        || std::str::from_utf8(field).map_err(|_| Stop::refusal("bytes that are not UTF-8"));
    let bytes = match directive.format {
        Format::Integer { width, is_signed, is_big_endian } => {
            let end = items.len() + directive.count_of(field.len() / width);
            for bytes in field.chunks(width) {
                ruby.step()?;
                items.push(ruby.make_integer(match (is_signed, is_big_endian) {
                    (true, true) => BigInt::from_signed_bytes_be(bytes),
                    (true, false) => BigInt::from_signed_bytes_le(bytes),
                    (false, true) => BigInt::from_bytes_be(Sign::Plus, bytes),
                    (false, false) => BigInt::from_bytes_le(Sign::Plus, bytes),
                })?);
            }
            items.resize(end, Object::Nil);
            return Ok(());
        }
        Format::Character => {
            items.extend(as_text()?.chars().map(|c| Object::Int(u32::from(c).into())));
            return Ok(());
        }
        Format::Bytes(0) => field.to_vec(),
        Format::Bytes(_) => {
            let padding = field.iter().rev().take_while(|byte| matches!(byte, 0 | b' ')).count();
            field.split_at(field.len() - padding).0.to_vec()
        }
        Format::Digits(bits) => {
            let digits = if bits == 4 {
                digest::hex(field)
            } else {
                field.iter().map(|byte| format!("{byte:08b}")).collect()
            };
            digits.bytes().take(directive.count_of(usize::MAX)).collect()
        }
        Format::Base64 if directive.count == Some(0) => base64::strict_decode64(as_text()?)?,
        Format::Base64 => base64::decode64(as_text()?),
    };
    items.push(ruby.string(Text::Binary(bytes)));
    Ok(())
}
