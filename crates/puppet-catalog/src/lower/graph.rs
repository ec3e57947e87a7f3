//! Hands over containment and relationships.

use cm_compiler_core::{Compilation, Member, Members, Meta, Reference};
use cm_diagnostic::Diagnostic;

use crate::{Catalog, ResourceId, State, TypeKind};

/// `members` has what each resource of the catalog has become.
pub fn lower(
    catalog: &Catalog,
    compilation: &Compilation,
    members: &[Members],
    implied: &[(ResourceId, ResourceId)],
) {
    let members = |id: ResourceId| &members[id.0];
    let container = |id| match members(id).as_slice() {
        [Member::Container(container)] => Some(*container),
        _ => None,
    };
    // The resources of native types were put into their containers as they were handed over.
    for &(outer, inner) in &catalog.containment {
        if let Some(member) = catalog[inner].member {
            compilation.contain(container(outer), member);
        }
    }
    put_other_classes_in_main_stage(catalog, compilation, container(Catalog::MAIN_STAGE));

    for &(first, then) in implied {
        for first in members(first) {
            members(then).iter().for_each(|then| compilation.imply_order(*first, *then));
        }
    }
    for own in catalog.relationships.chunk_by(|one, other| one.owner == other.owner) {
        let (owner, mut references) = (own[0].owner, Vec::new());
        for relationship in own {
            let (target, position) = (relationship.target, relationship.position);
            if catalog[target].state == State::Virtual {
                let (owner, target) = (catalog.shown(owner), catalog.shown(target));
                let message = format!("{owner} has a relationship to {target}, which is virtual");
                compilation.report(Diagnostic::error(message).at(position).hint("`realize` it"));
            }
            container(target).into_iter().for_each(|it| compilation.pass_order_through(it));
            let to = |member: &Member| Reference::to(*member, relationship.relation, position);
            references.extend(members(target).iter().map(to));
        }
        container(owner).into_iter().for_each(|it| compilation.pass_order_through(it));
        compilation.annotate(members(owner), Meta { references, ..Meta::default() });
    }
}

/// A class that only another language has included has no stage of its own.
fn put_other_classes_in_main_stage(
    catalog: &Catalog,
    compilation: &Compilation,
    main: Option<usize>,
) {
    let is_class = |id: &ResourceId| matches!(catalog.type_of(*id).kind, TypeKind::Class);
    let own: foldhash::HashSet<_> =
        catalog.ids().filter(is_class).filter_map(|id| catalog[id].container()).collect();
    for (_, class) in compilation.classes().into_iter().filter(|(_, class)| !own.contains(class)) {
        compilation.contain(main, Member::Container(class));
    }
}
