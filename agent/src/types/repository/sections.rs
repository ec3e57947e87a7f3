//! Reads and edits dnf's `.repo` files, which have a section for each repository. Nothing here
//! touches the host.
//!
//! Invariant: an edit keeps every byte of the sections that are not the resource's.

use super::edit::{Edit, REMOVED, lines};
use super::entry::{HEADER, host_of};

/// The id of the section that a line starts.
fn id(line: &[u8]) -> Option<String> {
    let line = String::from_utf8_lossy(line);
    Some(line.trim_start_matches('\u{feff}').strip_prefix('[')?.split_once(']')?.0.to_owned())
}

pub fn ids(file: &[u8]) -> impl Iterator<Item = String> {
    lines(file).filter_map(id)
}

/// Below this line of cm's section stand the settings that it has taken over.
const INHERITED: &str = "# These were here before, and stay unless they are declared.\n";
/// Each of these settings says where the repository is, so a declared one replaces them all.
const LOCATIONS: [&str; 3] = ["baseurl", "metalink", "mirrorlist"];

/// These settings are meant for one server, and do not go along to another.
const OF_ITS_SERVER: [&str; 5] =
    ["password", "sslclientcert", "sslclientkey", "sslverify", "username"];

/// The end of the section `title` that is not `declared`: what somebody else has set there, such
/// as a vendor's `gpgkey` or `exclude`.
pub fn inherited(file: &[u8], title: &str, declared: &str) -> String {
    let (old, new) = (settings(file, title), settings(declared.as_bytes(), title));
    let server = |all: &[Setting]| {
        let location = all.iter().find(|it| LOCATIONS.contains(&it.name()));
        location.map(|it| host_of(it.text.trim_end()).to_owned())
    };
    let has_moved = server(&old) != server(&new);
    let is_replaced = |name: &str| {
        LOCATIONS.contains(&name)
            || has_moved && OF_ITS_SERVER.contains(&name)
            || new.iter().any(|it| it.name() == name)
    };
    let kept = old.iter().filter(|it| it.is_foreign && !is_replaced(it.name()));
    let kept: String = kept.map(|it| it.text.as_str()).collect();
    if kept.is_empty() { kept } else { format!("{INHERITED}{kept}") }
}

/// Whether a section that cm writes has taken over a password.
pub fn inherits_password(entry: &str) -> bool {
    entry.split_once(INHERITED).is_some_and(|(_, kept)| kept.contains("password"))
}

struct Setting {
    /// The setting's lines, each with an ending.
    text: String,
    /// True if somebody other than cm wrote the setting.
    is_foreign: bool,
}

impl Setting {
    fn name(&self) -> &str {
        self.text.split('=').next().unwrap_or_default().trim()
    }
}

fn settings(file: &[u8], title: &str) -> Vec<Setting> {
    let (mut all, mut previous) = (Vec::<Setting>::new(), &[][..]);
    let (mut is_inside, mut is_foreign) = (false, false);
    for line in lines(file) {
        let text = format!("{}\n", String::from_utf8_lossy(line).trim_end());
        if let Some(id) = id(line) {
            (is_inside, is_foreign) = (id == title, previous != HEADER.as_bytes());
        } else if matches!(line.trim_ascii_start(), [] | [b'#' | b';', ..]) {
            is_foreign |= text == INHERITED;
        } else if is_inside {
            // An indented line continues the value above it.
            match all.last_mut() {
                Some(above) if text.starts_with([' ', '\t']) => above.text.push_str(&text),
                _ => all.push(Setting { text, is_foreign }),
            }
        }
        previous = line;
    }
    all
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

    let mut replacement = if entry.is_none() && !has_note { Some(REMOVED) } else { entry };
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
    if let Some(text) = replacement
        && entry.is_some()
    {
        edited.extend(if edited.ends_with(b"\n") { "\n" } else { "\n\n" }.as_bytes());
        edited.extend(text.as_bytes());
    }
    Edit::Part(edited)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_that_is_taken_over_keeps_what_is_not_declared() {
        let declared = "# Managed by cm.\n[pg]\nbaseurl=new\nenabled=1\n";
        let theirs = b"[pg]\r\nmetalink=a\r\n b\r\nenabled = 0\r\ngpgkey=c\r\n d\r\n[next]\r\ne=1";
        let kept = inherited(theirs, "pg", declared);
        assert_eq!(kept, format!("{INHERITED}gpgkey=c\n d\n"));
        let own = format!("{declared}priority=1\n{kept}");
        assert_eq!(inherited(own.as_bytes(), "pg", declared), kept);
        assert_eq!(inherited(own.as_bytes(), "pg", &format!("{declared}gpgkey=e\n")), "");
    }

    #[test]
    fn a_password_does_not_go_along_to_another_server() {
        let theirs = b"[pg]\nbaseurl=https://a.test/1\npassword=hush\nsslverify=0\n";
        let at = |url: &str| inherited(theirs, "pg", &format!("[pg]\nbaseurl={url}\n"));
        assert!(inherits_password(&at("https://a.test/2")));
        assert_eq!(at("https://b.test/1"), "");
    }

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
