//! Writes block-style YAML that reads back the same, under YAML 1.1 and 1.2 alike.

use std::fmt::Write;

use super::scalar::resolve;
use crate::value::{Kind, REDACTED, Secrets, Value, float_text};

/// YAML needs a `?` before a key of more than 1024 characters.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// Writes one document without a `---`, ending in a newline.
pub fn to_yaml(value: &Value, secrets: Secrets) -> String {
    let mut writer = Writer { out: String::new(), secrets };
    writer.block(value, 0);
    writer.out
}

struct Writer {
    out: String,
    secrets: Secrets,
}

impl Writer {
    /// Writes from the current column, with any further lines at `indent`.
    fn block(&mut self, value: &Value, indent: usize) {
        match value.kind() {
            Kind::Array(items) if self.is_nested(value) => {
                for (index, item) in items.iter().enumerate() {
                    self.indent(if index == 0 { 0 } else { indent });
                    self.out.push_str("- ");
                    self.block(item, indent + 2);
                }
            }
            Kind::Hash(map) if self.is_nested(value) => {
                for (index, (key, item)) in map.iter().enumerate() {
                    self.indent(if index == 0 { 0 } else { indent });
                    self.entry(key, item, indent);
                }
            }
            Kind::Str(text) if !value.is_hidden(self.secrets) && fits_literal_block(text) => {
                self.out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
                for line in text.lines() {
                    self.indent(if line.is_empty() { 0 } else { indent.max(2) });
                    self.out.extend([line, "\n"]);
                }
            }
            _ => self.out.extend([&self.one_line(value), "\n"]),
        }
    }

    fn entry(&mut self, key: &Value, item: &Value, indent: usize) {
        let text = self.one_line(key);
        if key.as_str() == Some("<<") {
            self.out.push_str("!!str '<<'");
        } else if self.is_nested(key) || text.len() > LONGEST_SIMPLE_KEY {
            self.out.push_str("? ");
            self.block(key, indent + 2);
            self.indent(indent);
        } else {
            self.out.push_str(&text);
        }
        if self.is_nested(item) {
            self.out.push_str(":\n");
            self.indent(indent + 2);
        } else {
            self.out.push_str(": ");
        }
        self.block(item, indent + 2);
    }

    fn indent(&mut self, width: usize) {
        self.out.extend(std::iter::repeat_n(' ', width));
    }

    fn is_nested(&self, value: &Value) -> bool {
        match value.kind() {
            _ if value.is_hidden(self.secrets) => false,
            Kind::Array(items) => !items.is_empty(),
            Kind::Hash(map) => !map.is_empty(),
            _ => false,
        }
    }

    /// Writes a scalar or an empty container.
    fn one_line(&self, value: &Value) -> String {
        match value.kind() {
            _ if value.is_hidden(self.secrets) => quoted(REDACTED),
            Kind::Null => "null".to_owned(),
            Kind::Bool(flag) => flag.to_string(),
            Kind::Int(number) => number.to_string(),
            Kind::Float(number) => {
                float_text(*number).replace("Infinity", ".inf").replace("NaN", ".nan")
            }
            Kind::Str(text) if fits_plain(text) => text.to_string(),
            Kind::Str(text) => quoted(text),
            Kind::Binary(_) => format!("!!binary {}", value.to_text(self.secrets)),
            Kind::Rich(rich) => quoted(&rich.text(self.secrets)),
            Kind::Array(_) => "[]".to_owned(),
            Kind::Hash(_) => "{}".to_owned(),
        }
    }
}

fn needs_escape(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn fits_plain(text: &str) -> bool {
    let starts_as_word = text.starts_with(|first: char| first.is_alphabetic() || first == '/');
    // No reader takes an address or a version for a number or a time.
    let is_dotted =
        text.starts_with(|first: char| first.is_ascii_digit()) && text.matches('.').count() >= 2;
    (starts_as_word || is_dotted)
        && resolve(text).is_none()
        && !matches!(text, "y" | "Y" | "n" | "N")
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.contains(needs_escape)
}

fn fits_literal_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && text.split('\n').all(|line| !line.ends_with(' ') && !line.contains(needs_escape))
}

fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            _ if needs_escape(character) => {
                let _ = write!(out, "\\u{:04x}", u32::from(character));
            }
            _ => out.push(character),
        }
    }
    out + "\""
}
