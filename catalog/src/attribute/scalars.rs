//! The attribute values that many types share.

use std::borrow::Cow;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use derive_more::Display;
use indexmap::IndexMap;
use serde::Serialize;

use super::{Attribute, Input, Rejected};

pub(super) const QUOTE_IT: &str =
    "quote it in the data: YAML reads 0644 as 420 and 1.10 as 1.1, so the digits typed are lost";

pub type Text = Arc<str>;

impl Attribute for Text {
    fn expected() -> String {
        "text".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        match input {
            Input::Text(text) => Ok(text.clone()),
            Input::Int(number) => Ok(number.to_string().into()),
            Input::Float(_) | Input::Bool(_) => Err(Rejected::hint("quote it to make it text")),
            _ => Err(Rejected::default()),
        }
    }
}

impl Attribute for bool {
    fn expected() -> String {
        "`true` or `false`".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        input.word().and_then(|word| word.parse().ok()).ok_or_default()
    }
}

macro_rules! whole_numbers {
    ($($type:ty: $expected:literal,)+) => {$(
        impl Attribute for $type {
            fn expected() -> String {
                $expected.into()
            }

            fn parse(input: &Input) -> Result<Self, Rejected> {
                match input {
                    Input::Int(number) => Self::try_from(*number).ok(),
                    Input::Text(text) => text.parse().ok(),
                    _ => None,
                }
                .ok_or_default()
            }
        }
    )+};
}

whole_numbers! {
    u8: "a whole number from 0 to 255",
    u32: "a whole number, not negative",
    u64: "a whole number, not negative",
    i64: "a whole number",
}

trait OkOrDefault<T> {
    fn ok_or_default(self) -> Result<T, Rejected>;
}

impl<T> OkOrDefault<T> for Option<T> {
    fn ok_or_default(self) -> Result<T, Rejected> {
        self.ok_or_else(Rejected::default)
    }
}

