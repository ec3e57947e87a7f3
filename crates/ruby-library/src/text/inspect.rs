//! Text in double quotes, as `inspect` writes it.

use std::fmt::Write as _;

use crate::unicode;

pub fn inspect(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    inspect_into(text, &mut quoted);
    quoted
}

pub(crate) fn inspect_into(text: &str, output: &mut String) {
    quote(text.chars(), output, |character, output| match u32::from(character) {
        _ if unicode::is_printable(character) => output.push(character),
        code @ ..=0xffff => _ = write!(output, "\\u{code:04X}"),
        code => _ = write!(output, "\\u{{{code:X}}}"),
    });
}

/// `inspect` of a string whose encoding is binary.
pub fn inspect_bytes(bytes: &[u8]) -> String {
    let mut quoted = String::new();
    quote(bytes.iter().copied().map(char::from), &mut quoted, |byte, output| {
        _ = write!(output, "\\x{:02X}", u32::from(byte));
    });
    quoted
}

/// `write_other` writes each character that is neither printable ASCII nor has a short escape.
fn quote(
    characters: impl Iterator<Item = char>,
    output: &mut String,
    write_other: impl Fn(char, &mut String),
) {
    output.push('"');
    let mut characters = characters.peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' | '\\' => output.extend(['\\', character]),
            '#' if matches!(characters.peek(), Some('{' | '$' | '@')) => output.push_str("\\#"),
            ' '..='~' => output.push(character),
            '\x07'..='\r' => output.extend(['\\', b"abtnvfr"[character as usize - 7].into()]),
            '\x1b' => output.push_str("\\e"),
            _ => write_other(character, output),
        }
    }
    output.push('"');
}
