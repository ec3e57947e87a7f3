//! Puppet's `group`.

use cm_catalog::types::Kind;
use cm_diagnostic::Diagnostic;

use crate::lower::lowering::Lowering;
use crate::lower::types::reading::{
    declare_named, derive, flag, keep_flag, keep_presence, keep_properties, list, os_family,
    provider, texts,
};

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    provider(lowering, &["groupadd"])?;
    if !keep_presence(lowering)? {
        keep_properties(lowering, &["gid"])?;
        members(lowering)?;
    }
    for name in ["allowdupe", "forcelocal", "system"] {
        keep_flag(lowering, name)?;
    }
    lowering.ignore(&["auth_membership", "gid", "members"]);
    lowering.ignore(&["attribute_membership", "attributes", "ia_load_module"]);
    declare_named(lowering, Kind::Group)
}

fn members(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    let Some(given) = lowering.take("members") else { return Ok(()) };
    let names = texts(lowering, &given)?.into_iter().flat_map(|names| names.split(','));
    derive(lowering, "members", &given, list(names.map(str::trim).filter(|it| !it.is_empty())));
    if let Some((true, given)) = flag(lowering, "auth_membership")? {
        derive(lowering, "membership", &given, "inclusive");
    }
    if os_family(lowering) != Some("RedHat") {
        let group = lowering.catalog.shown(lowering.id);
        let message = format!(
            "cm manages the `members` of {group}, which Puppet does only where libuser is installed"
        );
        let warning = Diagnostic::warning(message).hint("give each user its `groups` instead");
        lowering.compilation.report(warning.at(given.position).masked());
    }
    Ok(())
}
