use std::sync::Arc;

use regex::bytes::Regex;
use serde::{Serialize, Serializer};

use super::{Implied, Kind, Presence, ResourceType};
use crate::attribute::{AbsolutePath, Attribute, Input, Line, Rejected, attributes, keywords};

attributes! {
    /// One line of a file whose other lines are not managed. The title is any name. The file must
    /// exist; it keeps its owner, mode and line endings, and a link to it is followed.
    pub struct FileLine {
        /// Whether the line is there. Defaults to `present`.
        ensure: Presence,
        /// The file.
        path: AbsolutePath,
        /// The whole line, without its ending.
        line: Line,
        /// A line that this matches is replaced with `line`, which is otherwise added. Without
        /// `multiple`, comments (`#`, `;` or `//`) count only if no other line matches or is `line`.
        r#match: LinePattern,
        /// With `absent`, remove the lines that `match` matches, not those equal to `line`.
        /// Defaults to `true` if there is no `line`.
        match_for_absence: bool,
        /// Whether `match` or `after` may match several lines, which are then all acted on.
        /// Defaults to `false`, which makes that an error.
        multiple: bool,
        /// Add the line after the one that this matches. Without a match it goes at the end. A
        /// line that the file has anywhere is not added again.
        after: LinePattern,
        /// `false` leaves a line that `match` matches as it is, and only adds a missing one.
        replace: bool,
        /// `false` adds nothing when `match` matches no line.
        append_on_no_match: bool,
        /// When the lines that `match` matches are replaced: only `if_line_missing` from the file,
        /// or `always`. With either, a comment counts like any line, patterns see the line break,
        /// and with `match` the line is added after only the first that `after` matches.
        replace_matches: ReplaceMatches,
    }
}

keywords! {
    pub enum ReplaceMatches {
        IfLineMissing = "if_line_missing",
        Always = "always",
    }
}

/// A regular expression for one line, which need not be UTF-8.
#[derive(Debug, Clone)]
pub struct LinePattern(pub Regex);

impl PartialEq for LinePattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Serialize for LinePattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.as_str())
    }
}

impl Attribute for LinePattern {
    fn expected() -> String {
        "a regular expression".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        Regex::new(&Line::parse(input)?).map(Self).map_err(|error| {
            // Only the last line of the message is free of the pattern, which may be secret.
            let message = error.to_string();
            let cause = message.lines().last().unwrap_or_default();
            Rejected::hint(cause.trim_start_matches("error: "))
        })
    }
}

impl FileLine {
    /// The pattern whose lines are to be removed, if it is not `line` that is.
    pub fn unwanted(&self) -> Option<&LinePattern> {
        let by_match = self.match_for_absence.unwrap_or(self.line.is_none());
        if by_match && self.ensure == Some(Presence::Absent) { self.r#match.as_ref() } else { None }
    }
}

impl ResourceType for FileLine {
    fn check(&self, _title: &str) -> Result<(), String> {
        let problem = if self.path.is_none() {
            "it needs a `path`"
        } else if self.line.is_none() && self.unwanted().is_none() {
            "it needs a `line`, or `ensure: absent` with a `match`"
        } else if self.r#match.is_none()
            && (self.replace == Some(false) || self.append_on_no_match == Some(false))
        {
            "`replace` and `append_on_no_match` need a `match`"
        } else {
            return Ok(());
        };
        Err(problem.into())
    }

    fn implied(&self, _title: &Arc<str>, edges: &mut Vec<Implied>) {
        edges.extend(self.path.clone().map(|path| Implied::Resource(Kind::File, path.into())));
    }
}
