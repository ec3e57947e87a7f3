//! Decides how a file has to change for one line. Nothing here touches the host.

use cm_catalog::report::Step;
use cm_catalog::types::{FileLine, LinePattern, Presence, ReplaceMatches};

use super::search::{self, equal_to};
use crate::change::Sign;
use crate::error::{Error, Result};
use crate::host::shared::{Edit, LineId, Lines, Position};
use crate::types::entries::Plan;

pub fn plan(declared: &FileLine, lines: &Lines) -> Result<Option<Plan>> {
    let wanted = declared.line.as_deref().unwrap_or_default().as_bytes();
    let may_be_several = declared.multiple == Some(true);
    let at_most_one = |attribute: &str, found: Vec<LineId>| {
        if found.len() > 1 && !may_be_several {
            return Err(Error::new(format!(
                "`{attribute}` matches {} lines: make it stricter, or give `multiple: true`",
                found.len()
            )));
        }
        Ok(found)
    };
    let path = declared.path.as_deref().unwrap_or_default();
    let mut edit = Edit::default();

    if declared.ensure == Some(Presence::Absent) {
        let unwanted = match declared.unwanted() {
            Some(pattern) => at_most_one("match", matching(declared, lines, pattern))?,
            None => equal_to(lines, wanted),
        };
        unwanted.into_iter().for_each(|line| edit.remove(line));
        return Ok(Plan::new(Sign::Remove, [Step::set("remove a line from", path)], edit));
    }

    let is_there = !equal_to(lines, wanted).is_empty();
    let mut matched =
        declared.r#match.as_ref().map_or(Vec::new(), |it| matching(declared, lines, it));
    let differs = |line: &LineId| lines.text(*line) != wanted;
    match declared.replace_matches {
        Some(ReplaceMatches::IfLineMissing) if is_there => return Ok(None),
        Some(ReplaceMatches::Always) => matched.retain(differs),
        _ => {}
    }
    if matched.is_empty() {
        if is_there || declared.append_on_no_match == Some(false) {
            return Ok(None);
        }
        let mut after =
            declared.after.as_ref().map_or(Vec::new(), |it| matching(declared, lines, it));
        if declared.replace_matches.is_some() && declared.r#match.is_some() {
            after.truncate(1);
        }
        for line in at_most_one("after", after)? {
            edit.insert(Position::After(line), wanted);
        }
        if edit.is_empty() {
            edit.insert(Position::End, wanted);
        }
        return Ok(Plan::new(Sign::Create, [Step::set("add a line to", path)], edit));
    }

    // A pattern such as `^#?Port` takes a commented default only for want of a line in force.
    let is_in_force = |line: &LineId| !is_comment(lines.text(*line));
    let prefers_lines_in_force = !may_be_several && declared.replace_matches.is_none();
    if prefers_lines_in_force
        && !is_comment(wanted)
        && (is_there || matched.iter().any(is_in_force))
    {
        matched.retain(is_in_force);
    }
    if declared.replace == Some(false) || !matched.iter().any(differs) {
        return Ok(None);
    }
    for line in at_most_one("match", matched)?.into_iter().filter(differs) {
        edit.replace(line, wanted);
    }
    Ok(Plan::new(Sign::Update, [Step::set("replace a line in", path)], edit))
}

/// Whether the line counts as there only by a copy above the place where `after` wants it.
pub fn is_only_above_its_place(declared: &FileLine, lines: &Lines) -> bool {
    let (Some(after), Some(line)) = (&declared.after, &declared.line) else { return false };
    let copies = equal_to(lines, line.as_bytes());
    declared.ensure != Some(Presence::Absent)
        && declared.r#match.is_none()
        && !copies.is_empty()
        && matching(declared, lines, after)
            .iter()
            .any(|at| copies.iter().all(|it| lines.is_above(*it, *at)))
}

fn matching(declared: &FileLine, lines: &Lines, pattern: &LinePattern) -> Vec<LineId> {
    match declared.replace_matches {
        Some(_) => search::matching_with_break(lines, pattern),
        None => search::matching(lines, pattern),
    }
}

