//! Values as Ruby's `to_s`, `inspect` and `join` print them.
//!
//! A value that shares its parts can print far longer than it is. So printing stops once the
//! compile has passed a limit, and the compile then fails at its next check.

use std::fmt::Write as _;

pub use cm_value::float_text;
use cm_value::{Kind, Secrets, Value};

use crate::error::Result;
use crate::limits::{self, Steps};
use crate::symbol::Symbol;
use crate::text;

/// The limits are checked at once before a text of more bytes than this.
const LONG_TEXT: usize = 4096;

/// `to_s`. Bytes that are not UTF-8 print as Base64, like Puppet's `Binary`.
pub fn to_text(value: &Value) -> String {
    print(|printer| printer.text(value))
}

pub fn inspect(value: &Value) -> String {
    print(|printer| printer.inspect(value))
}

/// `Array#join`, which also joins the lists inside.
pub fn join(items: &[Value], separator: &str) -> String {
    print(|printer| printer.join(items, separator))
}

fn print(work: impl FnOnce(&mut Printer) -> Result<()>) -> String {
    let mut printer = Printer::default();
    work(&mut printer).map(|()| printer.output).unwrap_or_default()
}

#[derive(Default)]
struct Printer {
    output: String,
    steps: Steps,
}

impl Printer {
    fn step(&mut self, value: &Value) -> Result<()> {
        match value.as_str() {
            Some(text) if text.len() > LONG_TEXT => limits::check(),
            _ => self.steps.take(),
        }
    }

    fn text(&mut self, value: &Value) -> Result<()> {
        match value.kind() {
            Kind::Null => {}
            Kind::Str(text) => self.output.push_str(text),
            Kind::Binary(_) => self.output.push_str(&value.to_text(Secrets::Show)),
            Kind::Rich(rich) => self.output.push_str(&rich.text(Secrets::Show)),
            _ => self.inspect(value)?,
        }
        Ok(())
    }

    fn join(&mut self, items: &[Value], separator: &str) -> Result<()> {
        for (index, item) in items.iter().enumerate() {
            self.step(item)?;
            if index > 0 {
                if separator.len() > LONG_TEXT {
                    limits::check()?;
                }
                self.output.push_str(separator);
            }
            match item.as_array() {
                Some(inner) => self.join(inner, separator)?,
                None => self.text(item)?,
            }
        }
        Ok(())
    }

    fn inspect(&mut self, value: &Value) -> Result<()> {
        self.step(value)?;
        match value.kind() {
            Kind::Null => self.output.push_str("nil"),
            Kind::Bool(flag) => self.output.push_str(if *flag { "true" } else { "false" }),
            Kind::Int(number) => _ = write!(self.output, "{number}"),
            Kind::Float(number) => self.output.push_str(&float_text(*number)),
            Kind::Str(text) => text::inspect_into(text, &mut self.output),
            Kind::Binary(bytes) => self.output.push_str(&text::inspect_bytes(bytes)),
            Kind::Array(items) => {
                self.output.push('[');
                for (index, item) in items.iter().enumerate() {
                    self.output.push_str(if index > 0 { ", " } else { "" });
                    self.inspect(item)?;
                }
                self.output.push(']');
            }
            Kind::Hash(map) => {
                self.output.push('{');
                for (index, (key, item)) in map.iter().enumerate() {
                    self.output.push_str(if index > 0 { ", " } else { "" });
                    self.inspect(key)?;
                    self.output.push_str("=>");
                    self.inspect(item)?;
                }
                self.output.push('}');
            }
            Kind::Rich(rich) => self.output.push_str(&match value.as_rich::<Symbol>() {
                Some(symbol) => symbol.inspect(),
                None => rich.text(Secrets::Show),
            }),
        }
        Ok(())
    }
}
