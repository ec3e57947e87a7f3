//! The metaparameters that any resource may have, and the types that manage nothing themselves.

use cm_catalog::types::Kind;
use cm_diagnostic::Diagnostic;
use cm_ruby_library::value::to_text;

use super::reading::{derive, flag, imply, refusal};
use super::schedule;
use crate::lower::lowering::Lowering;

pub fn take_metaparameters(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    // It only sets the level of Puppet's own log lines.
    lowering.take("loglevel");
    if let Some(audit) = lowering.take("audit") {
        let warning = refusal(lowering, &audit, "has no effect: cm reports only what it manages");
        lowering.compilation.report(warning.into_warning());
    }
    if let Some(name) = lowering.take("schedule") {
        lowering.schedule = schedule::named(lowering, &name)?.map(Into::into);
    }
    Ok(())
}

pub fn notify(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    lowering.ignore(&["withpath"]);
    let name = lowering.take("name");
    match lowering.take("message").or(name) {
        Some(given) => {
            // To Puppet a list is a choice of messages, of which it prints the first.
            let first = given.value.as_array().and_then(<[_]>::first).unwrap_or(&given.value);
            derive(lowering, "message", &given, to_text(first));
        }
        None if lowering.resource.has_secret_title => {
            let title = lowering.resource.title_value();
            imply(lowering, "message", title);
        }
        None => {}
    }
    imply(lowering, "counts_as_change", true);
    lowering.declare(Kind::Notice, lowering.label())
}

pub fn resources(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    if let Some((true, purge)) = flag(lowering, "purge")? {
        return Err(refusal(lowering, &purge, "cannot be honoured: cm does not purge resources")
            .hint("declare each one that must go, with `ensure => absent`"));
    }
    lowering.ignore_the_rest();
    Ok(())
}

pub fn tidy(lowering: &Lowering) -> Diagnostic {
    let shown = lowering.catalog.shown(lowering.id);
    Diagnostic::error(format!("cm cannot apply {shown}, as it has no `tidy`"))
        .hint("use a `file` with `recurse` and `purge`, or a rule of systemd-tmpfiles")
}
