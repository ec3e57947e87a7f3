//! minijinja's errors as diagnostics.
//!
//! Invariant: once a render has read a secret, its error keeps no text that could come from a value.

use std::error::Error as StdError;

use cm_compiler_core::Stop;
use cm_compiler_core::limits::RENDER_FUEL;
use cm_diagnostic::{Diagnostic, did_you_mean};
use minijinja::{Error, ErrorKind};

use super::program::Written;
use super::trace::Trace;
use super::{Engine, Host};

/// Carries a diagnostic, which holds no secret, or the need to wait, out of a render unchanged.
pub fn raise(stop: impl Into<Stop>) -> Error {
    Error::from(ErrorKind::InvalidOperation).with_source(stop.into())
}

/// An error whose message holds nothing of any value.
pub fn refuse(message: impl Into<String>) -> Error {
    raise(Diagnostic::error(message))
}

pub(super) fn syntax(error: &Error, written: &Written) -> Diagnostic {
    let detail = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
    let diagnostic = Diagnostic::error(format!("syntax error in a template: {detail}"))
        .at(written.position(error.line().unwrap_or(1), ""));
    let hint = "`{#` starts a comment: to print it, put it between `{% raw %}` and `{% endraw %}`";
    if detail.contains("comment") { diagnostic.hint(hint) } else { diagnostic }
}

pub(super) fn runtime(
    error: &Error,
    written: &Written,
    trace: &Trace,
    host: &dyn Host,
    engine: &Engine,
) -> Stop {
    let causes = || std::iter::successors(Some(error as &dyn StdError), |&cause| cause.source());
    let errors = || causes().filter_map(|cause| cause.downcast_ref::<Error>());
    let cause = errors().last().unwrap_or(error);
    let place = errors().filter(|error| error.line().is_some()).last().unwrap_or(error);
    let imported = place.name().filter(|name| *name != written.name);
    let imported = imported.and_then(|name| engine.library.get(name)?.ok());
    let written = imported.map_or(written, |program| &program.written);

    let detail = cause.detail().unwrap_or_default();
    let missing = if is_about_missing(cause) { missing_name(detail, written) } else { None };
    let diagnostic = match (causes().find_map(|c| c.downcast_ref::<Stop>()), missing) {
        (Some(Stop::Waits), _) => return Stop::Waits,
        (Some(Stop::Failed(raised)), _) => raised.clone(),
        (_, Some(name)) => undefined(name, trace, host),
        _ => Diagnostic::error(match cause.kind() {
            ErrorKind::OutOfFuel => format!(
                "this template does too much work: the limit is {RENDER_FUEL} steps, where 64 \
                 bytes of text count as one"
            ),
            ErrorKind::UndefinedError => "a value that this uses is not defined".into(),
            kind @ (ErrorKind::UnknownFilter
            | ErrorKind::UnknownTest
            | ErrorKind::UnknownFunction)
                if !trace.read_secret || is_written(detail, written) =>
            {
                format!("{kind}: {detail}")
            }
            kind if trace.read_secret => format!("{kind} (no more is said, as a secret was read)"),
            kind if detail.is_empty() => kind.to_string(),
            ErrorKind::InvalidOperation => detail.to_owned(),
            kind => format!("{kind}: {detail}"),
        }),
    };
    // A loop over a hash gives its keys, which are not pairs.
    let hint =
        "for a hash's keys and values write `hash | items`, or `hash | dictsort` to sort them";
    let diagnostic =
        if cause.kind() == ErrorKind::CannotUnpack { diagnostic.hint(hint) } else { diagnostic };
    cm_compiler_core::meter::true_cause(diagnostic)
        .at(written.position(place.line().unwrap_or(1), missing.unwrap_or_default()))
        .into()
}

fn is_about_missing(error: &Error) -> bool {
    error.kind() == ErrorKind::UndefinedError
        || error.detail().is_some_and(|detail| detail.contains("` is undefined"))
}

/// Whether the name in "filter NAME is unknown" comes from the source, and so is no value.
fn is_written(detail: &str, written: &Written) -> bool {
    let name = detail.strip_suffix(" is unknown").and_then(|rest| rest.rsplit(' ').next());
    name.is_some_and(|name| written.text.contains(name))
}

/// minijinja spells the name out from the instructions, so it is never a value. It says nothing of
/// an expression that is undefined as a whole.
fn missing_name<'a>(detail: &'a str, written: &'a Written) -> Option<&'a str> {
    let named = detail.split_once("` is undefined").and_then(|(head, _)| head.rsplit('`').next());
    let is_path = |text: &&str| text.chars().all(|c| c.is_alphanumeric() || "_.[]'\"".contains(c));
    named.or(Some(written.text.trim()).filter(is_path))
}

fn undefined(name: &str, trace: &Trace, host: &dyn Host) -> Diagnostic {
    let mut error = Diagnostic::error(format!("`{name}` is not defined"));
    let hint = match (name.rsplit_once('.'), &trace.missed_in) {
        (None, _) => did_you_mean(name, host.variable_names()),
        (Some((_, key)), Some(hash)) => {
            if let Some(position) = hash.position() {
                error = error.note(format!("the hash that lacks it is at {position}"));
            }
            let keys = hash.as_hash().into_iter().flat_map(|map| map.keys());
            did_you_mean(key, keys.filter(|key| !key.is_secret()).filter_map(|key| key.as_str()))
        }
        _ => None,
    };
    error.hint(hint.unwrap_or_else(|| "if it may be missing, give it a `| default(…)`".into()))
}
