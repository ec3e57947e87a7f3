//! Rewrites a regular expression of Ruby in the agent's syntax, for one line and its line break.
//!
//! What that syntax lacks altogether, such as a look-ahead, is left for cm's type to refuse.

use std::str::Chars;

/// The error names what cannot be rewritten.
pub fn translate(ruby: &str) -> Result<String, &'static str> {
    let (mut regex, mut rest) = (String::new(), ruby.chars());
    // How many character classes are open, and whether a repetition has just ended.
    let (mut classes, mut has_repeated) = (0_usize, false);
    while let Some(letter) = rest.next() {
        let follows_repetition = std::mem::take(&mut has_repeated);
        match letter {
            '\\' => escape(&mut rest, classes > 0, &mut regex)?,
            '\n' => regex.push_str(r"\n"),
            '\r' => regex.push_str(r"\r"),
            '[' => {
                classes += 1;
                regex.push('[');
                for first in ["^", "]"] {
                    regex.push_str(if skip(&mut rest, first) { first } else { "" });
                }
            }
            ']' if classes > 0 => {
                classes -= 1;
                regex.push(']');
            }
            // Doubled, these are operators in a class of the agent's.
            '~' if classes > 0 => regex.push_str(r"\~"),
            '-' if classes > 0 && regex.ends_with('-') => regex.push_str(r"\-"),
            _ if classes > 0 => regex.push(letter),
            '^' => regex.push_str(r"\A"),
            '$' => regex.push_str("(?m:$)"),
            '+' if follows_repetition => return Err("a possessive repetition"),
            '*' | '+' | '?' => {
                has_repeated = !follows_repetition;
                regex.push(letter);
            }
            '{' => braces(&mut rest, &mut regex),
            '(' if skip(&mut rest, "?") => {
                regex.push_str("(?");
                while let Some(flag) = rest.clone().next().filter(|it| "imx-adu".contains(*it)) {
                    rest.next();
                    regex.push(match flag {
                        'm' => 's',
                        'i' | '-' => flag,
                        _ => return Err("an option other than `i` and `m`"),
                    });
                }
            }
            _ => regex.push(letter),
        }
    }
    Ok(regex)
}

fn skip(rest: &mut Chars, text: &str) -> bool {
    rest.as_str().strip_prefix(text).map(|after| *rest = after.chars()).is_some()
}

/// A brace that starts no count stands for itself.
fn braces(rest: &mut Chars, regex: &mut String) {
    let text = rest.as_str();
    let end = text.find(|it: char| !it.is_ascii_digit() && it != ',').unwrap_or(text.len());
    let (count, after) = text.split_at(end);
    let commas = count.matches(',').count();
    if after.starts_with('}') && commas < 2 && count.len() > commas {
        regex.extend(["{", if count.starts_with(',') { "0" } else { "" }, count]);
        *rest = after.chars();
    } else {
        regex.push_str(r"\{");
    }
}

fn escape(rest: &mut Chars, is_in_class: bool, regex: &mut String) -> Result<(), &'static str> {
    let letter = rest.next().ok_or("a backslash at its end")?;
    // Ruby's classes hold only ASCII.
    let class = match letter.to_ascii_lowercase() {
        'd' => "0-9",
        'h' => "0-9a-fA-F",
        's' => r"\x20\t-\r",
        'w' => "0-9a-zA-Z_",
        _ => "",
    };
    match letter {
        _ if !class.is_empty() => {
            regex.extend([if letter.is_ascii_uppercase() { "[^" } else { "[" }, class, "]"]);
        }
        'Z' if !is_in_class => regex.push_str("(?m:$)"),
        'A' | 'z' | 'b' | 'B' if !is_in_class => regex.extend(['\\', letter]),
        'a' | 'f' | 'n' | 'r' | 't' | 'v' | 'x' => regex.extend(['\\', letter]),
        'e' => regex.push_str(r"\x1b"),
        '<' | '>' => regex.push(letter),
        _ if letter.is_ascii_punctuation() => regex.extend(['\\', letter]),
        _ if letter.is_ascii_digit() || "bcgkpuCGKMNOPRXyY".contains(letter) => {
            return Err("a back-reference or a rare escape");
        }
        _ => regex.push(letter),
    }
    Ok(())
}
