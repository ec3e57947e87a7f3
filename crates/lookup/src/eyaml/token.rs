//! Finds the ciphertext in a string.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig};
use cm_diagnostic::Diagnostic;

use super::pkcs7::Envelope;

pub struct Token<'a> {
    /// The token's place in its text, from `ENC[` to `]`.
    pub range: Range<usize>,
    method: &'a str,
    /// Base64, perhaps over several lines. `None` if the token breaks off.
    pub(super) body: Option<&'a str>,
}

/// Text that only looks a little like a token, such as `ENC[?]`, is none. But one that names PKCS7
/// and then breaks off is, so that damaged ciphertext is an error and is never deployed.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    text.match_indices("ENC[").filter_map(|(start, opening)| {
        let inside = &text[start + opening.len()..];
        let word = inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let method = &inside[..inside.len() - word.len()];
        let (method, body) = match word.strip_prefix(',') {
            Some(body) if !method.is_empty() => (Some(method), body),
            _ => (None, inside),
        };
        let rest = body.trim_start_matches(|c: char| {
            c.is_ascii_alphanumeric() || c.is_ascii_whitespace() || matches!(c, '+' | '/' | '=')
        });
        let body = &body[..body.len() - rest.len()];
        if rest.starts_with(']') && !body.is_empty() {
            let range = start..text.len() - rest.len() + 1;
            return Some(Token { range, method: method.unwrap_or("PKCS7"), body: Some(body) });
        }
        let method = method.filter(|method| *method == "PKCS7")?;
        Some(Token { range: start..start + opening.len(), method, body: None })
    })
}

impl Token<'_> {
    /// Refuses a token that no key could decrypt.
    pub fn check(&self) -> Result<(), Diagnostic> {
        self.envelope().map(drop)
    }

    pub(super) fn envelope(&self) -> Result<Envelope, Diagnostic> {
        if !self.method.eq_ignore_ascii_case("PKCS7") {
            let method = self.method;
            return Err(Diagnostic::error(format!(
                "cm decrypts PKCS7, but this value is {method}"
            ))
            .hint("decrypt it with hiera-eyaml, and encrypt it again with `cm secret encrypt`"));
        }
        self.body.and_then(decode_base64).and_then(|der| Envelope::parse(&der)).ok_or_else(damaged)
    }
}

fn damaged() -> Diagnostic {
    Diagnostic::error("this encrypted value is damaged or cut short")
        .hint("restore it from version control, or encrypt it again with `cm secret encrypt`")
}

pub(super) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(base64::engine::DecodePaddingMode::Indifferent),
    );
    LENIENT.decode(text.split_ascii_whitespace().collect::<String>()).ok()
}
