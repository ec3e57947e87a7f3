//! Draws diagnostics with the source line that they point at.
//!
//! Invariant: only that one line is quoted, and it is masked wherever it could hold a secret.

use std::io::Write;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use cm_diagnostic::{Diagnostic, Excerpt, Location};

/// Prints to stderr. Without a `repo` to read them from, no lines are quoted.
pub fn print(diagnostics: &[Diagnostic], repo: Option<&Path>) {
    let mut stderr = anstream::stderr().lock();
    for (index, diagnostic) in diagnostics.iter().enumerate() {
        let gap = if index + 1 < diagnostics.len() { "\n" } else { "" };
        let place = diagnostic.location.as_ref().zip(repo);
        let line = place.and_then(|(location, repo)| quote(repo, location, diagnostic.excerpt));
        // With stderr gone there is nobody left to tell.
        let _ = writeln!(stderr, "{}{gap}", draw(diagnostic, line.as_deref(), &Renderer::styled()));
    }
}

fn draw(diagnostic: &Diagnostic, line: Option<&str>, renderer: &Renderer) -> String {
    let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(&diagnostic.message));
    if let Some(Location { file, line: number, column }) = &diagnostic.location {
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
        group = group.element(Level::NOTE.message(note));
    }
    if let Some(hint) = &diagnostic.hint {
        group = group.element(Level::HELP.with_name("hint").message(hint));
    }
    renderer.render(&[group])
}

fn quote(repo: &Path, location: &Location, excerpt: Excerpt) -> Option<String> {
    let bytes = std::fs::read(repo.join(&location.file))
        .ok()
        .or_else(|| std::fs::read(crate::modules::locate(repo, &location.file)?).ok())?;
    let text = std::str::from_utf8(&bytes).ok()?.trim_start_matches('\u{feff}');
    let mut in_private_key = false;
    let mut lines = text.lines();
    for line in lines.by_ref().take((location.line as usize).checked_sub(1)?) {
        if line.contains("PRIVATE KEY-----") {
            in_private_key = !line.contains("-----END");
        }
    }
    let line = lines.next()?;
    // A line that opens a flow collection can hold any number of other keys' values.
    let is_flow = line.trim_start().starts_with("{\"");
    let hide =
        excerpt == Excerpt::Masked || is_flow || in_private_key || line.contains("PRIVATE KEY");
    Some(if hide { mask(line) } else { line.to_owned() })
}

/// Keeps a leading `key:` and YAML's own punctuation, which is what most syntax errors are about.
fn mask(line: &str) -> String {
    let is_key = |key: &str| {
        let key = key.trim_start().trim_start_matches("- ");
        key.chars().all(|c| c.is_alphanumeric() || "_-:.".contains(c))
    };
    let key_end = line.find(": ").filter(|end| is_key(&line[..*end])).unwrap_or(0);
    let (key, value) = line.split_at(key_end);
    let masked = value.chars().map(|c| if " \t\"':,[]{}".contains(c) { c } else { '*' });
    key.chars().chain(masked).collect()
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
    fn a_masked_line_keeps_its_key_and_shape_only() {
        assert_eq!(mask("  db::password: \"hunter2!"), "  db::password: \"********");
        assert_eq!(mask("  hunter2 and: more"), "  ******* ***: ****");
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
