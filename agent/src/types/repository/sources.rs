//! Reads and edits apt's source files, in both formats. Nothing here touches the host.
//!
//! Invariant: an edit keeps every byte of the entries that are not the resource's.

use super::edit::{Edit, REMOVED, lines};
use super::entry::HEADER;

/// This prefix starts a line of a `.list` file that cm has taken out of use.
const REPLACED: &str = "# Disabled by cm: ";

/// What apt tells repositories apart by. All entries of one must agree on its key and options.
#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    /// The URL without its scheme, credentials and final slash, all of which apt disregards here.
    pub location: String,
    pub suite: String,
}

impl Source {
    fn new(url: &str, suite: &str) -> Self {
        let rest = url.split_once(':').map_or(url, |(_, rest)| rest).trim_start_matches('/');
        let authority = rest.split('/').next().unwrap_or_default();
        let location = authority.rfind('@').map_or(rest, |at| &rest[at + 1..]);
        Self { location: location.trim_end_matches('/').into(), suite: suite.into() }
    }
}

/// A paragraph of a `.sources` file with the blank lines after it, or a line of a `.list` file.
pub struct Piece<'a> {
    bytes: &'a [u8],
    /// The repositories that the piece lists. A comment lists none.
    pub sources: Vec<Source>,
    pub is_enabled: bool,
    /// True if cm wrote the piece.
    pub is_marked: bool,
}

pub fn one_line_entries(file: &[u8]) -> Vec<Piece<'_>> {
    let source = |line: &str| {
        let (kind, rest) = line.split('#').next()?.trim().split_once(char::is_whitespace)?;
        let rest = rest.trim_start();
        let rest = if rest.starts_with('[') { rest.split_once(']')?.1 } else { rest };
        let mut words = rest.split_whitespace().map(|word| word.trim_matches('"'));
        let source = Source::new(words.next()?, words.next()?);
        if ["deb", "deb-src"].contains(&kind) { Some(source) } else { None }
    };
    let pieces = lines(file).map(|bytes| Piece {
        bytes,
        sources: Vec::from_iter(source(&String::from_utf8_lossy(bytes))),
        is_enabled: true,
        is_marked: false,
    });
    pieces.collect()
}

pub fn paragraphs(file: &[u8]) -> Vec<Piece<'_>> {
    let (mut pieces, mut start, mut end, mut follows_blank) = (Vec::new(), 0, 0, false);
    for line in lines(file) {
        if follows_blank && !is_blank(line) {
            pieces.push(paragraph(&file[start..end]));
            start = end;
        }
        (end, follows_blank) = (end + line.len(), is_blank(line));
    }
    pieces.push(paragraph(&file[start..]));
    pieces
}

fn is_blank(line: &[u8]) -> bool {
    line == b"\n" || line == b"\r\n"
}

fn paragraph(bytes: &[u8]) -> Piece<'_> {
    let text = String::from_utf8_lossy(bytes);
    let words = |wanted: &str| {
        let (mut words, mut field) = (Vec::new(), "");
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let mut value = line;
            if !line.starts_with([' ', '\t']) {
                (field, value) = line.split_once(':').unwrap_or_default();
            }
            if field.trim().eq_ignore_ascii_case(wanted) {
                words.extend(value.split_whitespace());
            }
        }
        words
    };
    let (urls, suites) = (words("URIs"), words("Suites"));
    let sources = urls.iter().flat_map(|url| suites.iter().map(|suite| Source::new(url, suite)));
    let is_no = |word: &&str| {
        ["no", "false", "off", "without", "disable", "0"].contains(&&*word.to_lowercase())
    };
    Piece {
        bytes,
        sources: sources.collect(),
        is_enabled: !words("Enabled").iter().any(is_no),
        is_marked: text.contains(HEADER) && !urls.is_empty(),
    }
}

fn has(file: &[u8], start: &str) -> bool {
    lines(file).any(|line| line.starts_with(start.as_bytes()))
}

fn have_one_location(pieces: &[Piece]) -> bool {
    let mut all = pieces.iter().flat_map(|piece| &piece.sources);
    all.next().is_none_or(|first| all.all(|other| other.location == first.location))
}

