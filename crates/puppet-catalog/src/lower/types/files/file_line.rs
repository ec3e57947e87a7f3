//! The `file_line` of puppetlabs-stdlib.

use cm_catalog::types::Kind;
use cm_diagnostic::Diagnostic;

use super::{pattern, properties};
use crate::lower::lowering::{Given, Lowering};
use crate::lower::types::reading::{
    derive, flag, imply, invalid, keep_flag, keep_presence, keep_properties, provider, refusal,
};

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    provider(lowering, &["ruby"])?;
    lowering.take("name");
    check_encoding(lowering)?;
    if let Some(path) = lowering.take("path") {
        properties::set_path(lowering, "path", path)?;
    }
    keep_properties(lowering, &["line"])?;
    keep_flag(lowering, "multiple")?;
    let replaces_all =
        matches!(flag(lowering, "replace_all_matches_not_matching_line")?, Some((true, _)));
    let matches_for_absence = matches!(flag(lowering, "match_for_absence")?, Some((true, _)));
    let is_absent = keep_presence(lowering)?;
    let r#match = lowering.take("match").filter(|_| !is_absent || matches_for_absence);
    let after = lowering.take("after").filter(|_| !is_absent);
    if r#match.is_some() && is_absent {
        imply(lowering, "match_for_absence", true);
    } else if r#match.is_some() {
        keep_flag(lowering, "replace")?;
        keep_flag(lowering, "append_on_no_match")?;
    }
    lowering.ignore(&["replace", "append_on_no_match"]);
    if r#match.is_some() || after.is_some() {
        imply(lowering, "replace_matches", if replaces_all { "always" } else { "if_line_missing" });
    }
    set_pattern(lowering, "match", r#match)?;
    set_pattern(lowering, "after", after)?;
    lowering.declare(Kind::FileLine, lowering.label())
}

/// cm writes UTF-8, and keeps the other lines as bytes.
fn check_encoding(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    let Some(given) = lowering.take("encoding") else { return Ok(()) };
    let name = given.value.as_str().unwrap_or_default().to_ascii_lowercase();
    let extends_ascii =
        ["iso-8859-", "windows-125", "ascii", "us-ascii"].iter().any(|it| name.starts_with(it));
    let is_ascii = lowering.resource.attributes.iter().all(|it| {
        !matches!(&*it.name, "line" | "match" | "after")
            || it.value.as_str().is_some_and(str::is_ascii)
    });
    if name == "utf-8" || extends_ascii && is_ascii {
        return Ok(());
    }
    Err(refusal(lowering, &given, "cannot be honoured: cm writes only UTF-8"))
}

fn set_pattern(
    lowering: &mut Lowering,
    name: &'static str,
    given: Option<Given>,
) -> Result<(), Diagnostic> {
    let Some(given) = given else { return Ok(()) };
    let ruby = given.value.as_str().ok_or_else(|| invalid(lowering, &given, "a string"))?;
    let regex = pattern::translate(ruby)
        .map_err(|what| refusal(lowering, &given, &format!("has {what}, which cm cannot match")))?;
    derive(lowering, name, &given, regex);
    Ok(())
}
