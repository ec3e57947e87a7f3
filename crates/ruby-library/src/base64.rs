//! Ruby's `Base64`.

use base64::Engine as _;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, BASE64_URL_SAFE_NO_PAD};

use crate::error::{Error, Result};

const BYTES_PER_LINE: usize = 45;

/// Writes lines of 60 characters, each with a newline.
pub fn encode64(bytes: &[u8]) -> String {
    bytes.chunks(BYTES_PER_LINE).map(|line| BASE64_STANDARD.encode(line) + "\n").collect()
}

pub fn strict_encode64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

pub fn urlsafe_encode64(bytes: &[u8], has_padding: bool) -> String {
    if has_padding { BASE64_URL_SAFE } else { BASE64_URL_SAFE_NO_PAD }.encode(bytes)
}

/// Skips all that is not a digit of Base64, and ends at the first `=` that could be padding.
pub fn decode64(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len() / 4 * 3);
    let (mut bits, mut digits) = (0_u32, 0_usize);
    for character in text.bytes() {
        let digit = match character {
            b'A'..=b'Z' => character - b'A',
            b'a'..=b'z' => character - b'a' + 26,
            b'0'..=b'9' => character - b'0' + 52,
            b'+' => 62,
            b'/' => 63,
            b'=' if digits % 4 >= 2 => break,
            _ => continue,
        };
        bits = bits << 6 | u32::from(digit);
        if digits % 4 > 0 {
            bytes.push((bits >> (6 - 2 * (digits % 4))) as u8);
        }
        digits += 1;
    }
    bytes
}

pub fn strict_decode64(text: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(text).map_err(|_| Error::argument("the text is not valid Base64"))
}

/// Takes both alphabets, with or without padding.
pub fn urlsafe_decode64(text: &str) -> Result<Vec<u8>> {
    let missing = if text.ends_with('=') { 0 } else { text.len().next_multiple_of(4) - text.len() };
    strict_decode64(&(text.replace('-', "+").replace('_', "/") + &"=".repeat(missing)))
}
