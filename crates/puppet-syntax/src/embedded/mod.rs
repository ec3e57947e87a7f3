//! Checks the text of a heredoc that names its syntax, such as `@(END:json)`.

mod json;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cm_diagnostic::{Diagnostic, FileName};

use crate::characters::is_blank;
use crate::parser::{self, FixedHeredoc, Parsed};

/// Code in a heredoc can hold another such heredoc, and each is parsed anew.
const DEEPEST_CODE: usize = 8;

/// Checks the value of a heredoc against its `syntax`. Puppet knows `json`, `base64`, `pp` and
/// `epp`, and lets any other pass. A heredoc that interpolates nothing is checked when it is parsed.
pub fn check_heredoc(syntax: &str, text: &str, file: FileName) -> Result<(), Diagnostic> {
    check(syntax, text, file, 0)
}

/// Returns the tree, if all its heredocs are valid.
pub(crate) fn checked<T>(parsed: Parsed<T>) -> Result<T, Diagnostic> {
    check_all(&parsed.heredocs, 0)?;
    Ok(parsed.tree)
}

fn check_all(heredocs: &[FixedHeredoc], depth: usize) -> Result<(), Diagnostic> {
    heredocs.iter().try_for_each(|FixedHeredoc { syntax, text, position }| {
        check(syntax, text, position.file, depth).map_err(|error| error.at(*position))
    })
}

fn check(syntax: &str, text: &str, file: FileName, depth: usize) -> Result<(), Diagnostic> {
    // The last part of a name such as `config+json` is the most general one.
    let general = syntax.trim_end_matches('+').rsplit('+').next().unwrap_or(syntax);
    let invalid = || Diagnostic::error(format!("the text of this heredoc is not valid {general}"));
    let heredocs = match general {
        "json" if !json::is_valid(text) => return Err(invalid()),
        "base64" if !is_base64(text) => return Err(invalid()),
        "pp" | "epp" if general != syntax => {
            return Err(Diagnostic::error(format!("the syntax `{general}` cannot have a `+`")));
        }
        "pp" | "epp" if depth == DEEPEST_CODE => {
            let message = format!("heredocs with code are nested more than {DEEPEST_CODE} deep");
            return Err(Diagnostic::error(message));
        }
        "pp" => parser::manifest(text, file).map(|parsed| parsed.heredocs),
        "epp" => parser::template(text, file).map(|parsed| parsed.heredocs),
        _ => return Ok(()),
    };
    // The inner message could name a part of the text, so only its line is passed on.
    heredocs.and_then(|heredocs| check_all(&heredocs, depth + 1)).map_err(|inner| {
        let line = inner.location.as_ref().map_or(1, |location| location.line);
        invalid().note(format!("the mistake is on line {line} of the text"))
    })
}

/// Puppet ignores white space, and also `?`.
fn is_base64(text: &str) -> bool {
    BASE64_STANDARD.decode(text.replace(|c| is_blank(c) || "\r\n?".contains(c), "")).is_ok()
}
