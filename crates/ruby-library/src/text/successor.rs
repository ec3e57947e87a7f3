//! `String#succ`, which counts upwards in the letters and digits of a text.

use crate::error::{Error, Result};

pub fn succ(text: &str) -> Result<String> {
    let mut bytes = text.as_bytes().to_vec();
    // The place of the leftmost character that has wrapped round, and the carry to put before it.
    let mut carry: Option<(usize, u8)> = None;
    for place in (0..bytes.len()).rev() {
        let byte = bytes[place];
        if !byte.is_ascii() {
            return Err(Error::unsupported("`succ` of a character beyond ASCII"));
        }
        if !byte.is_ascii_alphanumeric() {
            continue;
        }
        // A carry crosses punctuation only from letter to letter, or from digit to digit.
        if carry.is_some_and(|(at, new)| {
            at > place + 1 && new.is_ascii_digit() != byte.is_ascii_digit()
        }) {
            break;
        }
        let (wrapped, new) = match byte {
            b'9' => (b'0', b'1'),
            b'z' => (b'a', b'a'),
            b'Z' => (b'A', b'A'),
            _ => {
                bytes[place] += 1;
                return Ok(String::from_utf8_lossy(&bytes).into_owned());
            }
        };
        bytes[place] = wrapped;
        carry = Some((place, new));
    }
    match (carry, bytes.last_mut()) {
        (Some((place, new)), _) => bytes.insert(place, new),
        (None, Some(0x7f)) => return Err(Error::unsupported("`succ` of the character DEL")),
        (None, Some(last)) => *last += 1,
        (None, None) => {}
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
