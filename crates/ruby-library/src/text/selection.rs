//! The methods that take characters as `a-z` or `^aeiou`: `tr`, `delete`, `squeeze` and `count`.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::limits;

/// The most comparisons of a character with a range that one call may need.
const MOST_COMPARISONS: usize = 200_000_000;

struct Selection {
    is_negated: bool,
    ranges: Vec<RangeInclusive<char>>,
}

impl Selection {
    fn new(source: &str) -> Result<Self> {
        let negated = source.strip_prefix('^').filter(|rest| !rest.is_empty());
        Ok(Self { is_negated: negated.is_some(), ranges: ranges(negated.unwrap_or(source))? })
    }

    fn contains(&self, character: char) -> bool {
        self.ranges.iter().any(|range| range.contains(&character)) != self.is_negated
    }

    /// The character's place in the written-out ranges. Of several places, the last counts.
    fn place(&self, character: char) -> Option<usize> {
        let last = self.ranges.iter().rposition(|range| range.contains(&character))?;
        let before: usize = self.ranges[..last].iter().map(length).sum();
        Some(before + length(&(*self.ranges[last].start()..=character)) - 1)
    }
}

fn length(range: &RangeInclusive<char>) -> usize {
    range.size_hint().0
}

fn ranges(source: &str) -> Result<Vec<RangeInclusive<char>>> {
    let mut ranges = Vec::new();
    let mut rest = source.chars();
    while let Some(mut first) = rest.next() {
        if first == '\\' {
            first = rest.next().unwrap_or(first);
        }
        let mut ahead = rest.clone();
        let mut last = first;
        if let (Some('-'), Some(end)) = (ahead.next(), ahead.next()) {
            (last, rest) = (end, ahead);
            // Ruby miscounts such a range.
            if last == first {
                return Err(Error::unsupported("a range from a character to itself"));
            }
        }
        if last < first {
            return Err(Error::argument("a range of characters ends before it starts"));
        }
        limits::push(&mut ranges, first..=last)?;
    }
    Ok(ranges)
}

fn weigh(text: &str, sources: &[&str]) -> Result<()> {
    let ranges: usize = sources.iter().map(|source| source.len() + 1).sum();
    if text.len().saturating_mul(ranges) > MOST_COMPARISONS {
        return Err(Error::limit("the text is too long for so many sets of characters"));
    }
    Ok(())
}

/// A test for the characters that are in every one of the selections.
fn in_all(text: &str, sources: &[&str]) -> Result<impl Fn(char) -> bool + use<>> {
    weigh(text, sources)?;
    let all = sources.iter().map(|source| Selection::new(source)).collect::<Result<Vec<_>>>()?;
    Ok(move |character| all.iter().all(|selection| selection.contains(character)))
}

pub fn count(text: &str, selections: &[&str]) -> Result<usize> {
    Ok(text.matches(in_all(text, selections)?).count())
}

pub fn delete(text: &str, selections: &[&str]) -> Result<String> {
    if text.is_empty() {
        Ok(String::new())
    } else {
        Ok(text.replace(in_all(text, selections)?, ""))
    }
}

/// Without selections, every run of one character is squeezed.
pub fn squeeze(text: &str, selections: &[&str]) -> Result<String> {
    let is_selected = in_all(text, selections)?;
    let mut previous = None;
    let is_kept = |next: &char| previous.replace(*next) != Some(*next) || !is_selected(*next);
    Ok(text.chars().filter(is_kept).collect())
}

pub fn tr(text: &str, from: &str, to: &str) -> Result<String> {
    translate(text, from, to, false)
}

/// `tr_s`, which also squeezes the runs that it has made.
pub fn tr_squeeze(text: &str, from: &str, to: &str) -> Result<String> {
    translate(text, from, to, true)
}

fn translate(text: &str, from: &str, to: &str, squeezes: bool) -> Result<String> {
    if text.is_empty() || to.is_empty() {
        return delete(text, &[from]);
    }
    weigh(text, &[from, to])?;
    let from = Selection::new(from)?;
    // Ruby notices a bad range here only if it reads so far.
    let to =
        ranges(to).map_err(|_| Error::unsupported("this range among the replacements of `tr`"))?;
    let last = to.last().map(|range| *range.end());
    let at_place = |mut place: usize| {
        for range in &to {
            match place.checked_sub(length(range)) {
                Some(beyond) => place = beyond,
                None => return range.clone().nth(place),
            }
        }
        last
    };
    let mut output = String::with_capacity(text.len());
    let mut previous = None;
    for character in text.chars() {
        let replacement = match (from.is_negated, from.place(character)) {
            (true, None) => last,
            (false, Some(place)) => at_place(place),
            _ => None,
        };
        if !(squeezes && replacement.is_some() && replacement == previous) {
            output.push(replacement.unwrap_or(character));
        }
        previous = replacement;
    }
    Ok(output)
}
