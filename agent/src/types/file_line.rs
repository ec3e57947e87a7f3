//! `file_line`: one line of a file. Every other byte stays as it is.

use std::path::PathBuf;

use cm_catalog::report::Step;
use cm_catalog::types::{FileLine, LinePattern, Presence};

use crate::engine::{Applied, Change, Converge, Declared, Description, Sign};
use crate::host::{Error, FileChange, Foresight, Reader, Result, TextFile, Writer};

pub struct LineChange {
    sign: Sign,
    file: FileChange,
}

impl Change for LineChange {
    fn describe(&self) -> Description {
        let what = match self.sign {
            Sign::Create => "add a line to",
            Sign::Update => "replace a line in",
            Sign::Remove => "remove a line from",
        };
        Description::new(self.sign, [Step::set(what, self.file.path().display())])
            .with_diff(self.file.describe().diff)
    }
}

impl Converge for FileLine {
    type State = TextFile;
    type Change = LineChange;

    fn observe(&self, _: &Declared, host: &Reader) -> Result<TextFile> {
        let file = host.text_file(self.path.as_deref().unwrap_or_default())?;
        if !file.exists() && host.is_uncertain() {
            return Err(missing(&file));
        }
        Ok(file)
    }

    fn diff(&self, _: &Declared, file: TextFile) -> Result<Option<LineChange>> {
        let Some((sign, content)) = edit(self, file.bytes())? else { return Ok(None) };
        if !file.exists() {
            return Err(missing(&file));
        }
        Ok(file.rewrite(content, 0o644)?.map(|file| LineChange { sign, file }))
    }

    fn apply(&self, _: &Declared, change: &LineChange, host: &mut Writer) -> Result<Applied> {
        host.change_file(&change.file).map(|()| Applied::Done)
    }

    fn foresee(&self, _: &Declared, change: &LineChange, future: &mut Foresight) {
        future.change_file(&change.file);
    }

    fn paths(&self, _: &str) -> Vec<PathBuf> {
        self.path.iter().map(|path| PathBuf::from(&**path)).collect()
    }
}

fn missing(file: &TextFile) -> Error {
    let path = file.path.display();
    Error::missing(format!("{path} does not exist: declare it, or require what makes it"))
}

/// A line's text and its ending, which the last line may lack.
type Line<'a> = (&'a [u8], &'a [u8]);

fn lines(content: &[u8]) -> Vec<Line<'_>> {
    let lines = content.split_inclusive(|byte| *byte == b'\n');
    let text = |line: &[u8]| {
        line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")).unwrap_or(line).len()
    };
    lines.map(|line| line.split_at(text(line))).collect()
}

/// The new content, and whether a line was added, replaced or removed.
fn edit(declared: &FileLine, content: &[u8]) -> Result<Option<(Sign, Vec<u8>)>> {
    let mut lines = lines(content);
    let wanted = declared.line.as_deref().unwrap_or_default().as_bytes();
    let matching = |name: &str, pattern: Option<&LinePattern>| {
        let is_match = |at: &usize| pattern.is_some_and(|it| it.0.is_match(lines[*at].0));
        let found: Vec<usize> = (0..lines.len()).filter(is_match).collect();
        if found.len() > 1 && declared.multiple != Some(true) {
            return Err(Error::new(format!(
                "`{name}` matches {} lines: make it stricter, or give `multiple: true`",
                found.len()
            )));
        }
        Ok(found)
    };
    let is_there = lines.iter().any(|(text, _)| *text == wanted);

    let sign = if declared.ensure == Some(Presence::Absent) {
        let matched = matching("match", declared.unwanted())?;
        if declared.unwanted().is_none() {
            lines.retain(|(text, _)| *text != wanted);
        }
        for at in matched.into_iter().rev() {
            lines.remove(at);
        }
        Sign::Remove
    } else {
        let pattern = declared.r#match.as_ref();
        let is_match = |(text, _): &Line| pattern.is_some_and(|it| it.0.is_match(text));
        if !lines.iter().any(is_match) {
            if is_there || declared.append_on_no_match == Some(false) {
                return Ok(None);
            }
            let after = matching("after", declared.after.as_ref())?;
            insert(&mut lines, wanted, &after);
            Sign::Create
        } else if declared.replace == Some(false)
            || lines.iter().filter(|it| is_match(it)).all(|(text, _)| *text == wanted)
        {
            return Ok(None);
        } else {
            matching("match", pattern)?.into_iter().for_each(|at| lines[at].0 = wanted);
            Sign::Update
        }
    };
    let edited: Vec<u8> =
        lines.iter().flat_map(|(text, end)| text.iter().chain(*end)).copied().collect();
    Ok((edited != content).then_some((sign, edited)))
}

