//! Turns libyaml's complaints into messages that name the usual causes.

use cm_diagnostic::{Diagnostic, FileName};

use super::events::{Failure, Mark};

pub(super) fn explain(failure: &Failure, text: &str, file: FileName) -> Diagnostic {
    let (line, column) = failure.byte_offset.map_or(failure.mark, |offset| mark_at(text, offset));
    let source = text.lines().nth(line as usize - 1).unwrap_or_default();
    let indentation = &source[..source.len() - source.trim_start_matches([' ', '\t']).len()];
    if lists_bare_references(source) {
        // Such a line holds only titles, which are never secret.
        return Diagnostic::error("invalid YAML: inside `[…]`, a reference's own `[` opens a list")
            .at(file.at(line, column))
            .hint("put quotes around each, as in `['Package[a]', 'Package[b]']`");
    }
    let mut error = if indentation.contains('\t') && column as usize <= indentation.len() {
        Diagnostic::error("a tab is used for indentation, which YAML does not allow")
            .hint("indent with spaces")
    } else if source.trim_start().starts_with("```") {
        Diagnostic::error("this line is a Markdown code fence, not YAML").hint("remove it")
    } else if let Some(line) = misplaced_no_break_space(text, line) {
        Diagnostic::error(format!("invalid YAML: {}", failure.problem)).hint(format!(
            "line {line} has a no-break space (U+00A0), as text from a web page may: type a plain one"
        ))
    } else {
        let found = source.chars().nth(column as usize - 1);
        Diagnostic::error(format!("invalid YAML: {}", failure.problem))
            .maybe_hint(hint(failure, source, found).map(str::to_owned))
    };
    if let Some((context, (start, _))) = &failure.context
        && *start != line
    {
        error = error.note(format!("{context} that starts on line {start}"));
    }
    error.at(file.at(line, column)).masked()
}

/// Whether the line is an edge to a list as Puppet writes it: `require: [Package[a], Package[b]]`.
fn lists_bare_references(line: &str) -> bool {
    let Some((key, list)) = line.split_once(": [") else { return false };
    let is_bare = |item: &str| {
        let name = item.trim_start().split_once('[').map_or("", |(name, _)| name);
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_:".contains(c))
    };
    let key = key.trim_start_matches([' ', '-']);
    ["require", "before", "notify", "subscribe", "reload"].contains(&key)
        && list.split(',').any(is_bare)
}

/// The parser notices a misplaced no-break space on the line where it stands, or on the next.
fn misplaced_no_break_space(text: &str, line: u32) -> Option<u32> {
    let near = (1..).zip(text.lines()).take(line as usize).skip((line as usize).saturating_sub(2));
    near.filter(|(_, source)| has_misplaced_no_break_space(source)).map(|(line, _)| line).next()
}

/// Whether a no-break space stands as indentation, or after the `:` of a key or the `-` of an item.
pub(super) fn has_misplaced_no_break_space(text: &str) -> bool {
    text.trim_start_matches([' ', '-']).starts_with('\u{a0}') || text.contains(":\u{a0}")
}

fn hint(failure: &Failure, source: &str, found: Option<char>) -> Option<&'static str> {
    let context = failure.context.as_ref().map_or("", |(context, _)| context);
    Some(match failure.problem.as_str() {
        "found character that cannot start any token" if found == Some('%') => {
            "put quotes around a value that starts with `%`"
        }
        "found character that cannot start any token" => "put quotes around this value",
        "found unknown escape character" => "write `\\\\` for a backslash, or use single quotes",
        "mapping values are not allowed in this context" => {
            "check the indentation, and put quotes around a value that holds `: `"
        }
        "could not find expected ':'" => "a key needs a colon and a space after it",
        _ if context.contains("quoted scalar") => "a closing quote may be missing",
        _ if source.contains(": {{") || source.contains("- {{") => {
            "put quotes around a value that starts with `{{`"
        }
        _ if context.contains("flow") && found == Some('[') => {
            "put quotes around a value that holds `[`, as in `'Package[a]'`"
        }
        _ if context.contains("flow") => "a comma or a closing bracket may be missing",
        _ if context.contains("block") => "check the indentation and the quotes on this line",
        _ => return None,
    })
}

fn mark_at(text: &str, offset: usize) -> Mark {
    let before = text.char_indices().take_while(|(index, _)| *index < offset);
    before.fold((1, 1), |(line, column), (_, character)| match character {
        '\n' => (line + 1, 1),
        _ => (line, column + 1),
    })
}
