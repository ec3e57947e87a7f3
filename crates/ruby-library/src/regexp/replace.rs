//! What is done with all the matches in a text: `scan`, `sub`, `gsub` and `split`.

use super::captures::Captures;
use super::pattern::Regexp;
use crate::error::{Error, Result};
use crate::limits::{self, Steps};
use crate::text::finish_split;

impl Regexp {
    /// The matches that `scan` and `gsub` find. An empty match may directly follow another match.
    pub fn matches<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Result<Captures>> + 'a {
        let mut start = Some(0);
        let mut steps = Steps::default();
        std::iter::from_fn(move || {
            let from = start.take()?;
            let found = steps.take().and_then(|()| self.captures_at(text, from)).transpose()?;
            if let Ok(whole) = found.as_ref().map(Captures::whole) {
                let is_stuck = whole.is_empty() || whole.end == from;
                start = Some(if is_stuck { after_character(text, whole.end) } else { whole.end });
            }
            Some(found)
        })
    }

    /// `gsub` if `all` is set, and else `sub`. The replacement is read by [`expand`].
    pub fn replace(&self, text: &str, replacement: &str, all: bool) -> Result<String> {
        let mut output = String::with_capacity(text.len());
        let mut copied = 0;
        for captures in self.matches(text).take(if all { usize::MAX } else { 1 }) {
            let captures = captures?;
            output.push_str(text.get(copied..captures.whole().start).unwrap_or_default());
            expand(replacement, text, &captures, self, &mut output)?;
            copied = captures.whole().end;
        }
        output.push_str(&text[copied..]);
        Ok(output)
    }

    /// The fields between the matches, each followed by the groups that took part in its match.
    /// A positive limit is the most fields. A limit of 0 drops the empty fields at the end.
    pub fn split<'a>(&self, text: &'a str, limit: i64) -> Result<Vec<&'a str>> {
        let mut fields = Vec::new();
        let mut steps = Steps::default();
        let (mut field_start, mut from, mut count) = (0, 0, 1);
        while count != limit
            && let Some(captures) = self.captures_at(text, from)?
        {
            steps.take()?;
            let whole = captures.whole();
            // An empty match cannot end an empty field.
            if whole.end == field_start {
                from = after_character(text, from);
                continue;
            }
            limits::push(&mut fields, text.get(field_start..whole.start).unwrap_or_default())?;
            for group in (1..captures.len()).filter_map(|group| captures.text(group, text)) {
                limits::push(&mut fields, group)?;
            }
            (field_start, from, count) = (whole.end, whole.end, count + 1);
        }
        Ok(finish_split(text, fields, &text[field_start..], limit))
    }
}

/// The offset after the character at `at`, which is beyond the text if that ends there.
fn after_character(text: &str, at: usize) -> usize {
    at + text[at..].chars().next().map_or(1, char::len_utf8)
}

/// Appends the replacement with its `\0` to `\9`, `\&`, `\+`, `\k<name>`, `` \` ``, `\'` and `\\`
/// filled in.
pub fn expand(
    replacement: &str,
    text: &str,
    captures: &Captures,
    regexp: &Regexp,
    output: &mut String,
) -> Result<()> {
    let mut steps = Steps::default();
    let mut rest = replacement;
    while let Some((literal, escape)) = rest.split_once('\\') {
        steps.take()?;
        limits::append(output, literal)?;
        rest = escape.get(1..).unwrap_or_default();
        let part = match escape.as_bytes() {
            [b'0' | b'&', ..] => captures.text(0, text),
            [b'1'..=b'9', ..] if !regexp.names().is_empty() => None,
            [digit @ b'1'..=b'9', ..] => captures.text(usize::from(digit - b'0'), text),
            [b'+', ..] => (1..captures.len()).rev().find_map(|group| captures.text(group, text)),
            [b'`', ..] => text.get(..captures.whole().start),
            [b'\'', ..] => text.get(captures.whole().end..),
            [b'\\', ..] => Some("\\"),
            [b'k', b'<', ..] => {
                let unclosed = || Error::new("RuntimeError", "a replacement's `\\k<` has no `>`");
                let unknown = || Error::new("IndexError", "the replacement names an unknown group");
                let (name, after) = escape[2..].split_once('>').ok_or_else(unclosed)?;
                rest = after;
                captures.text(regexp.group_named(name, captures).ok_or_else(unknown)?, text)
            }
            _ => {
                rest = escape;
                Some("\\")
            }
        };
        limits::append(output, part.unwrap_or_default())?;
    }
    limits::append(output, rest)
}
