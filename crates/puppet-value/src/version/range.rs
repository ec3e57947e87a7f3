//! Ranges of versions, in the notation of npm: `>=1.2 <2`, `~1.2`, `1.x || 3 - 4`.

use std::fmt;
use std::hash::{Hash, Hasher};

use cm_diagnostic::Diagnostic;

use super::interval::{End, Interval};
use super::single::{Version, number};

/// Joining alternatives takes square time, so a range may have no more.
const MOST_ALTERNATIVES: usize = 200;

/// Ranges are equal if they hold the same intervals, however they were written.
#[derive(Debug, Clone)]
pub struct VersionRange {
    intervals: Vec<Interval>,
    written: String,
}

impl VersionRange {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let refuse = || {
            Diagnostic::error("the string is not a range of versions")
                .hint("write a range such as `>=1.2.0 <2.0.0` or `1.x`")
        };
        let mut alternatives: Vec<&str> = text.split("||").collect();
        while alternatives.pop_if(|last| last.trim().is_empty()).is_some() {}
        if alternatives.is_empty() {
            return Ok(Self { intervals: vec![Interval::default()], written: "*".to_owned() });
        }
        if alternatives.len() > MOST_ALTERNATIVES || text.starts_with(char::is_whitespace) {
            return Err(refuse());
        }
        let mut intervals = Vec::new();
        for alternative in alternatives {
            let mut parts = conditions(alternative).ok_or_else(refuse)?.into_iter();
            let first = parts.next().flatten();
            intervals.extend(parts.fold(first, |all, part| all?.intersection(&part?)));
        }
        Ok(Self { intervals: join(intervals, Interval::union), written: text.to_owned() })
    }

    /// An end that is `None` is open.
    pub fn between(least: Option<&Version>, most: Option<&Version>, excludes_most: bool) -> Self {
        let lower = least.map(|least| Interval::from(least.clone(), true)).unwrap_or_default();
        let upper = most.map(|most| Interval::up_to(most.clone(), !excludes_most));
        let intervals = Vec::from_iter(lower.intersection(&upper.unwrap_or_default()));
        // Puppet writes the ends of such a range the wrong way round.
        let least = least.map_or("0.0.0-".to_owned(), Version::to_string);
        let most = most.map_or("Infinity.0.0".to_owned(), Version::to_string);
        let written =
            if excludes_most { format!(">={most} <{least}") } else { format!("{most} - {least}") };
        Self { intervals, written }
    }

    /// Joins the ranges that overlap, as the type `SemVer` does with its parameters.
    pub(crate) fn merge(ranges: Vec<Self>) -> Vec<Self> {
        if ranges.len() > MOST_ALTERNATIVES {
            return ranges;
        }
        join(ranges, |own, other| {
            let ([own], [other]) = (&*own.intervals, &*other.intervals) else { return None };
            let Interval { lower, upper } = own.union(other)?;
            fn version(end: &Option<End>) -> Option<&Version> {
                end.as_ref().map(|end| &end.version)
            }
            let excludes_most = upper.as_ref().is_some_and(|end| !end.is_included);
            Some(Self::between(version(&lower), version(&upper), excludes_most))
        })
    }

    pub fn contains(&self, version: &Version) -> bool {
        self.intervals.iter().any(|interval| interval.contains(version))
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        other.intervals.iter().all(|other| self.intervals.iter().any(|own| own.covers(other)))
    }

    /// The range with only plain comparisons, as Ruby's `inspect` gives it.
    pub fn inspect(&self) -> String {
        if self.intervals.is_empty() {
            return "<0.0.0".to_owned();
        }
        self.intervals.iter().map(Interval::to_string).collect::<Vec<_>>().join(" || ")
    }
}

fn join<T>(mut things: Vec<T>, union: impl Fn(&T, &T) -> Option<T>) -> Vec<T> {
    let mut joined = Vec::new();
    while let Some(last) = things.pop() {
        let found =
            things.iter().enumerate().find_map(|(at, other)| Some((at, union(&last, other)?)));
        match found {
            Some((index, both)) => {
                things.remove(index);
                things.push(both);
            }
            None => joined.push(last),
        }
    }
    joined.reverse();
    joined
}

