//! Changes one module's entry in modules.yaml, and keeps every other line as it is.

use std::ops::Range;
use std::path::Path;

use cm_diagnostic::{Diagnostic, FileName};
use cm_value::yaml::read_manifest;

use super::{FILE, WantedModules};
use crate::{Name, Result};

/// The keys and values of a module's source, as in `[("git", url), ("tag", "v1")]`.
pub type Entry<'a> = [(&'a str, &'a str)];

impl WantedModules {
    /// Returns a copy in which `name` is set to `entry`, or is removed if there is no entry.
    pub fn edited(&self, name: &Name, entry: Option<&Entry>, repo: &Path) -> Result<Self> {
        let line = entry.map(|entry| format!("{name}: {}", flow(entry)));
        if let Some(line) = &line {
            // The error loses its position, which is that of a line in no file.
            Self::parse(format!("modules:\n  {line}\n"), repo).map_err(|error| {
                Diagnostic::error(&error.message).maybe_hint(error.hint.clone())
            })?;
        }
        let edited = Self::parse(self.splice(name, line.as_deref())?, repo).ok();
        let others = |wanted: &Self| -> Vec<_> {
            let others = wanted.modules.iter().filter(|(other, _)| *other != name);
            others.map(|(name, want)| (name.clone(), want.source.clone())).collect()
        };
        edited
            .filter(|new| {
                others(new) == others(self) && new.modules.contains_key(name) == line.is_some()
            })
            .ok_or_else(|| {
                Diagnostic::error(format!("cannot edit {FILE} as it is laid out")).hint(
                    "give each module a line of its own, or edit it and run `cm module install`",
                )
            })
    }

    fn splice(&self, name: &Name, line: Option<&str>) -> Result<String> {
        let mut lines: Vec<String> = self.text.lines().map(str::to_owned).collect();
        let root = read_manifest(&self.text, FileName::new(FILE))?;
        let heading =
            root.as_mapping().into_iter().flatten().find(|entry| &*entry.key == "modules");
        let last = self.modules.values().map(|want| want.position).max();
        let (replaced, indent) = match (self.modules.get(name).map(|want| want.position), last) {
            (Some(own), _) => (block(&lines, own.line), own.column - 1),
            (None, Some(last)) => {
                let end = block(&lines, last.line).end;
                (end..end, last.column - 1)
            }
            (None, None) => {
                let at = heading.map_or(lines.len(), |entry| entry.key_position.line as usize - 1);
                if heading.is_none_or(|entry| !entry.value.is_null()) {
                    lines.splice(at..(at + 1).min(lines.len()), ["modules:".to_owned()]);
                }
                (at + 1..at + 1, 2)
            }
        };
        let comment =
            lines[replaced.clone()].first().and_then(|old| old.find(" #").map(|at| &old[at..]));
        let indent = " ".repeat(indent as usize);
        let line = line.map(|line| format!("{indent}{line}{}", comment.unwrap_or_default()));
        lines.splice(replaced, line);
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        Ok(lines.join(newline) + newline)
    }
}

/// The line numbered `first` and those indented below it, without comments at their end.
fn block(lines: &[String], first: u32) -> Range<usize> {
    let first = (first as usize - 1).min(lines.len().saturating_sub(1));
    let depth = |line: &str| line.len() - line.trim_start().len();
    let content = lines.iter().enumerate().skip(first + 1);
    let content =
        content.filter(|(_, line)| !line.trim().is_empty() && !line.trim().starts_with('#'));
    let inside =
        content.take_while(|(_, line)| depth(line) > depth(&lines[first]) || line.trim() == "}");
    first..inside.last().map_or(first, |(last, _)| last) + 1
}

fn flow(entry: &Entry) -> String {
    if let [("version", range)] = entry {
        return scalar(range);
    }
    let pairs: Vec<_> =
        entry.iter().map(|(key, value)| format!("{key}: {}", scalar(value))).collect();
    format!("{{ {} }}", pairs.join(", "))
}

fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|first: char| first.is_alphanumeric() || "^./".contains(first))
        && text.chars().all(|found| found.is_alphanumeric() || "^./_-@".contains(found))
        && text != "null";
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(text: &str, name: &str, range: Option<&str>) -> Result<String> {
        let wanted = WantedModules::parse(text.to_owned(), Path::new("/"))?;
        let entry = range.map(|range| [("version", range)]);
        let edited =
            wanted.edited(&name.parse().unwrap(), entry.as_ref().map(|it| &it[..]), Path::new("/"));
        Ok(edited?.text)
    }

    #[test]
    fn an_edit_touches_one_entry_alone() {
        let text = "modules:\n    a:  # why\n        path: x\n\n    # b's own\n    b: 1\n# end\nversion: 1";
        for (name, range, expected) in [
            (
                "a",
                Some("^2"),
                "modules:\n    a: ^2 # why\n\n    # b's own\n    b: 1\n# end\nversion: 1\n",
            ),
            ("a", None, "modules:\n\n    # b's own\n    b: 1\n# end\nversion: 1\n"),
            ("c", Some(">=1"), &(text.replace("b: 1", "b: 1\n    c: '>=1'") + "\n")),
        ] {
            assert_eq!(edit(text, name, range).unwrap(), expected);
        }
        for empty in ["", "modules:", "modules: {}\n"] {
            assert_eq!(edit(empty, "a", Some("*")).unwrap(), "modules:\n  a: '*'\n");
        }
        for name in ["a", "c"] {
            let error = edit("modules: {a: 1, b: 1}", name, Some("2")).unwrap_err();
            assert_eq!(error.message, "cannot edit modules.yaml as it is laid out");
        }
    }
}