macro_rules! text_newtypes {
    ($($(#[$meta:meta])* $name:ident,)+) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Display)]
        pub struct $name(Arc<str>);

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl From<$name> for Arc<str> {
            fn from(value: $name) -> Self {
                value.0
            }
        }
    )+};
}

text_newtypes! {
    /// Text without control characters, so it cannot add a line to the file that it is put in.
    Line,
    /// An absolute path in its one spelling: no `.`, `..`, doubled or trailing slash.
    AbsolutePath,
    /// A version, which must have been written as text. A `*` at its end stands for any ending.
    Version,
}

impl Attribute for Line {
    fn expected() -> String {
        "one line of text".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let text = Text::parse(input)?;
        if text.strip_suffix('\n').is_some_and(|line| !line.contains('\n')) {
            return Err(Rejected::hint("it ends with a line break: in YAML, write `>-` or `|-`"));
        }
        let clean = !text.chars().any(|c| c.is_control() && c != '\t');
        if clean { Ok(Self(text)) } else { Err(Rejected::default()) }
    }
}

impl AbsolutePath {
    /// The one spelling of `path`, or what is wrong with it.
    pub fn normalize(path: &str) -> Result<Cow<'_, str>, &'static str> {
        let Some(rest) = path.strip_prefix('/') else { return Err("it does not start with `/`") };
        // Folds have no branches, and so take many bytes at a time.
        if path.bytes().fold(false, |found, byte| found | byte.is_ascii_control()) {
            return Err("it holds a control character");
        }
        let has_odd_part = (path.bytes().zip(rest.bytes()))
            .fold(false, |found, (one, next)| found | (one == b'/') & matches!(next, b'/' | b'.'));
        if !path.ends_with('/') && !has_odd_part {
            return Ok(Cow::Borrowed(path));
        }
        let mut untidy = false;
        for part in rest.split('/') {
            match part {
                // What `..` means depends on links, which only the node knows.
                ".." => return Err("it holds `..`"),
                "" | "." => untidy = true,
                _ => {}
            }
        }
        if !untidy {
            return Ok(Cow::Borrowed(path));
        }
        let parts: Vec<&str> = rest.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        Ok(Cow::Owned(format!("/{}", parts.join("/"))))
    }
}

impl AsRef<Path> for AbsolutePath {
    fn as_ref(&self) -> &Path {
        Path::new(&*self.0)
    }
}

impl Attribute for AbsolutePath {
    fn expected() -> String {
        "an absolute path".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let text = input.text().ok_or_default()?;
        match Self::normalize(text).map_err(Rejected::hint)? {
            Cow::Borrowed(_) => Ok(Self(text.clone())),
            Cow::Owned(path) => Ok(Self(path.into())),
        }
    }
}

impl Attribute for Version {
    fn expected() -> String {
        "a version".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        if matches!(input, Input::Int(_) | Input::Float(_)) {
            return Err(Rejected::hint(QUOTE_IT));
        }
        let text = input.text().ok_or_default()?;
        let fixed = text.strip_suffix('*').unwrap_or(text);
        let valid = fixed.starts_with(|c: char| c.is_ascii_digit())
            && fixed.chars().all(|c| c.is_ascii_alphanumeric() || ".+-:~^_".contains(c));
        if valid { Ok(Self(text.clone())) } else { Err(Rejected::default()) }
    }
}

/// A user or a group.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Display)]
#[serde(untagged)]
pub enum Account {
    Id(u32),
    Name(Arc<str>),
}

impl Account {
    pub fn name(&self) -> Option<&Arc<str>> {
        match self {
            Self::Id(_) => None,
            Self::Name(name) => Some(name),
        }
    }
}

impl Attribute for Account {
    fn expected() -> String {
        "a name or a numeric id".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        if let Ok(id) = u32::parse(input) {
            // chown takes the largest id to mean "leave it".
            return if id == u32::MAX { Err(Rejected::default()) } else { Ok(Self::Id(id)) };
        }
        let name = input.text().ok_or_default()?;
        let valid = !name.is_empty()
            && !name.starts_with('-')
            && !name.chars().any(|c| c.is_control() || ":,/".contains(c));
        if valid { Ok(Self::Name(name.clone())) } else { Err(Rejected::default()) }
    }
}

/// A length of time, in whole seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Seconds(pub u32);

impl From<Seconds> for Duration {
    fn from(seconds: Seconds) -> Self {
        Self::from_secs(seconds.0.into())
    }
}

impl Attribute for Seconds {
    fn expected() -> String {
        "a number of seconds, or a time such as `30s`, `5m`, `2h` or `7d`".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        if let Ok(seconds) = u32::parse(input) {
            return Ok(Self(seconds));
        }
        let text = input.text().ok_or_default()?;
        [("s", 1), ("m", 60), ("min", 60), ("h", 3600), ("d", 86_400)]
            .into_iter()
            .find_map(|(unit, size)| {
                text.strip_suffix(unit)?.trim_end().parse::<u32>().ok()?.checked_mul(size)
            })
            .map(Self)
            .ok_or_default()
    }
}

/// Any number of values. A single one may be written without the brackets.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct List<T>(pub Vec<T>);

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Attribute> Attribute for List<T> {
    fn expected() -> String {
        format!("{}, or a list of those", T::expected())
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        match input {
            Input::List(items) => items.iter().map(T::parse).collect::<Result<_, _>>().map(Self),
            single => Ok(Self(vec![T::parse(single)?])),
        }
    }
}

impl<T: Attribute> Attribute for IndexMap<Arc<str>, T> {
    fn expected() -> String {
        format!("a hash whose values are each {}", T::expected())
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let Input::Map(entries) = input else { return Err(Rejected::default()) };
        let parse = |(key, value): &(Arc<str>, Input)| match T::parse(value) {
            Ok(value) => Ok((key.clone(), value)),
            Err(Rejected { hint }) => {
                let why = hint.unwrap_or_else(|| format!("it must be {}", T::expected()));
                Err(Rejected::hint(format!("see the value of `{key}`: {why}")))
            }
        };
        entries.iter().map(parse).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_one_spelling() {
        for path in ["/a/b", "/a//b", "/a/b/", "//a/./b/."] {
            assert_eq!(AbsolutePath::normalize(path).unwrap(), "/a/b");
        }
        assert_eq!(AbsolutePath::normalize("//").unwrap(), "/");
        for path in ["", "a/b", "/a/../b", "/a\nb"] {
            assert!(AbsolutePath::normalize(path).is_err(), "{path:?}");
        }
    }

    #[test]
    fn times_take_a_unit() {
        let parse = |text: &str| Seconds::parse(&text.into()).ok().map(|seconds| seconds.0);
        assert_eq!(
            ["90", "30s", "5m", "2h", "7d", "-1", "1.5h", "99999999d"].map(parse),
            [Some(90), Some(30), Some(300), Some(7200), Some(604_800), None, None, None]
        );
    }

    #[test]
    fn a_version_is_never_taken_from_a_number() {
        assert_eq!(&*Version::parse(&"1.10".into()).unwrap(), "1.10");
        assert_eq!(Version::parse(&Input::Float(1.1)), Err(Rejected::hint(QUOTE_IT)));
    }
}
