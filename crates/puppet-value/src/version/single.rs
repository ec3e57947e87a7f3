//! One semantic version.

use std::cmp::Ordering;
use std::fmt;

/// `==` compares the build too, which has no part in [`Version::precedence`].
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Version {
    /// The major, minor and patch numbers.
    pub(super) numbers: [u64; 3],
    pub(super) prerelease: Vec<Identifier>,
    pub(super) build: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Identifier {
    Number(u64),
    Word(String),
}

impl Version {
    /// Puppet takes a prerelease that is given apart as one word, whatever dots it has.
    pub fn new(numbers: [u64; 3], prerelease: Option<&str>, build: Option<&str>) -> Self {
        let prerelease = prerelease.map(|word| Identifier::Word(word.to_owned()));
        Self { numbers, prerelease: Vec::from_iter(prerelease), build: build.map(str::to_owned) }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let text = text.strip_suffix('\n').unwrap_or(text);
        let (text, build) = text.split_once('+').map_or((text, None), |(a, b)| (a, Some(b)));
        let (text, prerelease) = text.split_once('-').map_or((text, None), |(a, b)| (a, Some(b)));
        let is_word = |word: &str| {
            !word.is_empty()
                && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        let identifier = |word: &str| match word.bytes().all(|byte| byte.is_ascii_digit()) {
            true => number(word).map(Identifier::Number),
            false => Some(Identifier::Word(word.to_owned())),
        };
        let words = [prerelease, build].into_iter().flatten().flat_map(|label| label.split('.'));
        if !words.into_iter().all(is_word) {
            return None;
        }
        let numbers: Vec<u64> = text.splitn(3, '.').map(number).collect::<Option<_>>()?;
        let prerelease = prerelease.iter().flat_map(|label| label.split('.'));
        Some(Self {
            numbers: numbers.try_into().ok()?,
            prerelease: prerelease.map(identifier).collect::<Option<_>>()?,
            build: build.map(str::to_owned),
        })
    }

    pub fn precedence(&self, other: &Self) -> Ordering {
        (self.numbers.cmp(&other.numbers))
            .then(self.is_stable().cmp(&other.is_stable()))
            .then_with(|| self.prerelease.cmp(&other.prerelease))
    }

    pub(super) fn is_stable(&self) -> bool {
        self.prerelease.is_empty()
    }
}

/// Reads digits that have no leading zero.
pub(super) fn number(digits: &str) -> Option<u64> {
    let is_plain = digits == "0" || digits.starts_with(|first| ('1'..='9').contains(&first));
    if is_plain { digits.parse().ok() } else { None }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        for (index, identifier) in self.prerelease.iter().enumerate() {
            f.write_str(if index == 0 { "-" } else { "." })?;
            match identifier {
                Identifier::Number(number) => write!(f, "{number}")?,
                Identifier::Word(word) => f.write_str(word)?,
            }
        }
        self.build.iter().try_for_each(|build| write!(f, "+{build}"))
    }
}
