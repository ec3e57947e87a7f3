//! The names that cm keeps for itself, and the errors for names that it does not know.

use cm_catalog::types::Kind;
use cm_diagnostic::{Diagnostic, Position, did_you_mean};

/// The keys that steer an entry of a manifest.
pub const FLOW_KEYS: [&str; 5] = ["for", "when", "let", "attributes", "export"];

/// The keys that any declaration may have beside its attributes.
pub const META_KEYS: [&str; 7] =
    ["require", "before", "notify", "reload", "subscribe", "tag", "noop"];

/// The first keys of the entries that declare no resource.
const ACTIONS: [&str; 5] = ["assert", "include", "class", "when", "for"];

pub fn is_entry_key(name: &str) -> bool {
    FLOW_KEYS.contains(&name) || META_KEYS.contains(&name)
}

/// Refuses a variable that a template could not name, or that would hide one which must be trusted.
pub fn check_variable(name: &str, position: Position) -> Result<(), Diagnostic> {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let problem = if !is_word {
        "a variable's name is made of letters, digits and `_`"
    } else if name.starts_with("__") || ["facts", "trusted", "server_facts"].contains(&name) {
        "the name is reserved"
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(format!("`{name}` cannot be a variable: {problem}")).at(position))
}

pub fn no_such_attribute(kind: Kind, name: &str) -> Diagnostic {
    let error = Diagnostic::error(format!("`{}` has no attribute `{name}`", kind.name()));
    if FLOW_KEYS.contains(&name) {
        return error.hint("data may give only attributes, edges, `tag` and `noop`");
    }
    // These two are Puppet's. The nearest name, `restart`, would take their `true` for a command.
    if kind == Kind::Service && matches!(name, "hasrestart" | "hasstatus") {
        return error.hint("leave it out: systemd restarts every unit, and knows its status");
    }
    let own = kind.specs().iter().map(|spec| spec.name);
    let known =
        own.chain(kind.spec("content").map(|_| "template")).chain(FLOW_KEYS).chain(META_KEYS);
    let list = || format!("`cm types {}` lists its attributes", kind.name());
    error.hint(did_you_mean(name, known).unwrap_or_else(list))
}

pub fn no_such_type(name: &str) -> Diagnostic {
    let known = Kind::ALL.iter().map(|kind| kind.name()).chain(ACTIONS);
    let hint = match name {
        "notify" => Some("a message is a `notice`; an edge comes after the entry's type".into()),
        "yumrepo" => Some("use `repository`".into()),
        "vcsrepo" => Some("use `git`".into()),
        _ if is_entry_key(name) => Some("an entry's first key is its type".into()),
        _ => did_you_mean(name, known),
    };
    Diagnostic::error(format!("there is no resource type `{name}`")).hint(
        hint.unwrap_or_else(|| "`cm types` lists them; a module's own is `module::name`".into()),
    )
}