/// Gives `NAME.sources` the paragraph `entry`, or takes the resource's paragraph out of it.
/// `declared` is empty for a resource that is absent and has no `location`.
pub fn edit_paragraphs(file: &[u8], entry: Option<&str>, declared: &[Source]) -> Edit {
    let pieces = paragraphs(file);
    let is_entry = |piece: &&Piece| !piece.sources.is_empty();
    let has_marked = pieces.iter().any(|piece| piece.is_marked);
    let is_untouched = !has_marked && !has(file, REMOVED);
    // A file with the resource's name and a single repository is that repository's.
    let is_single = match entry {
        None if declared.is_empty() => have_one_location(&pieces),
        _ => pieces.iter().filter(is_entry).count() <= 1,
    };
    let is_own = |piece: &Piece| {
        if has_marked {
            return piece.is_marked;
        }
        is_entry(&piece) && piece.sources.iter().all(|source| declared.contains(source))
    };
    if is_untouched && is_single || pieces.iter().filter(is_entry).all(is_own) {
        return Edit::Whole;
    }
    if is_untouched && entry.is_none() && declared.is_empty() {
        return Edit::Unclear;
    }

    let mut replacement =
        if entry.is_none() && !has(file, REMOVED) { Some(REMOVED) } else { entry };
    let mut edited = Vec::new();
    for piece in &pieces {
        if !is_own(piece) {
            edited.extend(piece.bytes);
        } else if let Some(text) = replacement.take() {
            edited.extend(text.as_bytes());
            edited.extend(lines(piece.bytes).filter(|line| is_blank(line)).flatten());
        }
    }
    if let Some(text) = replacement
        && entry.is_some()
    {
        while !edited.ends_with(b"\n\n") && !edited.ends_with(b"\n\r\n") {
            edited.push(b'\n');
        }
        edited.extend(text.as_bytes());
    }
    Edit::Part(edited)
}

/// Takes the resource's lines out of `NAME.list`. `declared` is as for [`edit_paragraphs`].
pub fn edit_lines(file: &[u8], declared: &[Source]) -> Edit {
    let pieces = one_line_entries(file);
    let listed: Vec<&Source> = pieces.iter().flat_map(|piece| &piece.sources).collect();
    let Some(first) = listed.first() else { return Edit::Part(file.into()) };
    if !has(file, REPLACED) {
        if declared.is_empty() {
            return if have_one_location(&pieces) { Edit::Whole } else { Edit::Unclear };
        }
        // The one suite that it lists may be from before an upgrade of the system.
        let is_predecessor = listed.iter().all(|source| source == first)
            && declared.iter().any(|source| source.location == first.location);
        if is_predecessor || listed.iter().all(|source| declared.contains(source)) {
            return Edit::Whole;
        }
    }
    let mut edited = Vec::new();
    for piece in &pieces {
        if piece.sources.iter().any(|source| declared.contains(source)) {
            edited.extend(REPLACED.as_bytes());
        }
        edited.extend(piece.bytes);
    }
    Edit::Part(edited)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: &str = "# Managed by cm.\nURIs: https://a.test/deb\nSuites: stable\n";

    fn declared() -> Vec<Source> {
        vec![Source::new("https://a.test/deb", "stable")]
    }

    #[test]
    fn a_repository_is_recognised_however_it_is_written() {
        let list = b"deb [ arch=amd64 signed-by=/k ] http://app:pw@a.test/deb/ stable main # x\n\
                     # deb http://b.test/ stable main\n";
        let found = one_line_entries(list).into_iter().flat_map(|it| it.sources);
        assert_eq!(found.collect::<Vec<_>>(), declared());

        let file = b"uris:\r\n# a note\r\n https://a.test/deb\r\nSUITES: stable\r\nEnabled: No\r\n";
        let [found] = &paragraphs(file)[..] else { panic!() };
        assert_eq!((&found.sources, found.is_enabled), (&declared(), false));
    }

    #[test]
    fn other_paragraphs_keep_their_bytes_from_takeover_to_removal() {
        let other: &[u8] = b"# caf\xe9\nURIs: https://b.test\nSuites: stable";
        let file = [b"URIs: http://a.test/deb/\nSuites: stable\n\n\n", other].concat();
        let taken = [OWN.as_bytes(), b"\n\n", other].concat();
        let removed = [REMOVED.as_bytes(), b"\n\n", other].concat();

        assert_eq!(edit_paragraphs(&file, None, &[]), Edit::Unclear);
        for before in [&file, &taken] {
            assert_eq!(edit_paragraphs(before, Some(OWN), &declared()), Edit::Part(taken.clone()));
        }
        for before in [&taken, &removed] {
            assert_eq!(edit_paragraphs(before, None, &[]), Edit::Part(removed.clone()));
        }
        let added = [&removed, &b"\n\n"[..], OWN.as_bytes()].concat();
        assert_eq!(edit_paragraphs(&removed, Some(OWN), &declared()), Edit::Part(added));
    }

    #[test]
    fn a_list_goes_only_if_it_holds_no_other_repository() {
        let (own, other) = ("deb https://a.test/deb stable main\n", "deb https://b.test/ x y\n");
        let edit = |file: &str, declared: &[Source]| edit_lines(file.as_bytes(), declared);
        assert_eq!(edit(own, &declared()), Edit::Whole);
        assert_eq!(edit(own, &[]), Edit::Whole);
        assert_eq!(edit(other, &declared()), Edit::Part(other.into()));
        assert_eq!(edit(&format!("{own}{other}"), &[]), Edit::Unclear);

        let edited = format!("{REPLACED}{own}{other}");
        assert_eq!(edit(&format!("{own}{other}"), &declared()), Edit::Part(edited.clone().into()));
        assert_eq!(edit(&edited, &[]), Edit::Part(edited.into()));
    }
}
