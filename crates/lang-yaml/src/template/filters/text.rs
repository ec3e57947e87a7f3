//! Filters on text: paths, encodings and quoting.

use std::borrow::Cow;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use cm_catalog::Digest;
use cm_compiler_core::meter;
use cm_compiler_core::quoting::{is_plain, systemd_word};
use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, Value as Jinja};

use crate::template::error::{raise, refuse};
use crate::template::operators::text_of;

/// Works as the command `dirname` does.
pub fn dirname(path: &str) -> String {
    let parent = match path.trim_end_matches('/').rsplit_once('/') {
        Some((parent, _)) => parent.trim_end_matches('/'),
        None if path.starts_with('/') => "",
        None => ".",
    };
    if parent.is_empty() { "/" } else { parent }.to_owned()
}

/// Works as the command `basename` does.
pub fn basename(path: &str, suffix: Option<&str>) -> String {
    let name = path.split('/').rfind(|part| !part.is_empty()).or(path.get(..1)).unwrap_or_default();
    let stem = suffix.and_then(|suffix| name.strip_suffix(suffix));
    stem.filter(|stem| !stem.is_empty()).unwrap_or(name).to_owned()
}

/// Decoded data is text if it is UTF-8, and otherwise binary data.
pub fn base64(value: &Jinja, options: Kwargs) -> Result<Jinja, Error> {
    let decode = options.get::<Option<bool>>("decode")?.unwrap_or(false);
    options.assert_all_used()?;
    if !decode {
        return Ok(BASE64_STANDARD.encode(bytes_of(value)?).into());
    }
    let bytes = BASE64_STANDARD.decode(text_of(value)?.split_whitespace().collect::<String>());
    let text = String::from_utf8(bytes.map_err(|_| refuse("the text to decode is not base64"))?);
    Ok(text.map_or_else(|error| Jinja::from_bytes(error.into_bytes()), Jinja::from))
}

pub fn sha256(value: &Jinja) -> Result<String, Error> {
    Ok(Digest::of(bytes_of(value)?).to_string())
}

fn bytes_of(value: &Jinja) -> Result<Cow<'_, [u8]>, Error> {
    match value.as_bytes() {
        Some(bytes) => Ok(bytes.into()),
        None => Ok(text_of(value)?.into_owned().into_bytes().into()),
    }
}

pub fn shell_quote(value: &Jinja) -> Result<String, Error> {
    quote_words(value, |word| {
        // An unquoted `a=b` at the start of a command would set a variable.
        let is_assignment = word.split_once('=').is_some_and(|(name, _)| !name.starts_with('-'));
        if is_plain(word, "%") && !is_assignment {
            word.to_owned()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    })
}

pub fn systemd_quote(value: &Jinja) -> Result<String, Error> {
    quote_words(value, systemd_word)
}

/// Text is one word, and a list one for each item.
fn quote_words(value: &Jinja, quote: impl Fn(&str) -> String) -> Result<String, Error> {
    let words: Vec<Jinja> = match value.kind() {
        ValueKind::Seq | ValueKind::Iterable => value.try_iter()?.collect(),
        _ => vec![value.clone()],
    };
    let quoted = words.iter().map(|word| {
        let word = text_of(word)?;
        // A character can become four, in a buffer that is copied as it grows.
        meter::make_room(word.len() * 8).map_err(raise)?;
        Ok(quote(&word))
    });
    Ok(quoted.collect::<Result<Vec<_>, Error>>()?.join(" "))
}
