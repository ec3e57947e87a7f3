//! A type in words, to complete "must be …".

use std::fmt::Display;

use super::{Bounds, Size, Type};
use crate::text::regexp_literal;

/// An alias whose words would be longer is called by its name.
const LONGEST_WORDS: usize = 100;

/// How many choices a message lists.
const MOST_CHOICES: usize = 12;

/// How many aliases inside each other are put into words.
const DEEPEST_ALIAS: usize = 3;

impl Type {
    pub fn in_words(&self) -> String {
        self.words_within(DEEPEST_ALIAS)
    }

    fn words_within(&self, aliases: usize) -> String {
        let inner = |own: &Self| own.words_within(aliases);
        match self {
            Self::Any | Self::Unit => "anything".to_owned(),
            Self::Undef | Self::Optional(None) => "undef".to_owned(),
            Self::NotUndef(None) => "defined".to_owned(),
            Self::Default => "`default`".to_owned(),
            Self::Boolean(None) => "a boolean".to_owned(),
            Self::Boolean(Some(flag)) => format!("`{flag}`"),
            Self::Numeric => "a number".to_owned(),
            Self::ScalarData => "a string, a number or a boolean".to_owned(),
            Self::Integer(bounds) => format!("an integer{}", range(bounds)),
            Self::Float(bounds) => format!("a float{}", range(bounds)),
            Self::String(size) => format!("a string{}", sized(*size, "character")),
            Self::Literal(word) => format!("`{word}`"),
            Self::Enum(own) if !own.words.is_empty() => {
                either(&own.words, |word| format!("`{word}`"))
            }
            Self::Pattern(patterns) if patterns.is_empty() => "a string".to_owned(),
            Self::Pattern(patterns) => {
                format!("a string that matches {}", either(patterns, |one| regexp_literal(&one.0)))
            }
            Self::Regexp(None) => "a regular expression".to_owned(),
            Self::Type(None) => "a type".to_owned(),
            Self::Iterable(None) => {
                "a list, a hash, a string, a count or a range to iterate over".to_owned()
            }
            Self::Collection(size) => format!("a list or a hash{}", sized(*size, "item")),
            Self::Array(array) => format!("a list{}", sized(array.size, "item")),
            Self::Tuple(tuple) => format!("a list{}", sized(Some(tuple.allowed_size()), "item")),
            Self::Hash(hash) => format!("a hash{}", sized(hash.size, "key")),
            Self::Struct(_) => "a hash".to_owned(),
            Self::Optional(Some(own)) => inner(own),
            Self::NotUndef(Some(own)) if own.allows_undef() => {
                format!("{}, and not undef", inner(own))
            }
            Self::NotUndef(Some(own)) => inner(own),
            Self::Variant(choices) if !choices.is_empty() => either(choices, inner),
            Self::Alias(reference) => {
                let left = aliases.checked_sub(1);
                let words = left.and_then(|left| reference.follow(|own| own.words_within(left)));
                let words = words.filter(|words| words.len() <= LONGEST_WORDS);
                words.unwrap_or_else(|| format!("of the type `{}`", reference.name()))
            }
            Self::Object | Self::Deferred | Self::Error(_) => {
                format!("of the type `{}`", self.name())
            }
            _ => format!("of the type `{self}`"),
        }
    }
}

fn either<T>(choices: &[T], in_words: impl Fn(&T) -> String) -> String {
    let mut listed: Vec<String> = choices.iter().take(MOST_CHOICES).map(in_words).collect();
    listed.dedup();
    if choices.len() > MOST_CHOICES {
        listed.push(format!("one of {} more", choices.len() - MOST_CHOICES));
    }
    match listed.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => listed.concat(),
    }
}

fn range<T: Display + PartialEq>(bounds: &Bounds<T>) -> String {
    match (&bounds.least, &bounds.most) {
        (None, None) => String::new(),
        (None, Some(most)) => format!(" of at most {most}"),
        (Some(least), None) => format!(" of at least {least}"),
        (Some(least), Some(most)) if least == most => format!(" equal to {most}"),
        (Some(least), Some(most)) => format!(" from {least} to {most}"),
    }
}

fn sized(size: Option<Size>, unit: &str) -> String {
    let count = |count: usize| format!("{count} {unit}{}", if count == 1 { "" } else { "s" });
    let Size { least, most } = size.unwrap_or(Size::ANY);
    match (least, most) {
        (0, None) => String::new(),
        (_, None) => format!(" of at least {}", count(least)),
        (_, Some(most)) if least == most => format!(" of {}", count(most)),
        (0, Some(most)) => format!(" of at most {}", count(most)),
        (_, Some(most)) => format!(" of {least} to {}", count(most)),
    }
}
