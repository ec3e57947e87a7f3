//! One line of an `authorized_keys` file, as sshd reads it.

use cm_catalog::Digest;
use cm_catalog::types::{KeyOption, KeyType};

use crate::host::shared::{Index, Key, LineId, Lines};
use crate::types::entries::{shown, words};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Entry<'a> {
    pub options: &'a [u8],
    pub kind: &'a [u8],
    pub key: &'a [u8],
    pub comment: &'a [u8],
}

impl<'a> Entry<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let line = line.trim_ascii();
        if line.starts_with(b"#") {
            return None;
        }
        let (first, rest) = line.split_at(KeyOption::end(line, b" \t")?);
        let (options, rest) =
            if KeyType::is_one(&shown(first)) { (&b""[..], line) } else { (first, rest) };
        let mut words = words(rest);
        let (kind, key) = (words.next()?, words.next()?);
        let comment = rest[key.end..].trim_ascii();
        Some(Self { options, kind: &rest[kind], key: &rest[key], comment })
    }

    pub fn to_line(self) -> Vec<u8> {
        [self.options, self.kind, self.key, self.comment].join(&b' ').trim_ascii().to_vec()
    }

    /// The options that say to which logins the line applies. For any other login sshd goes on to
    /// later lines, so one key on lines that differ in these is several grants, and no duplicate.
    pub fn conditions(&self) -> Vec<&'a [u8]> {
        let (mut conditions, mut rest) = (Vec::new(), self.options);
        while !rest.is_empty() {
            let (option, tail) = rest.split_at(KeyOption::end(rest, b",").unwrap_or(rest.len()));
            let name = option.split(|byte| *byte == b'=').next().unwrap_or_default();
            let names = ["from", "cert-authority", "principals", "expiry-time"];
            if names.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(name)) {
                conditions.push(option);
            }
            rest = tail.get(1..).unwrap_or_default();
        }
        conditions
    }
}

/// What cm remembers of a key that it has managed.
pub fn digest(key: &[u8]) -> String {
    Digest::of(key).to_string()
}

/// What lines are looked up by. A key is given as its [`digest`].
#[derive(Clone, Copy, Hash, PartialEq)]
pub enum By<'a> {
    Key(&'a str),
    Comment(&'a [u8]),
    KeyAndComment(&'a str, &'a [u8]),
}

impl By<'_> {
    pub fn find(self, lines: &Lines) -> Vec<(LineId, Entry<'_>)> {
        let found = lines.find::<Entries>(Key::of(self)).into_iter();
        let entries = found.filter_map(|line| Some((line, Entry::parse(lines.text(line))?)));
        entries.filter(|(_, it)| ways_to(&digest(it.key), it.comment).contains(&self)).collect()
    }

    pub fn count(self, lines: &Lines) -> usize {
        lines.count::<Entries>(Key::of(self))
    }
}

fn ways_to<'a>(key: &'a str, comment: &'a [u8]) -> [By<'a>; 3] {
    [By::Key(key), By::Comment(comment), By::KeyAndComment(key, comment)]
}

struct Entries;

impl Index for Entries {
    fn keys(lines: &Lines, line: LineId) -> Vec<Key> {
        let Some(entry) = Entry::parse(lines.text(line)) else { return Vec::new() };
        ways_to(&digest(entry.key), entry.comment).map(Key::of).to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_read_as_sshd_reads_it() {
        let parts = |line: &str| {
            let entry = Entry::parse(line.as_bytes())?;
            Some([entry.options, entry.kind, entry.key, entry.comment].map(shown).join("|"))
        };
        assert_eq!(parts("ssh-rsa  AAAA").unwrap(), "|ssh-rsa|AAAA|");
        assert_eq!(
            parts(r#"command="say \"ssh-rsa B\" c",restrict ssh-ed25519 AAAA my laptop"#).unwrap(),
            r#"command="say \"ssh-rsa B\" c",restrict|ssh-ed25519|AAAA|my laptop"#
        );
        assert_eq!(
            ["", "# ssh-rsa AAAA x", "command=\"a ssh-rsa AAAA"].map(parts),
            [None, None, None]
        );
    }
}