fn is_comment(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [b'#' | b';', ..] | [b'/', b'/', ..])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::types::entries::shown;
    use crate::types::entries::testing::{converge, declared, seeded, used_file};

    fn edited(attributes: &str, before: &[u8]) -> Result<Vec<u8>> {
        let line = declared(attributes);
        plan(&line, &Lines::parse(before))?;
        Ok(converge(Lines::parse, before, |lines| plan(&line, lines).unwrap()))
    }

    #[test]
    fn each_attribute_edits_as_documented() {
        for (attributes, before, after) in [
            ("line: a=1", "", "a=1\n"),
            ("line: a=1", "b", "b\na=1\n"),
            ("line: a=1", "a=1", "a=1"),
            ("line: a=1", "b\r\n", "b\r\na=1\r\n"),
            ("line: a=1, match: ^a=", "a=0\r\nb", "a=1\r\nb"),
            ("line: a=1, match: ^a=", "a=1\na=1\n", "a=1\na=1\n"),
            ("line: a=1, match: ^a=", "a=0\na=1\n", "matches 2 lines"),
            ("line: a=1, match: ^a=, multiple: true", "a=0\na=2\n", "a=1\na=1\n"),
            ("line: a=1, match: '^#a'", "#a\n", "a=1\n"),
            ("line: a=1, match: '^#a'", "#a\na=1\n", "#a\na=1\n"),
            ("line: a=1, match: '^#?a'", "#a=0\na=1\n", "#a=0\na=1\n"),
            ("line: a=1, match: '^;?a'", ";a=0\na=2\n", ";a=0\na=1\n"),
            ("line: a=1, match: '^#?a'", "#a=0\n#a=2\n", "matches 2 lines"),
            ("line: '#a', match: '^#?a'", "a=2\n", "#a\n"),
            ("line: a=1, match: ^a=, replace: false", "a=0\n", "a=0\n"),
            ("line: a=1, match: ^a=, append_on_no_match: false", "b\n", "b\n"),
            ("line: a=1, after: ^b", "b\nc", "b\na=1\nc"),
            ("line: a=1, after: ^z", "b\n", "b\na=1\n"),
            ("line: a=1, after: ^b", "b\nb\n", "matches 2 lines"),
            ("line: a=1, after: ^b, multiple: true", "b\nb", "b\na=1\nb\na=1\n"),
            ("ensure: absent, line: a=1, match: ^a", "a=1\na=2\na=1", "a=2\n"),
            (
                "ensure: absent, line: a=1, match: =2, match_for_absence: true",
                "a=1\na=2\n",
                "a=1\n",
            ),
            ("ensure: absent, match: ^a", "a=1\n\n", "\n"),
            ("ensure: absent, match: ^a", "a=1\na=2\n", "matches 2 lines"),
        ] {
            match edited(attributes, before.as_bytes()) {
                Ok(edited) => assert_eq!(shown(&edited), after, "{attributes}"),
                Err(error) => {
                    assert!(after.starts_with("matches") && error.to_string().contains(after))
                }
            }
        }
    }

    #[test]
    fn a_wildcard_takes_bytes_of_any_encoding() {
        let after = edited("line: a=1, match: '^a=.+$'", b"b=caf\xe9\na=caf\xe9\n").unwrap();
        assert_eq!(after, b"b=caf\xe9\na=1\n");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_line_editor_keeps_every_byte_that_is_not_its_own(
            file in used_file(&[b"a=1", b"a=\xe9"], &[b"[b]", b"ab=1", b"\0\xff a=1", b"#a=1"]),
            attributes in "line: a=1, match: \\^a=, multiple: true(, after: b)?\
                           (, ensure: absent, match_for_absence: true)?",
        ) {
            let after = edited(&attributes, &file.bytes).unwrap();
            let own = file.assert_kept(&after, |line| line.starts_with(b"a="));
            prop_assert_eq!(own.is_empty(), attributes.contains("absent"));
            prop_assert!(own.iter().all(|line| line == b"a=1"));
        }

        #[test]
        fn a_second_edit_changes_nothing(
            content in "(#?[ab]{0,2}\r?\n){0,4}[ab]?",
            attributes in "line: [ab]{1,2}(, match: \\^?[ab])?(, after: [ab])?(, multiple: true)?\
                           (, ensure: absent(, match_for_absence: true)?)?(, replace: false)?",
        ) {
            // `edited` asserts it, unless the first edit is refused.
            if let Err(error) = edited(&attributes, content.as_bytes()) {
                prop_assert!(error.to_string().contains("lines: make it stricter"));
            }
        }
    }
}
