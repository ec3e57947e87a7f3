//! Hands the declared resources to the compilation, as cm's types and with Puppet's meaning.
//!
//! Invariant: each attribute is honoured, has no effect on Linux in Puppet either, or is an error.

mod concats;
mod graph;
mod lowering;
mod relays;
mod types;

use cm_compiler_core::{Compilation, Members};
use lowering::{Lowering, Shared};

use crate::{Catalog, State, TypeKind};

/// Errors are reported to the compilation, so that one compile names all that cm cannot apply.
pub fn lower(catalog: &Catalog, compilation: &Compilation) {
    let mut shared = Shared::new(compilation);
    let mut members = Vec::with_capacity(catalog.ids().len());
    for id in catalog.ids() {
        if compilation.budget.is_halted() {
            return;
        }
        let resource = &catalog[id];
        let lowered = match &catalog.type_of(id).kind {
            _ if resource.state == State::Virtual => Ok(Members::new()),
            TypeKind::Native(schema) => {
                let _reads = compilation.recorder.resume(&resource.context);
                compilation.resume_at(Some(resource.place));
                Lowering::new(catalog, compilation, id, schema, &mut shared).and_then(
                    |mut lowering| {
                        types::lower(&mut lowering)?;
                        lowering.finish()
                    },
                )
            }
            _ => Ok(resource.member.into_iter().collect()),
        };
        members.push(lowered.unwrap_or_else(|error| {
            compilation.report(error.at(resource.position));
            Members::new()
        }));
    }
    compilation.resume_at(None);
    if !compilation.has_errors() {
        relays::add(catalog, compilation, &mut members);
        graph::lower(catalog, compilation, &members, &shared.implied);
    }
}
