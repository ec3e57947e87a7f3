//! The `vcsrepo` of puppetlabs-vcsrepo, with git.

use cm_catalog::types::Kind;
use cm_diagnostic::Diagnostic;

use super::properties;
use crate::lower::lowering::Lowering;
use crate::lower::types::reading::{flag, invalid, keep_flag, property, provider, refusal};

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    let title = properties::title(lowering)?;
    let (Some(_), Some(ensure)) = (provider(lowering, &["git"])?, property(lowering, "ensure")?)
    else {
        let shown = lowering.catalog.shown(lowering.id);
        return Err(Diagnostic::error(format!("{shown} needs `ensure` and `provider => git`")));
    };
    lowering.set("ensure", ensure.value, ensure.position);
    lowering.keep(&["owner", "user", "group", "identity"]);
    keep_flag(lowering, "force")?;
    keep_flag(lowering, "submodules")?;
    if let Some(given) = lowering.take("remote").filter(|it| it.value.as_str() != Some("origin")) {
        return Err(invalid(lowering, &given, "`origin`"));
    }
    if let Some(given) = lowering.take("source") {
        let url = match given.value.as_hash() {
            None => Some(&given.value),
            Some(remotes) => remotes.get("origin").filter(|_| remotes.len() == 1),
        };
        let url =
            url.ok_or_else(|| refusal(lowering, &given, "may have only the remote `origin`"))?;
        lowering.set("source", url.clone(), given.position);
    }
    let branch = lowering.take("branch");
    if let Some(given) = property(lowering, "revision")?.or(branch) {
        lowering.set("revision", given.value, given.position);
    }
    let depth = lowering.take("depth");
    if let Some(given) = depth.filter(|it| it.value.scalar_text().as_deref() != Some("0")) {
        lowering.set("depth", given.value, given.position);
    }
    for name in ["keep_local_changes", "safe_directory", "trust_server_cert"] {
        if let Some((true, given)) = flag(lowering, name)? {
            return Err(refusal(lowering, &given, "cannot be honoured").hint("remove it"));
        }
    }
    lowering.declare(Kind::Git, title)
}
