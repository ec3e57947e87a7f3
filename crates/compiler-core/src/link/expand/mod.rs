//! Replaces the types that only the compiler knows with simpler ones.

mod concat;
mod merge;
mod timer;

use std::sync::Arc;

use cm_catalog::Resource;
use cm_catalog::types::{Attributes, Kind};
use cm_diagnostic::Diagnostic;

use super::Draft;
use super::draft::Role;
use crate::meter;

/// One of the resources that another becomes.
struct Part {
    title: Arc<str>,
    attributes: Attributes,
    sensitive: Vec<&'static str>,
}

pub fn expand(draft: &mut Draft) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    let mut fragments = concat::fragments_by_target(draft, &mut errors);
    for index in (0..draft.resources.len()).take_while(|_| !meter::has_run_out()) {
        let whole = &draft.resources[index].resource;
        let is_concat = whole.kind() == Kind::Concat;
        let own_fragments =
            if is_concat { fragments.remove(&index).unwrap_or_default() } else { Vec::new() };
        let parts = match &whole.attributes {
            Attributes::Concat(concat) => {
                concat::file(whole, concat, &own_fragments, draft).map(|file| vec![file])
            }
            Attributes::Timer(timer) => timer::parts(whole, timer),
            _ => continue,
        };
        match parts.and_then(|parts| replace(draft, index, parts)) {
            Ok(parts) => {
                for (fragment, file) in own_fragments.iter().zip(parts.iter().cycle()) {
                    draft.resources[*fragment].role = Role::PartOf(*file);
                    let origins = draft.resources[*fragment].resource.origins.clone();
                    draft.resources[*file].resource.add_origins(origins);
                }
                draft.resources[index].role = Role::Expanded(parts);
            }
            Err(error) => errors.push(error.at(draft.resources[index].position)),
        }
    }
    errors
}

/// Declares the parts in the place of the resource at `index`.
fn replace(draft: &mut Draft, index: usize, parts: Vec<Part>) -> Result<Vec<usize>, Diagnostic> {
    let declare = |Part { title, attributes, sensitive }| {
        let whole = &draft.resources[index];
        let part = Resource { title, attributes, sensitive, ..whole.resource.clone() };
        let place = whole.place;
        let added = draft.declare(part, whole.noop, whole.position, None)?;
        let part = &mut draft.resources[added];
        part.place = part.place.min(place);
        let checked = part.resource.attributes.check(&part.resource.title);
        let invalid =
            |problem| Diagnostic::error(format!("{} is not valid: {problem}", part.resource));
        checked.map(|()| added).map_err(invalid)
    };
    parts.into_iter().map(declare).collect()
}
