//! What `file` and `concat_file` say in the same way: the path, permissions, backups and validation.

use std::borrow::Cow;
use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use cm_ruby_library::path::cleanpath;

use super::mode;
use crate::lower::lowering::{Given, Lowering};
use crate::lower::types::reading::{
    derive, flag, invalid, keep_properties, key, property, refusal,
};

/// Takes `path`, and gives the title of cm's resource.
pub fn title(lowering: &mut Lowering) -> Result<Arc<str>, Diagnostic> {
    let name = lowering.take("name");
    if let Some(given) = key(lowering, "path").or(name) {
        set_path(lowering, "path", given)?;
        return Ok(lowering.label());
    }
    let title = lowering.title()?;
    Ok(match without_parents(&title)? {
        Cow::Borrowed(_) => title,
        Cow::Owned(path) => path.into(),
    })
}

pub fn set_path(
    lowering: &mut Lowering,
    name: &'static str,
    given: Given,
) -> Result<(), Diagnostic> {
    match given.value.as_str().map(without_parents).transpose()? {
        Some(Cow::Owned(path)) => derive(lowering, name, &given, path),
        _ => lowering.set(name, given.value.clone(), given.position),
    }
    Ok(())
}

/// Puppet resolves `..` in the text of a path, whatever links the node has.
pub fn without_parents(path: &str) -> Result<Cow<'_, str>, Diagnostic> {
    Ok(if path.contains("/..") { cleanpath(path)?.into() } else { path.into() })
}

/// What a resource has said of its permissions.
pub struct Permissions {
    pub has_any: bool,
    pub has_mode: bool,
    /// Whether the mode is the same whatever the file had before.
    pub has_whole_mode: bool,
}

const LABELS: [&str; 4] = ["seluser", "selrole", "seltype", "selrange"];

pub fn keep_permissions(lowering: &mut Lowering) -> Result<Permissions, Diagnostic> {
    lowering.take("selinux_ignore_defaults");
    let has_others =
        keep_properties(lowering, &["owner", "group"])? | keep_properties(lowering, &LABELS)?;
    let Some(given) = property(lowering, "mode")? else {
        return Ok(Permissions { has_any: has_others, has_mode: false, has_whole_mode: false });
    };
    let text = given
        .value
        .as_str()
        .ok_or_else(|| invalid(lowering, &given, "a string, such as '0644'"))?;
    let has_whole_mode = text.bytes().all(|byte| byte.is_ascii_digit());
    match mode::translate(text)
        .map_err(|problem| refusal(lowering, &given, problem).hint("write the mode in octal"))?
    {
        Cow::Owned(mode) => derive(lowering, "mode", &given, mode),
        Cow::Borrowed(_) => lowering.set("mode", given.value.clone(), given.position),
    }
    Ok(Permissions { has_any: true, has_mode: true, has_whole_mode })
}

pub fn ignore_permissions(lowering: &mut Lowering) {
    lowering.ignore(&["owner", "group", "mode", "selinux_ignore_defaults"]);
    lowering.ignore(&LABELS);
}

/// Takes `backup` and `show_diff`, which say what becomes of the old content.
pub fn keep_history(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    // To cm, `true` would mean to show even the diff of a private file.
    if let Some((false, given)) = flag(lowering, "show_diff")? {
        derive(lowering, "show_diff", &given, false);
    }
    let Some(given) = lowering.take("backup") else { return Ok(()) };
    let first = given.value.as_array().and_then(<[_]>::first).unwrap_or(&given.value);
    match first.scalar_text().as_deref() {
        Some("false") => derive(lowering, "backup", &given, false),
        Some("true") => derive(lowering, "backup", &given, ".puppet-bak"),
        Some(suffix) if suffix.starts_with('.') => derive(lowering, "backup", &given, suffix),
        // The agent's own backups stand in for every filebucket.
        Some(name) if name == "puppet" || lowering.find("filebucket", name).is_some() => {}
        _ => return Err(invalid(lowering, &given, "a flag, a suffix or a declared `filebucket`")),
    }
    Ok(())
}

/// Puppet validates only the content that it writes.
pub fn keep_validation(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    let replacement = lowering.take("validate_replacement");
    let Some(command) = lowering.take("validate_cmd") else {
        return Ok(());
    };
    let script = command.value.as_str().ok_or_else(|| invalid(lowering, &command, "a string"))?;
    match replacement.filter(|it| it.value.as_str() != Some("%")) {
        Some(given) if given.value.as_str() == Some("") => {
            return Err(refusal(lowering, &given, "is empty"));
        }
        Some(given) => lowering.set("validate_replacement", given.value, given.position),
        None if script.contains(['\'', '"', '`', '\\', '<']) => {
            derive(lowering, "validate_replacement", &command, "%");
        }
        None => {}
    }
    lowering.set("validate_cmd", command.value, command.position);
    Ok(())
}
