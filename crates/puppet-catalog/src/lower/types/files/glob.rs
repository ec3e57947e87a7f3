//! Turns a pattern of `ignore`, which Puppet gives to Ruby's `File.fnmatch?`, into a regular expression.

use std::fmt::Write;

enum Token {
    AnyText,
    AnyCharacter,
    /// The inside of a character class, as a regular expression has it.
    Class(String),
    Literal(char),
}

pub fn to_regex(glob: &str) -> String {
    format!("(?s)^{}$", at_start(&tokens(glob), true))
}

fn tokens(glob: &str) -> Vec<Token> {
    let (mut tokens, mut rest) = (Vec::new(), glob.chars());
    while let Some(letter) = rest.next() {
        tokens.push(match letter {
            '*' if matches!(tokens.last(), Some(Token::AnyText)) => continue,
            '*' => Token::AnyText,
            '?' => Token::AnyCharacter,
            '[' => Token::Class(class(&mut rest).unwrap_or_else(|| NOTHING.into())),
            '\\' => Token::Literal(rest.next().unwrap_or(letter)),
            _ => Token::Literal(letter),
        });
    }
    tokens
}

/// The inside of a class that has no member.
const NOTHING: &str = "a&&b";

/// Gives `None` for a class that is empty or has no end, which matches nothing.
fn class(rest: &mut std::str::Chars) -> Option<String> {
    let mut class = String::new();
    if rest.as_str().starts_with(['!', '^']) {
        rest.next();
        class.push('^');
    }
    let start = class.len();
    loop {
        match rest.next()? {
            ']' => return if class.len() > start { Some(class) } else { None },
            '-' if class.ends_with('}') && !rest.as_str().starts_with(']') => class.push('-'),
            '\\' => push_code(&mut class, rest.next()?),
            letter => push_code(&mut class, letter),
        }
    }
}

fn push_code(regex: &mut String, letter: char) {
    write!(regex, "\\x{{{:x}}}", u32::from(letter)).ok();
}

/// No wildcard matches the dot that a name starts with. Only `is_first` may the pattern spell it out.
fn at_start(tokens: &[Token], is_first: bool) -> String {
    let Some((first, rest)) = tokens.split_first() else { return String::new() };
    let later = anywhere(rest);
    match first {
        Token::AnyText => format!("(?:[^.].*{later}|{})", at_start(rest, false)),
        Token::AnyCharacter => format!("[^.]{later}"),
        Token::Class(class) => format!("[[{class}]--.]{later}"),
        Token::Literal('.') if !is_first => format!("[{NOTHING}]"),
        Token::Literal(_) => anywhere(tokens),
    }
}

fn anywhere(tokens: &[Token]) -> String {
    let mut regex = String::new();
    for token in tokens {
        match token {
            Token::AnyText => regex.push_str(".*"),
            Token::AnyCharacter => regex.push('.'),
            Token::Class(class) => regex.extend(["[", class, "]"]),
            Token::Literal(letter) if letter.is_alphanumeric() => regex.push(*letter),
            Token::Literal('.') => regex.push_str("\\."),
            Token::Literal(letter) => push_code(&mut regex, *letter),
        }
    }
    regex
}
