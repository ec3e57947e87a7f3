//! Names, bare words, variables and numbers.

use super::{Lexed, Lexer, fail};
use crate::characters::{is_word, split_run};
use crate::number::Numeral;
use crate::token::Kind;

impl Lexer<'_> {
    /// Reads a name or a type's name that starts with `::`.
    pub(super) fn absolute_name(&mut self) -> Lexed {
        if self.after(self.offset + 2).starts_with(|c: char| c.is_ascii_uppercase()) {
            self.type_name()
        } else {
            self.word()
        }
    }

    pub(super) fn word(&mut self) -> Lexed {
        let mut is_name = true;
        let length = qualified_length(self.rest(), |text| {
            if !text.starts_with(|c: char| c.is_ascii_lowercase() || c == '_') {
                return 0;
            }
            let (run, _) = split_run(text, |byte| is_word(byte) || byte == b'-');
            let segment = run.trim_end_matches('-');
            is_name &= !segment.starts_with('_') && !segment.contains('-');
            segment.len()
        });
        if length == 0 {
            let hint = "each part of a name starts with a letter, as in `apache::mod`";
            return fail(self.offset, "expected a name after `::`", hint);
        }
        let word = self.between(self.offset, self.offset + length);
        self.take(if is_name { Kind::of_name(word) } else { Kind::BareString }, length);
        Ok(())
    }

    pub(super) fn type_name(&mut self) -> Lexed {
        let length = qualified_length(self.rest(), |text| {
            if text.starts_with(|c: char| c.is_ascii_uppercase()) { word_length(text) } else { 0 }
        });
        if self.after(self.offset + length).starts_with("::") {
            let message = "each part of a type's name must start with a capital letter";
            return fail(self.offset, message, "write it like `Apache::Vhost`");
        }
        self.take(Kind::TypeName, length);
        Ok(())
    }

    /// Reads a `$` and the name after it. The parser judges that name, which may be empty.
    pub(super) fn variable(&mut self) {
        let start = self.offset;
        self.offset += 1 + variable_length(self.after(start + 1));
        self.push(Kind::Variable, start, self.between(start + 1, self.offset));
    }

    pub(super) fn number(&mut self) -> Lexed {
        let text = self.rest();
        let ends_word = |rest: &str| !rest.bytes().next().is_some_and(is_word);
        let Some((numeral, rest)) = Numeral::split(text).filter(|(_, rest)| ends_word(rest)) else {
            let hint = "put quotes around a word that starts with a digit";
            return fail(self.offset, "this is not a valid number", hint);
        };
        let is_bad_octal = match numeral {
            Numeral::Hexadecimal(_) => false,
            Numeral::Integer(digits) => digits.starts_with('0') && digits.contains(['8', '9']),
            Numeral::Float { text, .. } => text.starts_with('0') && !text.starts_with("0."),
        };
        if is_bad_octal {
            let message = "a number that starts with `0` is octal, and has only the digits 0 to 7";
            return fail(self.offset, message, "remove the `0`, or put quotes around the number");
        }
        self.take(Kind::Number, text.len() - rest.len());
        Ok(())
    }
}

/// The length of the variable's name at the start of `text`.
pub(super) fn variable_length(text: &str) -> usize {
    qualified_length(text, word_length)
}

fn word_length(text: &str) -> usize {
    split_run(text, is_word).0.len()
}

/// The length of the segments at the start of `text` that `::` joins, with any `::` before them.
fn qualified_length(text: &str, mut segment_length: impl FnMut(&str) -> usize) -> usize {
    let mut length = segment_length(text);
    while let Some(next) = text.get(length..).and_then(|rest| rest.strip_prefix("::")) {
        match segment_length(next) {
            0 => break,
            more => length += 2 + more,
        }
    }
    length
}
