//! JSON data files, with positions. Comments are allowed, as Puppet allows them.

use cm_diagnostic::{Diagnostic, FileName, Position};

use crate::limits::{NESTING, NODE_WEIGHT, WEIGHT};
use crate::value::{Map, Value};
use crate::yaml::{Document, Remark};

pub fn read(text: &str, file: FileName) -> Result<Document, Diagnostic> {
    let mut parser =
        JsonParser { rest: text, position: file.at(1, 1), values: 0, remarks: Vec::new() };
    let root = parser.value(0)?;
    parser.skip_blanks();
    if !parser.rest.is_empty() {
        return Err(parser.expected("the end of the file"));
    }
    Ok(Document { root, remarks: parser.remarks })
}

struct JsonParser<'a> {
    rest: &'a str,
    position: Position,
    values: u32,
    remarks: Vec<Remark>,
}

impl JsonParser<'_> {
    fn advance(&mut self, bytes: usize) {
        let (passed, rest) = self.rest.split_at(bytes);
        for character in passed.chars() {
            let Position { line, column, .. } = &mut self.position;
            (*line, *column) =
                if character == '\n' { (*line + 1, 1) } else { (*line, *column + 1) };
        }
        self.rest = rest;
    }

    fn skip_blanks(&mut self) {
        loop {
            let rest = self.rest;
            self.advance(match rest.as_bytes() {
                [b' ' | b'\t' | b'\r' | b'\n', ..] => 1,
                [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
                [b'/', b'*', ..] => match rest[2..].find("*/") {
                    Some(end) => end + 4,
                    None => return,
                },
                _ => return,
            });
        }
    }

    fn take(&mut self, word: &str) -> bool {
        self.skip_blanks();
        let found = self.rest.starts_with(word);
        self.advance(if found { word.len() } else { 0 });
        found
    }

    fn fail(&self, message: String) -> Diagnostic {
        Diagnostic::error(message).at(self.position).masked()
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let hint = match self.rest.as_bytes() {
            [] if self.values == 1 => Some("a JSON data file with no keys holds `{}`"),
            [b']' | b'}', ..] => Some("JSON allows no comma after the last member"),
            [b'`', ..] => Some("remove the Markdown code fence"),
            [b'N', b'a', b'N', ..] | [b'I', b'n', b'f', ..] | [b'-', b'I', ..] => {
                Some("JSON has no NaN or Infinity")
            }
            _ => None,
        };
        self.fail(format!("invalid JSON: expected {what}")).maybe_hint(hint.map(str::to_owned))
    }

    fn value(&mut self, level: u8) -> Result<Value, Diagnostic> {
        self.skip_blanks();
        self.values += 1;
        if self.values > WEIGHT / NODE_WEIGHT {
            return Err(self.fail("this file holds more than a million values".to_owned()));
        }
        if level == NESTING && self.rest.starts_with(['[', '{']) {
            return Err(self.fail(format!("lists and hashes nest more than {NESTING} deep")));
        }
        let position = self.position;
        let value = if self.take("[") {
            self.list(level + 1)?
        } else if self.take("{") {
            self.hash(level + 1)?
        } else {
            self.scalar()?
        };
        Ok(value.at(position))
    }

    fn list(&mut self, level: u8) -> Result<Value, Diagnostic> {
        let mut items = Vec::new();
        while !self.take("]") {
            if !items.is_empty() && !self.take(",") {
                return Err(self.expected("`,` or `]`"));
            }
            items.push(self.value(level)?);
        }
        Ok(items.into())
    }

    fn hash(&mut self, level: u8) -> Result<Value, Diagnostic> {
        let mut map = Map::new();
        while !self.take("}") {
            if !map.is_empty() && !self.take(",") {
                return Err(self.expected("`,` or `}`"));
            }
            self.skip_blanks();
            if !self.rest.starts_with('"') {
                return Err(self.expected("a key in double quotes"));
            }
            let key = self.value(level)?;
            if !self.take(":") {
                return Err(self.expected("`:`"));
            }
            if let Some((earlier, _)) = map.find(&key) {
                let earlier = earlier.position();
                self.remarks.push(Remark::RepeatedKey { key: key.clone(), earlier });
            }
            map.insert(key, self.value(level)?);
        }
        Ok(map.into())
    }

    fn scalar(&mut self) -> Result<Value, Diagnostic> {
        let rest = self.rest;
        let (length, wanted) = if rest.starts_with('"') {
            (string_length(rest), "a string that ends on its line, with valid escapes")
        } else {
            let ends = |found: char| !found.is_ascii_alphanumeric() && !"+-.".contains(found);
            (rest.find(ends).unwrap_or(rest.len()), "a value")
        };
        let typed = &rest[..length];
        let json: serde_json::Value =
            serde_json::from_str(typed).map_err(|_| self.expected(wanted))?;
        self.advance(length);
        // As in YAML, an integer past 64 bits is text, which keeps every digit.
        let is_integer = json.is_number() && !typed.contains(['.', 'e', 'E']);
        Ok(match typed.parse::<i64>() {
            Ok(number) => number.into(),
            Err(_) if is_integer => typed.into(),
            // serde_json may be off in a float's last digit.
            Err(_) => typed.parse::<f64>().map_or_else(|_| Value::from(&json), Value::from),
        })
    }
}

/// The length of the string that `text` starts with, with both its quotes.
fn string_length(text: &str) -> usize {
    let mut escaped = false;
    for (index, byte) in text.bytes().enumerate().skip(1) {
        if byte == b'"' && !escaped {
            return index + 1;
        }
        escaped = byte == b'\\' && !escaped;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{any_value, check};
    use crate::value::Secrets;

    #[test]
    fn any_json_reads_as_it_was_written() {
        check(500, any_value(), |value| {
            let json = value.to_json(Secrets::Show);
            let root = read(&format!("{json:#}"), FileName::new("a.json")).unwrap().root;
            assert_eq!(root, Value::from(&json));
        });
    }

    #[test]
    fn an_error_has_its_place_and_cause() {
        let error = read("{\n  \"é\": [1,]}", FileName::new("a.json")).err().unwrap().to_string();
        assert!(error.contains("a.json:2:11") && error.contains("no comma after"), "{error}");
    }
}
