//! `scanf`, which reads numbers and words from a string.

use cm_ruby_library::limits;
use cm_ruby_library::regexp::{Options, Regexp, escape};
use cm_ruby_library::text::{parse_float, parse_integer, to_float, to_integer};
use cm_value::Value;

use crate::framework::{Call, Function, Interrupt, Outcome, error};

const FLOAT: &str = r"[-+]?(?:0[xX]\h*\.?\h*[pP][-+]?\d+|\d+(?![\d.])|\d*\.\d*(?:[eE][-+]?\d+)?)";

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("scanf")
            .moves_values()
            .form(&["String", "String"], scanf)
            .with_optional_block(0..=usize::MAX),
    ]
}

/// The values up to the first part of the format that does not fit.
fn scanf(call: Call) -> Outcome {
    let (mut rest, mut format, mut values) = (call.text(0)?, call.text(1)?, Vec::new());
    while let Some(part) = Part::next(&mut format)? {
        limits::check()?;
        if part.skips_space {
            rest = rest.trim_ascii_start();
        }
        let Some(found) = part.find(rest)? else { break };
        values.extend(part.convert(found)?);
        rest = rest.get(found.len()..).unwrap_or_default();
    }
    call.through_block(Value::from(values).secret_if(call.arguments.iter().any(Value::has_secret)))
}

/// A conversion such as `%3d`, or fixed text.
struct Part {
    pattern: String,
    /// The letter of a conversion that gives a value.
    letter: Option<char>,
    width: Option<usize>,
    skips_space: bool,
}

impl Part {
    fn next(format: &mut &str) -> Result<Option<Self>, Interrupt> {
        let start = format.trim_ascii_start();
        let follows_space = start.len() < format.len();
        let Some(rest) = start.strip_prefix('%') else {
            let fixed;
            (fixed, *format) = start.split_at(
                start
                    .find(|own: char| own == '%' || own.is_ascii_whitespace())
                    .unwrap_or(start.len()),
            );
            let part =
                Self { pattern: escape(fixed), letter: None, width: None, skips_space: true };
            return Ok(if fixed.is_empty() { None } else { Some(part) });
        };
        let (is_kept, rest) = rest.strip_prefix('*').map_or((true, rest), |rest| (false, rest));
        let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let (width, letter) = (digits.parse().ok(), rest.chars().next().unwrap_or_default());
        let end_of_set =
            if rest.starts_with("[[:") { rest.find("]]").map(|at| at + 1) } else { rest.find(']') };
        let (conversion, after) = rest
            .split_at_checked(1 + end_of_set.filter(|_| letter == '[').unwrap_or(0))
            .unwrap_or_default();
        *format = after;
        let pattern = match letter {
            'd' | 'u' => r"[-+]?\d+",
            'x' | 'X' => r"[-+]?(?:0[xX])?\h+",
            'o' => "[-+]?[0-7]+",
            'i' if width.is_some() => r"[-+]?(?:0[0-7]+|0[xX]\h+|[1-9]\d*)|0",
            'i' => r"[-+]?(?:0[0-7]+|0[xX]\h+|[1-9]\d*)",
            'a' | 'e' | 'f' | 'g' | 'A' | 'E' | 'F' | 'G' => FLOAT,
            's' => r"\S+",
            'c' if width.is_some() => ".+",
            'c' => ".",
            '%' => "%",
            '[' if end_of_set.is_some() => &format!("{conversion}+"),
            _ => return Err(error("the format of `scanf` has a `%` that starts no conversion")),
        };
        let skips_space = match letter {
            'c' => follows_space,
            '[' => !is_kept,
            _ => true,
        };
        let letter = Some(letter).filter(|letter| is_kept && *letter != '%');
        Ok(Some(Self { pattern: pattern.to_owned(), letter, width, skips_space }))
    }

    /// The start of `text` that this part takes.
    fn find<'a>(&self, text: &'a str) -> Result<Option<&'a str>, Interrupt> {
        let end = self.width.and_then(|width| text.char_indices().nth(width));
        let text = end.and_then(|(end, _)| text.get(..end)).unwrap_or(text);
        let options = Options { multiline: true, ..Options::default() };
        let found =
            Regexp::new(&format!(r"\A(?:{})", self.pattern), options)?.captures_at(text, 0)?;
        Ok(found.and_then(|found| found.text(0, text)))
    }

    fn convert(&self, found: &str) -> Result<Option<Value>, Interrupt> {
        let Some(letter) = self.letter else { return Ok(None) };
        Ok(Some(match letter {
            'd' | 'u' => to_integer(found, 10)?.into(),
            'x' | 'X' => to_integer(found, 16)?.into(),
            'o' => to_integer(found, 8)?.into(),
            'i' => parse_integer(found)?.into(),
            's' | 'c' | '[' => found.into(),
            _ if found.contains(['x', 'X']) => parse_float(found)?.into(),
            _ => found.parse().or_else(|_| to_float(found))?.into(),
        }))
    }
}
