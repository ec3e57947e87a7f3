//! The classes of characters that the language is described in.

/// A tab, or any of Unicode's spaces.
pub(crate) fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\u{a0}' | '\u{1680}' | '\u{202f}' | '\u{205f}' | '\u{3000}')
        || ('\u{2000}'..='\u{200a}').contains(&c)
}

/// An ASCII letter, a digit or `_`.
pub(crate) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Splits `text` after the ASCII characters at its start that pass `test`.
pub(crate) fn split_run(text: &str, test: impl Fn(u8) -> bool) -> (&str, &str) {
    let length = text.bytes().take_while(|&byte| test(byte)).count();
    text.split_at_checked(length).unwrap_or(("", text))
}

/// Returns what follows the digits at the start of `text`, if there are any.
pub(crate) fn skip_digits(text: &str) -> Option<&str> {
    let (digits, rest) = split_run(text, |byte| byte.is_ascii_digit());
    if digits.is_empty() { None } else { Some(rest) }
}
