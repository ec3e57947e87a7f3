//! The arguments of a declaration, and the titles, tags and edges among them.

use std::sync::Arc;

use cm_diagnostic::{Diagnostic, Position};
use cm_value::{Kind, Value};

use crate::link::{Meta, Names, Reference, Relation};
use crate::provenance::Recorder;

/// An attribute or a parameter as it was given. Its value is never null.
#[derive(Clone)]
pub struct Argument {
    pub name: Arc<str>,
    /// The name came from a secret key of a hash, so an error may show it only if it is a known name.
    pub hides_name: bool,
    pub value: Value,
    /// Where the name was written.
    pub position: Position,
    /// Where the value was written, in case it has no position of its own.
    pub written_at: Position,
}

impl Argument {
    /// The name for an error that says it is not known.
    pub fn shown_name(&self) -> &str {
        if self.hides_name { cm_value::REDACTED } else { &self.name }
    }

    /// The value as the name of a module's file or template.
    pub fn file_name(&self) -> Result<&str, Diagnostic> {
        let Self { name, value, .. } = self;
        if value.has_secret() {
            return Err(no_secrets("the name of a module's file"));
        }
        let wrong = || format!("`{name}` must be a file's name, but is {}", value.describe());
        value.as_str().ok_or_else(|| Diagnostic::error(wrong()))
    }

    /// An error about the value, at the place that it came from.
    pub fn refuse(&self, error: Diagnostic) -> Diagnostic {
        let error = match self.value.position() {
            Some(origin)
                if (origin.file, origin.line) != (self.written_at.file, self.written_at.line) =>
            {
                error.at(origin).note(format!("it is used at {}", self.written_at))
            }
            origin => error.at(origin).at(self.written_at),
        };
        if self.value.has_secret() { error.masked() } else { error }
    }
}

/// Adds the members of `hash` that `arguments` does not yet have.
pub fn add_from_hash(
    hash: &Value,
    position: Position,
    arguments: &mut Vec<Argument>,
    recorder: &Recorder,
) -> Result<(), Diagnostic> {
    let wrong = || {
        let message =
            format!("attributes must be a hash with text as keys, not {}", hash.describe());
        Diagnostic::error(message).at(hash.position()).at(position).masked()
    };
    recorder.value(hash);
    let Some(map) = hash.as_hash() else {
        return if hash.is_null() { Ok(()) } else { Err(wrong()) };
    };
    let written = arguments.len();
    arguments.reserve_exact(map.len());
    for (key, value) in map.iter().filter(|(_, value)| !value.is_null()) {
        let Kind::Str(name) = key.kind() else { return Err(wrong()) };
        if arguments[..written].iter().all(|written| written.name != *name) {
            let position = key.position().unwrap_or(position);
            let written_at = value.position().unwrap_or(position);
            arguments.push(Argument {
                name: name.clone(),
                hides_name: key.is_secret(),
                value: value.clone(),
                position,
                written_at,
            });
        }
    }
    Ok(())
}

/// Takes edges, `tag` and `noop` out of `arguments`.
pub fn take_meta(arguments: &mut Vec<Argument>, recorder: &Recorder) -> Result<Meta, Diagnostic> {
    let mut meta = Meta::default();
    let is_meta = |it: &mut Argument| {
        matches!(&*it.name, "tag" | "noop") || Relation::named(&it.name).is_some()
    };
    for argument in arguments.extract_if(.., is_meta) {
        let Argument { name, value, written_at, .. } = &argument;
        recorder.whole(value);
        match (&**name, Relation::named(name)) {
            (_, Some(_)) if value.has_secret() => Err(no_secrets("an edge").at(*written_at)),
            (_, Some(relation)) => {
                Reference::read(relation, value, *written_at, &mut meta.references)
            }
            ("tag", _) => add_names(value, "tag", &mut meta.tags).map_err(|e| e.at(*written_at)),
            _ => flag(value, name).map(|noop| meta.noop = noop).map_err(|e| argument.refuse(e)),
        }?;
    }
    Ok(meta)
}

/// Adds a title, a tag or a class's name, or all those of a list.
pub fn add_names(value: &Value, what: &str, names: &mut Names) -> Result<(), Diagnostic> {
    names.push(match value.kind() {
        _ if value.has_secret() => return Err(no_secrets(&format!("a {what}"))),
        Kind::Array(items) => {
            return items.iter().try_for_each(|item| add_names(item, what, names));
        }
        Kind::Str(text) => text.clone(),
        Kind::Int(number) => number.to_string().into(),
        _ => value.typed_text().ok_or_else(|| {
            let hint = "put quotes around a value that starts with `{{`, or is meant as text";
            Diagnostic::error(format!("a {what} must be text, but is {}", value.describe()))
                .at(value.position())
                .maybe_hint(if value.is_null() { None } else { Some(hint.into()) })
        })?,
    });
    Ok(())
}

pub fn no_secrets(what: &str) -> Diagnostic {
    Diagnostic::error(format!("{what} cannot be secret, as it shows in output and reports"))
        .masked()
        .hint("if this value may be shown, pass it through `unwrap`")
}

pub fn flag(value: &Value, name: &str) -> Result<Option<bool>, Diagnostic> {
    if value.is_null() || value.as_bool().is_some() {
        return Ok(value.as_bool());
    }
    Err(Diagnostic::error(format!("`{name}` must be true or false, but is {}", value.describe())))
}
