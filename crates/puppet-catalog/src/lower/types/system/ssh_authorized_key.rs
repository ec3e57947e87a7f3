//! Puppet's `ssh_authorized_key`.

use cm_catalog::types::Kind;
use cm_diagnostic::Diagnostic;
use cm_value::Value;

use crate::lower::lowering::Lowering;
use crate::lower::types::reading::{
    derive, flag, imply, keep_presence, keep_properties, list, provider, texts,
};

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    provider(lowering, &["parsed"])?;
    // cm works as the user wherever root could be misled, and the file ends up the same.
    flag(lowering, "drop_privileges")?;
    keep_properties(lowering, &["user", "target"])?;
    if let Some(name) = lowering.take("name") {
        lowering.set("comment", name.value, name.position);
    } else if lowering.resource.has_secret_title {
        imply(lowering, "comment", lowering.resource.title_value());
    }

    // Puppet knows a line by its comment alone.
    if keep_presence(lowering)? {
        lowering.ignore(&["key", "options", "type"]);
    } else {
        imply(lowering, "by_comment", true);
        keep_properties(lowering, &["type", "key"])?;
        match lowering.take("options") {
            Some(given) => {
                let options = list(texts(lowering, &given)?);
                derive(lowering, "options", &given, options);
            }
            None => imply(lowering, "options", Vec::<Value>::new()),
        }
    }
    lowering.declare(Kind::SshAuthorizedKey, lowering.label())
}
