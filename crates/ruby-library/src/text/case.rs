//! Upper, lower and title case. Unlike Rust, Ruby has no rule for a final sigma.

use crate::unicode::is_assigned;

pub fn upcase(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_uppercase() } else { convert(text, push_upper) }
}

pub fn downcase(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { convert(text, push_lower) }
}

pub fn capitalize(text: &str) -> String {
    let mut output = String::with_capacity(text.len());
    let mut characters = text.chars();
    if let Some(first) = characters.next() {
        push_title(first, &mut output);
    }
    characters.for_each(|character| push_lower(character, &mut output));
    output
}

pub fn swapcase(text: &str) -> String {
    convert(text, |character, output| match character {
        'ǅ' => output.push_str("dŽ"),
        'ǈ' => output.push_str("lJ"),
        'ǋ' => output.push_str("nJ"),
        'ǲ' => output.push_str("dZ"),
        _ if character.is_uppercase() => push_lower(character, output),
        _ if character.is_lowercase() => push_upper(character, output),
        // What else has a case is a Greek capital with a small iota, and each part is swapped.
        _ => {
            let mut parts = character.to_uppercase();
            parts.next().into_iter().for_each(|first| push_lower(first, output));
            output.extend(parts);
        }
    })
}

fn convert(text: &str, push: impl Fn(char, &mut String)) -> String {
    let mut output = String::with_capacity(text.len());
    text.chars().for_each(|character| push(character, &mut output));
    output
}

fn push_upper(character: char, output: &mut String) {
    push_if_known(character, character.to_uppercase(), output);
}

fn push_lower(character: char, output: &mut String) {
    push_if_known(character, character.to_lowercase(), output);
}

fn push_if_known(from: char, to: impl Iterator<Item = char> + Clone, output: &mut String) {
    if is_assigned(from) && to.clone().all(is_assigned) {
        output.extend(to);
    } else {
        output.push(from);
    }
}

fn push_title(character: char, output: &mut String) {
    match character {
        'Ǆ'..='ǆ' => output.push('ǅ'),
        'Ǉ'..='ǉ' => output.push('ǈ'),
        'Ǌ'..='ǌ' => output.push('ǋ'),
        'Ǳ'..='ǳ' => output.push('ǲ'),
        // Georgian has capitals, but never starts a word with one.
        '\u{10d0}'..='\u{10ff}' | '\u{1c90}'..='\u{1cbf}' => push_lower(character, output),
        // Greek keeps its small iota below the capital.
        'ᾀ'..='ᾯ' => output.extend(char::from_u32(u32::from(character) | 8)),
        'ᾳ' | 'ᾼ' => output.push('ᾼ'),
        'ῃ' | 'ῌ' => output.push('ῌ'),
        'ῳ' | 'ῼ' => output.push('ῼ'),
        'ŉ' => output.push_str("ʼN"),
        _ if character.to_uppercase().len() == 1 => push_upper(character, output),
        _ => {
            let mut parts = character.to_uppercase();
            output.extend(parts.next());
            parts.for_each(|part| push_lower(if part == 'Ι' { '\u{345}' } else { part }, output));
        }
    }
}
