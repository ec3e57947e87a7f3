//! `JSON.parse`, on the reader of cm's data files.

use cm_diagnostic::FileName;
use cm_value::{Kind, Map, Value};

use crate::error::{Error, Result};
use crate::limits;

fn invalid(cause: &str) -> Error {
    Error::new("JSON::ParserError", format!("the text is not valid JSON: {cause}"))
}

/// The values have no positions, as the text is not a file.
pub fn parse(text: &str) -> Result<Value> {
    limits::make_room(text.len().saturating_mul(4))?;
    match cm_value::json::read(&normalize(text)?, FileName::new("JSON")) {
        Ok(document) => Ok(without_positions(&document.root)),
        Err(error) if error.message.contains("nest") => {
            Err(Error::new("JSON::NestingError", error.message.clone()))
        }
        Err(error) if error.message.contains("million") => Err(Error::limit(error.message.clone())),
        Err(error) => Err(invalid(error.message.trim_start_matches("invalid JSON: "))),
    }
}

/// Drops the needless backslashes that Ruby allows, and refuses what the reader would get wrong.
fn normalize(text: &str) -> Result<String> {
    let mut output = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let length = match rest.as_bytes() {
            [b'"', ..] => {
                rest = copy_string(&rest[1..], &mut output)?;
                continue;
            }
            [b'/', b'/', ..] => rest.find('\n').ok_or_else(|| invalid("a comment does not end"))?,
            [b'/', b'*', ..] => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            [b'-' | b'0'..=b'9', ..] => number_length(rest)?,
            _ => first.len_utf8(),
        };
        output.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    Ok(output)
}

fn number_length(text: &str) -> Result<usize> {
    let after = text.trim_start_matches(|it: char| it.is_ascii_digit() || "+-.eE".contains(it));
    let number = &text[..text.len() - after.len()];
    match number.parse::<f64>() {
        Ok(float) if float.is_infinite() => {
            Err(Error::unsupported("a number beyond a float's range"))
        }
        Ok(_) if !number.contains(['.', 'e', 'E']) && number.parse::<i64>().is_err() => {
            Err(Error::large_integer())
        }
        _ => Ok(number.len()),
    }
}

/// Copies the string whose opening quote came before `rest`, and gives the text after it.
fn copy_string<'a>(mut rest: &'a str, output: &mut String) -> Result<&'a str> {
    output.push('"');
    loop {
        let at = rest.find(['"', '\\']).ok_or_else(|| invalid("a string does not end"))?;
        output.push_str(&rest[..at]);
        rest = &rest[at..];
        let kept = match (rest.as_bytes(), unit(rest), rest.get(6..).and_then(unit)) {
            ([b'"', ..], ..) => {
                output.push('"');
                return Ok(&rest[1..]);
            }
            (_, Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
            (_, Some(0xd800..0xe000), _) => {
                return Err(Error::unsupported("half of a surrogate pair in JSON"));
            }
            ([_, letter, ..], ..) if b"\"\\/bfnrtu".contains(letter) => 2,
            _ => 0,
        };
        output.push_str(&rest[..kept]);
        rest = &rest[kept.max(1)..];
    }
}

/// The number in the `\uXXXX` that `text` starts with.
fn unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}

fn without_positions(value: &Value) -> Value {
    match value.kind() {
        Kind::Array(items) => items.iter().map(without_positions).collect(),
        Kind::Hash(map) => {
            let entry = |(key, item)| (without_positions(key), without_positions(item));
            map.iter().map(entry).collect::<Map>().into()
        }
        _ => value.clone().at(None),
    }
}
