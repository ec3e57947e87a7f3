//! What each letter of a format makes of a value that is no list or hash.

use cm_diagnostic::Diagnostic;
use cm_ruby_library::base64::{encode64, strict_encode64, urlsafe_encode64};
use cm_ruby_library::format::sprintf;
use cm_ruby_library::text::{capitalize, downcase, inspect_bytes, strip, upcase};
use cm_ruby_library::value::float_text;
use cm_value::{Kind, Secrets, Value};

use super::format::Format;
use super::literal::{double_quote, literal, quote, regexp_literal, regexp_source};
use super::ruby::with_inspected_objects;
use crate::object::Object;

type Text = Result<String, Diagnostic>;

const INTEGER_LETTERS: &str = "dxXobB";
const FLOAT_LETTERS: &str = "eEfgGaA";

pub(super) fn scalar(value: &Value, format: &Format) -> Text {
    let wrong = |letters| Err(wrong_letter(value, letters));
    let quoted_if_asked =
        |text: &str| if format.is_alternative() { format!("\"{text}\"") } else { text.to_owned() };
    let plain = || value.to_text(Secrets::Show);
    match (value.kind(), format.letter) {
        (Kind::Str(text), _) => string(text, format).unwrap_or_else(|| wrong("cCudspt")),
        (Kind::Int(number), 'd' | 'p') if format.is_bare() => Ok(number.to_string()),
        (Kind::Int(_) | Kind::Float(_), letter) if is_for_numbers(letter) || letter == 'p' => {
            print(format, letter, value.clone())
        }
        (Kind::Int(number), 'c') => {
            let character = u32::try_from(*number).ok().and_then(char::from_u32);
            let character =
                character.ok_or_else(|| Diagnostic::error("no character has this number"))?;
            print(format, 's', quoted_if_asked(&character.to_string()))
        }
        (Kind::Int(number), 's') => print(format, string_letter(format), number.to_string()),
        (Kind::Int(_), _) => wrong("dxXobBeEfgGaAspc"),
        (Kind::Float(number), 's') => print(format, 's', quoted_if_asked(&float_text(*number))),
        (Kind::Float(_), _) => wrong("dxXobBeEfgGaAsp"),
        (Kind::Bool(flag), letter) if is_for_numbers(letter) => {
            print(format, letter, i64::from(*flag))
        }
        (Kind::Bool(flag), _) => boolean(*flag, format)
            .map_or_else(|| wrong("tTyYdxXobBeEfgGaAsp"), |word| pad(format, word)),
        (Kind::Null, _) => {
            undef(format).map_or_else(|| wrong("nudxXobBeEfgGaAvVsp"), |word| pad(format, word))
        }
        (Kind::Binary(bytes), _) => binary(bytes, format).unwrap_or_else(|| wrong("bButTsp")),
        (_, letter) => match (Object::of(value), letter) {
            (Some(Object::Default), 'd' | 's' | 'p') => pad(format, &quoted_if_asked("default")),
            (Some(Object::Default), 'D') => pad(format, &quoted_if_asked("Default")),
            (Some(Object::Default), _) => wrong("dDsp"),
            (Some(Object::Regexp(regexp)), 'p') => print(format, 's', regexp_literal(regexp)),
            (Some(Object::Regexp(regexp)), 's') if format.is_alternative() => {
                print(format, 's', quote(&regexp_source(regexp)))
            }
            (Some(Object::Regexp(regexp)), 's') => print(format, 's', regexp_source(regexp)),
            (Some(Object::Type(_)), 's') => print(format, 's', quoted_if_asked(&plain())),
            (Some(Object::Type(_)), 'p') => print(format, 's', &*plain()),
            (Some(Object::Uri(_)), 's') if format.is_alternative() => {
                print(format, 's', quote(&plain()))
            }
            (Some(Object::Uri(_)), 'p') => Ok(literal(value, Secrets::Show)),
            (Some(Object::Deferred(_) | Object::Error(_)), 's') => Ok(plain().into_owned()),
            (_, 's') => print(format, 's', &*plain()),
            (_, 'p') => print(format, 's', &*with_inspected_objects(value).to_text(Secrets::Show)),
            (Some(Object::Timespan(span)), _) => seconds(*span, format),
            (Some(Object::Timestamp(time)), _) => seconds(time.since_1970(), format),
            _ => wrong("sp"),
        },
    }
}

