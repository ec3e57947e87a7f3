//! Passes a refresh on through the resources that take one.
//!
//! In Puppet such a resource refreshes its own subscribers even if its refresh did nothing, as for
//! a package, or for an `exec` whose guard held it back. In cm only a change refreshes. So it gets
//! an empty container beside it, which has the same edges and passes refreshes on.

use cm_catalog::EdgeKind;
use cm_compiler_core::{Compilation, Member, Members, meter};

use crate::{Catalog, Name, ResourceId};

#[derive(Clone, Copy, Default, PartialEq)]
struct Refreshes {
    takes: bool,
    gives: bool,
}

pub fn add(catalog: &Catalog, compilation: &Compilation, members: &mut [Members]) {
    let all = refreshes(catalog);
    for id in catalog.ids().filter(|id| all[id.0].takes && all[id.0].gives && relays(catalog, *id))
    {
        if let [Member::Resource(_), ..] = members[id.0].as_slice() {
            let outer = catalog[id].declarer.and_then(|it| catalog[it].container());
            let name = format!("the refresh of {}", catalog.shown(id));
            let relay = compilation.open_container(name.into(), outer);
            compilation.contain(outer, Member::Container(relay));
            compilation.pass_refreshes_through(relay);
            members[id.0].push(Member::Container(relay));
        }
    }
}

/// A resource that `noop` or its schedule holds back refreshes nothing.
fn relays(catalog: &Catalog, id: ResourceId) -> bool {
    let noop = catalog[id].value(&const { Name::fixed("noop") });
    matches!(&*catalog.type_of(id).name, "exec" | "mount" | "package" | "service")
        && noop.is_none_or(|it| it.scalar_text().as_deref() != Some("true"))
        && catalog[id].value(&const { Name::fixed("schedule") }).is_none()
}

/// Says of each resource whether it, or a container around it, takes and gives refreshes.
fn refreshes(catalog: &Catalog) -> Vec<Refreshes> {
    let mut all = vec![Refreshes::default(); catalog.ids().len()];
    for it in catalog.relationships.iter().filter(|it| it.relation.kind != EdgeKind::Order) {
        let is_subscriber = it.relation.target_comes_first;
        let (from, to) = if is_subscriber { (it.target, it.owner) } else { (it.owner, it.target) };
        all[from.0].gives = true;
        all[to.0].takes = true;
    }
    // Containers mostly come before what they contain, so few rounds are needed.
    let mut has_spread = true;
    while std::mem::take(&mut has_spread) && !meter::has_run_out() {
        for (outer, inner) in &catalog.containment {
            let (around, own) = (all[outer.0], all[inner.0]);
            all[inner.0] =
                Refreshes { takes: own.takes || around.takes, gives: own.gives || around.gives };
            has_spread |= all[inner.0] != own;
        }
    }
    all
}