/// Puts `text` after each of these lines, or else at the end.
fn insert<'a>(lines: &mut Vec<Line<'a>>, text: &'a [u8], after: &[usize]) {
    let ending = lines.first().map(|(_, end)| *end).filter(|end| !end.is_empty()).unwrap_or(b"\n");
    let mut places: Vec<usize> = after.iter().map(|at| at + 1).collect();
    if places.is_empty() {
        places.push(lines.len());
    }
    for place in places.into_iter().rev() {
        if let Some((_, end)) = lines[..place].last_mut().filter(|(_, end)| end.is_empty()) {
            *end = ending;
        }
        lines.insert(place, (text, ending));
    }
}

#[cfg(test)]
mod tests {
    use cm_catalog::attribute::AttributeSet;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// From attributes written as `name:value`, with spaces between them.
    fn declared(attributes: &str) -> FileLine {
        let mut declared = FileLine::default();
        for (name, value) in attributes.split(' ').filter_map(|it| it.split_once(':')) {
            declared.set(name, &value.into()).unwrap();
        }
        declared
    }

    #[test]
    fn each_attribute_edits_as_documented() {
        for (attributes, before, after) in [
            ("line:a=1", "", "a=1\n"),
            ("line:a=1", "b", "b\na=1\n"),
            ("line:a=1", "a=1", "a=1"),
            ("line:a=1", "b\r\n", "b\r\na=1\r\n"),
            ("line:a=1 match:^a=", "a=0\r\nb", "a=1\r\nb"),
            ("line:a=1 match:^a=", "a=1\na=1\n", "a=1\na=1\n"),
            ("line:a=1 match:^a=", "a=0\na=1\n", "matches 2 lines"),
            ("line:a=1 match:^a= multiple:true", "a=0\na=2\n", "a=1\na=1\n"),
            ("line:a=1 match:^#a", "#a\n", "a=1\n"),
            ("line:a=1 match:^a= replace:false", "a=0\n", "a=0\n"),
            ("line:a=1 match:^a= append_on_no_match:false", "b\n", "b\n"),
            ("line:a=1 after:^b", "b\nc", "b\na=1\nc"),
            ("line:a=1 after:^z", "b\n", "b\na=1\n"),
            ("line:a=1 after:^b", "b\nb\n", "matches 2 lines"),
            ("line:a=1 after:^b multiple:true", "b\nb", "b\na=1\nb\na=1\n"),
            ("ensure:absent line:a=1 match:^a", "a=1\na=2\na=1", "a=2\n"),
            ("ensure:absent line:a=1 match:2 match_for_absence:true", "a=1\na=2\n", "a=1\n"),
            ("ensure:absent match:^a", "a=1\n\n", "\n"),
            ("ensure:absent match:^a", "a=1\na=2\n", "matches 2 lines"),
        ] {
            match edit(&declared(attributes), before.as_bytes()) {
                Ok(edited) => {
                    let edited = edited.map_or(before.into(), |(_, content)| content);
                    assert_eq!(String::from_utf8(edited).unwrap(), after, "{attributes}");
                }
                Err(error) => {
                    assert!(after.starts_with("matches") && error.to_string().contains(after))
                }
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn a_second_edit_changes_nothing(
            content in "([ab]{0,2}\r?\n){0,4}[ab]?",
            attributes in "line:[ab]{1,2}( match:\\^?[ab])?( after:[ab])?( multiple:true)?\
                           ( ensure:absent( match_for_absence:true)?)?( replace:false)?",
        ) {
            let declared = declared(&attributes);
            if let Ok(Some((_, edited))) = edit(&declared, content.as_bytes()) {
                prop_assert_eq!(edit(&declared, &edited), Ok(None));
            }
        }
    }
}
