//! Regular expressions, as types, filters and site.yaml take them.

use regex::{Regex, RegexBuilder};

const COMPILED_BYTES: usize = 2 << 20;

/// Matching takes time linear in the text, so there is no look-around and no back-reference.
pub fn compile(source: &str) -> Result<Regex, String> {
    // Patterns brought from Puppet often end in Ruby's `\Z`.
    let source = match source.strip_suffix(r"\Z").filter(|rest| !rest.ends_with('\\')) {
        Some(rest) => format!(r"{rest}\n?\z"),
        None => source.to_owned(),
    };
    RegexBuilder::new(&source).size_limit(COMPILED_BYTES).build().map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("the regular expression is not valid: {cause}")
    })
}
