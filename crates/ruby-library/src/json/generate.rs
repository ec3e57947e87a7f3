//! `to_json`, `JSON.generate` and `JSON.pretty_generate`.

use std::fmt::Write as _;

use cm_value::{Kind, Value};

use crate::error::{Error, Result};
use crate::limits::{self, Steps};
use crate::value;

/// The gem's options. Text that is not given is empty for [`generate`], and has its usual value for
/// [`pretty`].
#[derive(Debug, Clone)]
pub struct Options {
    pub indent: Option<String>,
    /// The text after the colon of a key.
    pub space: Option<String>,
    /// The text before the colon of a key.
    pub space_before: Option<String>,
    pub object_nl: Option<String>,
    pub array_nl: Option<String>,
    pub allow_nan: bool,
    pub ascii_only: bool,
    pub escape_slash: bool,
    /// How deep lists and hashes may nest. 0 means no limit.
    pub max_nesting: i64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            indent: None,
            space: None,
            space_before: None,
            object_nl: None,
            array_nl: None,
            allow_nan: false,
            ascii_only: false,
            escape_slash: false,
            max_nesting: 100,
        }
    }
}

/// Keys and rich values are written as their `to_s`.
pub fn generate(value: &Value, options: &Options) -> Result<String> {
    write(value, options, "", "", None)
}

pub fn pretty(value: &Value, options: &Options) -> Result<String> {
    write(value, options, "  ", " ", Some("\n"))
}

fn write(
    value: &Value,
    options: &Options,
    indent: &str,
    space: &str,
    newline: Option<&str>,
) -> Result<String> {
    let mut writer = Writer {
        options,
        indent: options.indent.as_deref().unwrap_or(indent),
        colon: [
            options.space_before.as_deref().unwrap_or(""),
            ":",
            options.space.as_deref().unwrap_or(space),
        ]
        .concat(),
        object_newline: options.object_nl.as_deref().or(newline),
        array_newline: options.array_nl.as_deref().or(newline),
        output: String::new(),
        steps: Steps::default(),
    };
    writer.value(value, 0)?;
    Ok(writer.output)
}

struct Writer<'a> {
    options: &'a Options,
    indent: &'a str,
    colon: String,
    object_newline: Option<&'a str>,
    array_newline: Option<&'a str>,
    output: String,
    steps: Steps,
}

impl Writer<'_> {
    fn put(&mut self, text: &str) -> Result<()> {
        limits::append(&mut self.output, text)
    }

    /// Without a newline, not even an empty one, the gem does not indent the bracket.
    fn close(&mut self, newline: Option<&str>, depth: u8, bracket: &str) -> Result<()> {
        self.start_line(newline, if newline.is_some() { depth } else { 0 })?;
        self.put(bracket)
    }

    fn start_line(&mut self, newline: Option<&str>, depth: u8) -> Result<()> {
        self.put(newline.unwrap_or(""))?;
        (0..depth).try_for_each(|_| self.put(self.indent))
    }

    /// The depth inside a list or hash that starts at `depth`.
    fn inside(&self, depth: u8) -> Result<u8> {
        if self.options.max_nesting != 0 && i64::from(depth) >= self.options.max_nesting {
            return Err(Error::new(
                "JSON::NestingError",
                "lists and hashes nest too deep for JSON",
            ));
        }
        depth.checked_add(1).ok_or_else(|| Error::limit("lists and hashes nest more than 255 deep"))
    }

    fn value(&mut self, value: &Value, depth: u8) -> Result<()> {
        self.steps.take()?;
        match value.kind() {
            Kind::Null => self.put("null"),
            Kind::Float(number) if number.is_finite() || self.options.allow_nan => {
                self.put(&value::float_text(*number))
            }
            Kind::Float(_) => {
                Err(Error::new("JSON::GeneratorError", "JSON has no NaN or Infinity"))
            }
            Kind::Bool(_) | Kind::Int(_) => self.put(&value::to_text(value)),
            Kind::Str(_) | Kind::Binary(_) | Kind::Rich(_) => self.as_string(value),
            Kind::Array(items) => {
                let inside = self.inside(depth)?;
                self.put("[")?;
                self.start_line(self.array_newline, 0)?;
                for (index, item) in items.iter().enumerate() {
                    self.put(if index > 0 { "," } else { "" })?;
                    self.start_line(self.array_newline.filter(|_| index > 0), inside)?;
                    self.value(item, inside)?;
                }
                self.close(self.array_newline, depth, "]")
            }
            Kind::Hash(map) => {
                let inside = self.inside(depth)?;
                self.put("{")?;
                for (index, (key, item)) in map.iter().enumerate() {
                    self.put(if index > 0 { "," } else { "" })?;
                    self.start_line(self.object_newline, inside)?;
                    self.as_string(key)?;
                    limits::append(&mut self.output, &self.colon)?;
                    self.value(item, inside)?;
                }
                self.close(self.object_newline, depth, "}")
            }
        }
    }

    fn as_string(&mut self, value: &Value) -> Result<()> {
        match value.kind() {
            Kind::Str(text) => self.string(text),
            Kind::Binary(_) => Err(Error::unsupported("bytes that are not UTF-8 in JSON")),
            _ => self.string(&value::to_text(value)),
        }
    }

    fn string(&mut self, mut rest: &str) -> Result<()> {
        let Options { ascii_only, escape_slash, .. } = *self.options;
        let is_escaped = |character: char| match character {
            '\0'..' ' | '"' | '\\' => true,
            '/' => escape_slash,
            _ => ascii_only && !character.is_ascii(),
        };
        self.put("\"")?;
        while let Some((at, character)) = rest.char_indices().find(|(_, it)| is_escaped(*it)) {
            self.steps.take()?;
            self.put(&rest[..at])?;
            rest = &rest[at + character.len_utf8()..];
            match character {
                '"' | '\\' | '/' => self.output.extend(['\\', character]),
                '\x08'..='\n' | '\x0c' | '\r' => {
                    self.output.extend(['\\', b"btn.fr"[character as usize - 8].into()]);
                }
                _ => {
                    for unit in character.encode_utf16(&mut [0; 2]) {
                        _ = write!(self.output, "\\u{unit:04x}");
                    }
                }
            }
        }
        self.put(rest)?;
        self.put("\"")
    }
}
