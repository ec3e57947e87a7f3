//! Filters and the test that take a regular expression.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, State, Value as Jinja};
use regex::{Captures, Regex};

use crate::template::error::refuse;
use crate::template::operators::text_of;

const CACHED_PATTERNS: usize = 128;
const FUEL_PER_USE: u64 = 20;

thread_local! {
    static CACHE: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
}

fn regex(state: &State, pattern: &str, text: &str) -> Result<Rc<Regex>, Error> {
    // Charged even when cached: whether a compile succeeds must not depend on earlier ones.
    state.consume_fuel(FUEL_PER_USE + (pattern.len() + text.len() / 16) as u64)?;
    CACHE.with_borrow_mut(|cache| {
        if let Some(found) = cache.get(pattern) {
            return Ok(found.clone());
        }
        let compiled = Rc::new(crate::pattern::compile(pattern).map_err(refuse)?);
        if cache.len() == CACHED_PATTERNS {
            cache.clear();
        }
        cache.insert(pattern.to_owned(), compiled.clone());
        Ok(compiled)
    })
}

pub fn is_matching(state: &State, value: &Jinja, pattern: &str) -> Result<bool, Error> {
    if value.is_undefined() || value.is_none() {
        return Ok(false);
    }
    let text = text_of(value)?;
    Ok(regex(state, pattern, &text)?.is_match(&text))
}

/// Of a list, the items that match. Of text, whether it does.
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
    let regex = regex(state, pattern, &text)?;
    let name = group.map(text_of).transpose()?.unwrap_or("0".into());
    let index = group_index(&regex, name.trim_start_matches('\\'))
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
    let regex = regex(state, pattern, &text)?;
    let (mut replaced, mut done) = (String::new(), 0);
    for captures in regex.captures_iter(&text).take(count) {
        let whole = captures.get_match();
        replaced.push_str(&text[done..whole.start()]);
        expand(state, &regex, &captures, &replacement, &mut replaced)?;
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
        let braced = rest.strip_prefix('{').filter(|_| sign == "$").and_then(|r| r.split_once('}'));
        let digit = rest.split_at_checked(1).filter(|(digit, _)| digit.parse::<u8>().is_ok());
        let group = braced.or(digit).and_then(|(name, after)| {
            let text = captures.get(group_index(regex, name)?).map_or("", |found| found.as_str());
            Some((text, after))
        });
        let (text, after) = group.unwrap_or((sign, rest));
        state.consume_fuel(text.len() as u64 / 64)?;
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
