//! The syntax of interpolation: text with `%{…}` in it.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Piece<'a> {
    Text(&'a str),
    /// An empty token such as `%{}`, which stands for nothing.
    Empty,
    Variable(&'a str),
    Call {
        function: &'a str,
        argument: &'a str,
    },
}

pub(crate) const FUNCTIONS: [&str; 5] = ["lookup", "hiera", "alias", "literal", "scope"];

/// A token ends at the first `}`, and a `%{` without one is text.
pub(crate) fn pieces(mut text: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let start = text.as_bytes().windows(2).position(|pair| pair == b"%{");
        let token = start.and_then(|start| Some((start, text[start..].find('}')?)));
        let (piece, length) = match token {
            Some((0, end)) => (expression(text[2..end].trim_ascii()), end + 1),
            Some((start, _)) => (Piece::Text(&text[..start]), start),
            None => (Piece::Text(text), text.len()),
        };
        text = &text[length..];
        Some(piece)
    })
}

fn expression(text: &str) -> Piece<'_> {
    match text {
        "" | "::" | "\"\"" | "''" | "\"::\"" | "'::'" => Piece::Empty,
        _ => call(text).unwrap_or(Piece::Variable(text)),
    }
}

fn call(text: &str) -> Option<Piece<'_>> {
    let (function, quoted) = text.strip_suffix(')')?.split_once('(')?;
    let quote = quoted.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let argument = quoted[1..].strip_suffix(quote)?;
    let is_word = function.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_word || function.is_empty() || argument.is_empty() || argument.contains(quote) {
        return None;
    }
    Some(Piece::Call { function, argument })
}
