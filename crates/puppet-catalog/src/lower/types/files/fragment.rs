//! The `concat_fragment` of puppetlabs-concat.
//!
//! To Puppet it is a resource that does nothing, and that a `concat_file` reads. So its edges pass
//! order through it, and say nothing of the file.

use std::sync::Arc;

use cm_compiler_core::files::Found;
use cm_diagnostic::Diagnostic;
use cm_value::Value;

use super::properties::without_parents;
use super::source::{Source, Sources};
use crate::Name;
use crate::lower::concats;
use crate::lower::lowering::{Given, Lowering};
use crate::lower::types::reading::{derive, imply, invalid, refusal, truth};

enum Text<'a> {
    Content(Given<'a>),
    Source(Given<'a>),
}

/// A concat that the fragment goes into.
struct Target {
    path: Value,
    ensures_newline: bool,
}

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    // The name decides between fragments of one order, so no label can stand in for a secret one.
    let name: Arc<str> = match lowering.take("name") {
        Some(given) => {
            let name = given.value.scalar_text().filter(|_| !given.value.has_secret());
            name.ok_or_else(|| invalid(lowering, &given, "a string that is not secret"))?.into()
        }
        None => lowering.title()?,
    };
    let order = lowering.take("order");
    let text = match (lowering.take("content"), lowering.take("source")) {
        (Some(content), None) => Text::Content(content),
        (None, Some(source)) => Text::Source(source),
        _ => {
            let shown = lowering.catalog.shown(lowering.id);
            return Err(Diagnostic::error(format!("{shown} needs either `content` or `source`")));
        }
    };
    for (index, target) in targets(lowering)?.into_iter().enumerate() {
        set_text(lowering, &text, target.ensures_newline)?;
        if let Some(order) = &order {
            lowering.set("order", order.value.clone(), order.position);
        }
        imply(lowering, "target", target.path);
        let title = if index == 0 { name.clone() } else { format!("{name} ({index})").into() };
        lowering.declare_detached_fragment(title)?;
    }
    Ok(())
}

fn targets(lowering: &mut Lowering) -> Result<Vec<Target>, Diagnostic> {
    let given = lowering.take("target");
    let name = given.as_ref().and_then(|it| it.value.as_str());
    let found = lowering.concats().targets(lowering.resource, name);
    let mut targets = Vec::new();
    for concat in found.iter().map(|id| &lowering.catalog[*id]) {
        if concat.value(&const { Name::fixed("ensure") }).and_then(Value::as_str) != Some("absent")
        {
            let newline = concat.value(&const { Name::fixed("ensure_newline") });
            let path = Value::from(&*without_parents(concat.path())?);
            targets.push(Target { path, ensures_newline: newline.and_then(truth) == Some(true) });
        }
    }
    let is_of_yaml = |name: &str| lowering.compilation.find("concat", &name.into()).is_some();
    match &given {
        _ if !found.is_empty() => {}
        Some(given) if name.is_some_and(is_of_yaml) => {
            targets.push(Target { path: given.value.clone(), ensures_newline: false });
        }
        Some(given) => {
            let warning = refusal(lowering, given, "is no concat of this node, so it is left out");
            lowering.compilation.report(warning.into_warning());
        }
        None if concats::tag(lowering.resource).is_some() => {}
        None => {
            let shown = lowering.catalog.shown(lowering.id);
            return Err(Diagnostic::error(format!("{shown} needs a `target` or a `tag`")));
        }
    }
    Ok(targets)
}

/// Puppet's `ensure_newline` ends an empty fragment too, and cm's does not.
fn set_text<'a>(
    lowering: &mut Lowering<'a>,
    text: &Text<'a>,
    ensures_newline: bool,
) -> Result<(), Diagnostic> {
    match text {
        Text::Content(given) => match given.value.as_str() {
            Some("") if ensures_newline => derive(lowering, "content", given, "\n"),
            Some(_) => lowering.set("content", given.value.clone(), given.position),
            None => return Err(invalid(lowering, given, "a string")),
        },
        Text::Source(given) => {
            let sources =
                Sources::read(lowering, Given { value: given.value.clone(), ..*given }, false)?;
            match &sources.last {
                Source::Module(_, Found::File(file)) if file.blob.size == 0 && ensures_newline => {
                    sources.set_preferred(lowering);
                    derive(lowering, "content", given, "\n");
                }
                _ => sources.set(lowering),
            }
        }
    }
    Ok(())
}
