//! Puppet's `host`.

use cm_catalog::types::Kind;
use cm_diagnostic::Diagnostic;

use crate::lower::lowering::Lowering;
use crate::lower::types::reading::{
    derive, has_any, imply, keep_presence, keep_properties, list, provider, texts, title_for,
};

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    provider(lowering, &["parsed"])?;
    let name = lowering.take("name");
    if !has_any(lowering, &["comment", "ensure", "host_aliases", "ip", "target"]) {
        return Ok(());
    }
    imply(lowering, "whole_line", true);
    let spelling =
        name.as_ref().map_or_else(|| lowering.resource.title_value(), |it| it.value.clone());
    if spelling.as_str().is_some_and(|it| it.contains(|letter: char| letter.is_ascii_uppercase())) {
        imply(lowering, "spelling", spelling);
    }
    keep_properties(lowering, &["target"])?;
    if keep_presence(lowering)? {
        lowering.ignore(&["comment", "host_aliases", "ip"]);
    }
    keep_properties(lowering, &["ip", "comment"])?;
    if let Some(given) = lowering.take("host_aliases") {
        let aliases = list(texts(lowering, &given)?);
        derive(lowering, "host_aliases", &given, aliases);
    }
    let title = title_for(lowering, name)?;
    lowering.declare(Kind::Host, title)
}
