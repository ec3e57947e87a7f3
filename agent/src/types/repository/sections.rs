//! Reads and edits dnf's `.repo` files, which have a section for each repository. Pure.
//!
//! Invariant: an edit keeps every byte of the sections that are not the resource's.

use super::edit::{Edit, REMOVED, lines};
use super::entry::HEADER;

/// The id of the section that a line starts.
fn id(line: &[u8]) -> Option<String> {
    let line = String::from_utf8_lossy(line);
    Some(line.trim_start_matches('\u{feff}').strip_prefix('[')?.split_once(']')?.0.to_owned())
}

pub fn ids(file: &[u8]) -> impl Iterator<Item = String> {
    lines(file).filter_map(id)
}

/// Gives `NAME.repo` the section `entry`, or takes the section `title` out of it.
pub fn edit(file: &[u8], title: &str, entry: Option<&str>) -> Edit {
    if ids(file).all(|id| id == title) {
        return Edit::Whole;
    }
    let has_note = lines(file).any(|line| line == REMOVED.as_bytes());
    if entry.is_none() && !has_note && ids(file).all(|id| id != title) {
        return Edit::Unclear;
    }

    let mut replacement = entry.or((!has_note).then_some(REMOVED));
    let (mut edited, mut is_own) = (Vec::new(), false);
    // The comments after a section's last setting may be about the next section, so they stay.
    let mut comments: Vec<&[u8]> = Vec::new();
    for line in lines(file) {
        if matches!(line.trim_ascii_start(), [] | [b'#' | b';', ..]) {
            comments.push(line);
            continue;
        }
        if let Some(id) = id(line) {
            is_own = id == title;
            comments.retain(|comment| !is_own || *comment != HEADER.as_bytes());
            edited.extend(comments.drain(..).flatten());
            edited.extend(replacement.take_if(|_| is_own).unwrap_or_default().as_bytes());
        }
        if !is_own {
            edited.extend(comments.iter().copied().flatten().chain(line));
        }
        comments.clear();
    }
    edited.extend(comments.concat());
    if let Some(text) = replacement.filter(|_| entry.is_some()) {
        edited.extend(if edited.ends_with(b"\n") { "\n" } else { "\n\n" }.as_bytes());
        edited.extend(text.as_bytes());
    }
    Edit::Part(edited)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_sections_keep_their_bytes_from_takeover_to_removal() {
        let own = "# Managed by cm.\n[epel]\nbaseurl=new\n";
        let around = |middle: &str| {
            let after = b"\n# caf\xe9\r\n[epel-source]\r\n\r\nenabled = 0";
            [b"; shipped\n[first]\na=1\n", middle.as_bytes(), after].concat()
        };
        let by_hand = around("[epel]\n#baseurl=x\n\nbaseurl=old\n  older\n");
        for before in [&by_hand, &around(own)] {
            assert_eq!(edit(before, "epel", Some(own)), Edit::Part(around(own)));
        }
        for before in [&by_hand, &around(own), &around(REMOVED)] {
            assert_eq!(edit(before, "epel", None), Edit::Part(around(REMOVED)));
        }
        let added = [&around("")[..], b"\n\n", own.as_bytes()].concat();
        assert_eq!(edit(&around(""), "epel", Some(own)), Edit::Part(added));
        assert_eq!(edit(&around(""), "epel", None), Edit::Unclear);
        assert_eq!(edit(b"[epel]\nbaseurl=old\n", "epel", Some(own)), Edit::Whole);
    }
}
