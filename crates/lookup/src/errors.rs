//! What can be wrong with a key or a token. A lookup and the check of all data say it alike.

use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_value::{REDACTED, Value};

use crate::key::SYNTAX_HINT;
use crate::token::FUNCTIONS;

/// Quotes a name for a message. A name that is written in a secret is a part of that secret.
pub(crate) fn quoted(name: &str, in_secret: bool) -> String {
    if in_secret { REDACTED.to_owned() } else { format!("`{name}`") }
}

pub(crate) fn bad_name(what: &str, name: &str, in_secret: bool) -> Diagnostic {
    let name = quoted(name, in_secret);
    Diagnostic::error(format!("{name} is not the name of a {what}")).hint(SYNTAX_HINT)
}

pub(crate) fn not_diggable(name: &str, in_secret: bool, value: &Value) -> Diagnostic {
    let (name, found) = (quoted(name, in_secret), value.describe_kind());
    let error = Diagnostic::error(format!("{name} asks {found} for a member that it cannot have"))
        .hint(
            "a hash's members have names and a list's have numbers; quote a key that holds a dot",
        );
    match value.position() {
        Some(position) => error.at(position).masked(),
        None => error,
    }
}

/// The error for the first key in `value` that is neither text nor a number.
pub(crate) fn odd_key(value: &Value) -> Diagnostic {
    let map = value.as_hash().into_iter().flatten();
    let is_odd = |key: &&Value| key.as_bool().is_some() || key.scalar_text().is_none();
    let key = map.clone().map(|(key, _)| key).find(is_odd);
    let mut members = map.map(|(_, member)| member).chain(value.as_array().unwrap_or_default());
    if let (None, Some(inner)) = (key, members.find(|member| member.has_odd_key())) {
        return odd_key(inner);
    }
    let key = key.unwrap_or(value);
    Diagnostic::error(format!(
        "a key must be text or a number, but this is {}",
        key.describe_kind()
    ))
    .at(key.position())
    .masked()
    .hint("put quotes around it: YAML reads `on`, `no` and `null` as other things")
}

pub(crate) fn unknown_function(function: &str, in_secret: bool) -> Diagnostic {
    let error =
        Diagnostic::error(format!("interpolation has no function {}", quoted(function, in_secret)))
            .hint(format!("it has {}", FUNCTIONS.join(", ")));
    if in_secret { error } else { error.maybe_hint(did_you_mean(function, FUNCTIONS)) }
}

pub(crate) fn partial_alias() -> Diagnostic {
    Diagnostic::error("`alias` must be the whole string")
        .hint("`lookup` puts a value inside other text")
}

/// Why a token stands for no text.
#[derive(Clone, Copy)]
pub(crate) enum Gap {
    MissingKey,
    UnsetVariable,
    EmptyVariable,
}

impl Gap {
    pub fn warning(self, subject: &Value, name: &str, in_secret: bool) -> Diagnostic {
        let name = quoted(name, in_secret);
        let warning = match self {
            Self::MissingKey => {
                Diagnostic::warning(format!("the key {name} is not found, so it is empty here"))
            }
            Self::UnsetVariable => {
                Diagnostic::warning(format!("the variable {name} is not set, so it is empty here"))
                    .hint("if the text is meant as it stands, write its `%` as `%{literal('%')}`")
            }
            Self::EmptyVariable => Diagnostic::warning(format!("the variable {name} is empty")),
        };
        if in_secret { warning.masked() } else { warning }.at(subject.position())
    }
}
