//! Permission bits, written in octal or as chmod's symbols.

use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::scalars::QUOTE_IT;
use super::{Attribute, Input, Rejected};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mode {
    Octal(u32),
    /// Clauses such as `u=rw,go-w`, known to be well formed.
    Symbolic(Arc<str>),
}

impl Mode {
    /// The bits that a file with the bits `current` should have.
    pub fn resolve(&self, current: u32, is_directory: bool) -> u32 {
        match self {
            Self::Octal(bits) => *bits,
            Self::Symbolic(text) => apply_clauses(text, current, is_directory).unwrap_or(current),
        }
    }
}

fn apply_clauses(text: &str, mut bits: u32, is_directory: bool) -> Option<u32> {
    for clause in text.split(',') {
        let (who, actions) = clause.split_at(clause.find(['+', '-', '='])?);
        let mut reach = if who.is_empty() { 0o7777 } else { 0 };
        for letter in who.chars() {
            reach |= match letter {
                'u' => 0o4700,
                'g' => 0o2070,
                'o' => 0o1007,
                'a' => 0o7777,
                _ => return None,
            };
        }
        let searchable = is_directory || bits & 0o111 != 0;
        let mut adding = true;
        for letter in actions.chars() {
            let named = match letter {
                '+' | '-' | '=' => {
                    adding = letter != '-';
                    bits &= if letter == '=' { !reach } else { 0o7777 };
                    0
                }
                'r' => 0o444,
                'w' => 0o222,
                'x' => 0o111,
                'X' if searchable => 0o111,
                'X' => 0,
                's' => 0o6000,
                't' => 0o1000,
                _ => return None,
            };
            bits = if adding { bits | (named & reach) } else { bits & !(named & reach) };
        }
    }
    Some(bits)
}

impl Attribute for Mode {
    fn expected() -> String {
        "a mode such as `0644` or `u=rw,go=r`".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let text = match input {
            Input::Text(text) => text,
            Input::Int(_) | Input::Float(_) => return Err(Rejected::hint(QUOTE_IT)),
            _ => return Err(Rejected::default()),
        };
        let octal = (3..=5).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_digit());
        let mode = if octal {
            u32::from_str_radix(text, 8).ok().filter(|bits| *bits <= 0o7777).map(Self::Octal)
        } else {
            apply_clauses(text, 0, false).map(|_| Self::Symbolic(text.clone()))
        };
        mode.ok_or_else(Rejected::default)
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Octal(bits) => write!(f, "{bits:04o}"),
            Self::Symbolic(text) => f.write_str(text),
        }
    }
}

impl Serialize for Mode {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            // Nearly every file has a mode, and formatting is slow.
            Self::Octal(bits) => {
                let digits = [9, 6, 3, 0].map(|shift| b'0' + (bits >> shift & 7) as u8);
                serializer.serialize_str(str::from_utf8(&digits).unwrap_or_default())
            }
            Self::Symbolic(text) => serializer.serialize_str(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_resolve_as_chmod_does() {
        for (text, current, is_directory, wanted) in [
            ("644", 0, false, 0o644),
            ("4755", 0, false, 0o4755),
            ("u=rw,go=r", 0o777, false, 0o644),
            ("go-w", 0o666, false, 0o644),
            ("a+X", 0o644, false, 0o644),
            ("a+X", 0o644, true, 0o755),
            ("u=rwX", 0o755, false, 0o755),
            ("u+s-w,o=", 0o755, false, 0o4550),
        ] {
            let mode = Mode::parse(&text.into()).unwrap();
            assert_eq!(mode.resolve(current, is_directory), wanted, "{text}");
        }
    }

    #[test]
    fn a_mode_is_never_taken_from_a_number() {
        assert_eq!(Mode::parse(&Input::Int(420)), Err(Rejected::hint(QUOTE_IT)));
        for text in ["", "64", "0888", "17777", "rw", "z+r", "u+q"] {
            assert!(Mode::parse(&text.into()).is_err(), "{text}");
        }
    }
}
