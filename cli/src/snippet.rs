//! Draws diagnostics with the source line that they point at.

use std::io::Write;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use cm_catalog::printable_lines;
use cm_diagnostic::{Diagnostic, Excerpt, Location};
use cm_lookup::Access;
use cm_registry::Project;

/// Prints to stderr. Without a `repo` to read them from, only lines that a server sent are quoted.
pub fn print(diagnostics: &[Diagnostic], repo: Option<&Path>) {
    print_renamed(diagnostics, repo, |_| None);
}

/// As [`print`], where the user may know a file of `repo` by another path.
pub fn print_renamed(
    diagnostics: &[Diagnostic],
    repo: Option<&Path>,
    rename: impl Fn(&str) -> Option<String>,
) {
    let mut stderr = anstream::stderr().lock();
    for (index, diagnostic) in diagnostics.iter().enumerate() {
        let gap = if index + 1 < diagnostics.len() { "\n" } else { "" };
        let place = diagnostic.location.as_ref().zip(repo);
        let line = place.and_then(|(location, repo)| quote(repo, location, diagnostic.excerpt));
        let line = line.or_else(|| diagnostic.quote.clone());
        let path = diagnostic.location.as_ref().and_then(|location| rename(&location.file));
        let drawn = draw(diagnostic, path.as_deref(), line.as_deref(), &Renderer::styled());
        // If stderr is closed, there is nowhere to report that.
        let _ = writeln!(stderr, "{drawn}{gap}");
    }
}

fn draw(
    diagnostic: &Diagnostic,
    path: Option<&str>,
    line: Option<&str>,
    renderer: &Renderer,
) -> String {
    let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(printable_lines(&diagnostic.message)));
    if let Some(Location { file, line: number, column }) = &diagnostic.location {
        let file = path.unwrap_or(file);
        group = match line {
            Some(line) => group.element(
                Snippet::source(line)
                    .path(file)
                    .line_start(*number as usize)
                    .annotation(AnnotationKind::Primary.span(token_at(line, *column))),
            ),
            None => group
                .element(Origin::path(file).line(*number as usize).char_column(*column as usize)),
        };
    }
    for note in &diagnostic.notes {
        group = group.element(Level::NOTE.message(printable_lines(note)));
    }
    if let Some(hint) = &diagnostic.hint {
        group = group.element(Level::HELP.with_name("hint").message(printable_lines(hint)));
    }
    let drawn = renderer.render(&[group]);
    if diagnostic.location.is_some() {
        return drawn;
    }
    // A diagnostic without a source line needs no margin. Its notes are indented as the agent's
    // are.
    let is_margin = |line: &str| anstream::adapter::strip_str(line).to_string().trim() == "|";
    let mut lines = drawn.lines();
    let title = Vec::from_iter(lines.by_ref().take_while(|line| !is_margin(line))).join("\n");
    lines.fold(title, |all, line| format!("{all}\n {line}"))
}

fn quote(repo: &Path, location: &Location, excerpt: Excerpt) -> Option<String> {
    let bytes = std::fs::read(repo.join(&location.file))
        .ok()
        .or_else(|| std::fs::read(installed_path(repo, &location.file)?).ok())?;
    excerpt.of(std::str::from_utf8(&bytes).ok()?, location.line)
}

/// Finds the file that a snapshot calls `modules/NAME/…`, if that module is an installed one.
fn installed_path(repo: &Path, file: &str) -> Option<PathBuf> {
    let (name, path) = file.strip_prefix("modules/")?.split_once('/')?;
    let installed = Project::read(repo, &Access::local()).ok()?.installed().ok()?;
    Some(installed.get(name)?.join(path))
}

/// The bytes of the word or quoted string that starts at `column`.
fn token_at(line: &str, column: u32) -> std::ops::Range<usize> {
    let mut starts = line.char_indices().map(|(start, _)| start);
    let start = starts.nth((column as usize).saturating_sub(1)).unwrap_or(line.len());
    let rest = &line[start..];
    let length = match rest.chars().next() {
        Some(quote @ ('"' | '\'')) => rest[1..].find(quote).map_or(rest.len(), |end| end + 2),
        _ => {
            let word = rest.split(char::is_whitespace).next().unwrap_or_default();
            word.trim_end_matches([':', ',']).len()
        }
    };
    start..start + length
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_without_a_place_has_no_margin() {
        let drawn = draw(&Diagnostic::error("a").hint("b"), None, None, &Renderer::plain());
        assert_eq!(drawn, "error: a\n  = hint: b");
    }

    #[test]
    fn the_caret_covers_one_token() {
        let line = "größe: \"a b\" x";
        assert_eq!(
            [1, 8, 14, 99].map(|column| &line[token_at(line, column)]),
            ["größe", "\"a b\"", "x", ""]
        );
    }
}
