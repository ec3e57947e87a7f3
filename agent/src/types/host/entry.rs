//! One line of a hosts file, as the C library reads it.

use std::net::IpAddr;
use std::ops::Range;

use cm_catalog::types::Address;

use crate::host::shared::{Index, Key, LineId, Lines};
use crate::types::entries::{shown, words};

pub struct Entry<'a> {
    pub line: LineId,
    text: &'a [u8],
    /// The address and then the names, of which there is at least one.
    words: Vec<Range<usize>>,
    pub comment: &'a [u8],
}

impl<'a> Entry<'a> {
    pub fn parse(lines: &'a Lines, line: LineId) -> Option<Self> {
        let text = lines.text(line);
        let mut parts = text.splitn(2, |byte| *byte == b'#');
        let words: Vec<_> = words(parts.next()?).collect();
        let comment = parts.next().unwrap_or_default().trim_ascii();
        if words.len() > 1 { Some(Self { line, text, words, comment }) } else { None }
    }

    /// The address as it is spelled.
    pub fn ip(&self) -> &'a [u8] {
        &self.text[self.words[0].clone()]
    }

    pub fn address(&self) -> Option<IpAddr> {
        Address::of(&shown(self.ip()))
    }

    pub fn first_name(&self) -> &'a [u8] {
        &self.text[self.words[1].clone()]
    }

    pub fn names(&self) -> impl Iterator<Item = &'a [u8]> {
        self.words[1..].iter().map(|word| &self.text[word.clone()])
    }

    pub fn has(&self, name: &[u8]) -> bool {
        self.names().any(|own| own.eq_ignore_ascii_case(name))
    }

    /// The line with only some of its names, and all its other bytes. `None` if no name is left.
    pub fn with_only(&self, stays: impl Fn(&[u8]) -> bool) -> Option<Vec<u8>> {
        let mut text = self.text[..self.words[1].start].to_vec();
        let mut has_name = false;
        for (before, word) in self.words.iter().zip(&self.words[1..]) {
            if stays(&self.text[word.clone()]) {
                // Every name but the first brings along the white space in front of it.
                text.extend(&self.text[if has_name { before.end } else { word.start }..word.end]);
                has_name = true;
            }
        }
        text.extend(&self.text[self.words.last()?.end..]);
        if has_name { Some(text) } else { None }
    }
}

/// The line that cm writes.
pub fn line(ip: &[u8], names: &[&[u8]], comment: &[u8]) -> Vec<u8> {
    let separator: &[u8] = if comment.is_empty() { b"" } else { b"\t# " };
    [ip, b"\t", &names.join(&b' '), separator, comment].concat()
}

/// Finds lines by each of their names, together with their IP version.
pub struct ByName;

impl ByName {
    /// `is_ipv4` is `None` for a line whose address is not valid.
    pub fn key(name: &[u8], is_ipv4: Option<bool>) -> Key {
        Key::of((name.to_ascii_lowercase(), is_ipv4))
    }
}

impl Index for ByName {
    fn keys(lines: &Lines, line: LineId) -> Vec<Key> {
        let Some(entry) = Entry::parse(lines, line) else { return Vec::new() };
        let is_ipv4 = entry.address().map(|address| address.is_ipv4());
        entry.names().map(|name| Self::key(name, is_ipv4)).collect()
    }
}
