//! The versions between two ends.

use std::cmp::Ordering;
use std::fmt;

use super::single::Version;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct End {
    pub version: Version,
    pub is_included: bool,
}

/// An end that is `None` is open.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Interval {
    pub lower: Option<End>,
    pub upper: Option<End>,
}

impl Interval {
    pub fn from(version: Version, is_included: bool) -> Self {
        Self { lower: Some(End { version, is_included }), upper: None }
    }

    pub fn up_to(version: Version, is_included: bool) -> Self {
        Self { lower: None, upper: Some(End { version, is_included }) }
    }

    pub fn only(version: Version) -> Self {
        let end = Some(End { version, is_included: true });
        Self { lower: end.clone(), upper: end }
    }

    /// A prerelease is inside only if an end is a prerelease of the same version, or none is set.
    pub fn contains(&self, version: &Version) -> bool {
        let mut ends = self.lower.iter().chain(&self.upper).map(|end| &end.version);
        let is_considered = version.is_stable()
            || *self == Self::default()
            || ends.any(|end| !end.is_stable() && end.numbers == version.numbers);
        is_considered && self.covers(&Self::only(version.clone()))
    }

    pub fn covers(&self, other: &Self) -> bool {
        reaches(&self.lower, &other.lower, Ordering::Less)
            && reaches(&self.upper, &other.upper, Ordering::Greater)
    }

    pub fn intersection(&self, other: &Self) -> Option<Self> {
        let inner = |own: &Option<End>, other: &Option<End>, outwards| {
            if reaches(own, other, outwards) { other.clone() } else { own.clone() }
        };
        let lower = inner(&self.lower, &other.lower, Ordering::Less);
        let upper = inner(&self.upper, &other.upper, Ordering::Greater);
        let is_empty = lower.as_ref().zip(upper.as_ref()).is_some_and(|(lower, upper)| match lower
            .version
            .precedence(&upper.version)
        {
            Ordering::Equal => !lower.is_included || !upper.is_included,
            ordering => ordering.is_gt(),
        });
        if is_empty { None } else { Some(Self { lower, upper }) }
    }

    /// The one interval that both make, if they overlap or one starts where the other ends.
    pub fn union(&self, other: &Self) -> Option<Self> {
        if self.intersection(other).is_none() && !self.leads_to(other) && !other.leads_to(self) {
            return None;
        }
        let outer = |own: &Option<End>, other: &Option<End>, outwards| {
            if reaches(own, other, outwards) { own.clone() } else { other.clone() }
        };
        Some(Self {
            lower: outer(&self.lower, &other.lower, Ordering::Less),
            upper: outer(&self.upper, &other.upper, Ordering::Greater),
        })
    }

    fn leads_to(&self, next: &Self) -> bool {
        let (Some(end), Some(start)) = (&self.upper, &next.lower) else { return false };
        let [major, minor, patch] = end.version.numbers;
        let after = Version::new([major, minor, patch.saturating_add(1)], None, None);
        start.is_included
            && start.version == if end.is_included { after } else { end.version.clone() }
    }
}

/// Whether `own` lies at least as far in the direction `outwards` as `other`.
fn reaches(own: &Option<End>, other: &Option<End>, outwards: Ordering) -> bool {
    match (own, other) {
        (None, _) => true,
        (_, None) => false,
        (Some(own), Some(other)) => match own.version.precedence(&other.version) {
            Ordering::Equal => own.is_included || !other.is_included,
            ordering => ordering == outwards,
        },
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = |sign, end: &End| {
            format!("{sign}{}{}", if end.is_included { "=" } else { "" }, end.version)
        };
        match (&self.lower, &self.upper) {
            (None, None) => f.write_str("*"),
            (Some(lower), Some(upper)) if lower == upper => lower.version.fmt(f),
            (Some(lower), Some(upper)) => write!(f, "{} {}", end('>', lower), end('<', upper)),
            (Some(lower), None) => f.write_str(&end('>', lower)),
            (None, Some(upper)) => f.write_str(&end('<', upper)),
        }
    }
}
