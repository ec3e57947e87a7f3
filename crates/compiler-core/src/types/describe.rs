//! A type in words, to complete "must be …".

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use super::{Size, Type};

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let infinite = f64::NEG_INFINITY..=f64::INFINITY;
        match self {
            Self::Any => f.write_str("anything"),
            Self::Undef => f.write_str("null"),
            Self::Boolean => f.write_str("a boolean"),
            Self::Scalar => f.write_str("a string, a number or a boolean"),
            Self::String(size) => write!(f, "a string{}", sized(size, "character")),
            Self::Integer(range) => write!(f, "an integer{}", bounds(range, i64::MIN..=i64::MAX)),
            Self::Float(range) => write!(f, "a float{}", bounds(range, infinite)),
            Self::Numeric(range) => write!(f, "a number{}", bounds(range, infinite)),
            Self::Enum(words) => f.write_str(&either(words.iter().map(|word| format!("`{word}`")))),
            Self::Pattern(patterns) => {
                let patterns = patterns.iter().map(|pattern| format!("/{}/", pattern.as_str()));
                write!(f, "a string that matches {}", either(patterns))
            }
            Self::Path => f.write_str("an absolute path"),
            Self::Ip => f.write_str("an IP address"),
            Self::Host => f.write_str("a host name or an IP address"),
            Self::Array(_, size) | Self::Tuple(_, size) => {
                write!(f, "a list{}", sized(size, "item"))
            }
            Self::Hash(_, _, size) => write!(f, "a hash{}", sized(size, "key")),
            Self::Struct { .. } => f.write_str("a hash"),
            Self::NotUndef(inner) if matches!(**inner, Self::Any) => f.write_str("given"),
            Self::Optional(inner) | Self::NotUndef(inner) | Self::Sensitive(inner) => inner.fmt(f),
            Self::Variant(choices) => f.write_str(&either(choices.iter().map(Self::to_string))),
        }
    }
}

fn either(choices: impl Iterator<Item = String>) -> String {
    let choices: Vec<String> = choices.collect();
    match choices.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => choices.concat(),
    }
}

fn bounds<T: PartialEq + Display>(range: &RangeInclusive<T>, all: RangeInclusive<T>) -> String {
    match (range.start() == all.start(), range.end() == all.end()) {
        (true, true) => String::new(),
        (true, false) => format!(" of at most {}", range.end()),
        (false, true) => format!(" of at least {}", range.start()),
        (false, false) => format!(" from {} to {}", range.start(), range.end()),
    }
}

fn sized(size: &Size, unit: &str) -> String {
    let count = |count: i64| format!("{count} {unit}{}", if count == 1 { "" } else { "s" });
    match (*size.start(), *size.end()) {
        (0, i64::MAX) => String::new(),
        (least, i64::MAX) => format!(" of at least {}", count(least)),
        (least, most) if least == most => format!(" of {}", count(most)),
        (0, most) => format!(" of at most {}", count(most)),
        (least, most) => format!(" of {least} to {}", count(most)),
    }
}
