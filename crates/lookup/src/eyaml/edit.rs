//! Changes the encrypted values of a file, and leaves every other byte of it alone.
//!
//! For editing, a value is shown as `DEC(1)::PKCS7[plaintext]!`, as hiera-eyaml shows it. A new one
//! is written without the number.
//!
//! Invariant: what looks like an attempt at such a marker is encrypted or refused, never saved.

use std::sync::LazyLock;

use cm_diagnostic::{Diagnostic, FileName, Position};
use regex::Regex;
use zeroize::Zeroizing;

use super::{PrivateKey, PublicKey, Token, tokens};

const CLOSING: &str = "]!";
const WRAP_COLUMNS: usize = 60;

#[expect(clippy::unwrap_used, reason = "the pattern is a constant")]
static OPENING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"DEC(?:\(([0-9]*)\))?::?([A-Za-z0-9_]*)\[").unwrap());

/// A file with its values in the clear.
pub struct Opened {
    pub text: Zeroizing<String>,
    /// Why some values are still encrypted.
    pub skipped: Vec<Diagnostic>,
    /// Each value's plaintext, and its token as it was written. The first has the number 1.
    originals: Vec<(Zeroizing<String>, String)>,
}

impl Opened {
    pub fn new(text: &str, file: FileName, keys: &[PrivateKey]) -> Self {
        let mut opened =
            Self { text: Zeroizing::default(), skipped: Vec::new(), originals: Vec::new() };
        let mut done = 0;
        for token in tokens(text) {
            let plain = first_success(keys, |key| key.decrypt_text(&token)).and_then(|plain| {
                if plain.contains(CLOSING) || OPENING.is_match(&plain) {
                    return Err(Diagnostic::error("this value holds `]!` or a marker of its own")
                        .hint("`cm secret encrypt` makes a value to put in its place"));
                }
                Ok(plain)
            });
            match plain {
                Ok(plain) => {
                    let number = opened.originals.len() + 1;
                    opened.text.push_str(&text[done..token.range.start]);
                    opened.text.extend([&format!("DEC({number})::PKCS7["), &**plain, CLOSING]);
                    opened.originals.push((plain, text[token.range.clone()].to_owned()));
                    done = token.range.end;
                }
                Err(_) if is_in_comment(text, token.range.start) => {}
                Err(error) => {
                    opened.skipped.push(error.at(position(text, token.range.start, file)))
                }
            }
        }
        opened.text.push_str(&text[done..]);
        opened
    }

    /// Encrypts the markers of `edited`. A value that is unchanged keeps its ciphertext.
    pub fn seal(
        &self,
        edited: &str,
        file: FileName,
        key: &PublicKey,
    ) -> Result<String, Diagnostic> {
        let (mut sealed, mut done) = (String::new(), 0);
        while let Some(opening) = OPENING.captures_at(edited, done) {
            let marker = opening.get_match().range();
            let fail = |message: &str| {
                let error = Diagnostic::error(message).at(position(edited, marker.start, file));
                error.masked().hint("write a secret as `DEC::PKCS7[the text]!`")
            };
            if !matches!(&*opening[2].to_ascii_uppercase(), "PKCS7" | "") {
                return Err(fail("the only method of encryption is PKCS7"));
            }
            let plain = edited[marker.end..].split_once(CLOSING).map(|(plain, _)| plain);
            let plain = plain.filter(|plain| !OPENING.is_match(plain));
            let plain = plain.ok_or_else(|| fail("this secret does not end with `]!`"))?;
            let number = opening.get(1).and_then(|number| number.as_str().parse::<usize>().ok());
            let original = number.and_then(|number| self.originals.get(number.checked_sub(1)?));
            sealed.push_str(&edited[done..marker.start]);
            // The marker may have been moved, and wrapped lines must follow its indentation.
            let indentation = indentation(edited, marker.start);
            sealed += &match original {
                Some((was, token)) if **was == plain && fits(token, indentation) => token.clone(),
                Some((was, token)) if **was == plain => token.split_ascii_whitespace().collect(),
                Some((_, token)) if fits(token, indentation) => {
                    laid_out_like(token, &key.encrypt(plain.as_bytes())?)
                }
                _ => key.encrypt(plain.as_bytes())?,
            };
            done = marker.end + plain.len() + CLOSING.len();
        }
        Ok(sealed + &edited[done..])
    }
}

/// `text` with each value encrypted for `new`, and how many there were.
pub fn rekey(
    text: &str,
    file: FileName,
    old: &[PrivateKey],
    new: &PublicKey,
) -> Result<(String, usize), Vec<Diagnostic>> {
    let (mut rekeyed, mut done, mut count, mut errors) = (String::new(), 0, 0, Vec::new());
    for token in tokens(text) {
        match decrypt(&token, old).and_then(|plain| new.encrypt(&plain)) {
            Ok(fresh) => {
                rekeyed.push_str(&text[done..token.range.start]);
                rekeyed += &laid_out_like(&text[token.range.clone()], &fresh);
                (done, count) = (token.range.end, count + 1);
            }
            Err(_) if is_in_comment(text, token.range.start) => {}
            Err(error) => errors.push(error.at(position(text, token.range.start, file))),
        }
    }
    if errors.is_empty() { Ok((rekeyed + &text[done..], count)) } else { Err(errors) }
}

/// Decrypts with the first of `keys` that fits.
pub fn decrypt(token: &Token, keys: &[PrivateKey]) -> Result<Zeroizing<Vec<u8>>, Diagnostic> {
    first_success(keys, |key| key.decrypt(token))
}

pub(super) fn first_success<T>(
    keys: &[PrivateKey],
    mut attempt: impl FnMut(&PrivateKey) -> Result<T, Diagnostic>,
) -> Result<T, Diagnostic> {
    let mut outcome = Err(Diagnostic::error("this environment has no key to decrypt this value")
        .hint("grant it one with the server's `eyaml_keys` setting"));
    for key in keys {
        outcome = outcome.or_else(|_| attempt(key));
    }
    outcome
}

/// Wraps a token over several lines, with `line_break` between them.
pub fn wrap(token: &str, line_break: &str) -> String {
    let lines: Vec<_> =
        token.as_bytes().chunks(WRAP_COLUMNS).map(String::from_utf8_lossy).collect();
    lines.join(line_break)
}

/// The first line end in a wrapped token, with the indentation after it.
fn line_break(token: &str) -> Option<&str> {
    let rest = &token[token.find(['\r', '\n'])?..];
    Some(&rest[..rest.len() - rest.trim_ascii_start().len()])
}

fn laid_out_like(old: &str, token: &str) -> String {
    line_break(old).map_or_else(|| token.to_owned(), |line_break| wrap(token, line_break))
}

fn fits(token: &str, indentation: usize) -> bool {
    line_break(token).is_none_or(|gap| gap.trim_start_matches(['\r', '\n']).len() >= indentation)
}

fn line_before(text: &str, offset: usize) -> &str {
    text[..offset].rsplit('\n').next().unwrap_or_default()
}

fn indentation(text: &str, offset: usize) -> usize {
    line_before(text, offset).bytes().take_while(|byte| *byte == b' ').count()
}

fn is_in_comment(text: &str, offset: usize) -> bool {
    line_before(text, offset).trim_start_matches([' ', '\u{feff}']).starts_with('#')
}

fn position(text: &str, offset: usize, file: FileName) -> Position {
    let line = text[..offset].split('\n').count();
    file.at(line as u32, line_before(text, offset).chars().count() as u32 + 1)
}
