//! `Gem::Version` and `Gem::Requirement`.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::limits;
use crate::text::is_space;

/// A word comes before every number, so `1.0.rc1` is less than `1.0`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    Word(Arc<str>),
    Number(i64),
}

const ZERO: Segment = Segment::Number(0);

/// Trailing zeros do not count: `1.0` equals `1`.
#[derive(Debug, Clone)]
pub struct GemVersion {
    text: String,
    segments: Vec<Segment>,
}

impl GemVersion {
    /// `Gem::Version.correct?`.
    pub fn is_correct(text: &str) -> bool {
        let text = text.trim_matches(is_space);
        let (release, suffix) = text.split_once('-').unwrap_or((text, "pre"));
        let is_part = |part: &str| {
            !part.is_empty()
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        text.is_empty()
            || release.split('.').chain(suffix.split('.')).all(is_part)
                && release.bytes().take_while(|byte| *byte != b'.').all(|it| it.is_ascii_digit())
    }

    pub fn parse(text: &str) -> Result<Self> {
        if !Self::is_correct(text) {
            return Err(Error::argument("the text is not a version"));
        }
        let text = match text.trim_matches(is_space) {
            "" => "0".to_owned(),
            trimmed => trimmed.replace('-', ".pre."),
        };
        let mut segments = Vec::new();
        for mut rest in text.split('.') {
            while let Some(is_number) = rest.bytes().next().map(|first| first.is_ascii_digit()) {
                let end = rest.find(|next: char| next.is_ascii_digit() != is_number);
                let (run, after) = rest.split_at(end.unwrap_or(rest.len()));
                let segment = if is_number {
                    Segment::Number(run.parse().map_err(|_| Error::large_integer())?)
                } else {
                    Segment::Word(run.into())
                };
                limits::push(&mut segments, segment)?;
                rest = after;
            }
        }
        Ok(Self { text, segments })
    }

    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    pub fn is_prerelease(&self) -> bool {
        self.numbers().count() < self.segments.len()
    }

    /// The numbers before the first word.
    fn numbers(&self) -> impl Iterator<Item = i64> {
        self.segments
            .iter()
            .map_while(|it| if let Segment::Number(number) = it { Some(*number) } else { None })
    }

    fn from_numbers(numbers: &[i64]) -> Self {
        let text = numbers.iter().map(i64::to_string).collect::<Vec<_>>().join(".");
        Self { text, segments: numbers.iter().copied().map(Segment::Number).collect() }
    }

    /// The release that a prerelease leads to.
    pub fn release(&self) -> Self {
        if self.is_prerelease() {
            Self::from_numbers(&self.numbers().collect::<Vec<_>>())
        } else {
            self.clone()
        }
    }

    /// The first version that `~>` does not allow: `5.3.1` gives `5.4`.
    pub fn bump(&self) -> Result<Self> {
        let mut numbers: Vec<_> = self.numbers().collect();
        numbers.truncate(numbers.len().max(2) - 1);
        if let Some(last) = numbers.last_mut() {
            *last = last.checked_add(1).ok_or_else(Error::large_integer)?;
        }
        Ok(Self::from_numbers(&numbers))
    }

    /// The segments without the zeros before the first word, and then endless zeros.
    fn significant(&self) -> impl Iterator<Item = &Segment> {
        let (numbers, rest) = self.segments.split_at(self.numbers().count());
        let length = numbers.iter().rposition(|it| *it != ZERO).map_or(0, |last| last + 1);
        numbers[..length].iter().chain(rest).chain(std::iter::repeat(&ZERO))
    }
}

impl Ord for GemVersion {
    fn cmp(&self, other: &Self) -> Ordering {
        let length = self.segments.len().max(other.segments.len());
        self.significant().take(length).cmp(other.significant().take(length))
    }
}

impl PartialOrd for GemVersion {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for GemVersion {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for GemVersion {}

impl fmt::Display for GemVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Conditions such as `>= 1.2` and `~> 2.0`, which must all hold.
#[derive(Debug, Clone)]
pub struct GemRequirement(Vec<(&'static str, GemVersion)>);

impl GemRequirement {
    /// No condition at all means `>= 0`.
    pub fn parse(conditions: &[&str]) -> Result<Self> {
        let mut seen = HashSet::new();
        let conditions = if conditions.is_empty() { &[">= 0"] } else { conditions };
        let distinct = conditions.iter().filter(|condition| seen.insert(**condition));
        distinct.map(|condition| parse_condition(condition)).collect::<Result<_>>().map(Self)
    }

    pub fn is_satisfied_by(&self, version: &GemVersion) -> Result<bool> {
        for (operator, bound) in &self.0 {
            limits::check()?;
            let holds = match *operator {
                "!=" => version != bound,
                ">=" => version >= bound,
                "<=" => version <= bound,
                "~>" => version >= bound && version.release() < bound.bump()?,
                ">" => version > bound,
                "<" => version < bound,
                _ => version == bound,
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn parse_condition(text: &str) -> Result<(&'static str, GemVersion)> {
    let text = text.trim_matches(is_space);
    let mut operators = ["!=", ">=", "<=", "~>", ">", "<", "="].into_iter();
    let written = operators.find_map(|operator| Some((operator, text.strip_prefix(operator)?)));
    let (operator, version) = written.unwrap_or(("=", text));
    if version.is_empty() || !GemVersion::is_correct(version) {
        let class = "Gem::Requirement::BadRequirementError";
        return Err(Error::new(class, "a requirement must look like `>= 1.2`"));
    }
    Ok((operator, GemVersion::parse(version)?))
}

impl fmt::Display for GemRequirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let conditions = self.0.iter().map(|(operator, bound)| format!("{operator} {bound}"));
        f.write_str(&conditions.collect::<Vec<_>>().join(", "))
    }
}
