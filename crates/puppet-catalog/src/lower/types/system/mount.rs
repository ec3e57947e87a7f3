//! Puppet's `mount`.

use cm_catalog::types::Kind;
use cm_compiler_core::meter;
use cm_diagnostic::Diagnostic;

use crate::lower::lowering::Lowering;
use crate::lower::types::reading::{
    has_any, imply, keep_flag, keep_properties, property, provider, refusal, title_for,
};
use crate::{Name, State};

const PROPERTIES: [&str; 9] =
    ["atboot", "blockdevice", "device", "dump", "ensure", "fstype", "options", "pass", "target"];

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    provider(lowering, &["parsed"])?;
    if let Some(target) = property(lowering, "target")?
        && target.value.as_str() != Some("/etc/fstab")
    {
        return Err(refusal(lowering, &target, "is not /etc/fstab, the only table that cm edits")
            .hint("manage the other file with a `file_line`"));
    }
    let ensure = property(lowering, "ensure")?;
    let word = ensure.as_ref().map(|given| given.value.as_str().unwrap_or_default());
    if matches!(word, None | Some("defined" | "present")) {
        imply(lowering, "remount_on_change", true);
    }
    match ensure {
        Some(given) => lowering.set("ensure", given.value, given.position),
        None => imply(lowering, "only_existing", true),
    }
    keep_properties(lowering, &["device", "fstype", "options"])?;
    // Puppet resets these fields of an existing line, unless it manages nothing of the line.
    for name in ["dump", "pass"] {
        if !keep_properties(lowering, &[name])? && has_any(lowering, &PROPERTIES) {
            imply(lowering, name, 0_i64);
        }
    }
    keep_flag(lowering, "remounts")?;
    lowering.ignore(&["atboot", "blockdevice"]);

    let name = lowering.take("name");
    let path = name.as_ref().map_or_else(|| lowering.resource.title_value(), |it| it.value.clone());
    go_before_files_in(lowering, path.as_str().unwrap_or_default())?;
    let title = title_for(lowering, name)?;
    lowering.declare(Kind::Mount, title)
}

/// A file below the mount point is meant to be on the mounted file system.
fn go_before_files_in(lowering: &mut Lowering, point: &str) -> Result<(), Diagnostic> {
    let (catalog, point) = (lowering.catalog, point.trim_end_matches('/'));
    let Some(files) = catalog.type_named("file").filter(|_| !point.is_empty()) else {
        return Ok(());
    };
    meter::check()?;
    for &id in catalog.of_type(files) {
        let file = &catalog[id];
        let given = file
            .value(&const { Name::fixed("path") })
            .or_else(|| file.value(&const { Name::fixed("name") }));
        let path = given.and_then(|path| path.as_str()).unwrap_or(&file.title);
        let below = path.trim_end_matches('/').strip_prefix(point);
        if file.state != State::Virtual && below.is_some_and(|rest| rest.starts_with('/')) {
            lowering.imply_order(lowering.id, id);
        }
    }
    Ok(())
}
