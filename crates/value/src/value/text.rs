//! Values as text: for interpolation, and for messages.

use std::borrow::Cow;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

use super::{Kind, REDACTED, Secrets, Value};

/// How much of a string a message quotes.
const QUOTED_CHARS: usize = 60;

impl Value {
    /// A scalar as interpolation prints it, secret or not. Null, lists and hashes have no text.
    pub fn scalar_text(&self) -> Option<Cow<'_, str>> {
        match &self.kind {
            Kind::Str(text) => Some(Cow::Borrowed(text)),
            Kind::Bool(flag) => Some(flag.to_string().into()),
            Kind::Int(number) => Some(number.to_string().into()),
            Kind::Float(number) => Some(float_text(*number).into()),
            Kind::Null | Kind::Binary(_) | Kind::Array(_) | Kind::Hash(_) | Kind::Rich(_) => None,
        }
    }

    /// Any value as Puppet puts it into a string: null is empty, and lists and hashes look like
    /// Ruby's.
    pub fn to_text(&self, secrets: Secrets) -> Cow<'_, str> {
        match &self.kind {
            _ if self.is_hidden(secrets) => REDACTED.into(),
            Kind::Array(_) | Kind::Hash(_) => self.inspect(secrets).into(),
            Kind::Binary(bytes) => BASE64_STANDARD.encode(bytes).into(),
            Kind::Rich(rich) => rich.text(secrets).into(),
            _ => self.scalar_text().unwrap_or_default(),
        }
    }

    pub fn is_hidden(&self, secrets: Secrets) -> bool {
        self.is_secret() && secrets == Secrets::Redact
    }

    fn inspect(&self, secrets: Secrets) -> String {
        match &self.kind {
            _ if self.is_hidden(secrets) => REDACTED.to_owned(),
            Kind::Null => "nil".to_owned(),
            Kind::Str(text) => ruby_string(text),
            Kind::Array(items) => {
                let items: Vec<_> = items.iter().map(|item| item.inspect(secrets)).collect();
                format!("[{}]", items.join(", "))
            }
            Kind::Hash(map) => {
                let entry = |(key, item): (&Self, &Self)| {
                    format!("{}=>{}", key.inspect(secrets), item.inspect(secrets))
                };
                format!("{{{}}}", map.iter().map(entry).collect::<Vec<_>>().join(", "))
            }
            _ => self.to_text(secrets).into_owned(),
        }
    }

    /// `null`, `boolean`, `integer`, `float`, `string`, `list` or `hash`.
    pub fn type_name(&self) -> &'static str {
        match &self.kind {
            Kind::Null => "null",
            Kind::Bool(_) => "boolean",
            Kind::Int(_) => "integer",
            Kind::Float(_) => "float",
            Kind::Str(_) => "string",
            Kind::Binary(_) => "binary value",
            Kind::Array(_) => "list",
            Kind::Hash(_) => "hash",
            Kind::Rich(rich) => rich.type_name(),
        }
    }

    /// The kind alone, for a message about a value that may yet become secret: `an integer`.
    pub fn describe_kind(&self) -> String {
        match self.kind {
            Kind::Null => "null".to_owned(),
            Kind::Int(_) => "an integer".to_owned(),
            _ => format!("a {}", self.type_name()),
        }
    }

    /// A hash's key for a message, in backticks. Never shows a secret.
    pub fn describe_key(&self) -> String {
        format!("`{}`", self.to_text(Secrets::Redact))
    }

    /// Describes a value for a message: `the string "four"`, `a list`, `a secret string`. Never shows a secret.
    pub fn describe(&self) -> String {
        match (&self.kind, self.scalar_text()) {
            _ if self.is_secret() => format!("a secret {}", self.type_name()),
            (Kind::Str(text), _) if text.chars().count() > QUOTED_CHARS => {
                format!("the string {:?}...", text.chars().take(QUOTED_CHARS).collect::<String>())
            }
            (Kind::Str(text), _) => format!("the string {text:?}"),
            (_, Some(text)) => format!("the {} {text}", self.type_name()),
            (_, None) => self.describe_kind(),
        }
    }
}

fn ruby_string(text: &str) -> String {
    let mut quoted = String::from('"');
    for (index, character) in text.char_indices() {
        match "\"\\\n\r\t\x0c\x0b\x08\x07\x1b".find(character) {
            Some(escape) => quoted.extend(['\\', char::from(b"\"\\nrtfvbae"[escape])]),
            None if character == '#' && text[index + 1..].starts_with(['{', '$', '@']) => {
                quoted.push_str("\\#");
            }
            None if character.is_control() => quoted += &format!("\\u{:04X}", u32::from(character)),
            None => quoted.push(character),
        }
    }
    quoted + "\""
}

/// A float as Ruby prints it: always with a fraction, and with an exponent when large or tiny.
pub fn float_text(number: f64) -> String {
    if number.is_nan() {
        return "NaN".to_owned();
    }
    if number.is_infinite() {
        return if number > 0.0 { "Infinity" } else { "-Infinity" }.to_owned();
    }
    // Rust changes to an exponent at the same magnitudes, except for whole numbers of 16 digits,
    // and writes `1e16` for `1.0e+16`.
    let is_long_and_whole = (1e15..1e16).contains(&number.abs()) && number.fract() == 0.0;
    let mut shortest =
        if is_long_and_whole { format!("{number:e}") } else { format!("{number:?}") };
    round_tie_to_even(number, &mut shortest);
    let Some((digits, exponent)) = shortest.split_once('e') else { return shortest };
    let fraction = if digits.contains('.') { "" } else { ".0" };
    match exponent.strip_prefix('-') {
        Some(exponent) => format!("{digits}{fraction}e-{exponent:0>2}"),
        None => format!("{digits}{fraction}e+{exponent:0>2}"),
    }
}

/// If two last digits are equally near to a number, Rust takes the higher, and Ruby the even one.
fn round_tie_to_even(number: f64, text: &mut String) {
    let digits = text.split('e').next().unwrap_or_default();
    let Some((_, fraction)) = digits.split_once('.').filter(|_| digits.len() >= 16) else { return };
    let places = fraction.len();
    let even = if digits.len() < text.len() {
        format!("{number:.places$e}")
    } else {
        format!("{number:.places$}")
    };
    if even.parse() == Ok(number) {
        *text = even;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_print_as_in_ruby() {
        let printed = [1.0, 1.1, 1e15, 1e16, 0.0001, 0.00001, -1.5e300].map(float_text);
        let ruby = ["1.0", "1.1", "1.0e+15", "1.0e+16", "0.0001", "1.0e-05", "-1.5e+300"];
        assert_eq!(printed, ruby);
        assert_eq!(float_text(2_654_982_375_017_881.0 / 4.0), "663745593754470.2");
    }
}
