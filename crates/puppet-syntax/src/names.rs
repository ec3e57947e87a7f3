//! The rules for the names of variables, parameters, definitions and nodes.

use crate::characters::is_word;

fn is_segment(segment: &str, may_start: impl Fn(u8) -> bool) -> bool {
    segment.bytes().next().is_some_and(may_start) && segment.bytes().all(is_word)
}

/// Whether `name` has the form `apache::mod`.
pub(crate) fn is_class_name(name: &str) -> bool {
    name.split("::").all(|segment| is_segment(segment, |first| first.is_ascii_lowercase()))
}

pub(crate) fn is_parameter_name(name: &str) -> bool {
    is_segment(name, |first| first.is_ascii_lowercase() || first == b'_')
}

/// Whether `name` is the number of a regular expression's group.
pub(crate) fn is_match_variable(name: &str) -> bool {
    let is_number = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit());
    is_number && (name == "0" || !name.starts_with('0'))
}

pub(crate) fn is_variable_name(name: &str) -> bool {
    if is_parameter_name(name) || is_match_variable(name) {
        return true;
    }
    let name = relative(name);
    match name.rsplit_once("::") {
        Some((class, variable)) => is_class_name(class) && is_parameter_name(variable),
        None => is_parameter_name(name),
    }
}

pub(crate) fn is_node_name(name: &str) -> bool {
    name.bytes().all(|byte| is_word(byte) || byte == b'-' || byte == b'.')
}

/// Whether a data type has this name, so that no class, define or function can have it.
pub(crate) fn is_reserved_for_type(name: &str) -> bool {
    const TYPES: &str = "any array boolean collection enum float hash init integer numeric object \
        optional pattern regexp runtime scalar semver semverrange sensitive string struct timespan \
        timestamp tuple type typeset unit variant";
    TYPES.split(' ').any(|reserved| reserved == name)
}

/// Whether this function can be called without parentheses, as in `include apache`.
pub(crate) fn is_statement_function(name: &str) -> bool {
    matches!(name, "include" | "require" | "contain" | "realize" | "tag" | "import")
        || matches!(name, "debug" | "info" | "notice" | "warning" | "err")
        || matches!(name, "fail" | "break" | "next" | "return")
}

/// Returns `name` without its leading `::`.
pub(crate) fn relative(name: &str) -> &str {
    name.strip_prefix("::").unwrap_or(name)
}