pub(super) fn wrong_letter(value: &Value, letters: &str) -> Diagnostic {
    let kind = if value.is_null() { "undef".to_owned() } else { value.describe_kind() };
    Diagnostic::error(format!("the format for {kind} must end in one of the letters `{letters}`"))
}

fn is_for_numbers(letter: char) -> bool {
    INTEGER_LETTERS.contains(letter) || FLOAT_LETTERS.contains(letter)
}

/// With `#`, Ruby's `inspect` quotes the string.
fn string_letter(format: &Format) -> char {
    if format.is_alternative() { 'p' } else { 's' }
}

fn print(format: &Format, letter: char, value: impl Into<Value>) -> Text {
    Ok(sprintf(&format.with_letter(letter), &[value.into()])?)
}

fn pad(format: &Format, text: &str) -> Text {
    if format.is_bare() {
        Ok(text.to_owned())
    } else {
        Ok(sprintf(&format.for_padding(), &[text.into()])?)
    }
}

fn seconds(span: crate::time::Timespan, format: &Format) -> Text {
    if INTEGER_LETTERS.contains(format.letter) {
        print(format, format.letter, span.whole_seconds()?)
    } else {
        print(format, format.letter, span.to_float())
    }
}

fn string(text: &str, format: &Format) -> Option<Text> {
    let changed = match format.letter {
        's' => return Some(print(format, 's', text)),
        'p' if format.is_alternative() => return Some(pad(format, &double_quote(text))),
        'p' => return Some(pad(format, &quote(text))),
        'c' => capitalize(text),
        'C' => {
            let mut segments: Vec<String> = text.split("::").map(capitalize).collect();
            while segments.pop_if(|last| last.is_empty()).is_some() {}
            segments.join("::")
        }
        'u' => upcase(text),
        'd' => downcase(text),
        't' => strip(text).to_owned(),
        _ => return None,
    };
    Some(if format.is_alternative() {
        pad(format, &quote(&changed))
    } else {
        print(format, 's', changed)
    })
}

fn boolean(flag: bool, format: &Format) -> Option<&'static str> {
    let (yes, no) = match format.letter {
        's' | 'p' => return Some(if flag { "true" } else { "false" }),
        't' => ("true", "false"),
        'T' => ("True", "False"),
        'y' => ("yes", "no"),
        'Y' => ("Yes", "No"),
        _ => return None,
    };
    let word = if flag { yes } else { no };
    if format.is_alternative() { word.get(..1) } else { Some(word) }
}

fn undef(format: &Format) -> Option<&'static str> {
    let (usual, alternative) = match format.letter {
        'n' => ("nil", "null"),
        'u' => ("undef", "undefined"),
        'v' => ("n/a", "n/a"),
        'V' => ("N/A", "N/A"),
        's' => ("", "\"\""),
        'p' => ("undef", "\"undef\""),
        letter if is_for_numbers(letter) => ("NaN", "NaN"),
        _ => return None,
    };
    Some(if format.is_alternative() { alternative } else { usual })
}

fn binary(bytes: &[u8], format: &Format) -> Option<Text> {
    let text = match format.letter {
        's' if format.is_alternative() => return Some(pad(format, &inspect_bytes(bytes))),
        's' => match str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(_) => return Some(Err(Diagnostic::error("the binary value is not text in UTF-8"))),
        },
        'p' => {
            let encoded = print(format, 's', strict_encode64(bytes));
            return Some(encoded.map(|encoded| format!("Binary(\"{encoded}\")")));
        }
        'b' => encode64(bytes),
        'B' => strict_encode64(bytes),
        'u' => urlsafe_encode64(bytes, true),
        't' => "Binary".to_owned(),
        'T' => "BINARY".to_owned(),
        _ => return None,
    };
    Some(print(format, string_letter(format), text))
}
