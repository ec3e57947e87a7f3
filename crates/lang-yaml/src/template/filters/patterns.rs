//! Filters and the test that take a regular expression.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use cm_compiler_core::meter;
use cm_compiler_core::pattern::Pattern;
use cm_diagnostic::Diagnostic;
use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, State, Value as Jinja};
use regex::{Captures, Regex};

use crate::template::error::{raise, refuse};
use crate::template::operators::text_of;
use crate::template::{Render, guard};

const CACHED_PATTERNS: usize = 128;
const CACHED_BYTES: isize = 16 << 20;
const FUEL_PER_USE: u64 = 20;

/// The compiled patterns of one engine. They may come from facts, so the cache is emptied when it is full.
#[derive(Default)]
pub struct PatternCache(Mutex<Cached>);

#[derive(Default)]
struct Cached {
    patterns: HashMap<String, Arc<Pattern>>,
    bytes: isize,
}

impl PatternCache {
    fn get(&self, source: &str) -> Result<Arc<Pattern>, String> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = lock().patterns.get(source) {
            return Ok(found.clone());
        }
        let before = meter::held();
        let pattern = Arc::new(Pattern::new(source)?);
        let (bytes, mut cached) = (meter::held() - before, lock());
        if cached.patterns.len() == CACHED_PATTERNS || cached.bytes > CACHED_BYTES {
            *cached = Cached::default();
        }
        cached.bytes += bytes;
        cached.patterns.insert(source.to_owned(), pattern.clone());
        Ok(pattern)
    }
}

fn compiled(state: &State, pattern: &str, text: &str) -> Result<Arc<Pattern>, Error> {
    // A cached pattern costs the same fuel: whether a compile succeeds must not depend on earlier ones.
    state.consume_fuel(FUEL_PER_USE + (pattern.len() + text.len() / 16) as u64)?;
    guard::check()?;
    if pattern.contains('\x08') {
        return Err(single_backslash("\\b", "regular expression"));
    }
    Render::of(state)?.patterns().get(pattern).map_err(refuse)
}

fn searching<'a>(pattern: &'a Pattern, text: &str) -> Result<&'a Regex, Error> {
    pattern.for_text(text).map_err(|limit| raise(limit.error()))
}

/// The error for a string that comes from a variable. One that is written in the call has been mended.
fn single_backslash(escape: &str, what: &str) -> Error {
    let message =
        format!("the {what} has a control character, which is what `{escape}` is in a string");
    raise(Diagnostic::error(message).hint(format!("write `\\{escape}`")))
}

pub fn is_matching(state: &State, value: &Jinja, pattern: &str) -> Result<bool, Error> {
    if value.is_undefined() || value.is_none() {
        return Ok(false);
    }
    let text = text_of(value)?;
    compiled(state, pattern, &text)?.try_match(&text).map_err(|limit| raise(limit.error()))
}

/// Gives the items of a list that match, or whether a text matches.
pub fn keep_matching(state: &State, value: &Jinja, pattern: &str) -> Result<Jinja, Error> {
    if !matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable) {
        return is_matching(state, value, pattern).map(Jinja::from);
    }
    let mut kept = Vec::new();
    for item in value.try_iter()?.checked() {
        let item = item?;
        if is_matching(state, &item, pattern)? {
            kept.push(item);
        }
    }
    Ok(kept.into())
}

/// The first match, or one group of it, or null.
pub fn search(
    state: &State,
    value: &Jinja,
    pattern: &str,
    group: Option<&Jinja>,
) -> Result<Jinja, Error> {
    let text = text_of(value)?;
    let pattern = compiled(state, pattern, &text)?;
    let regex = searching(&pattern, &text)?;
    let name = group.map(text_of).transpose()?.unwrap_or("0".into());
    let index = group_index(regex, name.trim_start_matches('\\'))
        .ok_or_else(|| refuse("the regular expression has no such group"))?;
    let found = regex.captures(&text).and_then(|captures| captures.get(index));
    Ok(found.map_or(Jinja::from(()), |found| found.as_str().into()))
}

pub fn replace(
    state: &State,
    value: &Jinja,
    pattern: &str,
    replacement: &Jinja,
    options: Kwargs,
) -> Result<String, Error> {
    let count = options.get::<Option<usize>>("count")?.unwrap_or(usize::MAX);
    options.assert_all_used()?;
    let (text, replacement) = (text_of(value)?, text_of(replacement)?);
    let pattern = compiled(state, pattern, &text)?;
    let regex = searching(&pattern, &text)?;
    if replacement.contains(|c| ('\x01'..='\x08').contains(&c)) && regex.captures_len() > 1 {
        return Err(single_backslash("\\1", "replacement"));
    }
    let (mut replaced, mut done) = (String::new(), 0);
    for captures in regex.captures_iter(&text).take(count) {
        // Each search may scan all the rest of the text.
        guard::check()?;
        let whole = captures.get_match();
        replaced.push_str(&text[done..whole.start()]);
        expand(state, regex, &captures, &replacement, &mut replaced)?;
        done = whole.end();
    }
    Ok(replaced + &text[done..])
}

/// `\1`, `$1` and `${name}` stand for groups that exist. All else is literal, as `$HOME` must be.
fn expand(
    state: &State,
    regex: &Regex,
    captures: &Captures,
    mut replacement: &str,
    into: &mut String,
) -> Result<(), Error> {
    state.consume_fuel(1 + replacement.len() as u64 / 64)?;
    while let Some(start) = replacement.find(['\\', '$']) {
        let (sign, rest) = replacement[start..].split_at(1);
        into.push_str(&replacement[..start]);
        let braced = replacement[start..].strip_prefix("${").and_then(|rest| {
            let end = rest.find(|c: char| !c.is_alphanumeric() && !"_.[]".contains(c))?;
            Some((&rest[..end], rest[end..].strip_prefix('}')?))
        });
        let digit = rest.split_at_checked(1).filter(|(digit, _)| digit.parse::<u8>().is_ok());
        let group = braced.or(digit).and_then(|(name, after)| {
            let text = captures.get(group_index(regex, name)?).map_or("", |found| found.as_str());
            Some((text, after))
        });
        let (text, after) = group.unwrap_or((sign, rest));
        state.consume_fuel(1 + text.len() as u64 / 64)?;
        into.push_str(text);
        replacement = after;
    }
    into.push_str(replacement);
    Ok(())
}

fn group_index(regex: &Regex, name: &str) -> Option<usize> {
    let numbered = name.parse().ok().filter(|index| *index < regex.captures_len());
    numbered.or_else(|| regex.capture_names().position(|own| own == Some(name)))
}
