//! The `concat_file` of puppetlabs-concat.

use cm_catalog::types::Kind;
use cm_diagnostic::Diagnostic;

use super::properties;
use crate::lower::lowering::Lowering;
use crate::lower::types::reading::{derive, flag, imply, keep_flag, keep_presence, refusal};

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    let title = properties::title(lowering)?;
    properties::keep_history(lowering)?;
    let is_absent = keep_presence(lowering)?;
    match flag(lowering, "replace")? {
        Some((false, given)) if is_absent => {
            return Err(refusal(lowering, &given, "keeps Puppet from removing the file")
                .hint("remove the attribute, or the resource"));
        }
        Some((false, given)) => derive(lowering, "replace", &given, false),
        _ => {}
    }
    if !properties::keep_permissions(lowering)?.has_whole_mode {
        imply(lowering, "new_mode", "0644");
    }
    properties::keep_validation(lowering)?;
    match lowering.take("order") {
        Some(given) => lowering.set("order", given.value, given.position),
        None => imply(lowering, "order", "numeric"),
    }
    lowering.keep(&["format"]);
    if let Some((first_wins, given)) = flag(lowering, "force")? {
        derive(lowering, "first_wins", &given, first_wins);
    }
    keep_flag(lowering, "ensure_newline")?;
    if keep_flag(lowering, "create_empty_file")? == Some(false) || is_absent {
        imply(lowering, "keep_other_kinds", true);
    }
    lowering.declare(Kind::Concat, title)
}
