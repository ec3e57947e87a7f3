//! Puppet's `service`.

use cm_catalog::types::Kind;
use cm_diagnostic::Diagnostic;
use cm_value::Value;

use crate::lower::lowering::{Given, Lowering};
use crate::lower::types::reading::{
    derive, flag, has_any, imply, invalid, keep_properties, list, property, provider, refusal,
    title_for, truth,
};

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    let provider =
        provider(lowering, &["systemd", "base", "debian", "init", "redhat"])?.unwrap_or("systemd");
    let name = lowering.take("name");
    let has_status = flag(lowering, "hasstatus")?.is_none_or(|(is_on, _)| is_on);
    let has_restart = flag(lowering, "hasrestart")?.is_some_and(|(is_on, _)| is_on);
    keep_properties(lowering, &["ensure"])?;

    match provider {
        "systemd" => enable(lowering, true)?,
        "base" => without_a_manager(lowering, name.as_ref())?,
        _ => {
            if provider != "init" {
                enable(lowering, false)?;
            }
            check_script(lowering, has_restart)?;
            if !has_status && !has_any(lowering, &["status"]) {
                let pattern = pattern(lowering, name.as_ref())?;
                derive(lowering, "status", &pattern, by_pattern("pgrep", &pattern));
            }
        }
    }
    if provider != "base" {
        imply(lowering, "as_systemctl", true);
    }
    lowering.keep(&["restart", "start", "status", "stop"]);
    lowering.ignore(&[
        "binary",
        "control",
        "enable",
        "flags",
        "logonaccount",
        "logonpassword",
        "manifest",
        "path",
        "pattern",
        "timeout",
    ]);
    let title = title_for(lowering, name)?;
    lowering.declare(Kind::Service, title)
}

fn enable(lowering: &mut Lowering, can_mask: bool) -> Result<(), Diagnostic> {
    let Some(given) = property(lowering, "enable")? else { return Ok(()) };
    match truth(&given.value) {
        Some(is_on) => derive(lowering, "enable", &given, is_on),
        None if can_mask && given.value.as_str() == Some("mask") => {
            derive(lowering, "enable", &given, false);
            derive(lowering, "mask", &given, true);
        }
        None if can_mask => return Err(invalid(lowering, &given, "`true`, `false` or `mask`")),
        None => return Err(invalid(lowering, &given, "`true` or `false`")),
    }
    Ok(())
}

/// cm runs an init script through the unit that systemd makes of it. This refuses what that unit
/// would do in another way.
fn check_script(lowering: &mut Lowering, has_restart: bool) -> Result<(), Diagnostic> {
    if let Some(path) = lowering.take("path")
        && path.value.as_str().map(|it| it.trim_end_matches('/')) != Some("/etc/init.d")
    {
        return Err(refusal(lowering, &path, "is not /etc/init.d, where cm looks for a script")
            .hint("give `start`, `stop` and `status`, with `provider => base`"));
    }
    if !has_restart && !has_any(lowering, &["restart"]) && has_any(lowering, &["start", "stop"]) {
        let service = lowering.catalog.shown(lowering.id);
        return Err(Diagnostic::error(format!(
            "cm cannot restart {service} with its `stop` and `start`"
        ))
        .hint("give the command that restarts it as `restart`"));
    }
    Ok(())
}

/// The provider `base` knows only commands, and looks for a process where one is missing.
fn without_a_manager(lowering: &mut Lowering, name: Option<&Given>) -> Result<(), Diagnostic> {
    imply(lowering, "provider", "commands");
    let missing: Vec<_> = [("status", "pgrep"), ("stop", "pkill")]
        .into_iter()
        .filter(|(command, _)| !has_any(lowering, &[command]))
        .collect();
    let binary = lowering.take("binary");
    if !missing.is_empty() {
        let pattern = pattern(lowering, binary.as_ref().or(name))?;
        for (command, program) in missing {
            derive(lowering, command, &pattern, by_pattern(program, &pattern));
        }
    }
    if let Some(binary) = binary.filter(|_| !has_any(lowering, &["start"])) {
        lowering.set("start", binary.value, binary.position);
    }
    Ok(())
}

/// What the service's process is known by. Puppet matches Ruby's regular expression with the lines
/// of `ps`, so only a pattern that means the same to `pgrep` passes.
fn pattern<'a>(
    lowering: &mut Lowering<'a>,
    default: Option<&Given>,
) -> Result<Given<'a>, Diagnostic> {
    let given = lowering.take("pattern").or_else(|| lowering.take("binary")).unwrap_or_else(|| {
        let value = default.map_or_else(|| lowering.resource.title_value(), |it| it.value.clone());
        let position = default.map_or(lowering.resource.position, |it| it.position);
        Given { name: "pattern", value, position }
    });
    let is_common = |text: &str| {
        let escapes_a_word = |after: &str| after.starts_with(|it: char| it.is_ascii_alphanumeric());
        !text.is_empty()
            && !text.starts_with('^')
            && !text.contains("(?")
            && !text.split('\\').skip(1).any(escapes_a_word)
    };
    if given.value.as_str().is_some_and(is_common) {
        return Ok(given);
    }
    Err(refusal(lowering, &given, "is no pattern that `pgrep` would read as Puppet does")
        .hint(r"leave out `^`, `(?` and classes such as `\d`, or give a `status` command"))
}

/// Puppet acts on the first process that matches.
fn by_pattern(program: &str, pattern: &Given) -> Value {
    list([program, "--oldest", "--full", "--", pattern.value.as_str().unwrap_or_default()])
}