/// The conditions of one alternative. One that no version meets is `None`.
fn conditions(text: &str) -> Option<Vec<Option<Interval>>> {
    let words: Vec<&str> = text.split_ascii_whitespace().collect();
    if let [least, "-", most] = *words {
        let (least, most) = (Partial::parse(least)?.first, Partial::parse(most)?.first);
        return Some(vec![Some(Interval::from(least, true)), Some(Interval::up_to(most, true))]);
    }
    let (mut words, mut conditions) = (words.into_iter(), Vec::new());
    while let Some(word) = words.next() {
        let mut version = word.trim_start_matches(['<', '>', '=', '~', '^']);
        let operator = word.strip_suffix(version)?;
        if !operator.is_empty() {
            let unmarked = version.strip_prefix('v').unwrap_or(version);
            version = if version.is_empty() { words.next()? } else { unmarked };
        }
        conditions.push(Partial::parse(version)?.compared(operator)?);
    }
    Some(conditions)
}

/// A version whose last numbers may be left out, or written as `x` or `*`.
struct Partial {
    /// The version with zeros for those numbers.
    first: Version,
    /// How many numbers are given before the first that is not.
    given: usize,
}

impl Partial {
    fn parse(text: &str) -> Option<Self> {
        let (numbers, labels) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
        let parts: Vec<&str> = numbers.splitn(3, '.').collect();
        if parts.len() < 3 && !labels.is_empty() {
            return None;
        }
        let is_open = |part: &str| matches!(part, "x" | "X" | "*");
        let mut first = Version::parse(&format!("0.0.0{labels}"))?;
        for (place, part) in first.numbers.iter_mut().zip(&parts) {
            *place = if is_open(part) { 0 } else { number(part)? };
        }
        Some(Self { first, given: parts.iter().take_while(|part| !is_open(part)).count() })
    }

    /// The first version that differs within the first `count` numbers.
    fn after(&self, count: usize) -> Version {
        let [major, minor, _] = self.first.numbers;
        let numbers = if count == 1 {
            [major.saturating_add(1), 0, 0]
        } else {
            [major, minor.saturating_add(1), 0]
        };
        Version::new(numbers, None, None)
    }

    fn compared(self, operator: &str) -> Option<Option<Interval>> {
        let within = |count: usize| {
            let mut first = self.first.clone();
            if self.given < 3 {
                first = Version::new(first.numbers, None, None);
                first.numbers.iter_mut().skip(self.given).for_each(|number| *number = 0);
            }
            Interval::from(first, true).intersection(&Interval::up_to(self.after(count), false))
        };
        Some(match (operator, self.given) {
            (">=", _) => Some(Interval::from(self.first, true)),
            ("<", _) => Some(Interval::up_to(self.first, false)),
            (">", 0) => None,
            (">", 3) => Some(Interval::from(self.first, false)),
            (">", given) => Some(Interval::from(self.after(given), true)),
            ("" | "=" | "~" | "~>" | "~=" | "^" | "<=", 0) => Some(Interval::default()),
            ("<=", 3) => Some(Interval::up_to(self.first, true)),
            ("<=", given) => Some(Interval::up_to(self.after(given), false)),
            ("" | "=", 3) => Some(Interval::only(self.first)),
            ("^", _) if self.first.numbers[0] > 0 => within(1),
            ("" | "=" | "~" | "~>" | "~=" | "^", given) => within(given.min(2)),
            _ => return None,
        })
    }
}

impl PartialEq for VersionRange {
    fn eq(&self, other: &Self) -> bool {
        self.intervals == other.intervals
    }
}

impl Eq for VersionRange {}

impl Hash for VersionRange {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.intervals.hash(state);
    }
}

impl fmt::Display for VersionRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}
