//! A `concat` and its fragments become one `file`.

use cm_catalog::Resource;
use cm_catalog::types::{Attributes, Concat, Fragment, Kind};
use cm_diagnostic::Diagnostic;
use foldhash::HashMap;

use super::Part;
use crate::limits::ERRORS;
use crate::link::Draft;
use crate::meter;

const DEFAULT_ORDER: &str = "10";

/// The indexes of each concat's fragments.
pub fn fragments_by_target(
    draft: &Draft,
    errors: &mut Vec<Diagnostic>,
) -> HashMap<usize, Vec<usize>> {
    let mut by_target: HashMap<usize, Vec<usize>> = HashMap::default();
    for (index, declared) in draft.resources.iter().enumerate() {
        if errors.len() >= ERRORS || meter::has_run_out() {
            break;
        }
        let Some(target) = as_fragment(&declared.resource).and_then(|it| it.target.clone()) else {
            continue;
        };
        match draft.find_resource(Kind::Concat, &target.into()) {
            _ if declared.resource.is_sensitive("target") => errors.push(
                Diagnostic::error("a fragment's `target` cannot be secret").at(declared.position),
            ),
            Ok(concat) => by_target.entry(concat).or_default().push(index),
            Err(error) => errors.push(error.at(declared.position)),
        }
    }
    by_target
}

pub fn file(
    whole: &Resource,
    concat: &Concat,
    fragments: &[usize],
    draft: &Draft,
) -> Result<Part, Diagnostic> {
    let resources = fragments.iter().map(|index| &draft.resources[*index].resource);
    let mut fragments: Vec<_> = resources.filter_map(|it| Some((it, as_fragment(it)?))).collect();
    fragments.sort_by_key(|(resource, fragment)| {
        let order = fragment.order.as_deref().unwrap_or(DEFAULT_ORDER);
        (order.parse::<i64>().map_err(|_| order), &resource.title)
    });
    // The text is copied once more, into the attribute.
    let bytes: usize =
        fragments.iter().map(|(_, it)| it.content.as_deref().map_or(0, str::len) + 1).sum();
    meter::make_room(2 * bytes)?;
    let mut content = String::with_capacity(bytes);
    for (_, fragment) in &fragments {
        let text = fragment.content.as_deref().unwrap_or_default();
        content.push_str(text);
        if concat.ensure_newline == Some(true) && !text.is_empty() && !text.ends_with('\n') {
            content.push('\n');
        }
    }
    let mut sensitive = whole.sensitive.clone();
    if fragments.iter().any(|(it, _)| it.is_sensitive("content")) {
        sensitive.push("content");
    }
    Ok(Part {
        title: whole.title.clone(),
        attributes: concat.file(content.into()).into(),
        sensitive,
    })
}

fn as_fragment(resource: &Resource) -> Option<&Fragment> {
    if let Attributes::Fragment(fragment) = &resource.attributes { Some(fragment) } else { None }
}
