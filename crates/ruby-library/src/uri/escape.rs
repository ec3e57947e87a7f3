//! Percent-encoding, in which each of Ruby's methods spares other characters, and HTML's entities.

use std::fmt::Write as _;

use crate::error::{Error, Result};

/// Writes each byte as `%XX`, except ASCII letters, digits and the characters of `spared`.
pub fn percent_encode(bytes: &[u8], spared: &str) -> String {
    let mut output = String::with_capacity(bytes.len());
    for &byte in bytes {
        if byte.is_ascii_alphanumeric() || byte.is_ascii() && spared.as_bytes().contains(&byte) {
            output.push(byte.into());
        } else {
            _ = write!(output, "%{byte:02X}");
        }
    }
    output
}

/// `URI::DEFAULT_PARSER.escape`.
pub fn escape(text: &str) -> String {
    percent_encode(text.as_bytes(), "-_.!~*'();/?:@&=+$,[]")
}

pub fn encode_www_form_component(text: &str) -> String {
    percent_encode(text.as_bytes(), "*-._ ").replace(' ', "+")
}

/// `CGI.escape`.
pub fn cgi_escape(text: &str) -> String {
    percent_encode(text.as_bytes(), "-._~ ").replace(' ', "+")
}

/// `ERB::Util.url_encode`.
pub fn url_encode(text: &str) -> String {
    percent_encode(text.as_bytes(), "-._~")
}

/// `ERB::Util.html_escape` and `CGI.escapeHTML`.
pub fn html_escape(text: &str) -> String {
    let mut output = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => output.push_str("&amp;"),
            '<' => output.push_str("&lt;"),
            '>' => output.push_str("&gt;"),
            '"' => output.push_str("&quot;"),
            '\'' => output.push_str("&#39;"),
            _ => output.push(character),
        }
    }
    output
}

/// The byte that the two digits at the start of `after_percent` stand for.
pub(super) fn escaped_byte(after_percent: &str) -> Option<u8> {
    let mut byte = [0];
    hex::decode_to_slice(after_percent.get(..2)?, &mut byte).ok().map(|()| byte[0])
}

pub(super) fn has_only_whole_escapes(text: &str) -> bool {
    text.split('%').skip(1).all(|after| escaped_byte(after).is_some())
}

/// `URI::DEFAULT_PARSER.unescape`. A `%` without two digits stays.
pub fn unescape(text: &str) -> Result<String> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (first, digits) = escaped_byte(piece).map_or((b'%', 0), |byte| (byte, 2));
        bytes.push(first);
        bytes.extend(&piece.as_bytes()[digits..]);
    }
    String::from_utf8(bytes).map_err(|_| Error::unsupported("escapes for bytes that are not UTF-8"))
}

/// `CGI.unescape`.
pub fn cgi_unescape(text: &str) -> Result<String> {
    // Ruby stops decoding at a `%` that is too near the end for an escape.
    let (decoded, kept) = text.strip_suffix("%+").map_or((text, ""), |start| (start, "%+"));
    Ok(unescape(&decoded.replace('+', " "))? + kept)
}

pub fn decode_www_form_component(text: &str) -> Result<String> {
    if !has_only_whole_escapes(text) {
        return Err(Error::argument("a `%` is not followed by two hexadecimal digits"));
    }
    cgi_unescape(text)
}
