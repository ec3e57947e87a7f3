//! The identity of a resource, and its text form `Type[title]`.

use std::fmt;

use serde::Serialize;

use crate::types::{Kind, write_capitalised};

/// A type and a title, such as `File[/etc/motd]`. Reports and state files hold it as that text.
///
/// The type is a name and not a [`Kind`], because a reference may also name a class, an instance
/// of a define, or a type that this version does not know.
#[derive(Debug, Clone, Copy)]
pub struct ResourceRef<'a> {
    /// The type as it was written. Its case does not count in comparisons.
    pub type_name: &'a str,
    pub title: &'a str,
}

impl<'a> ResourceRef<'a> {
    pub fn new(kind: Kind, title: &'a str) -> Self {
        Self { type_name: kind.name(), title }
    }

    /// Splits `Type[title]` at its first bracket. Spaces and quotes are kept, as they may be part
    /// of a title.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (type_name, title) = text.strip_suffix(']')?.split_once('[')?;
        Some(Self { type_name, title })
    }

    /// The built-in type that the reference names, if it names one.
    pub fn kind(self) -> Option<Kind> {
        Kind::named(&self.type_name.to_ascii_lowercase())
    }

    /// As `to_string`, with one allocation. A compile needs this of every instance of a define.
    pub fn text(self) -> String {
        let mut text = String::with_capacity(self.type_name.len() + self.title.len() + 2);
        let _ = self.write(&mut text);
        text
    }

    fn write(self, out: &mut impl fmt::Write) -> fmt::Result {
        write_capitalised(self.type_name, out)?;
        ["[", self.title, "]"].into_iter().try_for_each(|part| out.write_str(part))
    }

    pub fn is(self, kind: Kind) -> bool {
        self.type_name.eq_ignore_ascii_case(kind.name())
    }
}

/// `Apache::Vhost` for `apache::vhost`.
pub fn capitalised(name: &str) -> String {
    fmt::from_fn(|f| write_capitalised(name, f)).to_string()
}

impl PartialEq for ResourceRef<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.title == other.title && self.type_name.eq_ignore_ascii_case(other.type_name)
    }
}

impl Eq for ResourceRef<'_> {}

impl fmt::Display for ResourceRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f)
    }
}

impl Serialize for ResourceRef<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_is_split_at_its_first_bracket_and_printed_with_capitals() {
        let parsed = ResourceRef::parse("s3::bucket[ 'a[0]' ]").unwrap();
        assert_eq!((parsed.type_name, parsed.title), ("s3::bucket", " 'a[0]' "));
        assert_eq!(serde_json::to_value(parsed).unwrap(), "S3::Bucket[ 'a[0]' ]");
        for bad in ["/etc/motd", "File[/a", "File]", "File[/a] "] {
            assert_eq!(ResourceRef::parse(bad), None, "{bad}");
        }
    }

    #[test]
    fn case_counts_in_the_title_and_not_in_the_type() {
        let parsed = ResourceRef::parse("FILE[/a]").unwrap();
        assert_eq!(parsed.kind(), Some(Kind::File));
        assert_eq!(parsed, ResourceRef::new(Kind::File, "/a"));
        assert_ne!(parsed, ResourceRef::new(Kind::File, "/A"));
    }
}
