//! Ruby's `Shellwords`: words as a Bourne shell reads them.

use crate::error::{Error, Result};
use crate::limits;
use crate::text::is_space;

pub fn escape(word: &str) -> String {
    if word.is_empty() {
        return "''".to_owned();
    }
    let mut escaped = String::with_capacity(word.len());
    for character in word.chars() {
        match character {
            // A backslash before a newline would continue the line.
            '\n' => escaped.push_str("'\n'"),
            '_' | '-' | '.' | ',' | ':' | '+' | '/' | '@' => escaped.push(character),
            _ if character.is_ascii_alphanumeric() => escaped.push(character),
            _ => escaped.extend(['\\', character]),
        }
    }
    escaped
}

pub fn join<S: AsRef<str>>(words: &[S]) -> String {
    words.iter().map(|word| escape(word.as_ref())).collect::<Vec<_>>().join(" ")
}

pub fn split(line: &str) -> Result<Vec<String>> {
    let unmatched = || Error::argument("a quote in the command line is not closed");
    let mut words = Vec::new();
    let mut rest = line.chars().peekable();
    loop {
        while rest.next_if(|next| is_space(*next)).is_some() {}
        if rest.peek().is_none() {
            return Ok(words);
        }
        let mut word = String::new();
        while let Some(character) = rest.next_if(|next| !is_space(*next)) {
            match character {
                // Unlike a shell, Ruby keeps both a backslash and the newline after it.
                '\\' if rest.next_if_eq(&'\n').is_some() => word.push_str("\\\n"),
                '\\' => word.push(rest.next().unwrap_or('\\')),
                '\'' | '"' => loop {
                    match rest.next().ok_or_else(unmatched)? {
                        closer if closer == character => break,
                        '\\' if character == '"' => {
                            word.push(rest.next_if(|it| "$`\"\\\n".contains(*it)).unwrap_or('\\'));
                        }
                        inside => word.push(inside),
                    }
                },
                _ => word.push(character),
            }
        }
        limits::push(&mut words, word)?;
    }
}
